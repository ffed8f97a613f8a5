//! The block that an audited provider gets: that of a reproduction, which has fake credentials and names no file.

use std::path::Path;

use serde_json::{Map, Value};

use crate::model::traffic::Traffic;
use crate::rerun::repro::block::Block;
use crate::rerun::repro::provider::Requests;
use crate::rerun::repro::provider_blocks;
use crate::terraform::protocol::types::{BlockNesting, BlockType};
use crate::terraform::{hcl, sensitive};

/// For the recorded process `instance` of a provider. As values, and as it is written.
pub fn stand_in(
    root: &Path,
    source: &str,
    recording: &dyn Traffic,
    instance: &str,
    schema: &BlockType,
) -> (Value, Block) {
    let own = recording
        .exchanges()
        .filter(|own| own.request.instance.as_deref() == Some(instance));
    let (requests, written) = (Requests::new(own), provider_blocks::read(root, source));
    let offered = Vec::from_iter(schema.members.iter().map(|own| &*own.name));
    let block = requests
        .likeliest(&written)
        .cloned()
        .unwrap_or_default()
        .to_block(&requests, &offered);
    (values(root, &block, schema), block)
}

fn values(root: &Path, block: &Block, schema: &BlockType) -> Value {
    let parsed = block
        .arguments
        .iter()
        .filter_map(|(name, text)| Some((name.clone(), hcl::parse_expression(text)?)));
    let (names, expressions): (Vec<_>, Vec<_>) = parsed.unzip();
    let mut object = Map::from_iter(
        names
            .into_iter()
            .zip(sensitive::public_values(root, &expressions)),
    );
    for member in &schema.members {
        let written = block.blocks.iter().filter(|(name, _)| *name == member.name);
        match &member.nested {
            Some((nesting, inner)) if member.is_block => {
                let mut items = written.map(|(_, own)| values(root, own, inner));
                let value = match nesting {
                    BlockNesting::List | BlockNesting::Set => items.collect(),
                    _ => items.next().unwrap_or_default(),
                };
                object.insert(member.name.clone(), value);
            }
            _ if member.required && member.value_type == "string" => {
                object.entry(&member.name).or_insert("fake".into());
            }
            _ => {}
        }
    }
    object.into()
}
