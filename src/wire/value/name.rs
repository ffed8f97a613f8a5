//! Names of attributes and fields, whatever their style.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Deref;

use heck::ToSnakeCase;

use super::{Fingerprint, fingerprint, spelling};

/// Words that make a name a flag without saying what the flag is about.
const FLAG_WORDS: &[&str] = &["enable", "enabled", "is", "in"];
const NEGATIONS: &[&str] = &["disable", "disabled", "no", "not"];

/// Each unit in seconds or bytes.
const UNITS: &[(&[&str], f64)] = &[
    (&["ms", "milli", "millis", "millisecond"], 0.001),
    (&["sec", "second", "byte"], 1.0),
    (&["minute", "mins"], 60.0),
    (&["hour"], 3600.0),
    (&["day"], 86_400.0),
    (&["kb", "kib", "kilobyte"], 1024.0),
    (&["mb", "mib", "megabyte"], 1_048_576.0),
    (&["gb", "gib", "gigabyte"], 1_073_741_824.0),
];

#[derive(Debug)]
pub struct Name {
    pub text: String,
    key: OnceCell<Fingerprint>,
    meaning: OnceCell<Meaning>,
}

#[derive(Debug, Default)]
pub struct Meaning {
    /// The words that say what it is about: no units, and no `enabled` or `disabled`.
    pub core: Vec<Fingerprint>,
    pub word_count: usize,
    pub negated: bool,
    pub unit: Option<f64>,
}

impl Meaning {
    fn of(name: &str) -> Self {
        let mut meaning = Self::default();
        for (index, word) in words(name).iter().map(String::as_str).enumerate() {
            meaning.word_count += 1;
            let unit = UNITS.iter().find(|(names, _)| names.contains(&word));
            if let Some((_, scale)) = unit.filter(|_| index > 0) {
                meaning.unit = Some(*scale);
            } else if NEGATIONS.contains(&word) {
                meaning.negated = !meaning.negated;
            } else if !FLAG_WORDS.contains(&word) {
                meaning.core.push(fingerprint(word));
            }
        }
        meaning
    }
}

/// Most names are only ever compared as they are written, so their words are found on demand.
impl Deref for Name {
    type Target = Meaning;

    fn deref(&self) -> &Meaning {
        self.meaning.get_or_init(|| Meaning::of(&self.text))
    }
}

impl Name {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            key: OnceCell::new(),
            meaning: OnceCell::new(),
        }
    }

    /// The same for every letter case, separator and plural.
    pub fn key(&self) -> Fingerprint {
        *self.key.get_or_init(|| key(&self.text))
    }

    /// Whether one slip of the hand turns this name into the other.
    pub fn is_typo_of(&self, other: &Self) -> bool {
        self.key() != other.key() && spelling::is_near_miss(&self.text, &other.text)
    }
}

/// A list of words or phrases, with spaces between them.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.split_ascii_whitespace()
    }

    /// In any letter case.
    pub fn has(self, word: &str) -> bool {
        self.ending_like(word)
            .any(|listed| listed.eq_ignore_ascii_case(word))
    }

    /// Those with the same last byte as the text, found without splitting the whole list.
    fn ending_like(self, text: &str) -> impl Iterator<Item = &'static str> {
        let last = text.bytes().next_back().unwrap_or(b' ');
        let list = self.0.as_bytes();
        let ends = memchr::memchr2_iter(last.to_ascii_lowercase(), last.to_ascii_uppercase(), list);
        let ends = ends.filter(|at| list.get(at + 1).is_none_or(u8::is_ascii_whitespace));
        ends.filter_map(move |at| {
            let before = list[..at].iter().rposition(u8::is_ascii_whitespace);
            self.0.get(before.map_or(0, |space| space + 1)..=at)
        })
    }

    /// Whether the text has one of them in it, whatever its case, spaces and punctuation.
    pub fn occur_in(self, text: &str) -> bool {
        let text = letters(text);
        self.iter().any(|phrase| text.contains(phrase))
    }
}

/// The words of a name or a sentence, in lower case and in the singular.
pub fn words(text: &str) -> Vec<String> {
    let is_lower = text
        .bytes()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    let snake = if is_lower {
        Cow::Borrowed(text)
    } else {
        text.to_snake_case().into()
    };
    let words = snake.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(|word| singular(word).into_owned())
        .collect()
}

pub fn key(text: &str) -> Fingerprint {
    fingerprint(&*singular(&letters(text)))
}

/// A text's letters and digits, in lower case.
pub fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    for character in text.chars().filter(|c| c.is_alphanumeric()) {
        match character.is_ascii() {
            true => letters.push(character.to_ascii_lowercase()),
            false => letters.extend(character.to_lowercase()),
        }
    }
    letters
}

/// Whether the name's last word, in any style, is one of `endings`.
pub fn ends_with(name: &str, endings: Words) -> bool {
    endings.ending_like(name).any(|ending| {
        let start = name.len().saturating_sub(ending.len());
        let Some((head, tail)) = name.split_at_checked(start) else {
            return false;
        };
        let starts_word =
            !head.ends_with(char::is_alphanumeric) || tail.starts_with(char::is_uppercase);
        tail.eq_ignore_ascii_case(ending) && starts_word
    })
}

fn singular(word: &str) -> Cow<'_, str> {
    if word.len() < 3 || ["ss", "us", "is"].iter().any(|end| word.ends_with(end)) {
        return word.into();
    }
    if let Some(stem) = word.strip_suffix("ies") {
        return format!("{stem}y").into();
    }
    let sibilant = ["sses", "xes"].iter().any(|end| word.ends_with(end));
    let stem = word.strip_suffix(if sibilant { "es" } else { "s" });
    stem.unwrap_or(word).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn style_and_plural_do_not_change_the_key() {
        assert_eq!(key("ip_addresses"), key("IPAddress"));
        assert_eq!(key("access-policies"), key("accessPolicy"));
        assert_ne!(key("status"), key("state"));
    }

    #[test]
    fn flags_and_units_are_not_what_a_name_is_about() {
        let (off, on) = (Name::new("disable_api_stop"), Name::new("apiStopEnabled"));
        assert_eq!((&off.core, off.negated), (&on.core, !on.negated));
        let ttl = Name::new("ttl_in_minutes");
        assert_eq!((&ttl.core, ttl.unit), (&Name::new("ttl").core, Some(60.0)));
    }

    #[test]
    fn opposites_and_numbered_names_are_not_typos() {
        let typo = |a, b| Name::new(a).is_typo_of(&Name::new(b));
        assert!(typo("retension_days", "retentionDays"));
        assert!(!typo("min_version", "max_version"));
        assert!(!typo("ipv4_address", "ipv6_address"));
    }

    #[test]
    fn an_ending_must_be_a_whole_word() {
        assert!(ends_with("clusterID", Words("id")) && ends_with("_id", Words("id")));
        assert!(!ends_with("valid", Words("id")) && !ends_with("é", Words("d")));
    }
}
