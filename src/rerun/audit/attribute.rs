//! An attribute that a configuration can set, with the blocks around it.

use serde_json::Value;

use super::values;
use crate::terraform::protocol::types::{BlockNesting, BlockType, TypeMember};
use crate::wire::value::is_blank;

/// Blocks are entered this deep.
const DEPTH: usize = 3;

pub struct SettableAttribute<'a> {
    /// Names joined by dots.
    pub path: String,
    pub member: &'a TypeMember,
    blocks: Vec<&'a TypeMember>,
}

impl<'a> SettableAttribute<'a> {
    pub fn all_in(block: &'a BlockType) -> Vec<Self> {
        let mut all = Vec::new();
        // These two are the plugin libraries' own.
        let members = block
            .members
            .iter()
            .filter(|own| own.required || !matches!(&*own.name, "id" | "timeouts"));
        for member in members {
            Self::collect(member, &[], &mut all);
        }
        all
    }

    fn collect(member: &'a TypeMember, blocks: &[&'a TypeMember], all: &mut Vec<Self>) {
        let chain = [blocks, &[member]].concat();
        match &member.nested {
            _ if !member.is_configurable() => {}
            Some((_, inner)) if blocks.len() < DEPTH => {
                for own in &inner.members {
                    Self::collect(own, &chain, all);
                }
            }
            _ => all.push(Self {
                path: Vec::from_iter(chain.iter().map(|own| &*own.name)).join("."),
                member,
                blocks: blocks.to_vec(),
            }),
        }
    }

    /// The innermost one around it.
    pub fn block(&self) -> Option<Self> {
        let (member, blocks) = self.blocks.split_last()?;
        let (path, _) = self.path.rsplit_once('.')?;
        Some(Self {
            path: path.to_owned(),
            member,
            blocks: blocks.to_vec(),
        })
    }

    /// In the first item of each block. Null if it is not set.
    pub fn get<'v>(&self, mut object: &'v Value) -> &'v Value {
        for block in &self.blocks {
            object = match &object[&block.name] {
                Value::Array(items) => items.first().unwrap_or(&Value::Null),
                Value::Object(items) if is_map(block) => {
                    items.values().next().unwrap_or(&Value::Null)
                }
                single => single,
            };
        }
        &object[&self.member.name]
    }

    /// The configuration with this value, and with any block that it lacked for that.
    pub fn set(&self, configured: &Value, value: &Value) -> Value {
        let mut changed = configured.clone();
        if let Some(place) = self.place(&mut changed) {
            *place = value.clone();
        }
        changed
    }

    /// The configuration with those blocks, and no other change.
    pub fn make_room(&self, configured: &Value) -> Value {
        let mut changed = configured.clone();
        self.place(&mut changed);
        changed
    }

    fn place<'v>(&self, mut object: &'v mut Value) -> Option<&'v mut Value> {
        for block in &self.blocks {
            let slot = object
                .as_object_mut()?
                .entry(&block.name)
                .or_insert(Value::Null);
            if is_blank(slot) {
                *slot = values::sample(block);
            }
            object = match slot {
                Value::Array(items) => items.first_mut()?,
                _ if is_map(block) => slot.as_object_mut()?.values_mut().next()?,
                _ => slot,
            };
        }
        Some(
            object
                .as_object_mut()?
                .entry(&self.member.name)
                .or_insert(Value::Null),
        )
    }
}

fn is_map(block: &TypeMember) -> bool {
    matches!(block.nested, Some((BlockNesting::Map, _)))
}

/// The pointer from a collection that `values::nested` made to its first item.
pub fn first_item(nesting: BlockNesting) -> &'static str {
    match nesting {
        BlockNesting::List | BlockNesting::Set => "/0",
        BlockNesting::Map => "/probe",
        BlockNesting::Single | BlockNesting::Group => "",
    }
}
