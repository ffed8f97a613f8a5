//! Replaces each distinct secret with a numbered placeholder that is stable within a recording.
//! `docs/recordings.md` says what counts as a secret.

mod head;
mod names;
mod payload;
mod placeholder;
mod resource;
mod secrets;
mod shapes;
#[cfg(test)]
mod tests;
mod text;

use foldhash::HashMap;

pub use placeholder::{has_placeholder, is_placeholder};

use crate::event::Event;
use crate::exchange::{ExchangeId, Flaw, Headers, Payload};
use payload::Store;
use secrets::{Reach, Secrets};

/// What the user wants masked beyond the built-in rules.
#[derive(Clone, Debug, Default)]
pub struct Extra {
    /// Names of headers, query parameters and body fields.
    pub names: Vec<String>,
    /// The secret is a pattern's first group, or else all that it matches.
    pub patterns: Vec<regex::bytes::Regex>,
}

#[derive(Clone, Default)]
pub struct Redactor {
    extra: Extra,
    secrets: Secrets,
    /// The requests to a secret store that await their response.
    stores: HashMap<ExchangeId, Store>,
    /// How many strings within strings are open.
    nesting: usize,
}

impl Redactor {
    pub fn new(mut extra: Extra) -> Self {
        extra.names = extra
            .names
            .iter()
            .map(|name| names::squeezed(name))
            .collect();
        Self {
            extra,
            ..Self::default()
        }
    }

    /// Masks this value wherever it shows up from now on.
    pub fn learn(&mut self, secret: &str) {
        self.hide(secret.as_bytes(), Reach::Everywhere);
    }

    /// Masks this text everywhere, however short or plain it is, and in host names too.
    pub fn add_literal(&mut self, text: &str) -> Result<(), regex::Error> {
        self.extra.patterns.push(regex::escape(text).parse()?);
        Ok(())
    }

    /// Learns the value of an environment variable whose name says that it is a secret.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        let is_path = value.starts_with(['/', '~', '.']) || value.contains(":\\");
        let is_secret = names::holds_secret(name, value) || name.starts_with("TF_TOKEN_");
        if is_secret && !is_path {
            self.learn(value);
        }
    }

    /// Keeps new placeholders apart from those in bytes that were masked earlier.
    pub fn count_past(&mut self, masked: &[u8]) {
        self.secrets.count_past(masked);
    }

    /// Whether a secret is known that `mask` would look for in any text.
    pub fn knows_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// Whether a known secret may be in these bytes, such as a line written before it was known.
    pub fn finds_known(&self, bytes: &[u8]) -> bool {
        self.secrets.has_named() || self.secrets.occur_in(bytes)
    }

    /// Masks an event, and learns the secrets in it. Placeholders stay as they are.
    pub fn mask(&mut self, event: &mut Event) {
        match event {
            Event::Request(request) => {
                let store = Store::of(request);
                if store != Store::None {
                    self.stores.insert(request.id, store);
                }
                self.mask_message(
                    [&mut request.headers, &mut request.trailers],
                    &mut request.body,
                    store,
                );
                self.mask_url(&mut request.url);
            }
            Event::Response(response) => {
                let store = match response.body.flaw {
                    Some(Flaw::Pending) => self.stores.get(&response.id).copied(),
                    _ => self.stores.remove(&response.id),
                };
                let store = store.filter(|_| response.status < 400).unwrap_or_default();
                self.mask_message(
                    [&mut response.headers, &mut response.trailers],
                    &mut response.body,
                    store,
                );
                response
                    .reason
                    .iter_mut()
                    .for_each(|reason| self.scrub_string(reason));
            }
            Event::Failure(failure) => self.scrub_string(&mut failure.message),
            Event::Notice(notice) => self.scrub_string(&mut notice.message),
            Event::Call(change) | Event::Resource(change) => {
                self.mask_resource(change);
                change
                    .address
                    .iter_mut()
                    .for_each(|address| self.mask_users_patterns(address));
            }
            Event::Provider(_) => {}
        }
    }

    fn mask_message(&mut self, mut fields: [&mut Headers; 2], body: &mut Payload, store: Store) {
        fields
            .iter_mut()
            .for_each(|fields| self.mask_headers(fields));
        if self.mask_body(fields[0], body, store) {
            for fields in fields {
                self.mask_headers(fields);
                self.mask_digests(fields);
            }
        }
    }
}
