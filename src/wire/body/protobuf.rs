//! Protobuf without its schema, by field number: bare, in gRPC frames, or in Kubernetes' envelope
//! around a type that is not built in.

use std::borrow::Cow;
use std::ops::Range;

use prost::encoding::{WireType, decode_key, decode_varint, encode_varint};
use serde_json::{Map, Value};

use super::coding::Coding;
use super::edit::{EditOutcome, Editor, FieldStep, Leaf, ScalarKind, Splicer};
use super::kubernetes;
use super::{CAPTURE_LIMIT, DEPTH_LIMIT, Unreadable, VALUE_LIMIT, add_repeatable, base64_value};
use crate::model::exchange::Headers;

/// Deeper messages are shown as bytes. A level may add an array to the tree as well as an object.
pub(super) const MESSAGE_DEPTH_LIMIT: usize = DEPTH_LIMIT / 4;

pub(super) fn decode(headers: &Headers, content: &[u8]) -> Result<Value, Unreadable> {
    let mut budget = VALUE_LIMIT;
    let mut trees = Vec::new();
    for frame in frames(headers, content).ok_or(Unreadable::Unstructured)? {
        trees.push(Value::from(tree(&frame.message, 0, &mut budget)?));
    }
    Ok(match &mut trees[..] {
        [envelope] if content.starts_with(kubernetes::MAGIC) => unwrapped(envelope).into(),
        [only] => only.take(),
        _ => trees.into(),
    })
}

pub(super) fn edit(headers: &Headers, content: &[u8], editor: &mut Editor) -> EditOutcome {
    let Some(frames) = frames(headers, content) else {
        return EditOutcome::Unreadable;
    };
    let (mut splicer, mut messages) = (Splicer::new(content), 0);
    for frame in frames {
        if let Some(new) = edit_message(&frame.message, &mut Vec::new(), &mut messages, editor) {
            // An edited gRPC frame is stored uncompressed, as its first byte then says.
            let head = (new.len() as u64).to_be_bytes();
            let head = if frame.is_grpc { &head[3..] } else { &[] };
            splicer.replace(frame.range, &[head, &new].concat());
        }
    }
    splicer.finish().into()
}

fn unwrapped(envelope: &mut Value) -> Map<String, Value> {
    let mut take = |pointer| envelope.pointer_mut(pointer).map(Value::take);
    let mut fields = Map::new();
    fields.extend(take("/1/1").map(|version| ("apiVersion".into(), version)));
    fields.extend(take("/1/2").map(|kind| ("kind".into(), kind)));
    match take("/2") {
        Some(Value::Object(object)) => fields.extend(object),
        other => fields.extend(other.map(|raw| ("raw".into(), raw))),
    }
    fields
}

struct Frame<'a> {
    message: Cow<'a, [u8]>,
    range: Range<usize>,
    is_grpc: bool,
}

fn frames<'a>(headers: &Headers, content: &'a [u8]) -> Option<Vec<Frame<'a>>> {
    let frames = if headers.media_type().is_some_and(|t| t.contains("grpc")) {
        grpc_frames(headers, content)?
    } else {
        let message = content.strip_prefix(kubernetes::MAGIC).unwrap_or(content);
        vec![Frame {
            message: message.into(),
            range: content.len() - message.len()..content.len(),
            is_grpc: false,
        }]
    };
    let is_sound = frames.iter().all(|frame| is_message(&frame.message));
    is_sound.then_some(frames)
}

fn grpc_frames<'a>(headers: &Headers, content: &'a [u8]) -> Option<Vec<Frame<'a>>> {
    let (mut frames, mut at, mut room) = (Vec::new(), 0, CAPTURE_LIMIT);
    while at < content.len() {
        let (&[flags, length @ ..], rest) = content[at..].split_first_chunk::<5>()?;
        let wire = rest.get(..u32::from_be_bytes(length) as usize)?;
        let range = at..at + 5 + wire.len();
        at = range.end;
        let message: Cow<[u8]> = match flags {
            0 => wire.into(),
            1 => {
                let mut plain = Vec::new();
                let coding = Coding::named(headers.get("grpc-encoding")?)?;
                coding.remove(wire, &mut plain).ok()?;
                plain.into()
            }
            // The trailers of gRPC-Web.
            0x80 => continue,
            _ => return None,
        };
        room = room.checked_sub(message.len() + size_of::<Frame>())?;
        frames.push(Frame {
            message,
            range,
            is_grpc: true,
        });
    }
    Some(frames)
}

pub enum WireField<'a> {
    Number(u64),
    /// The bytes, and their place together with their length.
    Bytes(&'a [u8], Range<usize>),
}

/// The fields up to the end, or up to the first that is damaged.
pub fn fields(message: &[u8]) -> impl Iterator<Item = (u32, WireField<'_>)> {
    let mut at = 0;
    std::iter::from_fn(move || next_field(message, &mut at))
}

/// Reads the field at `at`, and moves `at` past it.
fn next_field<'a>(message: &'a [u8], at: &mut usize) -> Option<(u32, WireField<'a>)> {
    let mut rest = message.get(*at..).filter(|rest| !rest.is_empty())?;
    let (number, wire_type) = decode_key(&mut rest).ok()?;
    let start = message.len() - rest.len();
    let field = match wire_type {
        WireType::Varint => WireField::Number(decode_varint(&mut rest).ok()?),
        WireType::SixtyFourBit => WireField::Number(little_endian(rest.split_off(..8)?)),
        WireType::ThirtyTwoBit => WireField::Number(little_endian(rest.split_off(..4)?)),
        WireType::LengthDelimited => {
            let length = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
            let bytes = rest.split_off(..length)?;
            WireField::Bytes(bytes, start..message.len() - rest.len())
        }
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    *at = message.len() - rest.len();
    Some((number, field))
}

fn little_endian(bytes: &[u8]) -> u64 {
    let digits = bytes.iter().rev();
    digits.fold(0, |number, byte| (number << 8) | u64::from(*byte))
}

pub(super) fn is_message(bytes: &[u8]) -> bool {
    let mut at = 0;
    while next_field(bytes, &mut at).is_some() {}
    at == bytes.len()
}

/// The wire does not say what bytes are. Field 1 of a message starts with a line feed, so that
/// alone does not make them text.
fn guess(bytes: &[u8], depth: usize) -> ScalarKind {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let is_text = !bytes.iter().any(is_control) && str::from_utf8(bytes).is_ok();
    if (!is_text || bytes.starts_with(b"\n")) && depth < MESSAGE_DEPTH_LIMIT && is_message(bytes) {
        ScalarKind::Message
    } else if is_text {
        ScalarKind::Text
    } else {
        ScalarKind::Bytes
    }
}

fn tree(
    message: &[u8],
    depth: usize,
    budget: &mut usize,
) -> Result<Map<String, Value>, Unreadable> {
    let mut object = Map::new();
    for (number, field) in fields(message) {
        *budget = budget.checked_sub(1).ok_or_else(Unreadable::too_many)?;
        let value = guessed_value(&field, depth, budget)?;
        add_repeatable(&mut object, &number.to_string(), value);
    }
    Ok(object)
}

pub(super) fn guessed_value(
    field: &WireField,
    depth: usize,
    budget: &mut usize,
) -> Result<Value, Unreadable> {
    Ok(match *field {
        // Negative numbers are far more common than those above 2^63.
        WireField::Number(number) => number.cast_signed().into(),
        WireField::Bytes(bytes, _) => match guess(bytes, depth) {
            ScalarKind::Message => tree(bytes, depth + 1, budget)?.into(),
            ScalarKind::Text => String::from_utf8_lossy(bytes).into(),
            _ => base64_value(bytes),
        },
    })
}

fn edit_message(
    message: &[u8],
    path: &mut Vec<FieldStep>,
    messages: &mut usize,
    editor: &mut Editor,
) -> Option<Vec<u8>> {
    *messages += 1;
    let owner = *messages;
    replace_fields(message, |number, value| {
        let step = FieldStep::new(number.to_string(), owner);
        edit_guessed(value, step, path, messages, editor)
    })
}

pub(super) fn edit_guessed<'a>(
    value: &[u8],
    step: FieldStep<'a>,
    path: &mut Vec<FieldStep<'a>>,
    messages: &mut usize,
    editor: &mut Editor,
) -> Option<Vec<u8>> {
    let kind = guess(value, path.len());
    path.push(step);
    let mut new = editor(&Leaf { path, value, kind });
    if new.is_none() && kind == ScalarKind::Message {
        new = edit_message(value, path, messages, editor);
    }
    path.pop();
    new
}

/// Offers each length-delimited field to `replace`. `None` if it replaced none.
pub(super) fn replace_fields<'a>(
    message: &'a [u8],
    mut replace: impl FnMut(u32, &'a [u8]) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let mut splicer = Splicer::new(message);
    for (number, field) in fields(message) {
        if let WireField::Bytes(value, range) = field
            && let Some(new) = replace(number, value)
        {
            let mut encoded = Vec::new();
            encode_varint(new.len() as u64, &mut encoded);
            encoded.extend(new);
            splicer.replace(range, &encoded);
        }
    }
    splicer.finish()
}
