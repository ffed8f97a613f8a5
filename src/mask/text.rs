//! Masking of single values and of free text.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::bufread::GzDecoder;

use super::secrets::{MaskScope, Recall, UNMISTAKABLE};
use super::{Redactor, assignments, has_placeholder, is_placeholder, looks, names, shapes};
use crate::wire::body::edit::{EditOutcome, ScalarKind, Splicer};
use crate::wire::body::json;
use crate::wire::value::name;

/// JSON in a string in base64 in a string, and no deeper.
const MAX_NESTING: usize = 4;
/// Scripts compress far less than this, and it keeps the work in proportion to the body.
const UNPACKED_RATIO: u64 = 100;
const MAX_UNPACKED: u64 = 16 << 20;

impl Redactor {
    /// Whether the name, built in or the user's, says that this value is a secret.
    pub(super) fn is_secret(&self, name: &str, value: &[u8], kind: ScalarKind) -> bool {
        let by_name = || match kind {
            ScalarKind::Number => names::holds_secret_number(name),
            _ => names::holds_secret(name, &String::from_utf8_lossy(value)),
        };
        (shapes::may_have_name(name.as_bytes()) && by_name())
            || self.is_users_name(name)
            || self.secrets.recall(name, value) == Some(Recall::UnderItsName)
    }

    pub(super) fn is_users_name(&self, name: &str) -> bool {
        !self.extra.names.is_empty() && self.extra.names.contains(&names::squeezed(name))
    }

    /// The replacement for a value that is a secret as a whole.
    pub(super) fn hide(&mut self, secret: &[u8], reach: MaskScope) -> Option<Vec<u8>> {
        let text = String::from_utf8_lossy(secret);
        let says_nothing = matches!(text.trim(), "" | "true" | "false" | "null" | "{}" | "[]")
            || text.bytes().all(|byte| byte == b'*')
            // The API's own word for it, which is a clue.
            || text.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("redacted");
        if says_nothing {
            return None;
        }
        if let Some(masked) = self.hide_document(secret) {
            return masked;
        }
        if has_placeholder(&text) {
            return None;
        }
        if let Some(masked) = self
            .secrets
            .marked(secret)
            .map(Vec::from)
            .or_else(|| self.between_signs(secret))
        {
            return Some(masked);
        }
        let is_one_key = text.starts_with("eyJ") || text.trim_start().starts_with("-----BEGIN");
        if is_one_key && !shapes::shaped(secret).is_empty() {
            return self.scrub_parts(secret);
        }
        let is_known = |plain: &Vec<u8>| {
            self.secrets.has_met(plain)
                || self.secrets.is_document(plain)
                || self.secrets.occur_in(plain)
        };
        if let Some(plain) = from_base64(secret).filter(is_known) {
            let masked = self.hide_document(&plain).flatten();
            // Whether the plain text is searched for was settled when it was met.
            let is_new = self.is_marked_by_terraform && !self.secrets.has_met(&plain);
            let reach = if is_new { reach } else { MaskScope::Nowhere };
            let masked = masked.unwrap_or_else(|| self.secrets.placeholder(&plain, reach).into());
            return Some(BASE64_STANDARD.encode(masked).into());
        }
        if self.is_marked_by_terraform && reach != MaskScope::Nowhere {
            self.secrets.note_words(secret);
        }
        let placeholder = self.secrets.placeholder(secret, reach);
        if reach != MaskScope::Nowhere {
            self.learn_pieces(secret, reach);
        }
        Some(placeholder.into())
    }

    /// A known secret with nothing but signs around it, such as quotes, keeps those.
    fn between_signs(&self, text: &[u8]) -> Option<Vec<u8>> {
        let masked = self.secrets.replace_in(text, 0)?;
        let letters = name::letters(&String::from_utf8_lossy(&masked)).to_uppercase();
        (is_placeholder(&letters) && masked.len() > letters.len()).then_some(masked)
    }

    /// As `hide`, for a value that its name gives away.
    pub(super) fn hide_under(&mut self, name: &str, secret: &[u8]) -> Option<Vec<u8>> {
        let is_recalled = self.secrets.recall(name, secret).is_some();
        let reach = match is_recalled {
            true if names::describes(name, secret) => MaskScope::Nowhere,
            true => MaskScope::IfDistinct,
            false => names::reach_under(name, secret),
        };
        self.hide(secret, reach)
    }

    /// As `hide`, for one of the values in a secret document, map or store.
    pub(super) fn hide_part(
        &mut self,
        name: &str,
        part: &[u8],
        kind: ScalarKind,
    ) -> Option<Vec<u8>> {
        let (masked, recall) = if self.is_secret(name, part, kind) {
            (self.hide_under(name, part), Recall::UnderItsName)
        } else if names::describes(name, part) || looks::is_region_or_time(part) {
            // A URL may have a password in it.
            self.scrub_flat(part);
            (self.hide(part, MaskScope::Nowhere), Recall::InItsDocument)
        } else {
            (self.hide(part, MaskScope::IfDistinct), Recall::UnderItsName)
        };
        if masked.is_some() && self.is_marked_by_terraform {
            self.secrets.remember(name, part, recall);
        }
        masked
    }

    /// A provider often takes a secret as one JSON text and sends it as separate fields, so each
    /// value gets a placeholder of its own and the keys stay. `None` unless it is such a text.
    fn hide_document(&mut self, document: &[u8]) -> Option<Option<Vec<u8>>> {
        let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(document).is_ok();
        if self.nesting >= MAX_NESTING || !is_document(document) || !is_json() {
            return None;
        }
        self.nesting += 1;
        let mut has_secret_key = false;
        let outcome = json::edit(document, &mut |leaf| {
            let name = leaf.path.last().map_or("", |step| &step.name);
            has_secret_key |= looks::is_random(name.as_bytes());
            self.hide_part(name, leaf.value, leaf.kind)
        });
        self.nesting -= 1;
        self.secrets.remember_document(document);
        match outcome {
            EditOutcome::Unreadable => None,
            _ if has_secret_key => None,
            outcome => Some(outcome.edited()),
        }
    }

    /// A secret may be sent without its final line break, with its lines indented, or as the
    /// target of a request.
    fn learn_pieces(&mut self, secret: &[u8], reach: MaskScope) {
        self.secrets.placeholder(secret.trim_ascii(), reach);
        if secret.trim_ascii().contains(&b'\n') {
            let lines = secret.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| looks::is_random(line)) {
                self.secrets.placeholder(line, reach);
            }
        } else if let Some(target) = shapes::url_target(secret) {
            for word in looks::random_words(&secret[target..]) {
                self.secrets.placeholder(&secret[target..][word], reach);
            }
        }
        if self.nesting < MAX_NESTING && secret.iter().any(|byte| b"@=\n".contains(byte)) {
            // For the password in a connection string, or in a file of settings.
            self.mask_shapes(secret);
        }
    }

    /// A webhook's path without the parts that are no words.
    pub(super) fn hide_in_path(&mut self, path: &[u8]) -> Option<Vec<u8>> {
        self.replace_ranges(path, shapes::private_parts(path, 0))
    }

    /// As a whole, since replay could not match bytes that were compressed or wrapped anew.
    pub(super) fn hide_packed(&mut self, packed: &[u8], plain: &[u8]) -> Option<Vec<u8>> {
        self.scrub(plain)?;
        Some(
            self.secrets
                .placeholder(packed, MaskScope::IfDistinct)
                .into(),
        )
    }

    /// The replacement for a value of which only its name is known.
    pub(super) fn mask_field(
        &mut self,
        name: &str,
        value: &[u8],
        kind: ScalarKind,
    ) -> Option<Vec<u8>> {
        match kind {
            _ if self.is_secret(name, value, kind) => self.hide_under(name, value),
            ScalarKind::Number => self.scrub_number(value),
            _ => self.scrub_field(name, value),
        }
    }

    /// As `scrub`, for a field whose name is not that of a secret.
    fn scrub_field(&mut self, name: &str, text: &[u8]) -> Option<Vec<u8>> {
        let scrubbed = self.scrub(text);
        let text = scrubbed.as_deref().unwrap_or(text);
        match shapes::url_target(text) {
            Some(target) if names::holds_webhook(name) => self
                .replace_ranges(text, shapes::private_parts(text, target))
                .or(scrubbed),
            _ => scrubbed,
        }
    }

    fn scrub_number(&mut self, digits: &[u8]) -> Option<Vec<u8>> {
        if self.extra.patterns.is_empty() {
            self.secrets.replace_in(digits, digits.len())
        } else {
            self.scrub(digits)
        }
    }

    /// Text with the secrets in it replaced; `None` if it has none.
    pub(super) fn scrub(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        if self.secrets.marked(text).is_some() || self.secrets.is_marked_respelled(text) {
            return self.hide(text, MaskScope::Everywhere);
        }
        self.scrub_parts(text)
    }

    fn scrub_parts(&mut self, text: &[u8]) -> Option<Vec<u8>> {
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
            if self.secrets.is_document(text) {
                return Some(self.hide(text, MaskScope::IfDistinct));
            }
            let masked = self.mask_embedded(text)?;
            let text = masked.as_deref().unwrap_or(text);
            return Some(self.secrets.replace_in(text, UNMISTAKABLE).or(masked));
        }
        if let Some(plain) = from_packed_base64(text) {
            return self.hide_packed(text, &plain).map(Some);
        }
        let scrubbed = self.scrub(&from_base64(text)?)?;
        Some(Some(BASE64_STANDARD.encode(scrubbed).into()))
    }

    pub(super) fn scrub_flat(&mut self, original: &[u8]) -> Option<Vec<u8>> {
        let known = self.secrets.replace_in(original, 0);
        self.mask_shapes(known.as_deref().unwrap_or(original))
            .or(known)
    }

    fn mask_shapes(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let mut found = shapes::shaped(text);
        found.extend(assignments::assigned(text));
        let patterns = self.extra.patterns.iter();
        for matched in patterns.flat_map(|pattern| pattern.captures_iter(text)) {
            let secret = matched.get(1).or(matched.get(0));
            found.extend(secret.map(|secret| (secret.range(), MaskScope::Everywhere)));
        }
        if self.nesting < MAX_NESTING {
            for range in shapes::base64_runs(text) {
                self.nesting += 1;
                let holds_secret = self.scrub_within(&text[range.clone()]).flatten().is_some();
                self.nesting -= 1;
                found.extend(holds_secret.then_some((range, MaskScope::IfDistinct)));
            }
        }
        self.replace_ranges(text, found)
    }

    fn replace_ranges(&mut self, text: &[u8], mut found: shapes::SecretRanges) -> Option<Vec<u8>> {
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
        splicer.finish()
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

/// What base64 stands for if it is gzipped, as cloud-init's user data is, or is wrapped in lines.
fn from_packed_base64(text: &[u8]) -> Option<Vec<u8>> {
    let is_wrapped = matches!(memchr::memchr2(b'\r', b'\n', text), Some(64 | 76));
    if !text.starts_with(b"H4sI") && !is_wrapped {
        return None;
    }
    let mut joined = text.to_vec();
    joined.retain(|byte| !byte.is_ascii_whitespace());
    let decoded = BASE64_STANDARD.decode(joined).ok()?;
    Some(unpacked(&decoded).unwrap_or(decoded))
}

/// The start of what gzip packed.
pub fn unpacked(packed: &[u8]) -> Option<Vec<u8>> {
    if !packed.starts_with(&[0x1f, 0x8b]) {
        return None;
    }
    let mut plain = Vec::new();
    let limit = MAX_UNPACKED.min(UNPACKED_RATIO * packed.len() as u64);
    // What comes before a cut or a flaw counts too.
    let _ = GzDecoder::new(packed).take(limit).read_to_end(&mut plain);
    Some(plain)
}

/// The text that base64 stands for.
pub fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    if text.len() < 4 || !text.len().is_multiple_of(4) {
        return None;
    }
    let plain = BASE64_STANDARD.decode(text).ok()?;
    str::from_utf8(&plain).is_ok().then_some(plain)
}
