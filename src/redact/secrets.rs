//! The secrets met so far: their numbers, and the search for them in other text.

use std::hash::{BuildHasher, RandomState};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use foldhash::{HashMap, HashSet};

use super::{names, placeholder};
use crate::body::edit::Splicer;

/// A shorter secret would turn up by chance, so it is masked only under its own name.
const SHORTEST: usize = 6;
/// A secret this long is masked even inside a word.
pub const UNMISTAKABLE: usize = 12;
/// Secrets past this many bytes are still masked where their name shows, but not searched for.
const SEARCH_BUDGET: usize = 32 << 20;
/// Default passwords that are also ordinary words of API traffic.
const COMMON: &str = "password secret default terraform example postgres kubernetes enabled \
    disabled required optional private public bearer";
const FEW: usize = 16;
const FILTER_BITS: u32 = 18;

/// Where else a secret is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A signature, or a part of a secret that is only masked to be safe.
    Nowhere,
    /// One value among those in a secret document, such as a port or a password.
    IfRandom,
    Everywhere,
}

/// Secrets arrive one by one, so an automaton that must be rebuilt for each would not do.
#[derive(Clone, Default)]
pub struct Secrets {
    hasher: RandomState,
    numbers: HashMap<u64, u32>,
    last_number: u32,
    /// Names with the value that they hid, for values too plain to search for.
    named: HashSet<u64>,
    /// The forms in which secrets are searched for, by their first bytes, longest first.
    needles: HashMap<[u8; SHORTEST], Vec<Needle>>,
    /// One bit for the start of each needle.
    filter: Vec<u64>,
    spent: usize,
}

#[derive(Clone)]
struct Needle {
    bytes: Box<[u8]>,
    number: u32,
}

impl Secrets {
    pub fn placeholder(&mut self, secret: &[u8], reach: Reach) -> String {
        let number = *self
            .numbers
            .entry(self.hasher.hash_one(secret))
            .or_insert_with(|| {
                self.last_number += 1;
                self.last_number
            });
        if is_searchable(secret, reach) && !self.has_needle(secret) && self.spent < SEARCH_BUDGET {
            forms(secret)
                .into_iter()
                .for_each(|form| self.add_needle(form, number));
        }
        placeholder::numbered(number)
    }

    /// Keeps new placeholders apart from those that these bytes already hold.
    pub fn count_past(&mut self, bytes: &[u8]) {
        self.last_number = placeholder::numbers(bytes).fold(self.last_number, u32::max);
    }

    pub fn remember_under(&mut self, name: &str, secret: &[u8]) {
        self.named
            .insert(self.hasher.hash_one((names::squeezed(name), secret)));
    }

    pub fn is_known_under(&self, name: &str, value: &[u8]) -> bool {
        self.has_named()
            && self.numbers.contains_key(&self.hasher.hash_one(value))
            && self
                .named
                .contains(&self.hasher.hash_one((names::squeezed(name), value)))
    }

    pub fn has_named(&self) -> bool {
        !self.named.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty() && self.named.is_empty()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        // While secrets are few, a vectorised search for each is quicker than a look at every byte.
        let is_ruled_out = self.needles.len() <= FEW
            && self
                .needles
                .keys()
                .all(|start| memchr::memmem::find(bytes, start).is_none());
        !is_ruled_out && self.find(bytes, 0, SHORTEST).is_some()
    }

    /// The bytes with each secret of at least `shortest` bytes replaced; `None` if there is none.
    pub fn replace_in(&self, bytes: &[u8], shortest: usize) -> Option<Vec<u8>> {
        let mut splicer = Splicer::new(bytes);
        while let Some((at, needle)) = self.find(bytes, splicer.position(), shortest) {
            let placeholder = placeholder::numbered(needle.number);
            splicer.replace(at..at + needle.bytes.len(), placeholder.as_bytes());
        }
        splicer.finish()
    }

    fn find(&self, bytes: &[u8], from: usize, shortest: usize) -> Option<(usize, &Needle)> {
        if self.needles.is_empty() {
            return None;
        }
        let starts = (from..).zip(bytes.get(from..)?.array_windows::<SHORTEST>());
        let mut likely = starts.filter(|(_, start)| {
            let (word, bit) = slot(start);
            self.filter[word] & bit != 0
        });
        likely.find_map(|(at, start)| {
            let fits = |needle: &&Needle| {
                let length = needle.bytes.len();
                length >= shortest
                    && bytes[at..].starts_with(&needle.bytes)
                    && (length >= UNMISTAKABLE || stands_alone(bytes, at, at + length))
            };
            Some((at, self.needles.get(start)?.iter().find(fits)?))
        })
    }

    fn has_needle(&self, bytes: &[u8]) -> bool {
        let bucket = bytes
            .first_chunk()
            .and_then(|start| self.needles.get(start));
        bucket.is_some_and(|needles| needles.iter().any(|needle| *needle.bytes == *bytes))
    }

    fn add_needle(&mut self, form: Vec<u8>, number: u32) {
        let Some(&start) = form.first_chunk().filter(|_| !self.has_needle(&form)) else {
            return;
        };
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        let (word, bit) = slot(&start);
        self.filter[word] |= bit;
        self.spent += form.len() + 64;
        let bucket = self.needles.entry(start).or_default();
        let at = bucket.partition_point(|needle| needle.bytes.len() >= form.len());
        bucket.insert(
            at,
            Needle {
                bytes: form.into(),
                number,
            },
        );
    }
}

fn slot(&[a, b, c, d, ..]: &[u8; SHORTEST]) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, d]).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

fn stands_alone(bytes: &[u8], start: usize, end: usize) -> bool {
    let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    let follows_escape = matches!(bytes[..start], [.., b'\\', _] | [.., b'%', _, _]);
    (follows_escape || !joins(bytes[..start].last())) && !joins(bytes.get(end))
}

fn is_searchable(secret: &[u8], reach: Reach) -> bool {
    let has = |test: fn(&u8) -> bool| secret.iter().any(test);
    let is_random = || {
        let mixed = has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase);
        secret.len() >= 16 || (secret.len() >= 8 && mixed && has(u8::is_ascii_alphabetic))
    };
    let is_common = || {
        COMMON
            .split(' ')
            .any(|word| word.as_bytes().eq_ignore_ascii_case(secret))
    };
    match reach {
        Reach::Nowhere => false,
        Reach::IfRandom => is_random(),
        Reach::Everywhere => secret.len() >= SHORTEST && !is_common(),
    }
}

/// The secret as it is, escaped for JSON or a URL, and at each alignment within base64.
fn forms(secret: &[u8]) -> Vec<Vec<u8>> {
    let mut forms = vec![secret.to_vec()];
    if let Ok(text) = str::from_utf8(secret) {
        let escape = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let in_json = escape(text);
        let by_go = in_json
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('&', r"\u0026");
        let in_form: String = form_urlencoded::byte_serialize(secret).collect();
        let in_url = in_form
            .replace('+', "%20")
            .replace("%7E", "~")
            .replace('*', "%2A");
        let in_xml = quick_xml::escape::escape(text).into_owned();
        let texts = [
            escape(&in_json),
            escape(&by_go),
            in_json,
            by_go,
            in_form,
            in_url,
            in_xml,
        ];
        forms.extend(texts.map(String::into_bytes));
    }
    for skipped in 0..3 {
        let rest = secret.get(skipped..).unwrap_or_default();
        let core = BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]);
        forms.extend((core.len() >= UNMISTAKABLE).then(|| core.into_bytes()));
    }
    forms
}
