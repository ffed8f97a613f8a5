//! Protobuf messages read by field number. The plugin protocol keeps one meaning under different
//! numbers from call to call, and a schema of many megabytes is best left undecoded until needed.

use prost::encoding::{WireType, decode_key, decode_varint};

#[derive(Clone, Copy, Default)]
pub struct Message<'a>(pub &'a [u8]);

/// Encodes one length-delimited field.
#[cfg(any(test, fuzzing))]
pub fn field(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &content.as_ref().to_vec(), &mut encoded);
    encoded
}

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl<'a> Message<'a> {
    /// Every occurrence of a repeated field.
    pub fn all(self, number: u32) -> impl Iterator<Item = Message<'a>> {
        self.fields(number).filter_map(|field| match field {
            Field::Bytes(bytes) => Some(Message(bytes)),
            Field::Number(_) => None,
        })
    }

    pub fn find(self, number: u32) -> Option<Message<'a>> {
        self.all(number).next()
    }

    /// An absent message is an empty one.
    pub fn child(self, number: u32) -> Message<'a> {
        self.find(number).unwrap_or_default()
    }

    pub fn text(self, number: u32) -> String {
        self.child(number).to_text()
    }

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.0).into_owned()
    }

    pub fn number(self, number: u32) -> u64 {
        match self.fields(number).next() {
            Some(Field::Number(value)) => value,
            _ => 0,
        }
    }

    pub fn flag(self, number: u32) -> bool {
        self.number(number) != 0
    }

    /// Ends at the first thing that is not a field.
    fn fields(self, wanted: u32) -> impl Iterator<Item = Field<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || next_field(&mut rest))
            .filter_map(move |(number, field)| (number == wanted).then_some(field))
    }
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u32, Field<'a>)> {
    if rest.is_empty() {
        return None;
    }
    let (number, wire_type) = decode_key(rest).ok()?;
    let size = match wire_type {
        WireType::Varint => return Some((number, Field::Number(decode_varint(rest).ok()?))),
        WireType::LengthDelimited => usize::try_from(decode_varint(rest).ok()?).ok()?,
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((number, Field::Bytes(rest.split_off(..size)?)))
}
