//! Masking of URLs and headers.

use super::secrets::MaskScope;
use super::text::{from_base64, replace};
use super::{Redactor, names, shapes};
use crate::model::exchange::{Headers, Url};
use crate::wire::body::edit::{EditOutcome, ScalarKind};
use crate::wire::body::form;

/// A digest of a body would let anyone try guesses at the secret that was masked in it.
const DIGESTS: [&str; 4] = [
    "content-md5",
    "content-sha256",
    "digest",
    "x-amz-checksum-sha",
];

impl Redactor {
    pub(super) fn mask_url(&mut self, url: &mut Url) {
        let origin = &url.as_str()[..url.as_str().len() - url.target().len()];
        let (path, query) = url
            .target()
            .split_at(url.target().find('?').unwrap_or(url.target().len()));
        let [mut origin, mut path, mut query] = [origin, path, query].map(str::to_owned);
        if origin.contains('@') {
            self.scrub_string(&mut origin);
        }
        self.mask_host(&mut origin);
        replace(&mut query, |query| {
            Some([b"?", &self.mask_query(query.get(1..)?)?[..]].concat())
        });
        if self.secrets.has_marked() {
            let parts = path.split('/').map(|part| {
                self.secrets
                    .marked(part.as_bytes())
                    .map_or(part.into(), String::from_utf8_lossy)
            });
            path = Vec::from_iter(parts).join("/");
        }
        replace(&mut path, |path| self.scrub_flat(path));
        if shapes::is_webhook(url.as_str().as_bytes()) {
            replace(&mut path, |path| self.hide_in_path(path));
        }
        url.0 = [origin, path, query].concat();
    }

    /// Checks rely on hosts, so only what the user or the configuration names is masked in them.
    fn mask_host(&mut self, text: &mut String) {
        self.mask_users_patterns(text);
        let host = text.find("://").map_or(0, |at| at + 3);
        replace(text, |text| {
            let masked = self.secrets.replace_declared_in(&text[host..])?;
            Some([&text[..host], &masked].concat())
        });
    }

    fn mask_query(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let outcome = form::edit(query, &mut |leaf| {
            let name = leaf.path.last().map_or("", |step| &step.name);
            if names::holds_signature(name) {
                self.hide(leaf.value, MaskScope::Nowhere)
            } else if names::holds_secret_in_query(name, &String::from_utf8_lossy(leaf.value))
                || self.is_secret(name, leaf.value, ScalarKind::Text)
            {
                self.hide_under(name, leaf.value)
            } else {
                self.scrub(leaf.value)
            }
        });
        match outcome {
            EditOutcome::Edited(query) => self.secrets.replace_in(&query, 0).or(Some(query)),
            _ => self.secrets.replace_in(query, 0),
        }
    }

    pub(super) fn mask_headers(&mut self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            self.mask_header(name, value);
        }
    }

    fn mask_header(&mut self, name: &str, value: &mut String) {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        if is("authorization") || is("proxy-authorization") {
            self.mask_authorization(value);
        } else if is("cookie") || is("set-cookie") {
            self.mask_cookies(value, if is("cookie") { usize::MAX } else { 1 });
        } else if self.is_secret(name, value.as_bytes(), ScalarKind::Text) {
            replace(value, |value| self.hide_under(name, value));
        } else if name.len() > 8 && names::holds_signature(name) {
            replace(value, |value| self.hide(value, MaskScope::Nowhere));
        } else if is("host") {
            self.mask_host(value);
        } else if is("content-type") {
            self.mask_users_patterns(value);
        } else {
            self.scrub_string(value);
        }
    }

    pub(super) fn mask_digests(&mut self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            let name = name.to_ascii_lowercase();
            if DIGESTS.iter().any(|digest| name.contains(digest)) && !value.contains("PAYLOAD") {
                replace(value, |value| self.hide(value, MaskScope::Nowhere));
            }
        }
    }

    /// The scheme stays, and so does a signature's scope, which names the service.
    fn mask_authorization(&mut self, value: &mut String) {
        let (scheme, credentials) = value.split_at(value.find(' ').map_or(0, |space| space + 1));
        let masked = if credentials.contains("Signature=") && credentials.contains(',') {
            let parts = credentials
                .split(',')
                .map(|part| self.mask_signing_part(part));
            parts.collect::<Vec<_>>().join(",")
        } else {
            let pair = from_base64(credentials.as_bytes()).unwrap_or_default();
            if let Some(colon) = memchr::memchr(b':', &pair) {
                // Some APIs take their key as the user name.
                let (user, password) = (&pair[..colon], &pair[colon + 1..]);
                self.hide(
                    if password.is_empty() { user } else { password },
                    MaskScope::Everywhere,
                );
            }
            let mut credentials = credentials.to_owned();
            replace(&mut credentials, |secret| self.hide_under("token", secret));
            credentials
        };
        *value = format!("{scheme}{masked}");
    }

    fn mask_signing_part(&mut self, part: &str) -> String {
        let (name, value) = part.split_at(part.find('=').map_or(0, |equals| equals + 1));
        let (length, reach) = match name.trim() {
            "SignedHeaders=" => return part.to_owned(),
            "Credential=" => (
                value.find('/').unwrap_or(value.len()),
                MaskScope::IfDistinct,
            ),
            _ => (value.len(), MaskScope::Nowhere),
        };
        let mut secret = value[..length].to_owned();
        replace(&mut secret, |secret| self.hide(secret, reach));
        [name, &secret, &value[length..]].concat()
    }

    /// Masks the first `count` pairs; what follows a `Set-Cookie`'s first are its attributes.
    fn mask_cookies(&mut self, header: &mut String, count: usize) {
        let pairs = header.split(';').enumerate().map(|(index, pair)| {
            let (name, value) = pair.split_at(pair.find('=').map_or(0, |equals| equals + 1));
            let mut value = value.to_owned();
            if index < count {
                replace(&mut value, |value| self.hide(value, MaskScope::IfDistinct));
            }
            name.to_owned() + &value
        });
        *header = pairs.collect::<Vec<_>>().join(";");
    }
}
