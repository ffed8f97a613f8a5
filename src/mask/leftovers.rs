//! The places that still hold random-looking values after masking, for a person to review.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::text::from_base64;
use super::{has_placeholder, looks, names};
use crate::model::exchange::{Alteration, Headers, Payload, Request, Response};
use crate::model::resource::ResourceChange;
use crate::wire::body::edit::{self, EditOutcome, Leaf, ScalarKind};
use crate::wire::body::{self, json};

/// So much of a value is shown, and starts the pattern that would mask it.
const SHOWN: usize = 4;
const MAX_NESTING: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Remedy {
    /// The values are all that fields of this name hold.
    Field(String),
    /// They stand within other text, and this regular expression matches the first.
    Pattern(String),
}

/// The distinct values under one name.
pub struct Leftover {
    pub count: usize,
    /// Where the first is, such as `#7 response`.
    pub source: String,
    pub name: String,
    pub start: String,
    pub length: usize,
    pub remedy: Remedy,
}

pub struct Leftovers<'a> {
    /// Whether a value is in the output.
    is_shown: &'a dyn Fn(&str) -> bool,
    seen: HashSet<Vec<u8>>,
    /// By name, and by whether the value was the whole field.
    places: IndexMap<(String, bool), Leftover>,
    source: String,
}

impl<'a> Leftovers<'a> {
    pub fn new(is_shown: &'a dyn Fn(&str) -> bool) -> Self {
        Self {
            is_shown,
            seen: HashSet::default(),
            places: IndexMap::new(),
            source: String::new(),
        }
    }

    pub fn add_request(&mut self, request: &Request) {
        self.source = format!("{} request", request.id);
        let target = request.url.target();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.add_words("URL", path.as_bytes());
        body::form::edit(query.as_bytes(), &mut |leaf| self.add_leaf(leaf, 0));
        self.add_message(&request.headers, &request.body);
        self.add_original(&request.headers, request.experiment.as_deref());
    }

    pub fn add_response(&mut self, response: &Response) {
        self.source = format!("{} response", response.id);
        self.add_message(&response.headers, &response.body);
        self.add_original(&response.headers, response.experiment.as_deref());
    }

    pub fn add_resource(&mut self, change: &ResourceChange) {
        self.source = change.label();
        let steps = [
            &change.configured,
            &change.prior,
            &change.planned,
            &change.new,
        ];
        let others = (change.preconditions.iter())
            .flat_map(|own| [&own.identity, &own.stored, &own.written]);
        for values in steps.into_iter().map(|step| &**step).chain(others) {
            edit::edit_tree(&mut values.value.clone(), &mut |leaf| {
                self.add_leaf(leaf, 0)
            });
        }
    }

    /// Those with the fewest values first: a secret is seldom new in every exchange.
    pub fn into_sorted(self) -> Vec<Leftover> {
        let mut places: Vec<_> = self.places.into_values().collect();
        places.sort_by_key(|place| place.count);
        places
    }

    fn add_original(&mut self, headers: &Headers, alteration: Option<&Alteration>) {
        if let Some(body) = alteration.and_then(|alteration| alteration.original.as_ref()) {
            self.add_message(headers, body);
        }
    }

    fn add_message(&mut self, headers: &Headers, payload: &Payload) {
        for (name, value) in headers.iter() {
            // Its secrets were masked, and what stays of a JWT is no credential.
            if !has_placeholder(value) && !name.eq_ignore_ascii_case("content-type") {
                self.add_value(name, value.as_bytes(), 0);
            }
        }
        let content = &payload.content[..];
        let format = body::sniff(headers, content);
        let outcome = body::edit_as(format, headers, content, &mut |leaf| self.add_leaf(leaf, 0));
        if outcome == EditOutcome::Unreadable && str::from_utf8(content).is_ok() {
            self.add_words("body", content);
        }
    }

    fn add_leaf(&mut self, leaf: &Leaf, nesting: usize) -> Option<Vec<u8>> {
        let mut names = leaf.path.iter().rev().map(|step| &*step.name);
        // XML wraps text and the items of a list.
        let name = names.find(|name| !matches!(*name, "#text" | "member" | "item"));
        if leaf.kind != ScalarKind::Message {
            self.add_value(name.unwrap_or_default(), leaf.value, nesting);
        }
        None
    }

    fn add_value(&mut self, name: &str, value: &[u8], nesting: usize) {
        if value.len() < looks::KEY_LENGTH || value.starts_with(b"-----BEGIN") {
            return;
        }
        if nesting < MAX_NESTING {
            if let Some(plain) = from_base64(value).filter(|plain| !looks::is_random(plain)) {
                return self.add_value(name, &plain, nesting + 1);
            }
            if matches!(value, [b'{' | b'[', ..])
                && json::edit(value, &mut |leaf| self.add_leaf(leaf, nesting + 1))
                    != EditOutcome::Unreadable
            {
                return;
            }
        }
        if names::identifies(name) && !value.contains(&b'?') {
            return;
        }
        if looks::is_random(value) && !name.is_empty() {
            self.add(name, value, true);
        } else {
            self.add_words(name, value);
        }
    }

    fn add_words(&mut self, name: &str, text: &[u8]) {
        let words = looks::random_words(text).map(|word| &text[word]);
        // Within a path or a sentence, a UUID is an id.
        for word in words.filter(|word| !looks::is_uuid(word)) {
            self.add(name, word, false);
        }
    }

    fn add(&mut self, name: &str, value: &[u8], is_whole: bool) {
        let text = String::from_utf8_lossy(value);
        if has_placeholder(&text) || !self.seen.insert(value.to_vec()) || !(self.is_shown)(&text) {
            return;
        }
        let start: String = text.chars().take(SHOWN).collect();
        let place = self.places.entry((name.to_owned(), is_whole));
        let place = place.or_insert_with(|| Leftover {
            count: 0,
            source: self.source.clone(),
            name: name.to_owned(),
            length: value.len(),
            remedy: if is_whole {
                Remedy::Field(name.to_owned())
            } else {
                let (start, rest) = (regex::escape(&start), value.len() - SHOWN);
                Remedy::Pattern(format!("{start}[[:word:]+~-]{{{rest}}}"))
            },
            start,
        });
        place.count += 1;
    }
}
