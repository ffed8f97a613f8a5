//! A new name is nested as the body's other names are: `Tag.1.Key`, or `tags[0][key]`.

use form_urlencoded::Serializer;
use serde_json::Value;

use super::Step;
use crate::wire::body::form::{decode, segments};
use crate::wire::body::pointer;

struct Pair {
    name: String,
    /// The whole pair as it is on the wire.
    encoded: Vec<u8>,
}

impl Pair {
    fn new(name: String, value: &str) -> Self {
        let encoded = Serializer::new(String::new())
            .append_pair(&name, value)
            .finish();
        let encoded = encoded.into_bytes();
        Self { name, encoded }
    }

    fn with_level(&mut self, level: usize, text: &str, style: Style) {
        let mut levels = segments(&self.name);
        if let Some(own) = levels.get_mut(level) {
            *own = text;
        }
        let value = form_urlencoded::parse(&self.encoded).next();
        *self = Self::new(style.join(&levels), &value.unwrap_or_default().1);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Dots,
    Brackets,
}

impl Style {
    fn of(pairs: &[Pair]) -> Self {
        let has = |test: fn(&str) -> bool| pairs.iter().any(|pair| test(&pair.name));
        if !has(|name| name.contains('[')) && has(|name| name == "Action" || name.contains('.')) {
            Self::Dots
        } else {
            Self::Brackets
        }
    }

    fn join(self, levels: &[&str]) -> String {
        (levels.iter()).fold(String::new(), |name, level| self.below(&name, level))
    }

    fn below(self, parent: &str, level: &str) -> String {
        match self {
            _ if parent.is_empty() => level.to_owned(),
            Self::Dots => format!("{parent}.{level}"),
            Self::Brackets => format!("{parent}[{level}]"),
        }
    }

    fn index(self, index: usize) -> String {
        (index + usize::from(self == Self::Dots)).to_string()
    }

    fn pairs(self, name: String, value: &Value) -> Vec<Pair> {
        match value {
            Value::Object(fields) => (fields.iter())
                .flat_map(|(key, field)| self.pairs(self.below(&name, key), field))
                .collect(),
            Value::Array(items) => (items.iter().enumerate())
                .flat_map(|(at, item)| self.pairs(self.below(&name, &self.index(at)), item))
                .collect(),
            scalar => vec![Pair::new(name, scalar.as_str().unwrap_or_default())],
        }
    }
}

pub(super) fn apply(content: &[u8], place: &str, step: Step) -> Option<Vec<u8>> {
    let pairs = content.trim_ascii().split(|byte| *byte == b'&');
    let pairs = pairs.filter_map(|encoded| {
        let name = form_urlencoded::parse(encoded).next()?.0.into_owned();
        let encoded = encoded.to_vec();
        Some(Pair { name, encoded })
    });
    let mut pairs: Vec<_> = pairs.collect();
    let (style, tree) = (Style::of(&pairs), tree_of_positions(&pairs)?);
    let found = tree.pointer(place)?;
    let own = positions(found);
    let (first, last) = (*own.iter().min()?, *own.iter().max()?);
    let depth = pointer::segments(place).count();
    let levels = segments(&pairs[first].name);
    // The items of `a=1&a=2` are a level deeper than their name.
    let is_repeated = levels.len() < depth + usize::from(found.is_array());
    let name = style.join(&levels[..depth.min(levels.len())]);

    let mut added = Vec::new();
    match step {
        Step::Replace(value) if found.is_string() && value.is_string() => {
            added = style.pairs(pairs[first].name.clone(), value);
        }
        Step::Replace(Value::Array(items)) if is_repeated => {
            added.extend((items.iter()).flat_map(|item| style.pairs(name.clone(), item)));
        }
        Step::Replace(value) => added = style.pairs(name, value),
        Step::Add(key, value) => {
            let name = match found.as_array() {
                Some(_) if is_repeated => name,
                Some(_) => {
                    let number = segments(&pairs[last].name).get(depth)?.parse::<usize>();
                    let next = number.map(|number| number.saturating_add(1).to_string());
                    style.below(&name, &next.unwrap_or_default())
                }
                None => style.below(&name, key),
            };
            pairs.splice(last + 1..last + 1, style.pairs(name, value));
        }
        Step::Rename(key) => {
            for &at in &own {
                pairs[at].with_level(depth - 1, key, style);
            }
        }
        Step::Remove => {
            let (parent, key) = pointer::split_last(place)?;
            if let Some(items) = tree.pointer(parent)?.as_array() {
                // Servers stop reading a list at the first gap in its numbers.
                let later = items.iter().skip(key.parse::<usize>().ok()? + 1);
                for at in later.flat_map(positions) {
                    let level = segments(&pairs[at].name).get(depth - 1).copied();
                    if let Some(Ok(number @ 1..)) = level.map(str::parse::<usize>) {
                        pairs[at].with_level(depth - 1, &(number - 1).to_string(), style);
                    }
                }
            }
        }
    }
    if matches!(step, Step::Replace(_) | Step::Remove) {
        let (mut at, gone) = (0.., foldhash::HashSet::from_iter(own));
        pairs.retain(|_| at.next().is_some_and(|at| !gone.contains(&at)));
        pairs.splice(first..first, added);
    }
    let encoded: Vec<_> = pairs.into_iter().map(|pair| pair.encoded).collect();
    Some(encoded.join(&b'&'))
}

/// The body's tree, with each pair's position in place of its value.
fn tree_of_positions(pairs: &[Pair]) -> Option<Value> {
    let mut numbered = Serializer::new(String::new());
    for (position, pair) in pairs.iter().enumerate() {
        numbered.append_pair(&pair.name, &position.to_string());
    }
    decode(numbered.finish().as_bytes()).ok()
}

fn positions(tree: &Value) -> Vec<usize> {
    match tree {
        Value::Object(fields) => fields.values().flat_map(positions).collect(),
        Value::Array(items) => items.iter().flat_map(positions).collect(),
        leaf => Vec::from_iter(leaf.as_str().and_then(|text| text.parse().ok())),
    }
}
