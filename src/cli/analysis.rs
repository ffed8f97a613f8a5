//! The options and set-up of every command that produces findings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::check::Checker;
use crate::check::conformance::Conformance;
use crate::config::{self, Settings};
use crate::event::Event;
use crate::interchange::terraform::{self, Facts, Source};
use crate::recording::{self, Recording};
use crate::redact::Redactor;
use crate::resource::{Provider, ResourceChange};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Checks", about = None, long_about = None)]
pub struct AnalysisArgs {
    /// API description (file or folder) or JSON Schema; SCOPE is "[METHOD ][HOST][/PATH]" with globs
    #[arg(long, value_name = "[SCOPE=]PATH")]
    pub schema: Vec<String>,

    /// The plan that was applied, from `terraform show -json PLANFILE`
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,

    /// The state after the apply: a state file, or from `terraform show -json`
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
}

/// Everything that checks need beside the traffic.
pub struct Analysis {
    pub settings: Settings,
    pub conformance: Conformance,
    /// Masked by `redactor`.
    pub planned: Vec<ResourceChange>,
    pub providers: Vec<Provider>,
    /// Knows the plan's secrets.
    pub redactor: Redactor,
}

impl Analysis {
    pub fn load(args: &AnalysisArgs) -> anyhow::Result<Self> {
        let mut settings = Settings::load()?;
        let catalog = config::load_catalog(&[&args.schema[..], &settings.schemas[..]].concat())?;
        let policy = std::mem::take(&mut settings.policy);
        let facts = read_facts(args)?;

        let mut redactor = Redactor::new(settings.redact.clone());
        facts
            .secrets
            .iter()
            .for_each(|secret| redactor.learn(secret));
        // The second pass covers a secret that one resource marks and an earlier one repeats.
        let planned = mask_changes(facts.changes, &mut redactor);
        let planned = mask_changes(planned, &mut redactor);
        Ok(Self {
            settings,
            conformance: Conformance::new(catalog, policy),
            planned,
            providers: facts.providers,
            redactor,
        })
    }

    /// Opens FILE, masked, or the newest recording if there is none.
    pub fn open(&mut self, file: Option<&Path>) -> anyhow::Result<Recording> {
        let path = file.map_or_else(recording::newest, |file| Ok(file.to_owned()))?;
        let recording = recording::open(&path, Some(&mut self.redactor))?;
        // A secret that only the traffic gives away gets the same placeholder in the plan.
        self.planned = mask_changes(std::mem::take(&mut self.planned), &mut self.redactor);
        Ok(recording)
    }

    pub fn into_checker(self) -> Checker {
        Checker::new(self.conformance, self.planned)
    }
}

fn read_facts(args: &AnalysisArgs) -> anyhow::Result<Facts> {
    let read = |path: &PathBuf| {
        let name = path.display().to_string();
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        anyhow::Ok((name, bytes))
    };
    let plan = args.plan.as_ref().map(read).transpose()?;
    let state = args.state.as_ref().map(read).transpose()?;
    let [plan, state] =
        [&plan, &state].map(|file| file.as_ref().map(|(name, bytes)| Source { name, bytes }));
    terraform::read(plan, state)
}

fn mask_changes(changes: Vec<ResourceChange>, redactor: &mut Redactor) -> Vec<ResourceChange> {
    let masked = changes.into_iter().filter_map(|change| {
        let mut event = Event::Resource(Box::new(change));
        redactor.mask(&mut event);
        match event {
            Event::Resource(change) => Some(*change),
            _ => None,
        }
    });
    masked.collect()
}
