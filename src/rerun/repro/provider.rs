//! The provider block of a reproduction.
//!
//! A provider block is mostly credentials, not all of them recognisable. So a setting keeps its text
//! only if the masked requests show that text anyway.

use percent_encoding::percent_decode;
use serde_json::Value;

use super::block::{Block, is_identifier};
use crate::mask;
use crate::model::exchange::Exchange;

const FAKE: &str = "fake-credential";
/// The ways to log in that providers offer. One with several gets the first.
const LOGINS: [&[&str]; 7] = [
    &["access_key", "secret_key"],
    &["token"],
    &["access_token"],
    &["api_token"],
    &["api_key"],
    &["client_id", "client_secret"],
    &["username", "password"],
];
/// A setting with one of these words names a file, a certificate or a program of the user's machine.
const LOCAL: &str = "ca cert certificate credentials exec file files path paths pem profile proxy";

/// A provider block as the user wrote it. A value that is sensitive, or that only Terraform could
/// work out, is null.
#[derive(Clone, Debug, Default)]
pub struct ProviderSettings {
    pub arguments: Vec<(String, Value)>,
    pub blocks: Vec<(String, ProviderSettings)>,
}

/// The masked requests that were made under one provider block.
pub struct Requests {
    text: String,
    origin: Option<String>,
    region: Option<String>,
}

impl Requests {
    pub fn new(exchanges: impl Iterator<Item = Exchange>) -> Self {
        let (mut text, mut origin, mut region) = (String::new(), None, None);
        for Exchange { request, .. } in exchanges {
            let url = request.url.to_string();
            let headers = request.headers.iter().map(|(_, value)| value.as_bytes());
            for part in headers.chain([url.as_bytes(), &request.body.content]) {
                text += &percent_decode(part).decode_utf8_lossy();
                text.push('\n');
            }
            origin = origin.or_else(|| url.strip_suffix(request.url.target()).map(str::to_owned));
            region = region.or_else(|| signed_region(request.headers.get("authorization")?));
        }
        Self {
            text,
            origin,
            region,
        }
    }

    fn show(&self, value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::String(text) => {
                let text = text.trim_end_matches('/');
                self.text.contains(text) || self.text.contains(&text.replace(' ', "+"))
            }
            Value::Array(items) => items.iter().all(|item| self.show(item)),
            Value::Object(members) => members.values().all(|member| self.show(member)),
            Value::Bool(_) | Value::Number(_) => true,
        }
    }

    /// The recording does not say which alias a call went to, but its requests show that one's settings.
    pub fn likeliest<'a>(&self, blocks: &'a [ProviderSettings]) -> Option<&'a ProviderSettings> {
        blocks.iter().rev().max_by_key(|block| {
            let texts = block
                .arguments
                .iter()
                .filter(|(name, value)| value.is_string() && name != "alias");
            let fit: isize = texts
                .map(|(_, value)| if self.show(value) { 1 } else { -1 })
                .sum();
            (fit, !block.has("alias"))
        })
    }
}

/// From `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn signed_region(authorization: &str) -> Option<String> {
    let (scope, _) = authorization.split_once("/aws4_request")?;
    scope.rsplit('/').nth(1).map(str::to_owned)
}

impl ProviderSettings {
    pub fn to_json(&self) -> Value {
        let nested = self
            .blocks
            .iter()
            .map(|(name, own)| (name.clone(), own.to_json()));
        self.arguments.iter().cloned().chain(nested).collect()
    }

    fn has(&self, name: &str) -> bool {
        self.arguments.iter().any(|(own, _)| own == name)
    }

    /// `offered` are the names that the provider's schema has. What the user's environment gave is
    /// added under those.
    pub fn to_block(&self, requests: &Requests, offered: &[&str]) -> Block {
        let mut block = self.shareable(requests);
        let is_set = |block: &Block, name: &str| block.arguments.iter().any(|(own, _)| own == name);
        let origin = &requests.origin;
        for (name, seen) in [
            ("address", origin),
            ("host", origin),
            ("region", &requests.region),
        ] {
            if let Some(seen) = seen
                .as_deref()
                .filter(|_| offered.contains(&name) && !is_set(&block, name))
            {
                block.set(name, &seen.into());
            }
        }
        let logins = LOGINS
            .into_iter()
            .filter(|names| names.iter().all(|name| offered.contains(name)));
        let begun = logins
            .clone()
            .find(|names| names.iter().any(|name| self.has(name)));
        let has_own_login =
            (block.blocks.iter()).any(|(name, _)| name.contains("login") || name.contains("auth"));
        let login = begun.or(logins.clone().next().filter(|_| !has_own_login));
        for name in login.unwrap_or_default() {
            if !is_set(&block, name) {
                block.set(name, &FAKE.into());
            }
        }
        let is_left_out =
            |name: &&String| !is_set(&block, name) && !matches!(&***name, "alias" | "version");
        let names = self
            .arguments
            .iter()
            .map(|(name, _)| name)
            .filter(is_left_out);
        let left_out = Vec::from_iter(names.map(String::as_str).filter(|name| is_identifier(name)));
        if !left_out.is_empty() {
            block
                .comments
                .push(format!("Left out: {}", left_out.join(", ")));
        }
        block
    }

    fn shareable(&self, requests: &Requests) -> Block {
        let is_wanted = |name: &str| {
            let is_local = name
                .split('_')
                .any(|word| LOCAL.split(' ').any(|own| own == word));
            is_identifier(name) && !is_local && !matches!(name, "alias" | "version")
        };
        let mut block = Block::default();
        for (name, value) in &self.arguments {
            let is_secret = mask::labels_secret(name) && (value.is_string() || value.is_null());
            if is_wanted(name) && is_secret {
                block.set(name, &FAKE.into());
            } else if (is_wanted(name) || value.is_boolean()) && requests.show(value) {
                block.set(name, value);
            }
        }
        for (name, nested) in self.blocks.iter().filter(|(name, _)| is_wanted(name)) {
            let nested = nested.shareable(requests);
            if nested != Block::default() {
                block.blocks.push((name.clone(), nested));
            }
        }
        block
    }
}
