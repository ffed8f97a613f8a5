//! What a request is about, by its URL and the ids in it.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::diagnosis::vocabulary::{CALL_FIELDS, REMOVALS};
use crate::model::exchange::Request;

use crate::wire::operation::{Effect, Operation};
use crate::wire::value::id::{is_id, tail};
use crate::wire::value::tree::Scalar;
use crate::wire::value::{self, Fingerprint, fingerprint, name, text_fingerprint};

/// An object's ids come first, and those after them belong to its parts.
pub const KEY_LIMIT: usize = 12;

pub struct RequestTarget<'a> {
    pub host: Fingerprint,
    pub segments: Vec<String>,
    pub query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    /// The parameters without a value. Like S3's `?policy`, each is a part of the object.
    parts: Vec<String>,
    /// One URL serves every operation.
    pub is_shared: bool,
}

impl<'a> RequestTarget<'a> {
    pub fn of(request: &'a Request, operation: &Operation, sent: &[Scalar]) -> Self {
        let (segments, query) = (segments(request), Vec::from_iter(request.url.query_pairs()));
        let parts = query.iter().filter(|(_, text)| text.is_empty());
        let parts = Vec::from_iter(parts.map(|(key, _)| key.to_string()));
        let by_name = operation.name.is_some()
            && (request.method == "POST" || request.url.path() == "/")
            && parts.is_empty();
        Self {
            host: fingerprint(request.url.authority()),
            is_shared: by_name && (segments.len() < 2 || !sent.is_empty()),
            segments,
            query,
            parts,
        }
    }

    pub fn place(&self, segments: &[String]) -> Fingerprint {
        fingerprint((self.host, segments, &self.parts))
    }

    /// The place one path segment up.
    pub fn above(&self) -> Option<Fingerprint> {
        let (_, above) = self.segments.split_last()?;
        (!self.is_shared && self.parts.is_empty()).then(|| self.place(above))
    }

    /// The ids and names in the path, the query and the body, the likeliest first.
    pub fn asked(&self, sent: &[Scalar], is_read: bool) -> Vec<Fingerprint> {
        let in_path = self
            .segments
            .iter()
            .rev()
            .take(if self.is_shared { 0 } else { 2 });
        let in_query = self
            .query
            .iter()
            .filter(|(key, text)| !text.is_empty() && is_id(key));
        let in_url = in_path
            .map(String::as_str)
            .chain(in_query.map(|(_, text)| &**text));
        let candidates = sent.iter().filter(|scalar| can_identify(scalar));
        let named = candidates.clone().filter(|scalar| is_id(scalar.key));
        // Where ids stand under no telling name, any value will do.
        let others = candidates.filter(|scalar| {
            (is_read || (self.is_shared && scalar.key == "params")) && !is_id(scalar.key)
        });
        in_url
            .map(text_fingerprint)
            .chain(named.chain(others).map(Scalar::fingerprint))
            .take(KEY_LIMIT)
            .collect()
    }

    /// Whether the values in the request are to be taken away, and not set.
    pub fn removes(&self, operation: &Operation, sent: &[Scalar]) -> bool {
        let in_url = operation
            .name
            .as_deref()
            .or(self.segments.last().map(|last| tail(last)));
        let in_body = sent
            .iter()
            .find(|scalar| scalar.depth == 1 && scalar.key == "action");
        let mut actions = in_url
            .into_iter()
            .chain(in_body.and_then(|scalar| scalar.value.as_str()));
        match operation.effect {
            Effect::Delete => true,
            Effect::Read => false,
            _ => actions.any(|action| {
                name::words(action)
                    .first()
                    .is_some_and(|verb| REMOVALS.has(verb))
            }),
        }
    }
}

pub fn can_identify(scalar: &Scalar) -> bool {
    !CALL_FIELDS.contains(&scalar.key)
        && !scalar.value.is_boolean()
        && !value::is_zero(scalar.value)
}

pub fn segments(request: &Request) -> Vec<String> {
    let segments = request
        .url
        .path()
        .split('/')
        .filter(|segment| !segment.is_empty());
    segments
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
        .collect()
}
