//! The text that stands in for a secret. It is a value like any other: equal ones stand for equal
//! secrets, and its digits say how it stands to another.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Comparison, Respelling};

/// With eight digits after it: safe in a URL, a header, JSON and XML, and valid base64.
const PREFIX: &str = "REDACTED";
/// How base64 that starts with a placeholder begins.
const ENCODED_PREFIX: &str = "UkVEQUNU";
const DIGITS: usize = 8;
/// For what is masked only when a recording is read. Joined recordings have the series below it.
pub const READERS_SERIES: u8 = 9;
/// A shorter secret would turn up by chance, so it is masked only under its own name.
pub const SHORTEST_SEARCHED: usize = 6;
pub const LAST_NUMBER: u32 = 999_999;

/// How a variant stands to the secret whose number it has, by its digit. The upper and the lower
/// case of one secret need a digit each.
const VARIANTS: [Comparison; 10] = [
    Comparison::Same,
    Comparison::Respelled(Respelling::Case),
    Comparison::Respelled(Respelling::Case),
    Comparison::Respelled(Respelling::Spacing),
    Comparison::Respelled(Respelling::Punctuation),
    Comparison::Same,
    Comparison::Respelled(Respelling::Unit),
    Comparison::Respelled(Respelling::Layout),
    Comparison::CONVERTED,
    Comparison::Unknown,
];
/// In place of 0, for a secret that is words, as a description is and a password or a cipher is not.
const WORDS: u8 = 5;

/// Written as one digit of series, one of variant, and six of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Placeholder {
    /// Those of different series were numbered apart, and say nothing about each other.
    pub series: u8,
    variant: u8,
    pub number: u32,
}

impl Placeholder {
    pub fn numbered(number: u32) -> Self {
        Self {
            series: 0,
            variant: 0,
            number,
        }
    }

    /// For a value that cannot be compared with another, such as a hash.
    pub fn opaque(number: u32) -> Self {
        Self {
            variant: 9,
            ..Self::numbered(number)
        }
    }

    pub fn of_words(number: u32) -> Self {
        Self {
            variant: WORDS,
            ..Self::numbered(number)
        }
    }

    /// Those that may stand for a value that compares so with this one's.
    pub fn variants(self, comparison: Comparison) -> impl Iterator<Item = Self> {
        let comparison = match comparison {
            Comparison::Respelled(_) if !VARIANTS.contains(&comparison) => VARIANTS[7],
            other => other,
        };
        let digits = (1..10).filter(move |digit| VARIANTS[usize::from(*digit)] == comparison);
        digits.map(move |variant| Self { variant, ..self })
    }

    /// How its secret stands to the first of its number.
    pub fn relation(self) -> Comparison {
        VARIANTS[usize::from(self.variant)]
    }
}

impl std::fmt::Display for Placeholder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{PREFIX}{}{}{:06}",
            self.series, self.variant, self.number
        )
    }
}

/// Whether any part of the text was masked.
pub fn has_placeholder(text: &str) -> bool {
    text.contains('D') && text.contains(PREFIX) || text.starts_with(ENCODED_PREFIX)
}

/// Whether it has a placeholder that says nothing of how its secret compares.
pub fn is_opaque(text: &str) -> bool {
    let mut all = all_in(text.as_bytes())
        .map(|(_, own)| own.relation())
        .peekable();
    has_placeholder(text) && (all.peek().is_none() || all.any(|own| own == Comparison::Unknown))
}

pub fn stands_for_words(text: &str) -> bool {
    is_placeholder(text) && all_in(text.as_bytes()).all(|(_, own)| own.variant == WORDS)
}

pub fn is_placeholder(text: &str) -> bool {
    text.len() == PREFIX.len() + DIGITS && all_in(text.as_bytes()).next().is_some()
}

/// Each with where it starts.
pub fn all_in(bytes: &[u8]) -> impl Iterator<Item = (usize, Placeholder)> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(PREFIX));
    FINDER.find_iter(bytes).filter_map(|at| {
        let digits = bytes.get(at + PREFIX.len()..)?.get(..DIGITS)?;
        let placeholder = Placeholder {
            number: str::from_utf8(&digits[2..]).ok()?.parse().ok()?,
            series: char::from(digits[0]).to_digit(10)? as u8,
            variant: char::from(digits[1]).to_digit(10)? as u8,
        };
        Some((at, placeholder))
    })
}

/// Puts every placeholder in the bytes into this series, which is below 10.
pub fn move_to_series(bytes: &mut [u8], series: u8) {
    for (at, _) in Vec::from_iter(all_in(bytes)) {
        bytes[at + PREFIX.len()] = b'0' + series;
    }
}

/// The text with each placeholder as the first of its number.
pub fn without_variants(text: &str) -> String {
    let mut text = text.to_owned();
    for (at, _) in Vec::from_iter(all_in(text.as_bytes())) {
        text.replace_range(at + PREFIX.len() + 1..at + PREFIX.len() + 2, "0");
    }
    text
}

/// The text with all placeholders alike, as far as two recordings can be compared.
pub fn without_numbers(text: &str) -> String {
    let mut text = text.to_owned();
    for (at, _) in Vec::from_iter(all_in(text.as_bytes())) {
        text.replace_range(
            at + PREFIX.len()..at + PREFIX.len() + DIGITS,
            &"0".repeat(DIGITS),
        );
    }
    text
}
