//! Decides which of a provider's settings and variables are written.
//!
//! They are mostly credentials, not all of them recognisable. So flags and numbers are kept, and a
//! text only if the masked recording shows it anyway.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::model::resource::{AttributeSchema, ProviderSetup};
use crate::wire::value::placeholder::{SHORTEST_SEARCHED, is_placeholder};

/// The placeholder for a text that is left out, though it is not known to be a secret.
pub const WITHHELD: &str = "REDACTED09000000";

/// Those texts of some set-ups that a recording shows.
#[derive(Default)]
pub struct ShownTexts(HashSet<String>);

impl ShownTexts {
    /// The set-ups are masked, and so are the `lines`, which hold none of them.
    pub fn search<'a>(
        setups: impl IntoIterator<Item = &'a ProviderSetup>,
        lines: impl Iterator<Item = Vec<u8>>,
    ) -> Self {
        let mut texts = HashSet::new();
        for setup in setups {
            withhold(&mut setup.clone(), &mut |text| {
                texts.insert(text.to_owned());
                true
            });
        }
        let wanted = texts
            .iter()
            .flat_map(|text| spellings(text).into_iter().map(move |own| (own, text)));
        let wanted = Vec::from_iter(wanted.filter(|(spelling, _)| !spelling.is_empty()));
        let Ok(search) = AhoCorasick::new(wanted.iter().map(|(spelling, _)| spelling)) else {
            return Self::default();
        };
        let mut shown = HashSet::new();
        for line in lines {
            if shown.len() == texts.len() {
                break;
            }
            let is_in_word = |at: Option<usize>| {
                at.and_then(|at| line.get(at))
                    .is_some_and(u8::is_ascii_alphanumeric)
            };
            for found in search.find_overlapping_iter(&line) {
                let is_whole =
                    !is_in_word(found.start().checked_sub(1)) && !is_in_word(Some(found.end()));
                if is_whole || found.len() >= SHORTEST_SEARCHED {
                    shown.insert(wanted[found.pattern()].1);
                }
            }
        }
        Self(shown.into_iter().cloned().collect())
    }

    /// Returns how many texts it had to withhold.
    pub fn withhold_others(&self, setup: &mut ProviderSetup) -> usize {
        let mut count = 0;
        withhold(setup, &mut |text| {
            count += usize::from(!self.0.contains(text));
            self.0.contains(text)
        });
        count
    }
}

fn withhold(setup: &mut ProviderSetup, is_shown: &mut dyn FnMut(&str) -> bool) {
    // A pointer has the keys of a map.
    setup.settings.sensitive.clear();
    setup.settings.unknown.clear();
    withhold_within(&mut setup.settings.value, "", &setup.schema, is_shown);
    for value in setup.variables.values_mut() {
        let is_flag = value.to_lowercase().parse::<bool>().is_ok();
        // Longer digits may be an account, or a password.
        let is_number =
            value.len() < SHORTEST_SEARCHED && value.parse::<f64>().is_ok_and(f64::is_finite);
        if !is_flag && !is_number {
            withhold_text(value, is_shown);
        }
    }
}

/// `path` is that of the nearest attribute or block. A key that the schema does not have is a text too.
fn withhold_within(
    value: &mut Value,
    path: &str,
    schema: &[AttributeSchema],
    is_shown: &mut dyn FnMut(&str) -> bool,
) {
    let entry = |path: &str| schema.iter().find(|own| own.path == path);
    match value {
        Value::String(text) => withhold_text(text, is_shown),
        Value::Array(items) => {
            for item in items {
                withhold_within(item, path, schema, is_shown);
            }
        }
        Value::Object(members) => members.retain(|key, member| {
            let below = format!("{path}.{key}");
            let below = entry(below.trim_start_matches('.')).map(|own| own.path.as_str());
            let own_type = entry(path).and_then(|own| own.value_type.as_ref());
            let is_in_type =
                own_type.is_some_and(|own| own.to_string().contains(&format!("\"{key}\":")));
            withhold_within(member, below.unwrap_or(path), schema, is_shown);
            below.is_some() || is_in_type || is_shown(key)
        }),
        _ => {}
    }
}

/// A URL stays one, so that a provider which needs it and never calls it still starts.
fn withhold_text(text: &mut String, is_shown: &mut dyn FnMut(&str) -> bool) {
    if !text.is_empty() && !is_placeholder(text) && !is_shown(text) {
        *text = match without_scheme(text) {
            Some(_) => format!("https://{WITHHELD}.invalid"),
            None => WITHHELD.into(),
        };
    }
}

fn without_scheme(url: &str) -> Option<&str> {
    url.strip_prefix("https://").or(url.strip_prefix("http://"))
}

/// How a recording's line may have the text: in a URL or a form, in JSON, and in a body's JSON.
fn spellings(text: &str) -> HashSet<String> {
    let mut plain = vec![text.to_owned()];
    if let Some(rest) = without_scheme(text) {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let host = authority
            .trim_end_matches(":443")
            .trim_end_matches(":80")
            .to_lowercase();
        let undotted = host.trim_end_matches('.').replace(".:", ":");
        plain.extend([host, undotted].map(|host| host + path.trim_end_matches('/')));
    }
    let escaped = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    let spelled = plain.iter().flat_map(|text| {
        [
            escaped(text),
            escaped(&escaped(text)),
            form_urlencoded::byte_serialize(text.as_bytes()).collect(),
            utf8_percent_encode(text, RESERVED).collect(),
        ]
    });
    spelled.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_text_or_a_key_stays_only_if_a_line_shows_it() {
        let mut setup: ProviderSetup = from_value(json!({
            "settings": {"sensitive": ["/headers/X-Seed"], "value": {
                "address": "https://Localhost.:443/v1/", "spare": "https://intranet.test", "retries": 2, "insecure": true,
                "zone": "eu", "pin": "est", "handshake": "hunter2", "token": "REDACTED00000001",
                "headers": {"X-Seed": "eu", "Team": "a & b"},
            }},
            "schema": Value::from_iter(
                "address spare retries insecure zone pin handshake token headers".split(' ').map(|path| json!({"path": path}))
            ),
            "variables": {"PET_DEBUG": "True", "PET_TRIES": "3", "PET_ACCOUNT": "123456789012", "PET_ZONE": "eu"},
        }))
        .unwrap();
        let line = br#"{"url":"https://localhost/v1/eu/test?Team=a+%26+b"}"#;
        ShownTexts::search([&setup], [line.to_vec()].into_iter()).withhold_others(&mut setup);
        assert_eq!(
            json!([setup.settings, setup.variables]),
            json!([
                {"value": {
                    "address": "https://Localhost.:443/v1/", "spare": format!("https://{WITHHELD}.invalid"), "retries": 2, "insecure": true,
                    "zone": "eu", "pin": WITHHELD, "handshake": WITHHELD, "token": "REDACTED00000001", "headers": {"Team": "a & b"},
                }},
                {"PET_DEBUG": "True", "PET_TRIES": "3", "PET_ACCOUNT": WITHHELD, "PET_ZONE": "eu"},
            ])
        );
    }
}
