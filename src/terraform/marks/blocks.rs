//! Finds the block that a provider's call comes from. A call has no address at first, so the
//! block's literals have to tell. Where they do not, all the blocks that fit count.

use std::collections::HashMap;

use serde_json::Value;

use super::Traced;
use crate::model::resource::{Mode, ResourceChange, without_keys};

/// A block of the configuration, or a resource in a plan or a state.
pub struct MarkedBlock {
    pub mode: Mode,
    /// Empty for a provider's block.
    pub type_name: String,
    pub address: String,
    pub attributes: Traced,
    /// Terraform may put other values in place of its literals, as under `ignore_changes`.
    pub has_unsure_literals: bool,
    /// As they are written.
    pub ignore_changes: Vec<String>,
}

#[derive(Default)]
pub struct MarkedBlocks {
    by_type: HashMap<(Mode, String), OfType>,
    /// The text of each file that could not be parsed. An empty one stands for any.
    pub unread: Vec<String>,
}

#[derive(Default)]
struct OfType {
    blocks: Vec<MarkedBlock>,
    has_secret: bool,
    by_address: HashMap<String, Vec<usize>>,
    /// Each block under the name and text of its rarest literal, or else under `None`.
    by_literal: HashMap<Option<(String, String)>, Vec<usize>>,
}

impl FromIterator<MarkedBlock> for MarkedBlocks {
    fn from_iter<T: IntoIterator<Item = MarkedBlock>>(blocks: T) -> Self {
        let mut all = Self::default();
        for block in blocks {
            let of_type = all
                .by_type
                .entry((block.mode, block.type_name.clone()))
                .or_default();
            of_type.has_secret |= block.attributes.has_secret();
            let numbers = of_type
                .by_address
                .entry(without_keys(&block.address))
                .or_default();
            numbers.push(of_type.blocks.len());
            of_type.blocks.push(block);
        }
        all.by_type
            .values_mut()
            .filter(|own| own.has_secret)
            .for_each(OfType::index_literals);
        all
    }
}

impl MarkedBlocks {
    pub fn has_secret_for(&self, call: &ResourceChange) -> bool {
        self.of_type(call).is_some_and(|own| own.has_secret)
    }

    /// What is sensitive in a call whose attributes are `value`. `None` if no block can be its own.
    pub fn find(&self, call: &ResourceChange, value: &Value) -> Option<Traced> {
        let of_type = self.of_type(call)?;
        let may_have_it = |text: &String| {
            text.is_empty() || text.contains(&call.type_name) || text.contains("module")
        };
        if call.address.is_none() && self.unread.iter().any(may_have_it) {
            return Some(Traced::Secret);
        }
        let addressed = match &call.address {
            Some(address) if call.mode != Mode::Provider => {
                Some(of_type.by_address.get(&without_keys(address))?)
            }
            _ => None,
        };
        if !of_type.has_secret {
            return Some(Traced::Public);
        }
        let strings = value.as_object().into_iter().flatten();
        let keys =
            strings.filter_map(|(name, own)| Some(Some((name.clone(), own.as_str()?.to_owned()))));
        let listed = keys
            .chain([None])
            .filter_map(|key| of_type.by_literal.get(&key))
            .flatten();
        let mut fitting = Vec::from_iter(listed.copied().filter(|&at| {
            of_type.blocks[at].fits(value)
                && addressed.is_none_or(|own| own.binary_search(&at).is_ok())
        }));
        if fitting.is_empty() {
            fitting = addressed
                .cloned()
                .unwrap_or_else(|| (0..of_type.blocks.len()).collect());
        }
        let attributes = fitting.into_iter().map(|at| &of_type.blocks[at].attributes);
        let marked = attributes.filter(|own| own.has_secret()).cloned();
        Some(marked.reduce(|all, own| all.or(&own)).unwrap_or_default())
    }

    /// The block at the call's address.
    pub fn own(&self, call: &ResourceChange) -> Option<&MarkedBlock> {
        let of_type = self.of_type(call)?;
        let numbers = of_type
            .by_address
            .get(&without_keys(call.address.as_ref()?))?;
        of_type.blocks.get(*numbers.first()?)
    }

    fn of_type(&self, call: &ResourceChange) -> Option<&OfType> {
        self.by_type.get(&(call.mode, call.type_name.clone()))
    }
}

impl OfType {
    fn index_literals(&mut self) {
        let mut counts = HashMap::<_, usize>::new();
        for literal in self.blocks.iter().flat_map(MarkedBlock::literals) {
            *counts.entry(literal).or_default() += 1;
        }
        for (at, block) in self.blocks.iter().enumerate() {
            let whole = block.literals().filter(|(.., is_whole)| *is_whole);
            let rarest = whole.min_by_key(|literal| counts[literal]);
            let key = rarest.map(|(name, text, _)| (name.to_owned(), text.to_owned()));
            self.by_literal.entry(key).or_default().push(at);
        }
    }
}

impl MarkedBlock {
    /// Each attribute's name and text, and whether that is all of it or only its start.
    fn literals(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let parts = self
            .attributes
            .parts()
            .filter(|_| !self.has_unsure_literals);
        let strings = parts
            .into_iter()
            .flat_map(|parts| &parts.named)
            .filter_map(|(name, own)| match own {
                Traced::Known(Value::String(text)) => Some((&**name, &**text, true)),
                Traced::Starting(text) => Some((&**name, &**text, false)),
                _ => None,
            });
        // Terraform converts `"8"` and `"true"` where the schema asks for it, and normalises Unicode.
        strings.filter(|(_, text, _)| {
            let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"$%\\".contains(&byte);
            text.bytes().all(is_plain)
                && text.parse::<f64>().is_err()
                && text.parse::<bool>().is_err()
        })
    }

    fn fits(&self, value: &Value) -> bool {
        self.literals().all(|(name, literal, is_whole)| {
            let text = value[name].as_str();
            text.is_none_or(|text| text == literal || !is_whole && text.starts_with(literal))
        })
    }
}
