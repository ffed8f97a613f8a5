//! Protobuf messages read by field number. The plugin protocol keeps one meaning under different
//! numbers from call to call, and a schema of many megabytes is best left undecoded until needed.

use crate::wire::body::protobuf::{self, WireField};

#[derive(Clone, Copy, Default)]
pub struct ProtoMessage<'a>(pub &'a [u8]);

/// Encodes one length-delimited field.
pub fn field(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &content.as_ref().to_vec(), &mut encoded);
    encoded
}

impl<'a> ProtoMessage<'a> {
    /// Every occurrence of a repeated field.
    pub fn all(self, number: u32) -> impl Iterator<Item = ProtoMessage<'a>> {
        self.fields(number).filter_map(|field| match field {
            WireField::Bytes(bytes, _) => Some(ProtoMessage(bytes)),
            WireField::Number(_) => None,
        })
    }

    pub fn find(self, number: u32) -> Option<ProtoMessage<'a>> {
        self.all(number).next()
    }

    /// An absent message is an empty one.
    pub fn child(self, number: u32) -> ProtoMessage<'a> {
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
            Some(WireField::Number(value)) => value,
            _ => 0,
        }
    }

    pub fn flag(self, number: u32) -> bool {
        self.number(number) != 0
    }

    /// Ends at the first thing that is not a field.
    fn fields(self, wanted: u32) -> impl Iterator<Item = WireField<'a>> {
        protobuf::fields(self.0)
            .filter_map(move |(number, field)| (number == wanted).then_some(field))
    }
}
