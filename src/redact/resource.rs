//! Masking of what Terraform and its providers say about a resource.

use std::collections::BTreeSet;

use serde_json::Value;

use super::secrets::{Reach, Recall, UNMISTAKABLE};
use super::text::replace;
use super::{Redactor, has_placeholder, looks, names, shapes};
use crate::body::edit::Kind;
use crate::body::pointer;
use crate::resource::{Mode, ResourceChange, Values};
use crate::sensitive::{Sensitive, SensitiveAttribute};

/// What says that a value of one step is sensitive.
struct Marks<'a> {
    values: &'a Values,
    attributes: &'a [SensitiveAttribute],
    /// For the result of an ephemeral resource: its configuration, which is all that is not secret.
    opened_with: Option<&'a Value>,
}

impl Redactor {
    /// Masks from now on what a configuration, a plan or a state declares sensitive.
    pub fn learn(&mut self, sensitive: Sensitive) {
        self.is_marked_by_terraform = true;
        for value in &sensitive.values {
            match value {
                Value::String(text) => self.learn_whole(text.as_bytes()),
                Value::Number(number) => self.learn_whole(number.to_string().as_bytes()),
                _ => self.learn_parts("", value),
            }
        }
        self.is_marked_by_terraform = false;
        for attribute in sensitive.attributes {
            let known = self
                .attributes
                .entry(attribute.type_name.clone())
                .or_default();
            if !known.contains(&attribute) {
                known.push(attribute);
            }
        }
    }

    fn learn_whole(&mut self, secret: &[u8]) {
        self.hide(secret, Reach::Everywhere);
        self.secrets.declare(secret);
        // Of an endpoint, a request shows only the host.
        if let Some(target) = shapes::url_target(secret).filter(|at| at + 1 >= secret.len())
            && let Some(host) = secret[..target].rsplit(|byte| b"/@".contains(byte)).next()
        {
            self.hide(host, Reach::Everywhere);
            self.secrets.declare(host);
        }
    }

    fn learn_parts(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, v)| self.learn_parts(key, v)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_parts(name, item)),
            Value::String(text) => drop(self.hide_part(name, text.as_bytes(), Kind::Text)),
            Value::Number(n) => drop(self.hide_part(name, n.to_string().as_bytes(), Kind::Number)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Leaves the values as they are, and marks as sensitive those that masking would change.
    pub fn mark(&mut self, change: &mut ResourceChange) {
        let mut masked = change.clone();
        self.mask_resource(&mut masked);
        for (values, masked) in steps(change).into_iter().zip(steps(&mut masked)) {
            mark_changed(&values.value, &masked.value, "", &mut values.sensitive);
        }
    }

    pub(super) fn mask_resource(&mut self, change: &mut ResourceChange) {
        let of_type = self.attributes.get(&change.type_name).into_iter().flatten();
        let attributes: Vec<_> = of_type.filter(|a| a.belongs_to(change)).cloned().collect();
        let opened_with = (change.mode == Mode::Other).then(|| change.configured.value.clone());
        self.is_marked_by_terraform = true;
        // One step may mark what another repeats unmarked. Attributes count only in the second pass,
        // once it is known whether the search finds a secret in them.
        let revision = self.secrets.revision();
        self.mask_steps(change, &[], opened_with.as_ref());
        if self.secrets.revision() != revision || !attributes.is_empty() {
            self.mask_steps(change, &attributes, opened_with.as_ref());
        }
        self.is_marked_by_terraform = false;
        for values in steps(change) {
            self.mask_keys(&mut values.value);
            for pointers in [&mut values.sensitive, &mut values.unknown] {
                let all = std::mem::take(pointers).into_iter();
                pointers.extend(all.map(|pointer| self.masked_key(pointer)));
            }
        }
        for diagnostic in &mut change.diagnostics {
            self.scrub_string(&mut diagnostic.summary);
            self.scrub_string(&mut diagnostic.detail);
            diagnostic.pointer = diagnostic.pointer.take().map(|at| self.masked_key(at));
        }
    }

    fn mask_steps(
        &mut self,
        change: &mut ResourceChange,
        attributes: &[SensitiveAttribute],
        opened_with: Option<&Value>,
    ) {
        for (values, opened_with) in steps(change)
            .into_iter()
            .zip([None, None, None, opened_with])
        {
            let mut tree = values.value.take();
            let marks = Marks {
                values,
                attributes,
                opened_with,
            };
            self.mask_value(&mut tree, &mut Vec::new(), &mut String::new(), &marks);
            values.value = tree;
        }
    }

    fn mask_value<'v>(
        &mut self,
        value: &'v mut Value,
        path: &mut Vec<&'v str>,
        at: &mut String,
        marks: &Marks,
    ) {
        let (text, kind) = match value {
            Value::Null => return,
            Value::Object(fields) => {
                for (key, field) in fields {
                    path.push(key);
                    pointer::below(at, key, |at| self.mask_value(field, path, at, marks));
                    path.pop();
                }
                return;
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    pointer::below(at, &index.to_string(), |at| {
                        self.mask_value(item, path, at, marks)
                    });
                }
                return;
            }
            Value::Bool(_) if marks.values.is_sensitive(at) => {
                let placeholder = self.secrets.placeholder(at.as_bytes(), Reach::Nowhere);
                return *value = placeholder.into();
            }
            Value::Bool(_) => return,
            Value::String(text) => (text.clone(), Kind::Text),
            Value::Number(number) => (number.to_string(), Kind::Number),
        };
        let (secret, name) = (text.as_bytes(), path.last().copied().unwrap_or_default());
        let is_result = (marks.opened_with).is_some_and(|given| given.pointer(at) != Some(value));
        let is_set_from_secret = |attribute: &SensitiveAttribute| {
            path.get(..attribute.path.len())
                .is_some_and(|start| attribute.path == start)
                && attribute.value.as_ref().is_none_or(|known| *known == text)
                && !has_placeholder(&text)
        };
        let masked = if marks.values.sensitive.contains(at) {
            self.hide_attribute(name, secret, Reach::Everywhere)
        } else if marks.attributes.iter().any(is_set_from_secret) {
            self.hide_attribute(name, secret, Reach::IfDistinct)
        } else if marks.values.is_sensitive(at) || (is_result && kind == Kind::Text) {
            // One entry of a sensitive map may be as plain as a port.
            self.hide_part(name, secret, kind)
        } else if self.is_secret(name, secret, kind) {
            self.hide_under(name, secret)
        } else if kind == Kind::Text {
            self.scrub_field(name, secret)
        } else {
            self.scrub_number(secret)
        };
        if let Some(masked) = masked {
            *value = String::from_utf8_lossy(&masked).into();
        }
    }

    fn hide_attribute(&mut self, name: &str, secret: &[u8], reach: Reach) -> Option<Vec<u8>> {
        let masked = self.hide(secret, reach)?;
        self.secrets.remember(name, secret, Recall::UnderItsName);
        Some(masked)
    }

    fn mask_keys(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_keys(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.mask_keys(field));
                let holds_secret = |key: &String| {
                    self.secrets
                        .replace_in(key.as_bytes(), UNMISTAKABLE)
                        .is_some()
                };
                if fields.keys().any(holds_secret) {
                    let all = std::mem::take(fields).into_iter();
                    fields.extend(all.map(|(key, field)| (self.masked_key(key), field)));
                }
            }
            _ => {}
        }
    }

    fn masked_key(&self, mut key: String) -> String {
        replace(&mut key, |key| self.secrets.replace_in(key, UNMISTAKABLE));
        key
    }
}

/// Whether a sensitive value, or this part of one, is sure to be masked wherever it turns up.
pub fn is_searched_for(name: &str, value: &str) -> bool {
    looks::is_distinct(value.as_bytes()) && !names::describes(name, value.as_bytes())
}

fn steps(change: &mut ResourceChange) -> [&mut Values; 4] {
    [
        &mut change.configured,
        &mut change.prior,
        &mut change.planned,
        &mut change.new,
    ]
}

fn mark_changed(value: &Value, masked: &Value, at: &str, marks: &mut BTreeSet<String>) {
    match value {
        _ if value == masked => {}
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            mark_changed(field, &masked[key], &pointer::child(at, key), marks)
        }),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
            mark_changed(item, &masked[index], &format!("{at}/{index}"), marks)
        }),
        _ => drop(marks.insert(at.to_owned())),
    }
}
