//! `--format repro`: a folder that shows a bug on a stranger's machine, and is tried before it goes there.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::trial::TrialBench;
use crate::capture::process::scratch;
use crate::cli::analysis::{Analysis, AnalysisArgs};
use crate::cli::progress;
use crate::diagnosis::check::{Checker, Report};
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::event::Event;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Provider, ResourceChange};
use crate::model::traffic::Traffic;
use crate::recording::{self, Header, Recording};
use crate::rerun::replay::Fate;
use crate::rerun::repro::{
    ChosenResource, Material, Reproduction, TrialResult, provider_blocks, variables,
};
use crate::show::document::CheckedRun;
use crate::show::overview::Overview;
use crate::show::report::bug_report;
use crate::show::report::reproduction::{self, TrialOutcome};

pub const FILES: [&str; 4] = ["main.tf", "terraform.tfstate", RECORDING, "README.md"];
const RECORDING: &str = "recording.jsonl";
/// A replay would wait as long between its polls, so it skips those of a call that took longer.
const LONG_CALL: Duration = Duration::from_secs(20);

pub struct ReproFolder {
    pub reproduction: Reproduction,
    /// By name.
    pub files: Vec<(&'static str, Vec<u8>)>,
    /// What its trial showed: of the whole, and then in detail.
    pub verdict: (String, Vec<String>),
}

pub struct ReproSource<'a> {
    pub recording: &'a Recording,
    pub report: &'a Report,
    pub analysis: &'a AnalysisArgs,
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
    is_tried: bool,
) -> anyhow::Result<ReproFolder> {
    ensure!(
        !source.changes.is_empty(),
        "this recording does not know its resources. Record with `tfwire run`, or pass --plan"
    );
    let loud = Vec::from_iter(
        findings
            .iter()
            .copied()
            .filter(|own| own.severity > Severity::Note),
    );
    let chosen = match resource {
        Some(label) => vec![ChosenResource {
            label: label.into(),
            beside: None,
        }],
        None => ChosenResource::all_for(&loud, source.report),
    };
    ensure!(
        !chosen.is_empty(),
        "no resource has an error or a warning. Name one with --resource"
    );

    let settings = |provider: &str| {
        let is_recorded = source
            .changes
            .iter()
            .any(|own| own.provider == provider && own.setup.is_some());
        let roots = source.roots.iter().filter(|_| !is_recorded);
        roots
            .flat_map(|root| provider_blocks::read(root, provider))
            .collect()
    };
    let material = Material {
        traffic: source.recording,
        report: source.report,
        changes: source.changes,
        providers: source.providers,
        settings: &settings,
    };
    let make = |needed: &BTreeSet<_>| Reproduction::new(&chosen, &material, needed);
    let mut reproduction = make(&BTreeSet::new())?;
    let proof = match is_tried {
        true => progress::during("trying the reproduction", || {
            source.prove(&mut reproduction, &loud, &make)
        }),
        false => Err(anyhow!("--no-try was given")),
    };
    let mut files = source.files(&reproduction)?;
    let (recording, own) = source.check_alone(&files[2].1)?;
    let run = CheckedRun {
        traffic: &recording,
        report: &own,
        overview: &Overview::new(&own, &recording, None),
    };
    let counterparts = loud
        .iter()
        .filter_map(|finding| reproduction.counterpart(finding, &own));
    let report = bug_report::write(&Vec::from_iter(counterparts), run, &reproduction.providers);
    let verdict = reproduction::verdict(&proof, &reproduction, &loud, &own);
    let words = source.replay_words(&reproduction, source.program());
    let readme = reproduction::readme(&reproduction, source.program(), &words, &verdict, &report);
    files.push((FILES[3], readme.into()));
    Ok(ReproFolder {
        reproduction,
        files,
        verdict,
    })
}

impl ReproSource<'_> {
    /// Leaves the reproduction with just the logins and look-ups that its replay asks for.
    fn prove(
        &self,
        reproduction: &mut Reproduction,
        findings: &[&Finding],
        make: &dyn Fn(&BTreeSet<ExchangeId>) -> anyhow::Result<Reproduction>,
    ) -> anyhow::Result<TrialOutcome> {
        let bench = TrialBench::new(self.program(), reproduction, self.changes, self.roots)?;
        let replay = |own: &Reproduction, variables: &BTreeSet<String>| {
            bench.replay(
                &self.files(own)?,
                &self.replay_words(own, &bench.terraform),
                variables,
            )
        };
        let shown = |result: &TrialResult, own: &Reproduction| {
            let fates = findings.iter().map(|finding| result.fate(finding, own));
            fates.filter(|fate| *fate == Some(Fate::Remains)).count()
        };
        let none = BTreeSet::new();
        let mut result = replay(reproduction, &none)?;
        let spare = &reproduction.excerpt.spare;
        if !result.misses.is_empty() && !spare.is_empty() {
            let wider = make(&(spare & &replay(&make(spare)?, &none)?.served))?;
            let again = replay(&wider, &none)?;
            let worth = |result: &TrialResult, own| (shown(result, own), result.misses.is_empty());
            if worth(&again, &wider) > worth(&result, reproduction) {
                (*reproduction, result) = (wider, again);
            }
        }
        let count = shown(&result, reproduction);
        let withheld = variables::withheld(&reproduction.excerpt.calls).into_iter();
        let set = BTreeSet::from_iter(
            withheld
                .filter(|name| std::env::var_os(name).is_some())
                .map(str::to_owned),
        );
        let other = (count < findings.len() && !set.is_empty()).then(|| replay(reproduction, &set));
        let other = other
            .and_then(Result::ok)
            .filter(|other| shown(other, reproduction) > count);
        let best = other.as_ref().unwrap_or(&result);
        if best.misses.is_empty()
            && shown(best, reproduction) == findings.len()
            && (best.has_succeeded || !findings.is_empty())
        {
            let is_cited = |id: &_| findings.iter().any(|own| own.exchanges.contains(id));
            reproduction.excerpt.shared.retain(|id| {
                best.served.contains(id) || result.served.contains(id) || is_cited(id)
            });
        }
        Ok(TrialOutcome {
            result,
            with_variables: other.map(|other| (set, other)),
        })
    }

    /// In the whole run's report, one finding may quote several resources.
    fn check_alone(&self, recorded: &[u8]) -> anyhow::Result<(Recording, Report)> {
        let folder = scratch::private_folder()?;
        let path = folder.path().join(RECORDING);
        std::fs::write(&path, recorded)?;
        let recording = recording::open(&path, None)?;
        let mut checker = Checker::new(Analysis::load(self.analysis)?.conformance, Vec::new());
        let report = checker.report(&recording, true);
        Ok((recording, report))
    }

    fn program(&self) -> &'static str {
        let mut versions = self.providers.iter().flat_map(|own| &own.terraform_version);
        match versions.any(|version| version.contains("OpenTofu")) {
            true => "tofu",
            false => "terraform",
        }
    }

    /// tfwire's arguments.
    fn replay_words(&self, reproduction: &Reproduction, program: &str) -> Vec<String> {
        let mut calls = reproduction
            .excerpt
            .calls
            .iter()
            .filter_map(ResourceChange::call);
        let is_long = calls.any(|call| call.ended.since(call.started) > LONG_CALL);
        let own = ["replay", RECORDING]
            .into_iter()
            .chain(is_long.then_some("--skip-polls"));
        let own = own.chain(["--", program]).map(str::to_owned);
        own.chain(reproduction.arguments.iter().cloned()).collect()
    }

    /// All but the README.
    fn files(&self, reproduction: &Reproduction) -> anyhow::Result<Vec<(&'static str, Vec<u8>)>> {
        let excerpt = &reproduction.excerpt;
        let exchanges = excerpt
            .exchanges()
            .filter_map(|id| self.recording.exchange(id));
        let calls = excerpt
            .calls
            .iter()
            .map(|call| Event::Resource(call.clone().into()));
        let providers = reproduction.providers.iter().cloned().map(Event::Provider);
        let events = providers.chain(calls).chain(exchanges.flat_map(Event::of));
        let header = Header {
            reproduction: true,
            ..self.recording.header().clone()
        };
        let mut recorded = Vec::new();
        recording::write(&mut recorded, &header, events)?;
        let contents = [
            reproduction.configuration.clone().into(),
            format!("{:#}\n", reproduction.state).into(),
            recorded,
        ];
        Ok(FILES.into_iter().zip(contents).collect())
    }
}
