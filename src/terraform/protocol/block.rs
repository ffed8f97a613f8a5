//! The request that gives a provider its block, held back so that it can be changed on its way.

use prost::encoding::encode_varint;
use rmpv::Value as Packed;
use serde_json::Value;

use super::frames::{self, DATA, END_STREAM, PADDED};
use super::message::ProtoMessage;
use super::{MESSAGE_PREFIX, values, whole};
use crate::wire::body::pointer;
use crate::wire::body::protobuf::{self, WireField};

/// Terraform sends no more until the provider has read some, and neither knows of what we add.
/// HTTP/2's first window has 64 KiB, and gRPC may leave a quarter of that unacknowledged.
const LARGEST: usize = 32 << 10;
const LARGEST_FRAME: usize = 16 << 10;
/// The field of the request that has the block.
const BLOCK: u32 = 2;

pub enum Arrival {
    Partial,
    /// It must go on as it is.
    Unsuited,
    Whole(HeldBlock),
}

pub struct HeldBlock {
    /// Of the frames up to the request's end.
    pub length: usize,
    stream: u32,
    /// The frames among those that are not the request's.
    others: Vec<u8>,
    message: Vec<u8>,
    last_flags: u8,
}

impl HeldBlock {
    /// From what follows the headers of the call on `stream`.
    pub fn read(bytes: &[u8], stream: u32) -> Arrival {
        let (mut rest, mut others, mut data) = (bytes, Vec::new(), Vec::new());
        while let Some(frame) = frames::split_off(&mut rest) {
            if frame.stream != stream {
                others.extend_from_slice(frame.whole);
                continue;
            }
            if frame.kind != DATA || frame.flags & PADDED != 0 {
                return Arrival::Unsuited;
            }
            data.extend_from_slice(frame.payload);
            match whole(&data) {
                Some(ProtoMessage(message)) if message.len() + MESSAGE_PREFIX == data.len() => {
                    return Arrival::Whole(Self {
                        length: bytes.len() - rest.len(),
                        stream,
                        others,
                        message: message.into(),
                        last_flags: frame.flags,
                    });
                }
                None if frame.flags & END_STREAM == 0 => {}
                _ => return Arrival::Unsuited,
            }
        }
        match bytes.len() < LARGEST {
            true => Arrival::Partial,
            false => Arrival::Unsuited,
        }
    }

    pub fn value(&self) -> Value {
        values::decode(ProtoMessage(&self.message).child(BLOCK))
            .0
            .value
    }

    /// The frames to send in place of these, with new values at these pointers.
    pub fn with(&self, changes: &[(String, Value)]) -> Option<Vec<u8>> {
        let message = replaced(&self.message, BLOCK, |dynamic| {
            replaced(dynamic, values::MESSAGEPACK, |mut packed| {
                let mut block =
                    rmpv::decode::read_value_with_max_depth(&mut packed, values::MAX_DEPTH).ok()?;
                for (at, value) in changes {
                    *find(&mut block, at)? = pack(value)?;
                }
                let mut packed = Vec::new();
                rmpv::encode::write_value(&mut packed, &block).ok()?;
                Some(packed)
            })
        })?;
        let data = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
        let (mut bytes, mut parts) = (self.others.clone(), data.chunks(LARGEST_FRAME).peekable());
        while let Some(part) = parts.next() {
            let flags = parts.peek().map_or(self.last_flags, |_| 0);
            bytes.extend(frames::encode(DATA, flags, self.stream, part));
        }
        (data.len() <= LARGEST).then_some(bytes)
    }
}

/// The message with other bytes in one field, and the rest as it was.
fn replaced(
    message: &[u8],
    number: u32,
    change: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let (_, WireField::Bytes(old, place)) =
        protobuf::fields(message).find(|own| own.0 == number)?
    else {
        return None;
    };
    let new = change(old)?;
    let mut length = Vec::new();
    encode_varint(new.len() as u64, &mut length);
    Some(
        [
            &message[..place.start],
            &length,
            &new,
            &message[place.end..],
        ]
        .concat(),
    )
}

fn find<'a>(mut packed: &'a mut Packed, at: &str) -> Option<&'a mut Packed> {
    for key in pointer::segments(at) {
        packed = match packed {
            Packed::Map(members) => {
                let mut members = members.iter_mut();
                &mut members.find(|(name, _)| name.as_str() == Some(&key))?.1
            }
            Packed::Array(items) if !is_dynamic(items) => {
                items.get_mut(key.parse::<usize>().ok()?)?
            }
            _ => return None,
        };
    }
    (!packed.as_array().is_some_and(|items| is_dynamic(items))).then_some(packed)
}

/// An attribute that takes any type sends the type before the value, which a change could belie.
fn is_dynamic(items: &[Packed]) -> bool {
    matches!(items, [Packed::Binary(_), _])
}

fn pack(value: &Value) -> Option<Packed> {
    match value {
        Value::Null => Some(Packed::Nil),
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(items) => items.iter().map(pack).collect(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::message::field;
    use super::*;

    /// In two frames, with one of another stream between them.
    fn request(roots: &str) -> Vec<u8> {
        let tls = Packed::Map(vec![("ca".into(), roots.into())]);
        let block = Packed::Map(vec![
            ("unknown".into(), Packed::Ext(0, vec![0])),
            ("tls".into(), vec![tls].into()),
            ("paths".into(), Packed::Nil),
        ]);
        let mut packed = Vec::new();
        rmpv::encode::write_value(&mut packed, &block).unwrap();
        let message = [field(1, "1.15.5"), field(2, field(1, packed)), field(3, "")].concat();
        let data = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
        [
            frames::encode(DATA, 0, 7, &data[..9]),
            frames::encode(DATA, 0, 1, b"other"),
            frames::encode(DATA, END_STREAM, 7, &data[9..]),
        ]
        .concat()
    }

    fn held(bytes: &[u8]) -> HeldBlock {
        match HeldBlock::read(bytes, 7) {
            Arrival::Whole(held) => held,
            _ => panic!("it is not whole"),
        }
    }

    #[test]
    fn a_change_leaves_all_else_as_it_was() {
        let (bytes, longer) = (request("theirs"), "x".repeat(20_000));
        for end in 0..bytes.len() {
            assert!(matches!(
                HeldBlock::read(&bytes[..end], 7),
                Arrival::Partial
            ));
        }
        let original = held(&[&bytes[..], b"later"].concat());
        assert_eq!(original.length, bytes.len());
        let changed = held(
            &original
                .with(&[("/tls/0/ca".into(), json!(longer))])
                .unwrap(),
        );
        let expected = held(&request(&longer));
        assert_eq!(changed.message, expected.message);
        assert_eq!(
            (changed.others, changed.last_flags),
            (expected.others, END_STREAM)
        );

        let listed = held(&original.with(&[("/paths".into(), json!(["a"]))]).unwrap());
        assert_eq!(listed.value()["paths"], json!(["a"]));
    }

    #[test]
    fn what_does_not_fit_the_first_window_goes_on_unchanged() {
        let large = "x".repeat(40_000);
        let begun = &request(&large)[..LARGEST];
        assert!(matches!(HeldBlock::read(begun, 7), Arrival::Unsuited));
        let small = held(&request(""));
        assert_eq!(small.with(&[("/tls/0/ca".into(), json!(large))]), None);
        assert_eq!(small.with(&[("/absent".into(), json!(""))]), None);
    }
}
