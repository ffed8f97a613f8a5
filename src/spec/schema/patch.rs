//! JSON Patch (RFC 6902), held against the schema of the object that it changes.

use serde_json::{Value, json};

use super::{NodeId, Reading, Schemas, Types, Validator, Violation, ViolationKind};
use crate::wire::body::pointer;

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];
/// A longer path is not followed, which bounds the nesting of the value built from it.
const MAX_PATH: usize = 64;

impl Validator {
    /// Pointers lead into the patch.
    pub fn check_patch(
        &mut self,
        schemas: &Schemas,
        target: NodeId,
        operations: &[Value],
        reading: Reading,
    ) -> Vec<Violation> {
        let reading = Reading {
            partial: true,
            ..reading
        };
        let mut violations = Vec::new();
        for (index, operation) in operations.iter().enumerate() {
            let found = match malformation(operation) {
                Some((pointer, problem)) => vec![Violation::new(pointer, problem)],
                None => self.check_operation(schemas, target, operation, reading),
            };
            violations.extend(found.into_iter().map(|violation| Violation {
                pointer: format!("/{index}{}", violation.pointer),
                ..violation
            }));
        }
        violations
    }

    /// Checks the smallest object that has the operation's value at its path.
    fn check_operation(
        &mut self,
        schemas: &Schemas,
        target: NodeId,
        operation: &Value,
        reading: Reading,
    ) -> Vec<Violation> {
        let path = operation["path"].as_str().unwrap_or_default();
        let depth = pointer::segments(path).count();
        if depth > MAX_PATH || operation["op"] == "test" {
            return Vec::new();
        }
        let value = operation.get("value");
        let leaf = value.cloned().unwrap_or_default();
        let sparse = pointer::segments(path).rfold(leaf, |inner, key| {
            if key == "-" || key.parse::<usize>().is_ok() {
                json!([inner])
            } else {
                json!({key: inner})
            }
        });
        let mut violations = self.check(schemas, target, &sparse, reading);
        violations.retain_mut(|violation| {
            let level = pointer::segments(&violation.pointer).count();
            let is_about_name = matches!(
                violation.problem,
                ViolationKind::Unknown { .. }
                    | ViolationKind::Misspelled { .. }
                    | ViolationKind::ReadOnly
            );
            if is_about_name && level <= depth {
                violation.pointer = "/path".to_owned();
                return true;
            }
            let within = pointer::segments(&violation.pointer).skip(depth);
            violation.pointer = within.fold("/value".to_owned(), |p, key| pointer::child(&p, &key));
            level >= depth && value.is_some()
        });
        violations
    }
}

fn malformation(operation: &Value) -> Option<(&'static str, ViolationKind)> {
    let Some(fields) = operation.as_object() else {
        return Some(("", ViolationKind::WrongType(Types::OBJECT)));
    };
    let operand = match fields.get("op").map(Value::as_str) {
        None => return Some(("/op", ViolationKind::Missing)),
        Some(Some("add" | "replace" | "test")) => "/value",
        Some(Some("move" | "copy")) => "/from",
        Some(Some("remove")) => "/path",
        Some(_) => {
            return Some((
                "/op",
                ViolationKind::Invalid("enum".into(), json!(OPERATIONS)),
            ));
        }
    };
    let mut needed = ["/path", operand].into_iter();
    let missing = needed.find(|field| operation.pointer(field).is_none())?;
    Some((missing, ViolationKind::Missing))
}
