//! The block that an audited provider gets: that of a reproduction, which has fake credentials and names no file.

use std::path::Path;

use serde_json::{Map, Value};

use crate::mask::ShownTexts;
use crate::model::resource::ResourceChange;
use crate::model::traffic::Traffic;
use crate::rerun::repro::block::Block;
use crate::rerun::repro::provider::{self, Requests};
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
    let own = || {
        recording
            .exchanges()
            .filter(|own| own.request.instance.as_deref() == Some(instance))
    };
    let is_own = |call: &&ResourceChange| call.call().is_some_and(|own| own.instance == instance);
    let recorded = recording
        .resources()
        .iter()
        .filter(is_own)
        .find_map(|call| call.setup.as_deref());
    let setup = recorded.cloned().unwrap_or_else(|| {
        let written = provider_blocks::read(root, source);
        let requests = own().filter_map(|exchange| serde_json::to_vec(&exchange.request).ok());
        provider::likeliest(&ShownTexts::search(&written, requests), written)
    });
    let offered = Vec::from_iter(schema.members.iter().map(|own| &*own.name));
    let block = provider::block(&setup, &Requests::new(own()), &offered);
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
