mod settings;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::analysis::{Analysis, AnalysisArgs};
use super::say;
use super::verdict::VerdictArgs;
use crate::capture::sandbox::{SandboxContents, SandboxedProvider};
use crate::capture::tap::InstalledProvider;
use crate::cli::output::FindingsFormat;
use crate::diagnosis::finding::Severity;
use crate::model::resource::without_keys;
use crate::model::traffic::Traffic;
use crate::recording::{self, Recording};
use crate::rerun::audit::{Audit, AuditOutcome, AuditProgress, Scene, settle};
use crate::rerun::repro::variables;
use crate::show::report;

/// As a shell reports a Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Find a provider's bugs offline, in a sandbox, with no account
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire audit                           validate every type with unknown values
  tfwire audit apply.jsonl plan.jsonl    also try each attribute of the recorded types
  tfwire audit acc.jsonl --provider ./terraform-provider-acme --format sarif

The exit status is 1 if a finding is at or above --fail-on. Questions never fail it.")]
pub struct Args {
    /// Recordings of `tfwire run` that create resources. Several are one timeline
    #[arg(value_name = "RECORDING")]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: FindingsFormat,
    /// Only this recorded resource, or this type; `data.TYPE` is a data source
    #[arg(long, value_name = "ADDRESS|TYPE")]
    resource: Vec<String>,
    /// Audit this program, in place of the working folder's providers
    #[arg(long, value_name = "PROGRAM")]
    provider: Option<PathBuf>,
    /// Give the provider this variable. It has none of yours
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    /// How long one call to the provider may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = deadline)]
    deadline: Duration,
    /// List each attribute that could not be followed, with the reason
    #[arg(long)]
    coverage: bool,
    /// Write a configuration that settles each finding and question into this new folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    verdict: VerdictArgs,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn deadline(text: &str) -> Result<Duration, &'static str> {
    crate::wire::duration::parse(text).ok_or("it needs a unit, as in 30s")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&AnalysisArgs::default())?;
    let threshold = args
        .verdict
        .threshold(&analysis.settings, Some(Severity::Warning));
    if let Some(folder) = &args.output {
        let is_used = folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some());
        ensure!(
            !is_used,
            "{} is not empty. Choose another folder",
            folder.display()
        );
    }
    let recording = open(&args.files, &mut analysis)?;
    let nothing = Scene::default();
    let traffic = recording
        .as_ref()
        .map_or(&nothing as &dyn Traffic, |own| own);
    let outcome = audit(&args, traffic, &analysis)?;
    if !outcome.is_interrupted && outcome.failures.is_empty() {
        ensure_selected(&args, &outcome, traffic)?;
    }

    let (mut out, summary) = (super::output::stdout(), report::audit::as_report(&outcome));
    match args.format {
        FindingsFormat::Text => report::audit::text(&mut out, &outcome, args.coverage)?,
        FindingsFormat::Json => report::audit::json(&mut out, &outcome)?,
        FindingsFormat::Markdown => report::audit::markdown(&mut out, &outcome, args.coverage)?,
        FindingsFormat::Sarif => {
            let place = args
                .files
                .first()
                .map_or(".terraform.lock.hcl".into(), |own| own.to_string_lossy());
            let remarks = Vec::from_iter(summary.coverage.remarks.iter().map(String::as_str));
            report::sarif::write(&mut out, &summary, &place, &remarks, args.verdict.notes)?
        }
        FindingsFormat::Junit => {
            report::junit::write(&mut out, &summary, &nothing, threshold, args.verdict.notes)?
        }
        FindingsFormat::Ignore => report::ignore::write(&mut out, &summary)?,
    }
    out.flush()?;
    if let Some(folder) = &args.output {
        write_folder(folder, &outcome)?;
    }
    let fails = super::verdict::fails(&summary, threshold)
        && !matches!(args.format, FindingsFormat::Ignore);
    Ok(ExitCode::from(
        match (outcome.is_interrupted, outcome.failures.is_empty()) {
            (true, _) => INTERRUPTED,
            (false, false) => super::USAGE,
            (false, true) => fails.into(),
        },
    ))
}

/// A name with a slip in it, or a recording of a plan alone, must not pass for a clean audit.
fn ensure_selected(
    args: &Args,
    outcome: &AuditOutcome,
    recording: &dyn Traffic,
) -> anyhow::Result<()> {
    for wanted in &args.resource {
        let is_type = outcome.coverage.iter().any(|own| own.type_name == *wanted);
        let mut labels = recording.resources().iter().map(|own| own.label());
        let is_resource = !outcome.coverage.is_empty()
            && labels.any(|own| without_keys(&own) == *wanted || own == *wanted);
        ensure!(
            is_type || is_resource,
            "{wanted} is neither a type of the providers nor a resource that a recording creates"
        );
    }
    if !args.files.is_empty() && outcome.coverage.iter().all(|own| own.objects == 0) {
        say(
            "the recordings create none of these resources, so the types were only validated. Record an apply that does.",
        );
    }
    Ok(())
}

/// Masked, so that no real credential reaches the provider or a report.
fn open(files: &[PathBuf], analysis: &mut Analysis) -> anyhow::Result<Option<Recording>> {
    if files.is_empty() {
        return Ok(None);
    }
    let parts = files.iter().map(|file| analysis.open_masked(Some(file)));
    recording::join(parts.collect::<Result<_, _>>()?).map(Some)
}

fn audit(
    args: &Args,
    recording: &dyn Traffic,
    analysis: &Analysis,
) -> anyhow::Result<AuditOutcome> {
    let root = std::env::current_dir()?;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second one does not wait for the report.
        signal_hook::flag::register_conditional_shutdown(
            signal,
            INTERRUPTED.into(),
            interrupted.clone(),
        )?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let endpoints = recording.summaries().iter().map(|own| {
        let written = own
            .url
            .authority()
            .rsplit_once(':')
            .and_then(|(_, port)| port.parse().ok());
        let usual = if own.url.as_str().starts_with("http:") {
            80
        } else {
            443
        };
        (own.url.host().to_owned(), written.unwrap_or(usual))
    });
    let contents = SandboxContents {
        program: PathBuf::new(),
        variables: args.env.iter().cloned().collect(),
        endpoints: endpoints.collect(),
    };
    let mut outcome = AuditOutcome::default();
    for InstalledProvider {
        source,
        version,
        program,
    } in providers(args, &root, recording)?
    {
        let bar = progress_bar();
        let audit = Audit {
            source: &source,
            version: version.as_deref(),
            recording,
            selection: &args.resource,
            policy: analysis.conformance.policy(),
            settings: &|instance, schema| {
                settings::stand_in(&root, &source, recording, instance, schema)
            },
            progress: &|progress| show_progress(&bar, progress),
        };
        let result = program.and_then(|program| {
            let mut variables = variables::to_give(recording.resources())
                .remove(&source)
                .unwrap_or_default();
            variables.extend(contents.variables.clone());
            let contents = SandboxContents {
                program,
                variables,
                ..contents.clone()
            };
            let mut provider =
                SandboxedProvider::new(contents, args.deadline, interrupted.clone())?;
            audit.run(&mut provider, &mut outcome)
        });
        bar.finish_and_clear();
        outcome.is_interrupted |= interrupted.load(Ordering::Relaxed);
        if outcome.is_interrupted {
            break;
        }
        if let Err(error) = result {
            outcome
                .failures
                .push(format!("cannot audit {source}: {error:#}"));
        }
    }
    // One provider that does not start must not cost the findings in the others.
    if let (Some(failure), []) = (outcome.failures.first(), &outcome.coverage[..]) {
        bail!("{failure}");
    }
    Ok(outcome)
}

fn providers(
    args: &Args,
    root: &Path,
    recording: &dyn Traffic,
) -> anyhow::Result<Vec<InstalledProvider>> {
    let Some(program) = &args.provider else {
        let installed = InstalledProvider::all_in(root)?;
        ensure!(
            !installed.is_empty(),
            "this folder has no providers. Run `terraform init`, or name a program with --provider"
        );
        return Ok(installed);
    };
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let Some(name) = file
        .strip_prefix("terraform-provider-")
        .and_then(|rest| rest.split(['_', '.']).next())
    else {
        bail!("--provider: a provider's program is called terraform-provider-NAME");
    };
    let mut sources = recording.resources().iter().map(|own| &*own.provider);
    let source = sources
        .find(|own| own.ends_with(&format!("/{name}")))
        .unwrap_or(name);
    let program = program
        .canonicalize()
        .with_context(|| format!("cannot read {}", program.display()));
    Ok(vec![InstalledProvider {
        source: source.to_owned(),
        version: None,
        program,
    }])
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// A log gets a line for each recorded type, and one for every few hundred that are only validated.
fn show_progress(
    bar: &ProgressBar,
    AuditProgress {
        done,
        all,
        next,
        is_recorded,
    }: AuditProgress,
) {
    const EVERY: usize = 500;
    if std::io::stderr().is_terminal() {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(crate::show::document::text::printable(next).into_owned());
    } else if is_recorded || done % EVERY == 0 {
        say(format_args!("auditing {next} ({} of {all})", done + 1));
    }
}

fn write_folder(folder: &Path, outcome: &AuditOutcome) -> anyhow::Result<()> {
    for (name, text) in settle::files(outcome) {
        let path = folder.join(name);
        let written = std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| std::fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
