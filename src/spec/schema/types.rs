use std::fmt;
use std::ops::BitOr;

use serde_json::{Number, Value};

/// A set of JSON types. As what a schema asks, the empty set allows any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const ANY: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const NUMBER: Self = Self(4);
    pub const BOOLEAN: Self = Self(8);
    pub const ARRAY: Self = Self(16);
    pub const OBJECT: Self = Self(32);
    pub const NULL: Self = Self(64);

    const NAMED: [(Self, &str); 7] = [
        (Self::STRING, "string"),
        (Self::INTEGER, "integer"),
        (Self::NUMBER, "number"),
        (Self::BOOLEAN, "boolean"),
        (Self::ARRAY, "array"),
        (Self::OBJECT, "object"),
        (Self::NULL, "null"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::NAMED.into_iter();
        all.find_map(|(types, known)| known.eq_ignore_ascii_case(name).then_some(types))
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::STRING,
            Value::Number(n) if !n.is_f64() || n.as_f64().is_some_and(|n| n.fract() == 0.0) => {
                Self::INTEGER
            }
            Value::Number(_) => Self::NUMBER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
            Value::Null => Self::NULL,
        }
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = Self::NAMED.into_iter();
        all.filter_map(move |(types, name)| self.has(types).then_some(name))
    }

    /// Whether the sets overlap.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn allows(self, value: &Value) -> bool {
        let found = Self::of(value);
        self == Self::ANY || self.has(found) || (self.has(Self::NUMBER) && found == Self::INTEGER)
    }

    /// The scalar of one of these types that untyped text stands for.
    pub fn read(self, text: &str) -> Option<Value> {
        let text = text.trim();
        let is = |words: [&str; 2]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        let whole = || text.parse::<i64>().ok().map(Number::from);
        let number = whole().or_else(|| Number::from_f64(text.parse().ok()?));
        let readings = [
            number.map(Value::Number),
            is(["true", "1"]).then_some(Value::Bool(true)),
            is(["false", "0"]).then_some(Value::Bool(false)),
            is(["", "null"]).then_some(Value::Null),
        ];
        readings.into_iter().flatten().find(|v| self.allows(v))
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join(" or "))
    }
}
