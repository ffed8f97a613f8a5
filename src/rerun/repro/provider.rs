//! The provider block of a reproduction, from a set-up whose private texts are placeholders.

use serde_json::Value;

use super::block::{Block, is_identifier};
use super::variables::{self, is_of_use};
use crate::mask::{self, WITHHELD};
use crate::model::exchange::Exchange;
use crate::model::resource::{AttributeSchema, ProviderSetup, Values};
use crate::wire::walk;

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

/// What the masked requests of one instance tell of where it connects to.
#[derive(Default)]
pub struct Requests {
    origin: Option<String>,
    host: String,
    region: Option<String>,
}

impl Requests {
    pub fn new(exchanges: impl Iterator<Item = Exchange>) -> Self {
        let mut own = Self::default();
        for Exchange { request, .. } in exchanges {
            if own.origin.is_none() {
                let url = request.url.to_string();
                own.origin = url.strip_suffix(request.url.target()).map(str::to_owned);
                own.host = request.url.host().to_owned();
            }
            own.region = own
                .region
                .or_else(|| signed_region(request.headers.get("authorization")?));
        }
        own
    }
}

/// From `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn signed_region(authorization: &str) -> Option<String> {
    let (scope, _) = authorization.split_once("/aws4_request")?;
    scope.rsplit('/').nth(1).map(str::to_owned)
}

/// Without the texts that are not `shown`. An older recording does not say which alias a call went to, but its requests show that one's settings.
pub fn likeliest(shown: &mask::ShownTexts, candidates: Vec<ProviderSetup>) -> ProviderSetup {
    let judged = candidates
        .into_iter()
        .map(|mut setup| (shown.withhold_others(&mut setup), setup));
    judged
        .min_by_key(|(withheld, _)| *withheld)
        .unwrap_or_default()
        .1
}

/// `offered` are the names that the provider's schema has. What a file of the user's gave is added under those.
pub fn block(setup: &ProviderSetup, requests: &Requests, offered: &[&str]) -> Block {
    let (mut settings, mut left_out) = (setup.settings.value.clone(), Vec::new());
    keep_usable(&mut settings, "", &setup.schema, &mut left_out);
    let mut settings = settings.as_object().cloned().unwrap_or_default();
    let variables = Vec::from_iter(variables::usable(setup));
    let mut texts = Vec::from_iter(
        variables
            .iter()
            .map(|(name, text)| (name.to_string(), text.to_string())),
    );
    for (name, value) in &settings {
        walk::each_leaf(value, &mut |inner, leaf| {
            texts.extend(
                leaf.as_str()
                    .map(|text| (format!("{name}_{inner}"), text.to_owned())),
            );
        });
    }
    let is_endpoint_known = texts.iter().any(|(_, text)| text.contains(&requests.host));
    let origin = requests.origin.as_ref().filter(|_| !is_endpoint_known);
    for (name, seen) in [
        ("address", origin),
        ("host", origin),
        ("region", requests.region.as_ref()),
    ] {
        let is_set = settings
            .get(name)
            .and_then(Value::as_str)
            .is_some_and(|own| !mask::has_placeholder(own));
        if let Some(seen) = seen.filter(|_| offered.contains(&name) && !is_set) {
            settings.insert(name.into(), seen.as_str().into());
        }
    }
    let mut logins = LOGINS
        .into_iter()
        .filter(|names| names.iter().all(|name| offered.contains(name)));
    let is_written = |name: &&str| setup.settings.value.get(name).is_some();
    let begun = logins.clone().find(|names| names.iter().any(is_written));
    let has_login = texts.iter().any(|(name, _)| {
        mask::labels_secret(name.trim_end_matches('_'))
            || name.contains("login")
            || name.contains("auth")
    });
    if !has_login {
        for name in begun.or(logins.next()).unwrap_or_default() {
            settings.entry(*name).or_insert(FAKE.into());
        }
    }
    left_out
        .retain(|path: &String| !settings.contains_key(path) && path.split('.').all(is_identifier));
    let values = Values {
        value: settings.into(),
        ..Values::default()
    };
    let mut block = Block::of_values(&values, &setup.schema);
    if !left_out.is_empty() {
        block
            .comments
            .push(format!("Left out: {}", left_out.join(", ")));
    }
    block
}

/// Takes out the settings that would fail on another machine, or as a placeholder, and adds their paths to `left_out`.
fn keep_usable(
    block: &mut Value,
    prefix: &str,
    schema: &[AttributeSchema],
    left_out: &mut Vec<String>,
) {
    let members = match block {
        Value::Array(items) => {
            return items
                .iter_mut()
                .for_each(|item| keep_usable(item, prefix, schema, left_out));
        }
        Value::Object(members) => members,
        _ => return,
    };
    members.retain(|name, value| {
        let path = format!("{prefix}{name}");
        // The key of a map.
        let Some(entry) = schema.iter().find(|own| own.path == path) else {
            return true;
        };
        let is_text = entry.value_type.as_ref().is_none_or(|own| own == "string");
        if value.is_null() && (mask::labels_secret(name) || entry.required) {
            *value = WITHHELD.into();
        }
        let is_kept = match &mut *value {
            Value::Null => false,
            Value::Bool(_) | Value::Number(_) => true,
            Value::String(text) => is_text && (entry.required || is_of_use(name, text)),
            Value::Array(items) if items.is_empty() => true,
            _ if variables::is_local(name) => false,
            Value::Array(items) if !items[0].is_object() => {
                items.retain(|item| !item.is_null() && item != WITHHELD);
                !items.is_empty() || entry.required
            }
            nested => {
                keep_usable(nested, &format!("{path}."), schema, left_out);
                true
            }
        };
        if !is_kept && !left_out.contains(&path) {
            left_out.push(path);
        }
        is_kept
    });
}
