//! Puts a fuzzer's bytes inside each layer of the protocol, since chance alone never gets them there.

use std::sync::Arc;

use super::message::{ProtoMessage, field};
use super::{Conversation, Method, PluginCall, ProviderSchemas, Version, frames};
use crate::model::exchange::Side;
use crate::model::resource::ResourceChange;

const METHODS: [&str; 4] = [
    "ApplyResourceChange",
    "PlanResourceChange",
    "ImportResourceState",
    "ReadResource",
];
/// MessagePack never uses this byte as a marker.
const SEPARATOR: u8 = 0xc1;

/// An open call, and then pieces that each start with their side and their length.
pub fn frames(input: &[u8]) {
    let path = format!("/tfplugin6.Provider/{}", METHODS[0]);
    let head = loona_hpack::Encoder::new().encode([(&b":path"[..], path.as_bytes())]);
    let mut conversation = Conversation::new(Arc::default());
    let mut read = |side, mut piece: &[u8]| {
        while !piece.is_empty() {
            conversation.read(side, &mut piece);
        }
    };
    read(Side::Request, frames::PREFACE);
    read(
        Side::Request,
        &frames::encode(frames::HEADERS, frames::END_HEADERS, 1, &head),
    );
    let mut input = input;
    while let Some((&[side, length], rest)) = input.split_first_chunk() {
        let (piece, after) = rest.split_at(rest.len().min(length.into()));
        read(
            [Side::Request, Side::Response][usize::from(side % 2)],
            piece,
        );
        input = after;
    }
    conversation.hang_up().for_each(drop);
}

/// The first byte chooses a call; a schema's block, a value and the rest of an answer follow.
pub fn messages(input: &[u8]) -> Option<ResourceChange> {
    let (&choice, rest) = input.split_first()?;
    let method = Method::named(METHODS[usize::from(choice) % 4])?;
    let version = [Version::Five, Version::Six][usize::from(choice) / 4 % 2];
    let mut parts = rest.splitn(3, |byte| *byte == SEPARATOR);
    let [block, packed, answer] = std::array::from_fn(|_| parts.next().unwrap_or_default());

    let (name, value) = (field(1, b"t"), field(1, packed));
    let entry = [&name[..], &field(2, field(2, block))].concat();
    let schemas = ProviderSchemas::new(ProtoMessage(&field(2, &entry)), version);
    let request = [name, field(2, &value), field(3, &value), field(4, &value)].concat();
    let mut call = PluginCall::new(method, ProtoMessage(&request), Some(&schemas));
    let response = [answer, &field(1, &value)].concat();
    call.answer(ProtoMessage(&response), Some(&schemas));
    Some(call.end(Some(&schemas)))
}
