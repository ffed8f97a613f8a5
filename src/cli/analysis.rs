//! The options and set-up of every command that produces findings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::progress;
use crate::cli::settings::Settings;
use crate::diagnosis::Configuration;
use crate::diagnosis::check::{Checker, Report};
use crate::diagnosis::conformance::{Conformance, Policy};
use crate::mask::Redactor;
use crate::model::event::Event;
use crate::model::resource::{Provider, ResourceChange, combine};
use crate::model::sensitive::Sensitive;
use crate::model::traffic::Traffic;
use crate::recording::{self, Recording};
use crate::spec::api::Catalog;
use crate::spec::load;
use crate::terraform::plans::{self, Facts, NamedFile};
use crate::wire::value::Fingerprint;
use crate::wire::value::placeholder;
use foldhash::HashSet;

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

    /// With no plan: take the literal values in this folder's .tf files as the configuration
    #[arg(long, value_name = "DIR", conflicts_with = "plan")]
    pub config: Option<PathBuf>,
}

/// Everything that checks need beside the traffic.
pub struct Analysis {
    pub settings: Settings,
    pub conformance: Conformance,
    /// Masked by `redactor`.
    pub planned: Vec<ResourceChange>,
    pub providers: Vec<Provider>,
    /// Knows the secrets of the plan, and of the configuration in the working directory.
    pub redactor: Redactor,
    has_sensitive_values: bool,
    /// The files of the configuration whose secrets `redactor` has not learned.
    unreadable: Vec<PathBuf>,
    /// The folder that the opened file belongs to.
    home: PathBuf,
    shows_progress: bool,
}

impl Analysis {
    pub fn load(args: &AnalysisArgs) -> anyhow::Result<Self> {
        let mut settings = Settings::load()?;
        let catalog = load::load_catalog(&[&args.schema[..], &settings.schemas[..]].concat())?;
        let policy = std::mem::take(&mut settings.policy);
        let facts = read_facts(args)?;

        let mut redactor = Redactor::new(settings.redact.clone());
        redactor.learn(Sensitive {
            values: facts.secrets,
            resources: facts.earlier,
            ..Sensitive::default()
        });
        let declared = crate::terraform::sensitive::here();
        redactor.learn(declared.sensitive);
        // The second pass covers a secret that one resource marks and an earlier one repeats.
        let planned = mask_changes(facts.changes, &mut redactor);
        let planned = mask_changes(planned, &mut redactor);
        Ok(Self {
            settings,
            conformance: Conformance::new(catalog, policy),
            planned,
            providers: facts.providers,
            has_sensitive_values: (args.plan.is_some() || args.state.is_some())
                && redactor.knows_secrets(),
            unreadable: declared.unreadable,
            home: args.config.clone().unwrap_or_default(),
            shows_progress: true,
            redactor,
        })
    }

    /// With no settings and no plan.
    pub fn of_catalog(catalog: Catalog) -> Self {
        Self {
            settings: Settings::default(),
            conformance: Conformance::new(catalog, Policy::default()),
            planned: Vec::new(),
            providers: Vec::new(),
            redactor: Redactor::default(),
            has_sensitive_values: false,
            unreadable: Vec::new(),
            home: PathBuf::new(),
            shows_progress: true,
        }
    }

    /// With the same descriptions and secrets, for one file of a suite.
    pub fn for_one_file(&self, accepted: HashSet<Fingerprint>) -> Self {
        Self {
            settings: Settings::default(),
            conformance: self.conformance.for_other_traffic(accepted),
            planned: Vec::new(),
            providers: Vec::new(),
            redactor: self.redactor.clone(),
            has_sensitive_values: false,
            unreadable: Vec::new(),
            home: PathBuf::new(),
            shows_progress: false,
        }
    }

    /// Says once which files of the configuration have secrets that are not known.
    pub fn warn_of_unreadable(&mut self) {
        for file in self.unreadable.drain(..) {
            super::say(format_args!(
                "cannot read {}, so its sensitive values may show. `terraform plan` says what is wrong with it.",
                file.display()
            ));
        }
    }

    /// Opens FILE, or the newest recording if there is none. Other tools' files are masked; a
    /// recording is masked again only to hide what the plan or the state marks sensitive.
    pub fn open(&mut self, file: Option<&Path>) -> anyhow::Result<Recording> {
        let remask = self.has_sensitive_values;
        self.open_with(file, |_| remask)
    }

    /// As `open`, for findings, which end up in logs: they show no secret that the file kept.
    pub fn open_for_findings(&mut self, file: Option<&Path>) -> anyhow::Result<Recording> {
        let knows_secrets = self.redactor.knows_secrets();
        self.open_with(file, |recording| {
            knows_secrets || !recording.header().redacted
        })
    }

    /// As `open`, for output that leaves this machine: any file is masked.
    pub fn open_masked(&mut self, file: Option<&Path>) -> anyhow::Result<Recording> {
        self.open_with(file, |_| true)
    }

    pub fn open_as_it_is(&self, file: Option<&Path>) -> anyhow::Result<Recording> {
        progress::during("reading", || recording::open(&or_newest(file)?, None))
    }

    fn open_with(
        &mut self,
        file: Option<&Path>,
        remask: impl Fn(&Recording) -> bool,
    ) -> anyhow::Result<Recording> {
        let file = or_newest(file)?;
        if self.home.as_os_str().is_empty() {
            let mut above = file.ancestors().skip(1);
            self.home = above
                .find(|folder| !folder.ends_with(recording::FOLDER))
                .unwrap_or(&file)
                .into();
        }
        let shows_progress = self.shows_progress;
        let mut read = || {
            let recording = recording::open(&file, Some(&mut self.redactor))?;
            if recording.header().redacted && !recording.is_imported() {
                self.number_apart();
            }
            if remask(&recording) {
                recording::remask(&recording, &mut self.redactor)
            } else {
                Ok(recording)
            }
        };
        let recording = if shows_progress {
            progress::during("reading", read)
        } else {
            read()
        }?;
        if recording.is_imported() || !recording.header().redacted {
            self.warn_of_unreadable();
        }
        // A secret that only the traffic gives away gets the same placeholder in the plan.
        self.planned = mask_changes(std::mem::take(&mut self.planned), &mut self.redactor);
        Ok(recording)
    }

    /// A recording has numbered its secrets by itself, so ours must not be compared with them.
    fn number_apart(&mut self) {
        self.redactor.move_to_series(placeholder::READERS_SERIES);
        let mut text = serde_json::to_vec(&self.planned).unwrap_or_default();
        placeholder::move_to_series(&mut text, placeholder::READERS_SERIES);
        if let Ok(planned) = serde_json::from_slice(&text) {
            self.planned = planned;
        }
    }

    pub fn report(self, traffic: &dyn Traffic) -> Report {
        final_report(&mut self.into_checker(), traffic)
    }

    /// The folders of the run's configuration that are on this machine.
    pub fn roots(&self, traffic: &dyn Traffic) -> Vec<PathBuf> {
        let mut sources = crate::terraform::source::Sources::new(&self.home);
        sources.follow(traffic.providers());
        sources.into_roots()
    }

    pub fn into_checker(self) -> Checker {
        let mut checker = Checker::new(self.conformance, self.planned);
        checker.configuration = Some(Box::new(crate::terraform::source::Sources::new(&self.home)));
        checker
    }
}

/// The findings on traffic that has ended.
pub fn final_report(checker: &mut Checker, traffic: &dyn Traffic) -> Report {
    progress::during("checking", || checker.report(traffic, true))
}

fn or_newest(file: Option<&Path>) -> anyhow::Result<PathBuf> {
    file.map_or_else(recording::newest, |file| Ok(file.to_owned()))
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
        [&plan, &state].map(|file| file.as_ref().map(|(name, bytes)| NamedFile { name, bytes }));
    let mut facts = plans::read(plan, state)?;
    if let Some(folder) = &args.config {
        facts.changes = combine(
            &crate::terraform::literals::in_folder(folder)?,
            &facts.changes,
        );
    }
    Ok(facts)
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
