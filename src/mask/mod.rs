//! Replaces each distinct secret with a numbered placeholder that is stable within a recording.
//! `docs/secrets.md` says what counts as a secret.

mod assignments;
mod head;
mod leftovers;
mod looks;
mod names;
mod objects;
mod payload;
mod purpose;
mod resource;
mod search;
mod secrets;
mod settings;
mod shape_only;
mod shapes;
#[cfg(test)]
mod tests;
mod text;

use foldhash::HashMap;

use crate::wire::value::placeholder;
pub use leftovers::{Leftover, Leftovers, Remedy};
pub use names::labels_secret;
pub use placeholder::{has_placeholder, is_placeholder};
pub use settings::{ShownTexts, WITHHELD};

use crate::model::event::Event;
use crate::model::exchange::{Alteration, ExchangeId, Flaw, Headers, Payload};
use objects::Objects;
use purpose::Purpose;
use secrets::Secrets;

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
    /// The requests for a secret that await their response.
    awaited: HashMap<ExchangeId, Purpose>,
    objects: Objects,
    /// Whether the values at hand are Terraform's, which a provider may go on to send.
    is_marked_by_terraform: bool,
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

    /// Masks every header, parameter and field of this name.
    pub fn add_name(&mut self, name: &str) {
        self.extra.names.push(names::squeezed(name));
    }

    /// The secret is the pattern's first group, or else all that it matches.
    pub fn add_pattern(&mut self, pattern: regex::bytes::Regex) {
        self.extra.patterns.push(pattern);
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
            self.hide_under(name, value.as_bytes());
        }
    }

    /// Keeps new placeholders apart from those in bytes that were masked earlier.
    pub fn count_past(&mut self, masked: &[u8]) {
        self.secrets.count_past(masked);
    }

    /// Numbers its secrets apart from those of any other series.
    pub fn move_to_series(&mut self, series: u8) {
        self.secrets.move_to_series(series);
    }

    /// Each form in which the secrets that were learned since the last call are searched for.
    pub fn take_new_secrets(&mut self) -> Vec<Vec<u8>> {
        self.secrets.take_new()
    }

    /// Whether a secret is known that `mask` would look for in any text.
    pub fn knows_secrets(&self) -> bool {
        !self.secrets.is_empty() || !self.objects.state_signs.is_empty()
    }

    /// Whether a known secret may be in these bytes, such as a line written before it was known.
    pub fn finds_known(&self, bytes: &[u8]) -> bool {
        // The start of gzip in base64.
        let is_packed = || memchr::memmem::find(bytes, b"H4sI").is_some();
        self.secrets.has_named()
            || self.secrets.has_marked()
            || self.secrets.occur_in(bytes)
            || is_packed()
    }

    /// Masks an event, and learns the secrets in it. Placeholders stay as they are.
    pub fn mask(&mut self, event: &mut Event) {
        match event {
            Event::Request(request) => {
                let (mut purpose, mut answer) =
                    (Purpose::of_request(request), Purpose::of_answer_to(request));
                purpose.is_state = self.objects.is_about_state(request);
                answer.is_state = purpose.is_state;
                let (path, sent) = (request.url.path(), request.body.content.clone());
                self.mask_original(&request.headers, &mut request.experiment, &purpose);
                self.mask_message(
                    [&mut request.headers, &mut request.trailers],
                    &mut request.body,
                    &purpose,
                );
                answer.secret_fields = self.objects.secret_fields(path);
                if request.body.content != sent {
                    let fields = self.secret_fields(&request.headers, &sent);
                    if !fields.is_empty() {
                        (answer.secret_fields, answer.written_path) =
                            (Some(fields.into()), Some(path.into()));
                    }
                }
                if !answer.is_ordinary() {
                    self.awaited.insert(request.id, answer);
                }
                self.mask_url(&mut request.url);
            }
            Event::Response(response) => {
                let purpose = match response.body.flaw {
                    Some(Flaw::Pending) => self.awaited.get(&response.id).cloned(),
                    _ => self.awaited.remove(&response.id),
                };
                if response.status >= 400 {
                    self.secrets.learn_quoted(&response.body.content);
                }
                let purpose = purpose
                    .filter(|_| response.status < 400)
                    .unwrap_or_default();
                if let Some((path, fields)) = purpose
                    .written_path
                    .as_ref()
                    .zip(purpose.secret_fields.clone())
                {
                    self.objects
                        .note_write(path, fields, &response.body.content);
                }
                self.mask_original(&response.headers, &mut response.experiment, &purpose);
                self.mask_message(
                    [&mut response.headers, &mut response.trailers],
                    &mut response.body,
                    &purpose,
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
                for name in change.address.iter_mut().chain(&mut change.unit) {
                    self.mask_users_patterns(name);
                }
            }
            Event::Removal(removal) => {
                for name in std::iter::once(&mut removal.address).chain(&mut removal.unit) {
                    self.mask_users_patterns(name);
                }
            }
            Event::Provider(_) => {}
        }
    }

    fn mask_original(
        &mut self,
        headers: &Headers,
        alteration: &mut Option<Box<Alteration>>,
        purpose: &Purpose,
    ) {
        if let Some(body) = alteration.as_mut().and_then(|a| a.original.as_mut()) {
            self.mask_body(headers, body, purpose);
        }
    }

    fn mask_message(
        &mut self,
        mut fields: [&mut Headers; 2],
        body: &mut Payload,
        purpose: &Purpose,
    ) {
        fields
            .iter_mut()
            .for_each(|fields| self.mask_headers(fields));
        if self.mask_body(fields[0], body, purpose) {
            for fields in fields {
                self.mask_headers(fields);
                self.mask_digests(fields);
            }
        }
    }
}
