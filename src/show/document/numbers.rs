//! Numbers as a JSON text has them. Decoding rounds those with more digits than 64 bits hold.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde_json::{Number, Value};

/// The spellings of each number that is no 64-bit integer, in the order of the text.
pub struct WrittenNumbers<'a>(HashMap<Number, VecDeque<&'a str>>);

impl<'a> WrittenNumbers<'a> {
    pub fn of(json: &'a [u8]) -> Self {
        let (mut quoted, mut escaped) = (false, false);
        let is_separator = |byte: &u8| {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = quoted,
                b'"' => quoted = !quoted,
                _ => {}
            }
            quoted || !matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
        };
        let mut spellings = HashMap::<_, VecDeque<_>>::default();
        for token in json.split(is_separator).filter(|token| token.len() > 1) {
            if let Ok(text) = std::str::from_utf8(token)
                && let Ok(number) = text.parse::<Number>()
                && number.is_f64()
            {
                spellings.entry(number).or_default().push_back(text);
            }
        }
        Self(spellings)
    }

    /// To be asked about the leaves of the tree in their order.
    pub fn spell(&mut self, leaf: &Value) -> String {
        let written = leaf
            .as_number()
            .and_then(|number| self.0.get_mut(number)?.pop_front());
        written.map_or_else(|| leaf.to_string(), str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_round_to_one_keep_their_own_digits() {
        let leaves = [
            r#""\" 1.50 ""#,
            "123456789012345678901231",
            "123456789012345678901232",
            "1.500",
            "7",
            "true",
        ];
        let json = format!("[{}]", leaves.join(","));
        let mut numbers = WrittenNumbers::of(json.as_bytes());
        let decoded: Vec<Value> = serde_json::from_str(&json).unwrap();
        assert_eq!(
            Vec::from_iter(decoded.iter().map(|leaf| numbers.spell(leaf))),
            leaves
        );
    }
}
