use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A captured body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Payload {
    /// The body with its content codings (gzip, `aws-chunked`, ...) removed.
    pub content: Bytes,
    /// How many bytes crossed the wire.
    pub size: u64,
    /// Why `content` is not the whole, plain body.
    pub flaw: Option<Flaw>,
    /// Masking could not see the body's fields, so it may hold a secret.
    pub unvouched: bool,
}

/// A body with a flaw is no evidence that a field was missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    /// Still on its way; a later record with the same id replaces this one.
    Pending,
    /// Only the start is kept: it passed a limit, the connection broke, or a logger cut it.
    Truncated,
    /// Its content coding is damaged or unknown; `content` is as it was on the wire.
    Undecodable,
    /// A logger replaced some of its values; the structure is whole.
    Altered,
    /// Not kept at all, like a provider download or Terraform's own state.
    #[serde(other)]
    Omitted,
}

impl Payload {
    /// A complete body without a content coding.
    pub fn whole(content: impl Into<Bytes>) -> Self {
        let content = content.into();
        Self {
            size: content.len() as u64,
            content,
            ..Self::default()
        }
    }

    /// A body of which nothing is kept.
    pub fn missing(size: u64, flaw: Flaw) -> Self {
        Self {
            size,
            flaw: Some(flaw),
            ..Self::default()
        }
    }

    /// The message had no body.
    pub fn is_absent(&self) -> bool {
        self.content.is_empty() && self.size == 0 && self.flaw.is_none()
    }
}

/// Text stays text in a recording, so that `jq` and `git diff` can read it.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    #[serde(default)]
    size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    flaw: Option<Flaw>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unvouched: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Escaped, a control character takes six bytes.
        let is_control = |byte: &u8| *byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
        let binary = self
            .content
            .iter()
            .fold(false, |seen, byte| seen | is_control(byte));
        let text = std::str::from_utf8(&self.content).ok().filter(|_| !binary);
        let stored = Stored {
            size: self.size,
            flaw: self.flaw,
            unvouched: self.unvouched,
            base64: text
                .is_none()
                .then(|| BASE64_STANDARD.encode(&self.content)),
            text: text.map(Cow::Borrowed),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Stored::deserialize(deserializer)?;
        let content = match stored.base64 {
            Some(encoded) => BASE64_STANDARD
                .decode(encoded)
                .map_err(serde::de::Error::custom)?,
            None => stored.text.unwrap_or_default().into_owned().into_bytes(),
        };
        Ok(Self {
            content: content.into(),
            size: stored.size,
            flaw: stored.flaw,
            unvouched: stored.unvouched,
        })
    }
}
