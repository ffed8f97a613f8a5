//! Masking of single values and of free text.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::bufread::GzDecoder;

use super::secrets::Reach;
use super::{Redactor, has_placeholder, names, shapes};
use crate::body::edit::{Kind, Splicer};
use crate::body::json;

/// JSON in a string in base64 in a string, and no deeper.
const MAX_NESTING: usize = 4;
/// Scripts compress far less than this, and it keeps the work in proportion to the body.
const UNPACKED_RATIO: u64 = 20;

impl Redactor {
    /// Whether the name, built in or the user's, says that this value is a secret.
    pub(super) fn is_secret(&self, name: &str, value: &[u8], kind: Kind) -> bool {
        let by_name = || match kind {
            Kind::Number => names::holds_secret_number(name),
            _ => names::holds_secret(name, &String::from_utf8_lossy(value)),
        };
        (shapes::may_hold_secret(name.as_bytes()) && by_name())
            || self.is_users_name(name)
            || self.secrets.is_known_under(name, value)
    }

    pub(super) fn is_users_name(&self, name: &str) -> bool {
        !self.extra.names.is_empty() && self.extra.names.contains(&names::squeezed(name))
    }

    /// The replacement for a value that is a secret as a whole.
    pub(super) fn hide(&mut self, secret: &[u8], reach: Reach) -> Option<Vec<u8>> {
        let text = String::from_utf8_lossy(secret);
        let says_nothing = matches!(text.trim(), "" | "true" | "false" | "null" | "{}" | "[]")
            || text.bytes().all(|byte| byte == b'*');
        if says_nothing || has_placeholder(&text) {
            return None;
        }
        let is_one_key = text.starts_with("eyJ") || text.trim_start().starts_with("-----BEGIN");
        if is_one_key && !shapes::shaped(secret).is_empty() {
            return self.scrub(secret);
        }
        if self.nesting < MAX_NESTING && is_document(secret) {
            self.learn_parts(secret);
        }
        if let Some(plain) = from_base64(secret).filter(|plain| self.secrets.occur_in(plain)) {
            let placeholder = self.secrets.placeholder(&plain, reach);
            return Some(BASE64_STANDARD.encode(placeholder).into());
        }
        Some(self.secrets.placeholder(secret, reach).into())
    }

    /// A provider often takes a secret as one JSON text and sends it as separate fields.
    fn learn_parts(&mut self, document: &[u8]) {
        self.nesting += 1;
        json::edit(document, &mut |leaf| {
            let name = leaf.path.last().map_or("", |step| &step.name);
            let is_named = self.is_secret(name, leaf.value, leaf.kind);
            self.hide(
                leaf.value,
                if is_named {
                    Reach::Everywhere
                } else {
                    Reach::IfRandom
                },
            );
            self.secrets.remember_under(name, leaf.value);
            None
        });
        self.nesting -= 1;
    }

    /// Text with the secrets in it replaced; `None` if it has none.
    pub(super) fn scrub(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        if self.nesting < MAX_NESTING {
            self.nesting += 1;
            let opened = self.scrub_within(text);
            self.nesting -= 1;
            if let Some(scrubbed) = opened {
                return scrubbed;
            }
        }
        self.scrub_flat(text)
    }

    /// `None` unless the text is JSON or base64, gzipped or not.
    fn scrub_within(&mut self, text: &[u8]) -> Option<Option<Vec<u8>>> {
        if is_document(text) {
            return self.mask_embedded(text);
        }
        if let Some(plain) = from_gzipped_base64(text) {
            // As a whole, since replay could not match bytes that were compressed anew.
            self.scrub_flat(&plain)?;
            return Some(Some(
                self.secrets.placeholder(text, Reach::Everywhere).into(),
            ));
        }
        let scrubbed = self.scrub(&from_base64(text)?)?;
        Some(Some(BASE64_STANDARD.encode(scrubbed).into()))
    }

    pub(super) fn scrub_flat(&mut self, original: &[u8]) -> Option<Vec<u8>> {
        let known = self.secrets.replace_in(original, 0);
        let text = known.as_deref().unwrap_or(original);
        let mut found = Vec::new();
        if shapes::may_hold_secret(text) {
            found = [shapes::shaped(text), shapes::assigned(text)].concat();
        }
        for matched in self
            .extra
            .patterns
            .iter()
            .flat_map(|p| p.captures_iter(text))
        {
            let secret = matched.get(1).or(matched.get(0));
            found.extend(secret.map(|secret| (secret.range(), Reach::Everywhere)));
        }
        // Of two that overlap, the narrower knows better what the secret is, as in `Bearer <JWT>`.
        found.sort_by_key(|(range, _)| (range.end, std::cmp::Reverse(range.start)));
        let mut splicer = Splicer::new(text);
        for (range, reach) in found {
            let secret = &text[range.clone()];
            let is_plain = matches!(secret, b"" | b"true" | b"false");
            if range.start >= splicer.position()
                && !is_plain
                && !has_placeholder(&String::from_utf8_lossy(secret))
            {
                splicer.replace(range, self.secrets.placeholder(secret, reach).as_bytes());
            }
        }
        splicer.finish().or(known)
    }

    /// For names that checks rely on, such as hosts, which only the user's own patterns may change.
    pub(super) fn mask_users_patterns(&mut self, text: &mut String) {
        if self
            .extra
            .patterns
            .iter()
            .any(|pattern| pattern.is_match(text.as_bytes()))
        {
            self.scrub_string(text);
        }
    }

    pub(super) fn scrub_string(&mut self, text: &mut String) {
        replace(text, |text| self.scrub(text));
    }
}

pub fn replace(text: &mut String, edit: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
    if let Some(edited) = edit(text.as_bytes()) {
        *text = String::from_utf8_lossy(&edited).into_owned();
    }
}

fn is_document(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
}

/// The start of what was packed, as cloud-init's user data is.
fn from_gzipped_base64(text: &[u8]) -> Option<Vec<u8>> {
    let packed = text
        .starts_with(b"H4sI")
        .then(|| BASE64_STANDARD.decode(text));
    let packed = packed?.ok()?;
    let mut plain = Vec::new();
    let limit = UNPACKED_RATIO * packed.len() as u64;
    GzDecoder::new(&packed[..])
        .take(limit)
        .read_to_end(&mut plain)
        .ok()?;
    Some(plain)
}

/// The text that base64 stands for.
pub fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    if text.len() < 8 || !text.len().is_multiple_of(4) {
        return None;
    }
    let plain = BASE64_STANDARD.decode(text).ok()?;
    str::from_utf8(&plain).is_ok().then_some(plain)
}
