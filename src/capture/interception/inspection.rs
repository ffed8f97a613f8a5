//! What one instance of a provider is given: its block, and the variables that it reads.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use aho_corasick::AhoCorasick;
use rustls::pki_types::CertificateDer;
use serde_json::Value;

use super::known::variable_prefix;
use super::platform::constants;
use crate::wire::body::pointer;

#[derive(Clone, Copy)]
pub struct ProviderInspection<'a> {
    pub source: &'a str,
    pub program: &'a Path,
    pub directory: &'a Path,
    pub variables: &'a [(OsString, OsString)],
    /// Our CAs: the one in every bundle, and the one that only a provider's own roots get.
    pub ours: &'a [CertificateDer<'a>],
}

/// A text or a flag in a block, under the nearest name.
pub struct Setting<'a> {
    pub name: &'a str,
    pub pointer: String,
    pub text: Cow<'a, str>,
}

pub fn settings(block: &Value) -> Vec<Setting<'_>> {
    fn add<'a>(name: &'a str, value: &'a Value, at: &mut String, found: &mut Vec<Setting<'a>>) {
        let text = match value {
            Value::String(text) if !text.is_empty() => text.into(),
            Value::Bool(flag) => flag.to_string().into(),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    pointer::below(at, &index.to_string(), |at| add(name, item, at, found));
                }
                return;
            }
            Value::Object(members) => {
                for (name, member) in members {
                    pointer::below(at, name, |at| add(name, member, at, found));
                }
                return;
            }
            _ => return,
        };
        let pointer = at.clone();
        found.push(Setting {
            name,
            pointer,
            text,
        });
    }
    let mut found = Vec::new();
    add("", block, &mut String::new(), &mut found);
    found
}

impl ProviderInspection<'_> {
    pub fn variable(&self, name: &str) -> Option<String> {
        let (_, value) = self.variables.iter().find(|(own, _)| own == name)?;
        Some(value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// Of those that `matter` by name and value. All providers share one environment. A variable is
    /// this one's if its program holds the name, or could put it together from its own.
    pub(super) fn variables_it_reads(
        &self,
        matter: impl Fn(&str, &str) -> bool,
    ) -> Vec<(String, String)> {
        let text = |own: &OsString| own.to_string_lossy().into_owned();
        let all = self.variables.iter();
        let mut variables = Vec::from_iter(all.map(|(name, value)| (text(name), text(value))));
        variables.retain(|(name, value)| !value.is_empty() && matter(name, value));
        let prefix = variable_prefix(self.source);
        // A provider's program may be a gigabyte.
        if variables.iter().all(|(name, _)| name.starts_with(&prefix)) {
            return variables;
        }
        let search = || {
            let names = AhoCorasick::new(variables.iter().map(|(name, _)| name));
            let names = names.map_err(io::Error::other)?;
            let found = names.stream_find_iter(constants(self.program)?);
            found
                .map(|found| Ok(variables[found?.pattern()].0.clone()))
                .collect::<io::Result<Vec<_>>>()
        };
        if let Ok(held) = search() {
            // Of two names that overlap, the search reports only one.
            variables.retain(|(name, _)| {
                name.starts_with(&prefix) || held.iter().any(|own| name.contains(own))
            });
        }
        variables
    }
}
