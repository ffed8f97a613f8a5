//! `--format repro`: a folder that shows a bug on a stranger's machine.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;

use crate::diagnosis::finding::{Finding, Severity};
use crate::model::event::Event;
use crate::model::resource::{Provider, ResourceChange, without_keys};
use crate::model::traffic::Traffic;
use crate::recording::{self, Recording};
use crate::rerun::repro::provider_blocks;
use crate::rerun::repro::{Material, Reproduction};
use crate::show::document::CheckedRun;
use crate::show::report::bug_report;

pub struct ReproFolder {
    pub reproduction: Reproduction,
    /// By name.
    pub files: [(&'static str, Vec<u8>); 4],
}

pub struct ReproSource<'a> {
    pub recording: &'a Recording,
    pub run: CheckedRun<'a>,
    pub changes: &'a [ResourceChange],
    pub providers: &'a [Provider],
    /// The folders of the configuration.
    pub roots: &'a [PathBuf],
}

/// For the named resource, or else for those of the findings.
pub fn folder(
    source: &ReproSource,
    resource: Option<&str>,
    findings: &[&Finding],
) -> anyhow::Result<ReproFolder> {
    ensure!(
        !source.changes.is_empty(),
        "this recording does not know its resources. Record with `tfwire run`, or pass --plan"
    );
    let loud = findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note);
    let mut labels = Vec::from_iter(loud.flat_map(|finding| finding.labels()));
    // One instance shows a bug as well as all of them.
    let mut blocks = HashSet::new();
    labels.retain(|label| !label.contains("provider[\"") && blocks.insert(without_keys(label)));
    let labels = resource.map_or_else(
        || labels.iter().map(String::as_str).collect(),
        |own| vec![own],
    );
    ensure!(
        !labels.is_empty(),
        "no resource has an error or a warning. Name one with --resource"
    );

    let settings = |provider: &str| {
        source
            .roots
            .iter()
            .flat_map(|root| provider_blocks::read(root, provider))
            .collect()
    };
    let material = Material {
        traffic: source.recording,
        report: source.run.report,
        changes: source.changes,
        providers: source.providers,
        settings: &settings,
    };
    let reproduction = Reproduction::new(&labels, &material)?;
    let exchanges = reproduction
        .exchanges
        .iter()
        .filter_map(|id| source.recording.exchange(*id));
    let calls = reproduction
        .calls
        .iter()
        .map(|call| Event::Resource(call.clone().into()));
    let providers = reproduction.providers.iter().cloned().map(Event::Provider);
    let events = providers.chain(calls).chain(exchanges.flat_map(Event::of));
    let mut recorded = Vec::new();
    recording::write(&mut recorded, source.recording.header(), events)?;
    let mut versions = source
        .providers
        .iter()
        .flat_map(|provider| &provider.terraform_version);
    let program = if versions.any(|version| version.contains("OpenTofu")) {
        "tofu"
    } else {
        "terraform"
    };
    let readme = format!(
        "# Reproduce this\n\n\
         It needs tfwire, and no account: every answer comes from `recording.jsonl`. In a copy of this folder:\n\n\
         ```sh\n{program} init\ntfwire replay recording.jsonl -- {program} {}\n```\n\n\
         To try a fix, put your build in `dev_overrides` and add `--lenient` after `replay`. The summary then says which findings are gone.\n\n{}",
        reproduction.arguments,
        bug_report::write(findings, source.run, &reproduction.providers)
    );
    let files = [
        ("main.tf", reproduction.configuration.clone().into()),
        (
            "terraform.tfstate",
            format!("{:#}\n", reproduction.state).into(),
        ),
        ("recording.jsonl", recorded),
        ("README.md", readme.into()),
    ];
    Ok(ReproFolder {
        reproduction,
        files,
    })
}
