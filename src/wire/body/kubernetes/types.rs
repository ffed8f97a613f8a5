//! The fields of the built-in types, from the table that `scripts/kubernetes_types.py` writes.

use std::sync::LazyLock;

use foldhash::HashMap;

/// `Status` and `DeleteOptions` belong here, and travel under the API version of any group.
const SHARED_GROUP: &str = "meta.k8s.io/v1";

const TABLE: &str = include_str!("types.txt");

/// By API version, and then by name.
static MESSAGES: LazyLock<HashMap<&str, HashMap<&str, MessageType>>> = LazyLock::new(|| {
    let mut versions: HashMap<_, HashMap<_, _>> = HashMap::default();
    for line in TABLE.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split(' ');
        if let Some((api_version, name)) = words.next().and_then(|word| word.rsplit_once('.')) {
            let fields = words
                .filter_map(|word| parse_field(word, api_version))
                .collect();
            let messages = versions.entry(api_version).or_default();
            messages.insert(name, MessageType { fields });
        }
    }
    versions
});

pub struct MessageType {
    pub fields: Vec<DeclaredField>,
}

/// A field of a message.
pub struct DeclaredField {
    pub number: u32,
    /// Empty for a struct whose fields JSON writes among those of its parent.
    pub name: &'static str,
    pub container: Container,
    pub item: Type,
    /// Whether JSON leaves out `""`, `0`, `false` or an empty collection here.
    pub omits_zero: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    None,
    List,
    Map,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Bool,
    Int,
    String,
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    /// A JSON document, held as bytes.
    Json,
    /// A list of strings, wrapped in a message so that a map can hold it.
    Strings,
    /// Its API version and name.
    Message(&'static str, &'static str),
}

impl MessageType {
    pub fn of_kind(api_version: &str, kind: &str) -> Option<&'static Self> {
        Self::named(api_version, kind).or_else(|| Self::named(SHARED_GROUP, kind))
    }

    pub fn named(api_version: &str, name: &str) -> Option<&'static Self> {
        MESSAGES.get(api_version)?.get(name)
    }

    pub fn field(&self, number: u32) -> Option<&DeclaredField> {
        self.fields.iter().find(|field| field.number == number)
    }
}

fn parse_field(word: &'static str, api_version: &'static str) -> Option<DeclaredField> {
    let (number, rest) = word.split_once(':')?;
    let (name, rest) = rest.split_once(':')?;
    let (container, item) = match rest.split_at_checked(2)? {
        ("[]", item) => (Container::List, item),
        ("{}", item) => (Container::Map, item),
        _ => (Container::None, rest),
    };
    Some(DeclaredField {
        number: number.parse().ok()?,
        name,
        container,
        omits_zero: item.ends_with('?'),
        item: match item.trim_end_matches('?') {
            "bool" => Type::Bool,
            "int" => Type::Int,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "time" => Type::Time,
            "microtime" => Type::MicroTime,
            "quantity" => Type::Quantity,
            "intorstring" => Type::IntOrString,
            "json" => Type::Json,
            "strings" => Type::Strings,
            other => {
                let (api_version, name) = other.rsplit_once('.').unwrap_or((api_version, other));
                Type::Message(api_version, name)
            }
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_the_table_is_read_and_its_type_is_in_the_table() {
        let lines = TABLE.lines().filter(|line| !line.starts_with('#'));
        let written: usize = lines.map(|line| line.matches(' ').count()).sum();
        let messages = MESSAGES.values().flat_map(HashMap::values);
        let fields: Vec<_> = messages.flat_map(|message| &message.fields).collect();
        assert_eq!(fields.len(), written);
        for field in fields {
            if let Type::Message(api_version, name) = field.item {
                assert!(MessageType::named(api_version, name).is_some(), "{name}");
            }
        }
    }
}
