//! `TF_LOG` output, whole or as a fragment among other text.
//!
//! 1. `envelope` takes Terraform's framing off, which leaves the entries that providers wrote.
//! 2. `fields`, `labelled`, `dump` and `inline` each read one family of dialects into `halves` of exchanges.
//! 3. `pairing` finds the request of each response, or of each error that `connections` found.
//! 4. `errors` reads what Terraform says went wrong, and `causes` ties that to the exchanges.
//!    `told` adds the calls that only an error tells of.
//! 5. `unread` counts what looks like HTTP and was not understood.

mod causes;
mod connections;
mod content;
mod dump;
mod envelope;
mod errors;
mod exchanges;
mod fields;
mod halves;
mod hclog;
mod inline;
mod labelled;
mod pairing;
mod runs;
#[cfg(test)]
mod tests;
mod told;
mod unread;

use std::sync::LazyLock;

use regex::Regex;

use crate::model::event::Event;
use crate::model::resource::{Provider, ResourceChange};
use crate::wire::pattern::pattern;
use halves::Halves;

#[derive(Default)]
pub struct Log {
    /// The exchanges and the providers.
    pub events: Vec<Event>,
    /// One for each call that failed, with no values.
    pub errors: Vec<ResourceChange>,
    /// What the log lacks, for the summary.
    pub remarks: Vec<String>,
    /// What it has and was not understood.
    pub unread: Option<String>,
}

/// `None` if the text is not a Terraform log at all.
pub fn read(text: &str) -> Option<Log> {
    let log = envelope::read(text);
    let runs = runs::find(&log.entries);
    let mut halves = Halves::default();
    let mut others = Vec::new();
    for entry in &log.entries {
        let read = fields::read(entry, &mut halves)
            .or_else(|| labelled::read(entry, &mut halves))
            .or_else(|| dump::read(entry, &mut halves))
            .or_else(|| inline::read(entry, &mut halves));
        if read.is_none() {
            others.push(entry);
        }
    }
    let mut errors = errors::read(&log.entries);
    let mut exchanges = exchanges::assemble(halves, &others, &mut errors);
    if exchanges.is_empty() && errors.is_empty() && !log.has_records {
        return None;
    }
    causes::tie(&mut errors, &mut exchanges, &runs);

    let mut remarks = exchanges::remarks(&exchanges);
    let unread = unread::remark(&others, &exchanges);
    remarks.extend(runs::tell_apart(&mut exchanges));
    let calls = exchanges
        .into_iter()
        .flat_map(|logged| Event::of(logged.exchange));
    Some(Log {
        events: calls
            .chain(providers(text).into_iter().map(Event::Provider))
            .collect(),
        errors: errors.into_iter().map(|error| error.change).collect(),
        remarks,
        unread,
    })
}

fn providers(text: &str) -> Vec<Provider> {
    static TERRAFORM: LazyLock<Regex> = pattern!(r"(?:Terraform|OpenTofu) version: ([0-9][0-9.]*)");
    static PROVIDER: LazyLock<Regex> =
        pattern!(r"terraform-provider-([a-z0-9-]+)_v([0-9]+\.[0-9]+\.[0-9]+)");
    let terraform_version = TERRAFORM.captures(text).map(|found| found[1].to_owned());
    let named = PROVIDER.find_iter(text).map(|found| found.as_str());
    let distinct = indexmap::IndexSet::<_>::from_iter(named)
        .into_iter()
        .filter_map(|binary| PROVIDER.captures(binary));
    distinct
        .map(|found| Provider {
            source: found[1].to_owned(),
            version: Some(found[2].to_owned()),
            terraform_version: terraform_version.clone(),
            folder: None,
        })
        .collect()
}
