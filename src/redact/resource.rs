//! Masking of what Terraform and its providers say about a resource.

use serde_json::Value;

use super::Redactor;
use super::secrets::Reach;
use crate::body::edit::Kind;
use crate::body::pointer;
use crate::resource::{ResourceChange, Values};

impl Redactor {
    pub(super) fn mask_resource(&mut self, change: &mut ResourceChange) {
        // One step may mark what another repeats unmarked.
        for _ in 0..2 {
            for values in [
                &mut change.configured,
                &mut change.prior,
                &mut change.planned,
                &mut change.new,
            ] {
                let mut tree = values.value.take();
                self.mask_value(&mut tree, "", "", values);
                values.value = tree;
            }
        }
        for diagnostic in &mut change.diagnostics {
            self.scrub_string(&mut diagnostic.summary);
            self.scrub_string(&mut diagnostic.detail);
        }
    }

    fn mask_value(&mut self, value: &mut Value, name: &str, at: &str, marks: &Values) {
        let (text, kind) = match value {
            Value::Null => return,
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.mask_value(field, key, &pointer::child(at, key), marks);
                }
                return;
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.mask_value(item, name, &format!("{at}/{index}"), marks);
                }
                return;
            }
            Value::String(text) => (text.clone(), Kind::Text),
            _ => (value.to_string(), Kind::Number),
        };
        let (secret, is_marked) = (text.as_bytes(), marks.is_sensitive(at));
        let masked = if self.is_secret(name, secret, kind) {
            self.hide(secret, Reach::Everywhere)
        } else if is_marked {
            // One entry of a sensitive map may be as plain as a port.
            let reach = if marks.sensitive.contains(at) {
                Reach::Everywhere
            } else {
                Reach::IfRandom
            };
            self.hide(secret, reach)
        } else if kind == Kind::Text {
            self.scrub(secret)
        } else {
            None
        };
        match masked {
            Some(masked) => {
                if is_marked {
                    self.secrets.remember_under(name, secret);
                }
                *value = String::from_utf8_lossy(&masked).into();
            }
            None if is_marked && value.is_boolean() => {
                *value = self
                    .secrets
                    .placeholder(at.as_bytes(), Reach::Nowhere)
                    .into();
            }
            None => {}
        }
    }
}
