use serde_json::Value;

use super::Types;

/// One place where a value departs from its schema.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub pointer: String,
    pub problem: ViolationKind,
    /// The value is a null, in a field that could have been left out.
    pub optional_null: bool,
    /// The value fits no branch of a `oneOf`, and others were as close as the one reported.
    pub ambiguous: bool,
    /// Stands for the nearest object of the description, the same wherever that is used. 0 outside any.
    pub holder: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ViolationKind {
    Missing,
    WrongType(Types),
    /// A JSON Schema keyword such as `maximum`, and its value in the schema.
    Invalid(String, Value),
    Unknown {
        forbidden: bool,
    },
    Misspelled {
        known: String,
        required: bool,
    },
    ReadOnly,
}

impl Violation {
    pub fn new(pointer: &str, problem: ViolationKind) -> Self {
        Self {
            pointer: pointer.to_owned(),
            problem,
            optional_null: false,
            ambiguous: false,
            holder: 0,
        }
    }
}

impl ViolationKind {
    /// Takes in what another branch allows at the same place.
    pub(super) fn widen(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::WrongType(types), Self::WrongType(more)) => *types = *types | *more,
            (Self::Invalid(a, Value::Array(values)), Self::Invalid(b, Value::Array(more)))
                if a == "enum" && b == "enum" =>
            {
                values.extend(more.iter().cloned());
            }
            (this, other) => return this == other,
        }
        true
    }
}
