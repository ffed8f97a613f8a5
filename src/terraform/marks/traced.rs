//! Which parts of a value are sensitive, as far as following references tells.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::resource::Values;
use crate::wire::body::pointer;

/// Past so many parts a value is taken as a whole, which ends locals that double one another.
const MAX_PARTS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Traced {
    /// Not sensitive, and nothing more is known.
    #[default]
    Public,
    /// A literal string, number or flag.
    Known(Value),
    /// A string with this literal start.
    Starting(Arc<str>),
    /// An attribute of a resource that is not sensitive.
    Attribute(AttributeOrigin),
    Secret,
    Parts(Arc<Parts>),
}

/// A block's number, and the names that lead to one of its attributes.
pub type AttributeOrigin = (usize, Vec<String>);

/// An object, a map or a list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts {
    /// By key, or in a list by index.
    pub named: BTreeMap<String, Traced>,
    /// Stands for each part whose key is not known.
    pub others: Option<Traced>,
    pub is_list: bool,
    /// Where it is a resource, or a part of one.
    pub origin: Option<AttributeOrigin>,
    has_secret: bool,
    size: usize,
}

impl From<Parts> for Traced {
    fn from(mut parts: Parts) -> Self {
        let size = |part: &Traced| part.parts().map_or(1, |own| own.size);
        let all = || parts.named.values().chain(&parts.others);
        (parts.has_secret, parts.size) = (
            all().any(Traced::has_secret),
            1 + all().map(size).sum::<usize>(),
        );
        match parts.size > MAX_PARTS {
            true => Self::secret_if(parts.has_secret),
            false => Self::Parts(parts.into()),
        }
    }
}

impl Parts {
    pub fn new(is_list: bool) -> Self {
        Self {
            is_list,
            ..Self::default()
        }
    }

    /// Adds to what is there already. Without a key, it may be any part.
    pub fn add(&mut self, key: Option<&str>, part: Traced) {
        let earlier = match key {
            Some(key) => self.named.remove(key),
            None => self.others.take(),
        };
        let part = earlier.map_or(part.clone(), |earlier| earlier.or(&part));
        match key {
            Some(key) => drop(self.named.insert(key.to_owned(), part)),
            None => self.others = Some(part),
        }
    }
}

impl Traced {
    pub fn secret_if(is_secret: bool) -> Self {
        if is_secret {
            Self::Secret
        } else {
            Self::Public
        }
    }

    /// A list or a map of any number of these.
    pub fn collection(item: Self, is_list: bool) -> Self {
        let mut parts = Parts::new(is_list);
        parts.add(None, item);
        parts.into()
    }

    pub fn list(items: impl Iterator<Item = Self>) -> Self {
        let mut parts = Parts::new(true);
        parts
            .named
            .extend(items.enumerate().map(|(at, item)| (at.to_string(), item)));
        parts.into()
    }

    pub fn of_json(value: &Value) -> Self {
        Self::of_marked(value, "", &Values::default())
    }

    /// With the marks of a plan or a state.
    pub fn of_values(values: &Values) -> Self {
        Self::of_marked(&values.value, "", values)
    }

    fn of_marked(value: &Value, at: &str, marks: &Values) -> Self {
        let below = |key: &str, part| Self::of_marked(part, &pointer::child(at, key), marks);
        match value {
            _ if marks.sensitive.contains(at) => Self::Secret,
            Value::Array(items) => {
                Self::list((items.iter().enumerate()).map(|(n, item)| below(&n.to_string(), item)))
            }
            Value::Object(members) => {
                let mut parts = Parts::new(false);
                parts.named.extend(
                    members
                        .iter()
                        .map(|(key, own)| (key.clone(), below(key, own))),
                );
                parts.into()
            }
            // Of a value that is not known yet, a plan may mark a part.
            Value::Null => {
                let prefix = format!("{at}/");
                let mut later = marks.sensitive.range(prefix.clone()..);
                Self::secret_if(later.next().is_some_and(|mark| mark.starts_with(&prefix)))
            }
            _ => Self::Known(value.clone()),
        }
    }

    /// What is not known is null.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Known(value) => value.clone(),
            Self::Parts(list) if list.is_list => {
                let items = (0..list.named.len()).filter_map(|at| list.named.get(&at.to_string()));
                items.map(Self::to_json).collect()
            }
            Self::Parts(parts) => parts
                .named
                .iter()
                .map(|(key, own)| (key, own.to_json()))
                .collect(),
            _ => Value::Null,
        }
    }

    pub fn parts(&self) -> Option<&Parts> {
        match self {
            Self::Parts(parts) => Some(parts),
            _ => None,
        }
    }

    pub fn has_secret(&self) -> bool {
        matches!(self, Self::Secret) || self.parts().is_some_and(|parts| parts.has_secret)
    }

    /// A value that is this one or the other.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Parts(own), Self::Parts(other)) if own.is_list == other.is_list => {
                let mut parts = Parts::clone(own);
                parts
                    .origin
                    .take_if(|own| Some(&*own) != other.origin.as_ref());
                for (key, part) in &other.named {
                    parts.add(Some(key), part.clone());
                }
                other
                    .others
                    .iter()
                    .for_each(|part| parts.add(None, part.clone()));
                parts.into()
            }
            (Self::Secret, _) | (_, Self::Secret) => Self::Secret,
            _ if self.has_secret() && other.has_secret() => Self::Secret,
            _ if self.has_secret() => self.only_marks(),
            _ if self == other => self.clone(),
            _ => other.only_marks(),
        }
    }

    /// Without its literals, which need not be those of a value that it is mixed with.
    fn only_marks(&self) -> Self {
        let Some(parts) = self.parts().filter(|parts| parts.has_secret) else {
            return Self::secret_if(self.has_secret());
        };
        let named = parts
            .named
            .iter()
            .map(|(key, part)| (key.clone(), part.only_marks()));
        Self::from(Parts {
            named: named.collect(),
            others: parts.others.as_ref().map(Self::only_marks),
            ..Parts::new(parts.is_list)
        })
    }

    /// Any one of its parts.
    pub fn item(&self) -> Self {
        let Self::Parts(parts) = self else {
            return Self::secret_if(self.has_secret());
        };
        let all = parts.named.values().chain(&parts.others).cloned();
        all.reduce(|one, other| one.or(&other)).unwrap_or_default()
    }

    /// A single block is written like a list of one, and in JSON like an object. So a name in a list
    /// is that of its items, and an index in an object is the object.
    pub fn member(&self, key: &str) -> Self {
        let below = |(block, path): &AttributeOrigin| {
            Self::Attribute((*block, [&path[..], &[key.to_owned()]].concat()))
        };
        let is_index = key.parse::<usize>().is_ok();
        let parts = match self {
            Self::Parts(parts) => parts,
            Self::Attribute(origin) => return below(origin),
            _ => return Self::secret_if(self.has_secret()),
        };
        match (parts.named.get(key), &parts.others, &parts.origin) {
            _ if parts.is_list && !is_index => self.item().member(key),
            (Some(own), Some(others), _) => own.or(others),
            (Some(only), ..) | (_, Some(only), _) => only.clone(),
            _ if is_index && !parts.is_list => self.clone(),
            (.., Some(origin)) => below(origin),
            _ => Self::Public,
        }
    }
}
