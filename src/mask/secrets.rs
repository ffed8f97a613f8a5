//! The secrets met so far: their numbers, and the forms in which they may turn up again.

use std::hash::{BuildHasher, RandomState};

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};

use super::search::{FoundSecret, Needles, SHORTEST};
use super::{looks, names};
use crate::wire::body::edit::Splicer;
use crate::wire::value::placeholder::{self, Placeholder};
use crate::wire::value::{self, Comparison, compare, name};

/// A secret this long is masked even inside a word.
pub const UNMISTAKABLE: usize = 12;
/// Base64 has no word breaks, so a shorter part of it would match by chance.
const SHORTEST_BASE64: usize = UNMISTAKABLE;
/// A marked value this long is masked wherever it is a whole field.
const SHORTEST_FIELD: usize = 4;
const LONGEST_RESPELLED: usize = 4096;
/// Secrets past this many bytes are still masked where their name shows, but not searched for.
const SEARCH_BUDGET: usize = 64 << 20;
/// Default passwords that are also ordinary words of API traffic.
const COMMON: &str = "password secret default terraform example postgres kubernetes enabled \
    disabled required optional private public bearer";

/// Where else a secret is looked for.
#[derive(Clone, Copy, PartialEq)]
pub enum MaskScope {
    /// A signature, or a part of a secret that is only masked to be safe.
    Nowhere,
    /// One value among those in a secret document, such as a port or a password.
    IfDistinct,
    Everywhere,
}

/// Where a value that is too plain to search for is masked again.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Recall {
    /// Under its name, in a copy of the secret document that it was part of.
    InItsDocument,
    UnderItsName,
}

#[derive(Clone, Default)]
pub struct Secrets {
    hasher: RandomState,
    /// Each secret's place in `placeholders`.
    numbers: HashMap<u64, u32>,
    placeholders: Vec<Placeholder>,
    variants: HashSet<Placeholder>,
    last_number: u32,
    series: u8,
    /// By its letters and digits, the first secret that was spelled with them.
    spellings: HashMap<u64, Vec<u8>>,
    /// What each value that Terraform marks is replaced with, and the letters and digits of the longer ones.
    marked: HashMap<u64, Vec<u8>>,
    marked_letters: HashSet<u64>,
    /// The distinct words of those values, which an error may quote alone.
    marked_terms: HashSet<u64>,
    /// Names with the value that they hid.
    named: HashMap<u64, Recall>,
    documents: HashSet<u64>,
    needles: Needles,
    /// The needles that were added since `take_new`.
    new: Vec<Vec<u8>>,
    /// The numbers of the secrets that are among the needles.
    searched: HashSet<u32>,
    /// Of those, the ones that the configuration declares.
    declared: HashSet<u32>,
    spent: usize,
    /// How often an entry of `named` has been widened.
    widenings: usize,
}

impl Secrets {
    /// Numbers a value that Terraform marks, if it is words, as such.
    pub fn note_words(&mut self, secret: &[u8]) {
        if value::is_words(&String::from_utf8_lossy(secret)) && !is_incomparable(secret) {
            self.relate_by_letters(secret);
            if !self.has_met(secret) && self.last_number + 1 < placeholder::LAST_NUMBER {
                self.last_number += 1;
                self.add(secret, Placeholder::of_words(self.last_number));
            }
        }
    }

    fn relate_by_letters(&mut self, secret: &[u8]) {
        if !self.has_met(secret)
            && let Some(letters) = self.letters(secret)
        {
            match self.spellings.get(&letters).cloned() {
                Some(first) => self.relate(secret, &first),
                None => drop(self.spellings.insert(letters, secret.into())),
            }
        }
    }

    pub fn placeholder(&mut self, secret: &[u8], reach: MaskScope) -> String {
        if reach != MaskScope::Nowhere {
            self.relate_by_letters(secret);
        }
        let number = self.number(secret, || is_incomparable(secret));
        if self.spent < SEARCH_BUDGET
            && is_searchable(secret, reach)
            && self.searched.insert(number)
        {
            for form in forms(secret) {
                self.spent += form.len() + 64;
                self.new.push(form.clone());
                self.needles.add(form, number);
            }
        }
        self.text(number)
    }

    /// For what must say nothing of any other value.
    pub fn opaque(&mut self, secret: &[u8]) -> String {
        // Under a key of its own, so that it stands for nothing if the same bytes are a secret too.
        let number = self.number(&[b"\0", secret].concat(), || true);
        self.text(number)
    }

    /// Numbers a new secret as a variant of a known one, if it is one, so that comparing their
    /// placeholders gives what comparing them would.
    pub fn relate(&mut self, secret: &[u8], source: &[u8]) {
        let known = self.numbers.get(&self.hasher.hash_one(source));
        let Some(known) = known
            .filter(|_| !self.has_met(secret))
            .map(|own| self.placeholders[*own as usize])
        else {
            return;
        };
        let [earlier, later] = [source, secret].map(|text| String::from_utf8_lossy(text).into());
        let comparison = compare(&earlier, &later).max(known.relation());
        if comparison == Comparison::Different {
            return;
        }
        match known
            .variants(comparison)
            .find(|own| !self.variants.contains(own))
        {
            Some(variant) => drop(self.add(secret, variant)),
            None => drop(self.number(secret, || true)),
        }
    }

    fn number(&mut self, secret: &[u8], is_opaque: impl FnOnce() -> bool) -> u32 {
        if let Some(known) = self.numbers.get(&self.hasher.hash_one(secret)) {
            return *known;
        }
        self.last_number = placeholder::LAST_NUMBER.min(self.last_number + 1);
        match self.last_number == placeholder::LAST_NUMBER || is_opaque() {
            true => self.add(secret, Placeholder::opaque(self.last_number)),
            false => self.add(secret, Placeholder::numbered(self.last_number)),
        }
    }

    fn add(&mut self, secret: &[u8], placeholder: Placeholder) -> u32 {
        let number = self.placeholders.len() as u32;
        self.placeholders.push(placeholder);
        self.variants
            .extend((placeholder.relation() != Comparison::Same).then_some(placeholder));
        self.numbers.insert(self.hasher.hash_one(secret), number);
        number
    }

    fn text(&self, number: u32) -> String {
        let mut placeholder = self.placeholders[number as usize];
        placeholder.series = self.series;
        placeholder.to_string()
    }

    /// A hash of its letters and digits in lower case, if it has some and is not too long to respell.
    fn letters(&self, text: &[u8]) -> Option<u64> {
        let letters = (text.len() <= LONGEST_RESPELLED)
            .then(|| name::letters(&String::from_utf8_lossy(text)))?;
        (!letters.is_empty()).then(|| self.hasher.hash_one(letters))
    }

    /// Has a value that Terraform marks replaced with `masked` wherever it is a whole field, and
    /// masked in other spellings too.
    pub fn mark(&mut self, secret: &[u8], masked: &[u8]) {
        let is_plain =
            secret.len() < SHORTEST_FIELD || is_common(secret) || looks::is_region_or_time(secret);
        if is_plain
            || self
                .marked
                .insert(self.hasher.hash_one(secret), masked.into())
                .is_some()
        {
            return;
        }
        let is_whole = placeholder::is_placeholder(&String::from_utf8_lossy(masked));
        for term in looks::terms(secret).filter(|term| term.len() < secret.len()) {
            // An API may drop the rest, as it does the `/32` of an address.
            if is_whole && term.len() * 3 >= secret.len() * 2 {
                self.relate(term, secret);
                self.placeholder(term, MaskScope::Everywhere);
            } else if self.spent < SEARCH_BUDGET {
                self.spent += 16;
                self.marked_terms.insert(self.hasher.hash_one(term));
            }
        }
        if looks::is_distinct(secret)
            && let Some(letters) = self.letters(secret)
        {
            self.marked_letters.insert(letters);
            if is_whole {
                for respelled in [secret.to_ascii_lowercase(), secret.to_ascii_uppercase()] {
                    self.placeholder(&respelled, MaskScope::Everywhere);
                }
            }
        }
    }

    /// Searches from now on for each word of a marked value that an error quotes without the rest.
    pub fn learn_quoted(&mut self, error: &[u8]) {
        if self.marked_terms.is_empty() {
            return;
        }
        let masked = self.replace_in(error, 0);
        for term in looks::terms(masked.as_deref().unwrap_or(error)) {
            if self.marked_terms.contains(&self.hasher.hash_one(term)) {
                self.placeholder(term, MaskScope::Everywhere);
            }
        }
    }

    pub fn has_marked(&self) -> bool {
        !self.marked.is_empty()
    }

    pub fn marked(&self, value: &[u8]) -> Option<&[u8]> {
        self.has_marked()
            .then(|| self.marked.get(&self.hasher.hash_one(value)))?
            .map(Vec::as_slice)
    }

    pub fn is_marked_respelled(&self, value: &[u8]) -> bool {
        value.len() >= SHORTEST
            && !self.marked_letters.is_empty()
            && self
                .letters(value)
                .is_some_and(|letters| self.marked_letters.contains(&letters))
    }

    pub fn take_new(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.new)
    }

    pub fn move_to_series(&mut self, series: u8) {
        self.series = series;
        for masked in self.marked.values_mut() {
            placeholder::move_to_series(masked, series);
        }
    }

    /// Keeps new placeholders apart from those that these bytes already hold.
    pub fn count_past(&mut self, bytes: &[u8]) {
        let numbers = placeholder::all_in(bytes).map(|(_, own)| own.number);
        self.last_number = numbers.fold(self.last_number, u32::max);
    }

    /// Has a known secret masked in host names too.
    pub fn declare(&mut self, secret: &[u8]) {
        let number = self.numbers.get(&self.hasher.hash_one(secret));
        self.declared.extend(number);
    }

    pub fn remember(&mut self, name: &str, secret: &[u8], recall: Recall) {
        let key = self.hasher.hash_one((names::squeezed(name), secret));
        let known = self.named.entry(key).or_insert(recall);
        if recall > *known {
            *known = recall;
            self.widenings += 1;
        }
    }

    pub fn recall(&self, name: &str, value: &[u8]) -> Option<Recall> {
        if !self.has_named() || !self.has_met(value) {
            return None;
        }
        let key = self.hasher.hash_one((names::squeezed(name), value));
        self.named.get(&key).copied()
    }

    pub fn remember_document(&mut self, document: &[u8]) {
        self.documents.insert(self.hasher.hash_one(document));
    }

    pub fn is_document(&self, text: &[u8]) -> bool {
        !self.documents.is_empty() && self.documents.contains(&self.hasher.hash_one(text))
    }

    /// Rises whenever something is learned, since nothing is ever forgotten.
    pub fn revision(&self) -> usize {
        let met = self.numbers.len() + self.searched.len() + self.declared.len();
        met + self.named.len()
            + self.widenings
            + self.documents.len()
            + self.marked.len()
            + usize::from(self.series)
    }

    pub fn has_met(&self, value: &[u8]) -> bool {
        self.numbers.contains_key(&self.hasher.hash_one(value))
    }

    pub fn has_named(&self) -> bool {
        !self.named.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty() && self.named.is_empty() && self.marked.is_empty()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        !self.needles.find(bytes, |f| is_apart(bytes, f)).is_empty()
    }

    /// The bytes with each secret of at least `shortest` bytes replaced; `None` if there is none.
    pub fn replace_in(&self, bytes: &[u8], shortest: usize) -> Option<Vec<u8>> {
        if bytes.len() < shortest.max(SHORTEST) {
            return None;
        }
        self.replace(bytes, |found| found.range.len() >= shortest)
    }

    pub fn replace_declared_in(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if self.declared.is_empty() {
            return None;
        }
        self.replace(bytes, |found| self.declared.contains(&found.number))
    }

    fn replace(&self, bytes: &[u8], is_wanted: impl Fn(&FoundSecret) -> bool) -> Option<Vec<u8>> {
        let mut splicer = Splicer::new(bytes);
        let accept = |found: &FoundSecret| is_wanted(found) && is_apart(bytes, found);
        for FoundSecret { range, number } in self.needles.find(bytes, accept) {
            if range.end > splicer.position() {
                splicer.replace(range, self.text(number).as_bytes());
            }
        }
        splicer.finish()
    }
}

/// Whether a match is the secret, and not by chance a part of some other word.
fn is_apart(bytes: &[u8], FoundSecret { range, .. }: &FoundSecret) -> bool {
    let is_unmistakable = || {
        let secret = &bytes[range.clone()];
        secret.len() >= UNMISTAKABLE || (secret.len() >= 8 && !looks::is_words(secret))
    };
    stands_alone(bytes, range.start, range.end) || is_unmistakable()
}

fn stands_alone(bytes: &[u8], start: usize, end: usize) -> bool {
    let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    let follows_escape = matches!(bytes[..start], [.., b'\\', _] | [.., b'%', _, _]);
    let has_unit = bytes[start..end].iter().all(u8::is_ascii_digit)
        && matches!(
            bytes[end..]
                .iter()
                .take(4)
                .take_while(|byte| joins(Some(byte)))
                .count(),
            1..4
        )
        && bytes[end].is_ascii_alphabetic();
    (follows_escape || !joins(bytes[..start].last())) && (has_unit || !joins(bytes.get(end)))
}

fn is_common(secret: &[u8]) -> bool {
    let mut words = COMMON.split(' ');
    words.any(|word| word.as_bytes().eq_ignore_ascii_case(secret))
}

/// A hash, or what an API shows in a secret's place.
fn is_incomparable(secret: &[u8]) -> bool {
    let value = String::from_utf8_lossy(secret).into();
    value::is_hash(&value) || value::is_hidden(&value)
}

fn is_searchable(secret: &[u8], reach: MaskScope) -> bool {
    match reach {
        MaskScope::Nowhere => false,
        MaskScope::IfDistinct => looks::is_distinct(secret),
        MaskScope::Everywhere => {
            secret.len() >= SHORTEST && !is_common(secret) && !looks::is_region_or_time(secret)
        }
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
    let mut encoded = vec![BASE64_STANDARD.encode(secret)];
    for skipped in 0..3 {
        let rest = secret.get(skipped..).unwrap_or_default();
        let core = BASE64_STANDARD.encode(&rest[..rest.len() / 3 * 3]);
        encoded.extend((core.len() >= SHORTEST_BASE64).then_some(core));
    }
    for text in encoded {
        forms.push(text.replace('+', "-").replace('/', "_").into_bytes());
        forms.push(text.into_bytes());
    }
    forms.dedup();
    forms
}
