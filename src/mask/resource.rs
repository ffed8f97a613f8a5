//! Masking of what Terraform and its providers say about a resource.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::secrets::{MaskScope, Recall, UNMISTAKABLE};
use super::text::replace;
use super::{Redactor, looks, names, shapes};
use crate::model::resource::{Mode, Preconditions, ProviderSetup, ResourceChange, Shared, Values};
use crate::model::sensitive::Sensitive;
use crate::wire::body::edit::ScalarKind;
use crate::wire::body::pointer;
use crate::wire::value;
use crate::wire::walk;

/// What says that a value of one step is sensitive.
struct Marks<'a> {
    values: &'a Values,
    /// All the steps as they came. The first that has a value is what the others were made from.
    steps: &'a [Shared<Values>],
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
        for mut resource in sensitive.resources {
            self.mask_resource(&mut resource);
        }
        for signs in sensitive.state_signs {
            if !self.objects.state_signs.contains(&signs) {
                self.objects.state_signs.push(signs);
            }
        }
    }

    fn learn_whole(&mut self, secret: &[u8]) {
        if let Some(masked) = self.hide(secret, MaskScope::Everywhere) {
            self.secrets.mark(secret, &masked);
        }
        self.secrets.declare(secret);
        // Of an endpoint, a request shows only the host.
        if let Some(target) = shapes::url_target(secret).filter(|at| at + 1 >= secret.len())
            && let Some(host) = secret[..target].rsplit(|byte| b"/@".contains(byte)).next()
        {
            self.hide(host, MaskScope::Everywhere);
            self.secrets.declare(host);
        }
    }

    /// A key in a sensitive map, unless it is the name of a setting.
    fn learn_key(&mut self, key: &str) {
        let is_address = key.find('@').is_some_and(|at| at > 0);
        if is_address || looks::has_random_part(key.as_bytes()) {
            self.hide(key.as_bytes(), MaskScope::Everywhere);
        }
    }

    fn learn_parts(&mut self, name: &str, value: &Value) {
        self.learn_key(name);
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, v)| self.learn_parts(key, v)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_parts(name, item)),
            Value::String(text) => drop(self.hide_part(name, text.as_bytes(), ScalarKind::Text)),
            Value::Number(n) => {
                drop(self.hide_part(name, n.to_string().as_bytes(), ScalarKind::Number))
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Leaves the values as they are, and marks as sensitive those that masking would change.
    pub fn mark(&mut self, change: &mut ResourceChange) {
        let mut masked = change.clone();
        self.mask_resource(&mut masked);
        for (values, masked) in steps(change).into_iter().zip(steps(&mut masked)) {
            if !values.is_same(masked) {
                let values = &mut **values;
                mark_changed(&values.value, &masked.value, "", &mut values.sensitive);
            }
        }
    }

    pub(super) fn mask_resource(&mut self, change: &mut ResourceChange) {
        let opened_with = (change.mode == Mode::Other).then(|| change.configured.value.clone());
        let (revision, given) = (
            self.secrets.revision(),
            steps(change).map(|step| step.clone()),
        );
        self.is_marked_by_terraform = true;
        // One step may mark what another repeats unmarked.
        self.mask_steps(change, &given, opened_with.as_ref());
        if self.secrets.revision() != revision {
            self.mask_steps(change, &given, opened_with.as_ref());
        }
        self.is_marked_by_terraform = false;
        for values in steps(change) {
            self.mask_step_keys(values);
        }
        if let Some(setup) = &mut change.setup {
            self.mask_setup(setup);
        }
        if let Some(preconditions) = &mut change.preconditions {
            self.mask_preconditions(preconditions);
        }
        for past in &mut change.remembered {
            past.attribute = self.masked_key(std::mem::take(&mut past.attribute));
            if let Some(address) = &mut past.by {
                self.scrub_string(address);
            }
        }
        for diagnostic in &mut change.diagnostics {
            self.secrets.learn_quoted(diagnostic.summary.as_bytes());
            self.secrets.learn_quoted(diagnostic.detail.as_bytes());
            self.scrub_string(&mut diagnostic.summary);
            self.scrub_string(&mut diagnostic.detail);
            diagnostic.pointer = diagnostic.pointer.take().map(|at| self.masked_key(at));
        }
    }

    pub fn mask_setup(&mut self, setup: &mut ProviderSetup) {
        self.mask_values(&mut setup.settings);
        for (name, value) in &mut setup.variables {
            replace(value, |value| {
                self.mask_field(name, value, ScalarKind::Text)
            });
        }
        for word in &mut setup.command {
            self.mask_users_patterns(word);
        }
    }

    fn mask_preconditions(&mut self, own: &mut Preconditions) {
        for values in [&mut own.identity, &mut own.stored, &mut own.written] {
            self.mask_values(values);
        }
        for path in &mut own.ignore_changes {
            self.scrub_string(path);
        }
        for (pointer, mut value_type) in std::mem::take(&mut own.types) {
            self.mask_value_keys(&mut value_type);
            own.types.insert(self.masked_key(pointer), value_type);
        }
    }

    /// As if they were a call's only step.
    fn mask_values(&mut self, values: &mut Values) {
        if !values.is_absent() {
            let mut alone = ResourceChange {
                prior: std::mem::take(values).into(),
                ..ResourceChange::default()
            };
            self.mask_resource(&mut alone);
            *values = std::mem::take(&mut alone.prior);
        }
    }

    fn mask_steps(
        &mut self,
        change: &mut ResourceChange,
        given: &[Shared<Values>],
        opened_with: Option<&Value>,
    ) {
        for (values, opened_with) in steps(change)
            .into_iter()
            .zip([None, None, None, opened_with])
        {
            let marks = Marks {
                values,
                steps: given,
                opened_with,
            };
            let mut masked = Vec::new();
            each_leaf(
                &values.value,
                "",
                &mut String::new(),
                &mut |leaf, name, at| {
                    let text = self.masked_leaf(leaf, name, at, &marks);
                    masked.extend(text.map(|text| (at.to_owned(), text)));
                },
            );
            for (at, text) in masked {
                if let Some(leaf) = values.value.pointer_mut(&at) {
                    *leaf = String::from_utf8_lossy(&text).into();
                }
            }
        }
    }

    fn masked_leaf(
        &mut self,
        value: &Value,
        name: &str,
        at: &str,
        marks: &Marks,
    ) -> Option<Vec<u8>> {
        let (text, kind) = match value {
            Value::Bool(_) if marks.values.is_sensitive(at) => {
                return Some(self.secrets.opaque(at.as_bytes()).into());
            }
            Value::String(text) => (Cow::from(text), ScalarKind::Text),
            Value::Number(number) => (number.to_string().into(), ScalarKind::Number),
            _ => return None,
        };
        let secret = text.as_bytes();
        let is_result = (marks.opened_with).is_some_and(|given| given.pointer(at) != Some(value));
        if !marks.values.is_sensitive(at) {
            return match is_result && kind == ScalarKind::Text {
                true => self.hide_part(name, secret, kind),
                false => self.mask_field(name, secret, kind),
            };
        }
        for source in marks.steps.iter().filter_map(|step| step.value.pointer(at)) {
            self.secrets.relate(secret, value::text(source).as_bytes());
        }
        let is_whole = marks.values.sensitive.contains(at);
        if !is_whole {
            // The keys below the mark, from the innermost.
            let mut above = at;
            while let Some((parent, key)) =
                pointer::split_last(above).filter(|(parent, _)| marks.values.is_sensitive(parent))
            {
                self.learn_key(&key);
                above = parent;
            }
        }
        // One entry of a sensitive map may be as plain as a port.
        let masked = match is_whole {
            true => self.hide(secret, MaskScope::Everywhere)?,
            false => self.hide_part(name, secret, kind)?,
        };
        self.secrets.remember(name, secret, Recall::UnderItsName);
        if kind == ScalarKind::Text
            && (is_whole || looks::is_distinct(secret) && !names::describes(name, secret))
        {
            self.secrets.mark(secret, &masked);
        }
        if is_whole && !looks::is_distinct(secret) {
            self.remember_other_cases(name, secret);
        }
        Some(masked)
    }

    /// A word is not searched for in another case, but an API may return it so in its own field.
    fn remember_other_cases(&mut self, name: &str, secret: &[u8]) {
        for respelled in [secret.to_ascii_lowercase(), secret.to_ascii_uppercase()] {
            self.secrets.relate(&respelled, secret);
            self.secrets
                .remember(name, &respelled, Recall::UnderItsName);
        }
    }

    /// A step without a secret key is not copied, so it stays shared.
    fn mask_step_keys(&self, values: &mut Shared<Values>) {
        let mut pointers = values.sensitive.iter().chain(&values.unknown);
        if pointers.any(|at| self.is_secret_key(at)) || self.has_secret_key(&values.value) {
            let values = &mut **values;
            self.mask_value_keys(&mut values.value);
            for pointers in [&mut values.sensitive, &mut values.unknown] {
                let all = std::mem::take(pointers).into_iter();
                pointers.extend(all.map(|pointer| self.masked_key(pointer)));
            }
        }
    }

    fn mask_value_keys(&self, value: &mut Value) {
        walk::rename_keys(value, &|key| {
            self.is_secret_key(key)
                .then(|| self.masked_key(key.to_owned()))
        });
    }

    fn has_secret_key(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.has_secret_key(item)),
            Value::Object(fields) => (fields.iter())
                .any(|(key, field)| self.is_secret_key(key) || self.has_secret_key(field)),
            _ => false,
        }
    }

    fn is_secret_key(&self, key: &str) -> bool {
        let masked = self.secrets.replace_in(key.as_bytes(), UNMISTAKABLE);
        masked.is_some()
    }

    fn masked_key(&self, mut key: String) -> String {
        replace(&mut key, |key| self.secrets.replace_in(key, UNMISTAKABLE));
        key
    }
}

fn steps(change: &mut ResourceChange) -> [&mut Shared<Values>; 4] {
    [
        &mut change.configured,
        &mut change.prior,
        &mut change.planned,
        &mut change.new,
    ]
}

/// Shows `visit` each scalar with the name of the nearest field above it, and its pointer.
fn each_leaf(
    value: &Value,
    name: &str,
    at: &mut String,
    visit: &mut impl FnMut(&Value, &str, &str),
) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
                pointer::below(at, key, |at| each_leaf(field, key, at, visit));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                pointer::below(at, &index.to_string(), |at| {
                    each_leaf(item, name, at, visit)
                });
            }
        }
        leaf => visit(leaf, name, at),
    }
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
