//! Strings that stand for bytes.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Visitor};

/// A JSON string, which may hold the lone surrogates that Python writes for bytes that are not
/// UTF-8 (PEP 383). A `String` would refuse the whole file over one of them.
#[derive(Default)]
pub struct Text(pub Vec<u8>);

impl Text {
    pub fn into_string(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    /// One byte for each character, if all are Latin-1.
    pub fn latin_1(&self) -> Option<Vec<u8>> {
        let characters = str::from_utf8(&self.0).ok()?.chars();
        characters.map(|c| u8::try_from(c).ok()).collect()
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Text::default())
    }
}

impl Visitor<'_> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(mut self, mut rest: &[u8]) -> Result<Self, E> {
        self.0.reserve(rest.len());
        loop {
            let byte;
            (byte, rest) = match rest {
                // U+DC80 to U+DCFF
                [0xed, high @ (0xb2 | 0xb3), low, rest @ ..] => (high << 6 | low & 0x3f, rest),
                [byte, rest @ ..] => (*byte, rest),
                [] => return Ok(self),
            };
            self.0.push(byte);
        }
    }
}
