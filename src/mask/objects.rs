//! What the traffic has shown of an API's objects: which hold a state, and which of their fields
//! were sent a secret. Whatever the API makes of that, in the same field, is secret too.

use std::sync::Arc;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::model::exchange::Request;
use crate::wire::value::{Fingerprint, fingerprint, text};

/// A transaction names its key within so many bytes.
const SEARCHED_START: usize = 2048;

/// By a field's name.
#[derive(Clone, Default, PartialEq)]
pub struct SecretFields(HashMap<String, Sent>);

#[derive(Clone, Default, PartialEq)]
struct Sent {
    secrets: Vec<Vec<u8>>,
    /// What other fields of that name were sent.
    public: Vec<Fingerprint>,
}

impl SecretFields {
    pub fn add_secret(&mut self, name: &str, secret: &[u8]) {
        self.0
            .entry(name.to_owned())
            .or_default()
            .secrets
            .push(secret.into());
    }

    pub fn add_public(&mut self, name: &str, value: &[u8]) {
        self.0
            .get_mut(name)
            .into_iter()
            .for_each(|sent| sent.public.push(fingerprint(value)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The secrets that a value in an answer may have been made from.
    pub fn sources(&self, name: &str, value: &[u8]) -> Option<&[Vec<u8>]> {
        let sent = self.0.get(name)?;
        (!sent.public.contains(&fingerprint(value))).then_some(&sent.secrets)
    }
}

/// By an object's path.
#[derive(Clone, Default)]
pub struct Objects {
    secret_fields: HashMap<String, Arc<SecretFields>>,
    pub state_signs: Vec<Vec<String>>,
}

impl Objects {
    pub fn secret_fields(&self, path: &str) -> Option<Arc<SecretFields>> {
        self.secret_fields.get(path).cloned()
    }

    /// Notes an accepted write to `path`. An answer with an id that is not in the path made an
    /// object below it.
    pub fn note_write(&mut self, path: &str, fields: Arc<SecretFields>, answer: &[u8]) {
        let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
        let within = answer
            .as_object()
            .into_iter()
            .flatten()
            .map(|(_, member)| member);
        let id = [&answer]
            .into_iter()
            .chain(within)
            .find_map(|own| own.get("id"))
            .map(text);
        let path = match id.filter(|id| !path.contains(&**id)) {
            Some(id) => format!("{}/{id}", path.trim_end_matches('/')),
            // In an API with a single path, that says nothing of an object.
            None if path == "/" => return,
            None => path.to_owned(),
        };
        let known = Arc::make_mut(self.secret_fields.entry(path).or_default());
        known.0.extend(fields.0.clone());
    }

    pub fn is_about_state(&self, request: &Request) -> bool {
        if self.state_signs.is_empty() || request.instance.is_some() {
            return false;
        }
        let start = request
            .body
            .content
            .get(..SEARCHED_START)
            .unwrap_or(&request.body.content);
        let url = percent_decode_str(request.url.as_str()).decode_utf8_lossy();
        let text = format!("{url} {}", String::from_utf8_lossy(start));
        self.state_signs
            .iter()
            .any(|all| all.iter().all(|sign| text.contains(sign)))
    }
}
