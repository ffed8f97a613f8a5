//! Replaces each distinct secret with a numbered placeholder that is stable within a recording.

use crate::event::Event;

/// A placeholder is this and eight digits: safe in a URL, a header, JSON and XML, and valid base64.
const PLACEHOLDER_PREFIX: &str = "REDACTED";

/// Whether any part of the text was masked.
pub fn has_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER_PREFIX)
}

/// What the user wants masked beyond the built-in rules.
#[derive(Clone, Debug, Default)]
pub struct Extra {
    /// Names of headers, query parameters and body fields.
    pub names: Vec<String>,
    pub patterns: Vec<regex::Regex>,
}

#[derive(Clone, Debug, Default)]
pub struct Redactor {}

impl Redactor {
    pub fn new(_extra: Extra) -> Self {
        Self {}
    }

    /// Masks this value wherever it shows up from now on.
    pub fn learn(&mut self, _secret: &str) {}

    /// Learns the value of an environment variable whose name says that it is a secret.
    pub fn learn_variable(&mut self, _name: &str, _value: &str) {}

    /// Whether a secret is known that `mask` would look for in any text.
    pub fn knows_secrets(&self) -> bool {
        false
    }

    /// Whether a known secret is in these bytes, such as a line written before it was known.
    pub fn finds_known(&self, _bytes: &[u8]) -> bool {
        false
    }

    /// Masks an event, and learns the secrets in it. Placeholders stay as they are.
    pub fn mask(&mut self, _event: &mut Event) {}
}
