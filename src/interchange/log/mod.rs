//! The HTTP dumps in `TF_LOG` output.
//!
//! `envelope` finds the providers' own log entries. `fields`, `dump` and `labelled` each read one
//! family of dialects into halves of exchanges, and `calls` pairs those.

mod calls;
mod dump;
mod envelope;
mod fields;
mod labelled;

use std::sync::LazyLock;

use regex::Regex;

use crate::event::Event;
use crate::resource::Provider;
use calls::Calls;

/// The events in a log; `None` if the text is not a Terraform log at all.
pub fn read(text: &str) -> Option<Vec<Event>> {
    let log = envelope::read(text);
    let mut calls = Calls::default();
    for entry in &log.entries {
        let _read = fields::read(entry, &mut calls)
            .or_else(|| dump::read(entry, &mut calls))
            .or_else(|| labelled::read(entry, &mut calls));
    }
    let mut events = calls.finish();
    if events.is_empty() && !log.has_records {
        return None;
    }
    events.extend(providers(text).into_iter().map(Event::Provider));
    Some(events)
}

/// A pattern of this module's own, which the tests show to compile.
struct Pattern(LazyLock<Option<Regex>>);

macro_rules! pattern {
    ($text:expr) => {
        $crate::interchange::log::Pattern(std::sync::LazyLock::new(|| {
            regex::Regex::new($text).ok()
        }))
    };
}
use pattern;

impl Pattern {
    fn find<'t>(&self, text: &'t str) -> Option<regex::Captures<'t>> {
        self.0.as_ref()?.captures(text)
    }

    fn is_in(&self, text: &str) -> bool {
        self.0
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(text))
    }
}

fn providers(text: &str) -> Vec<Provider> {
    static TERRAFORM: Pattern = pattern!(r"(?:Terraform|OpenTofu) version: ([0-9][0-9.]*)");
    static PROVIDER: Pattern =
        pattern!(r"terraform-provider-([a-z0-9-]+)_v([0-9]+\.[0-9]+\.[0-9]+)");
    let terraform_version = TERRAFORM.find(text).map(|found| found[1].to_owned());
    let named = PROVIDER
        .0
        .iter()
        .flat_map(|pattern| pattern.find_iter(text))
        .map(|found| found.as_str());
    let distinct = indexmap::IndexSet::<_>::from_iter(named)
        .into_iter()
        .filter_map(|binary| PROVIDER.find(binary));
    distinct
        .map(|found| Provider {
            source: found[1].to_owned(),
            version: Some(found[2].to_owned()),
            terraform_version: terraform_version.clone(),
        })
        .collect()
}
