use std::io::Write;
mod player;
pub mod scenario;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::anyhow;

use super::analysis::Analysis;
use super::say;
use super::session::{Clients, Session, SessionArgs};
use crate::capture::tls;
use crate::cli::demo::player::{Script, perform};
use crate::cli::waiting::SaidStalls;
use crate::diagnosis::stalls::{PATIENCE, StallFinder};
use crate::model::exchange::Timestamp;
use crate::show::document::text::printable;
use crate::show::tui;
use scenario::Scenario;

/// How long each call takes when somebody is watching.
const PACE: Duration = Duration::from_millis(120);

/// Play a scenario through the real proxy and checks, offline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire demo
  tfwire demo --list
  tfwire demo vra7-cluster-type --no-tui

The exit status is 1 if the findings are not those that the scenario expects.")]
pub struct Args {
    /// A built-in scenario's name, or a folder of your own
    #[arg(default_value = scenario::FIRST)]
    scenario: String,
    /// List the built-in scenarios
    #[arg(long)]
    list: bool,
    /// Print the findings instead of showing the TUI
    #[arg(long)]
    no_tui: bool,
    /// Keep the recording in this file
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = std::io::stdout();
    if args.list {
        for name in scenario::names() {
            writeln!(out, "{name:24} {}", Scenario::open(name)?.title)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let scenario = Scenario::open(&args.scenario)?;
    let analysis = Analysis::of_catalog(scenario.catalog()?);
    let shows_tui = !args.no_tui && tui::is_available();
    let scratch = tempfile::tempdir()?;
    let record = args
        .record
        .clone()
        .unwrap_or_else(|| scratch.path().join("demo.jsonl"));
    let mut options = SessionArgs {
        record: Some(record),
        ..SessionArgs::default()
    };
    options.proxy.ca_dir = Some(scratch.path().to_owned());
    let script = Script::new(&scenario, if shows_tui { PACE } else { Duration::ZERO });
    let mut session = Session::start(&options, analysis, Clients::Command, Some(Arc::new(script)))?;
    let roots = tls::read_certificates(&scratch.path().join(tls::CERTIFICATE_FILE))?;
    let (access, sink) = (session.access(), session.sink());
    let finished = Arc::new(AtomicBool::new(false));
    let about = format!("{}\n\n{}", scenario.title, scenario.about.trim_end());
    std::thread::scope(|scope| {
        let playing = scope.spawn(|| {
            let played = perform(&scenario, &access, roots, &*sink);
            finished.store(true, Ordering::Release);
            played
        });
        if shows_tui {
            let configuration = scenario.configuration.clone();
            session.show(tui::Feed::Demo {
                about: about.clone(),
                configuration,
                finished: finished.clone(),
            })?;
        }
        playing
            .join()
            .map_err(|_| anyhow!("the scenario could not be played"))?
    })?;
    for line in about.lines().chain([
        "",
        "The API is scripted. The proxy, TLS and the checks are real.",
        "",
    ]) {
        writeln!(out, "{}", printable(line))?;
    }
    let ended = session.finish(0);
    let (recording, report) = ended.checked?;
    // What `run` would have said if the calls in flight had gone on like that.
    let later = Timestamp::from(SystemTime::now()).plus(PATIENCE);
    for line in SaidStalls::default().news(StallFinder::default().find(&recording, later), later) {
        writeln!(out, "tfwire: {}\n", printable(&line))?;
    }
    crate::show::report::text::write(&mut anstream::stdout(), &report, &recording, false)?;
    let surprises = scenario.surprises(&report.findings);
    surprises.iter().for_each(say);
    Ok(u8::from(!surprises.is_empty()).into())
}
