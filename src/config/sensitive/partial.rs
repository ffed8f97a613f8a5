//! As much of an expression's value as can be known without Terraform, with its sensitive parts.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::redact;

#[derive(Clone, Default)]
pub enum Partial {
    /// Not known, and with no secret in it that a search would miss.
    #[default]
    Unknown,
    /// Not known, and sensitive.
    Hidden,
    /// A string or a number.
    Text(Rc<str>),
    /// With whether masking searches for it.
    Secret(Rc<str>, bool),
    List(Rc<[Partial]>),
    Object(Rc<BTreeMap<String, Partial>>),
}

impl Partial {
    pub fn from_json(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.as_str().into()),
            Value::Number(number) => Self::Text(number.to_string().into()),
            Value::Array(items) => Self::List(items.iter().map(Self::from_json).collect()),
            Value::Object(members) => {
                let members = members.iter().map(|(k, v)| (k.clone(), Self::from_json(v)));
                Self::Object(Rc::new(members.collect()))
            }
            Value::Null | Value::Bool(_) => Self::Text("".into()),
        }
    }

    /// What is not known is null.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Unknown | Self::Hidden => Value::Null,
            Self::Text(text) | Self::Secret(text, _) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(members) => members.iter().map(|(k, v)| (k, v.to_json())).collect(),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Secret(text, _) => Some(text),
            _ => None,
        }
    }

    /// `key` is its name within a sensitive object.
    pub fn marked(&self, key: &str) -> Self {
        match self {
            Self::Unknown | Self::Hidden => Self::Hidden,
            Self::Text(text) if !text.is_empty() => {
                Self::Secret(text.clone(), redact::is_searched_for(key, text))
            }
            Self::Text(_) | Self::Secret(..) => self.clone(),
            Self::List(items) => Self::List(items.iter().map(|item| item.marked(key)).collect()),
            Self::Object(members) => {
                let members = members.iter().map(|(key, v)| (key.clone(), v.marked(key)));
                Self::Object(Rc::new(members.collect()))
            }
        }
    }

    pub fn member(&self, key: Option<&str>) -> Self {
        let found = match (self, key) {
            (Self::Hidden, _) => Some(self),
            (Self::Object(members), Some(key)) => members.get(key),
            (Self::List(items), Some(key)) => key.parse().ok().and_then(|at: usize| items.get(at)),
            _ => None,
        };
        found.cloned().unwrap_or_default()
    }

    pub fn has_secret(&self) -> bool {
        self.any(|part| matches!(part, Self::Hidden | Self::Secret(..)))
    }

    /// Whether a search for the known secrets would miss one of those in here.
    pub fn escapes_search(&self) -> bool {
        self.any(|part| matches!(part, Self::Hidden | Self::Secret(_, false)))
    }

    fn any(&self, test: fn(&Self) -> bool) -> bool {
        match self {
            Self::List(items) => items.iter().any(|item| item.any(test)),
            Self::Object(members) => members.values().any(|member| member.any(test)),
            _ => test(self),
        }
    }

    pub fn hidden_if(is_sensitive: bool) -> Self {
        if is_sensitive {
            Self::Hidden
        } else {
            Self::Unknown
        }
    }
}
