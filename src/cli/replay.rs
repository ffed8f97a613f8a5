use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use super::analysis::Analysis;
use super::session::{Clients, Session, SessionArgs};
use super::{progress, say, sealing};
use crate::capture::interception::RecordedVariables;
use crate::capture::proxy::{Hook, HookAction, HookDecision, Reply};
use crate::model::exchange::Request;
use crate::model::traffic::Traffic;
use crate::recording::Recording;
use crate::rerun::replay::{JudgedRun, Player, ReplayComparison, ReplayOptions};
use crate::rerun::repro::{TrialResult, variables};
use crate::show::report::{self, listing};
use crate::show::tui;

const MAX_MASKED: usize = 5;

/// Run a command, or a standing proxy, with answers from a recording instead of the API
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire replay reported.jsonl -- terraform apply -auto-approve
  tfwire replay --lenient reported.jsonl -- terraform apply -auto-approve
  tfwire replay apply.har --port 9000

The exit status is the command's own, or 3 if that was 0 and a request had no answer.")]
pub struct Args {
    /// A recording, HAR file, cassette or TF_LOG log
    file: PathBuf,
    /// The command and its arguments [default: serve until Ctrl-C]
    #[arg(trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// Answer a poll with its last answer at once
    #[arg(long)]
    skip_polls: bool,
    /// Give a changed request the nearest recorded answer, and list the differences
    #[arg(long)]
    lenient: bool,
    /// Take as long over each answer as the API did
    #[arg(long)]
    recorded_timing: bool,
    /// Run the command without the filter that keeps it from every server, under which setuid programs fail
    #[arg(long)]
    no_seal: bool,
    /// Show the traffic live, with the command in a pane beside it
    #[arg(long)]
    tui: bool,
    /// Without a command, print a line for each exchange instead of showing the TUI
    #[arg(long, conflicts_with = "tui")]
    no_tui: bool,
    /// For `export`, which tries a reproduction: write what became of the findings to this file
    #[arg(long, value_name = "FILE", hide = true)]
    trial_result: Option<PathBuf>,
    #[command(flatten)]
    session: SessionArgs,
}

struct Replayer {
    player: Mutex<Player<Recording>>,
    recorded_timing: bool,
}

impl Hook for Replayer {
    fn is_offline(&self) -> bool {
        true
    }

    fn decide(&self, request: &mut Request) -> HookDecision {
        let served = self.player.lock().answer(request);
        let reply = served.response.map(|response| Reply {
            cut_short: served.cut_short,
            ..response.into()
        });
        let delay = if self.recorded_timing {
            served.took
        } else {
            Duration::ZERO
        };
        HookDecision::after(delay, reply.map_or(HookAction::Close, HookAction::Answer))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::load(&args.session.analysis)?;
    let recording = analysis.open_as_it_is(Some(&args.file))?;
    let is_source = |path: &PathBuf| path.canonicalize().ok() == args.file.canonicalize().ok();
    ensure!(
        !args.session.record.iter().any(is_source),
        "--record names the file that is replayed. Choose another name"
    );
    let masked = analysis.open_masked(Some(&args.file))?;
    let options = ReplayOptions {
        skip_polls: args.skip_polls,
        lenient: args.lenient,
        generated: analysis.settings.generated.clone(),
    };
    let is_empty = recording.summaries().is_empty() && recording.resources().is_empty();
    ensure!(
        !is_empty,
        "{} holds no exchanges to replay",
        recording.name()
    );
    let recorded_variables = RecordedVariables {
        by_provider: variables::to_give(recording.resources()),
        override_own: recording.header().reproduction,
    };
    let player = progress::during("reading", || Player::new(recording, &options))
        .context("the `generated` patterns are too large")?;
    let replayer = Arc::new(Replayer {
        player: Mutex::new(player),
        recorded_timing: args.recorded_timing,
    });
    let clients = if args.command.is_empty() {
        Clients::Anyone
    } else {
        Session::ensure_runnable(&args.command, args.tui)?;
        Clients::Command
    };
    let is_sealed =
        clients == Clients::Command && sealing::decide(!args.no_seal, &masked, &args.command)?;
    let mut session = Session::start(&args.session, analysis, clients, Some(replayer.clone()))?;
    (session.is_sealed, session.recorded_variables) = (is_sealed, recorded_variables);
    let (recorder, observer) = (session.sink(), replayer.clone());
    recorder.on_provider_call(move |call| observer.player.lock().observe(call));
    let ended = match clients {
        Clients::Anyone => session.serve(!args.no_tui && tui::is_available())?,
        Clients::Command => session.run_command(args.command, args.tui)?,
    };
    ended.print();
    let outcome = replayer.player.lock().outcome();
    let live = ended.checked.as_ref().map_or(&masked, |(live, _)| live);
    let _ = listing::page(
        &mut super::output::stderr(),
        &report::replay::page(&outcome, &masked, live),
    );
    if let (Ok((_, found)), Ok(analysis)) = (&ended.checked, Analysis::load(&args.session.analysis))
    {
        let recorded = analysis.report(&masked);
        let comparison = ReplayComparison {
            recorded: JudgedRun {
                report: &recorded,
                calls: masked.resources(),
            },
            live: JudgedRun {
                report: found,
                calls: live.resources(),
            },
            outcome: &outcome,
            has_succeeded: ended.status == 0,
        };
        let fates = comparison.fates();
        let _ = listing::page(&mut super::output::stderr(), &report::replay::fates(&fates));
        if let Some(file) = &args.trial_result {
            let result = TrialResult::new(&fates, &outcome, live, ended.status == 0);
            std::fs::write(file, serde_json::to_vec(&result)?)?;
        }
    }
    blame_masking(&outcome.masked);
    Ok(ended.exit_code(outcome.missed > 0))
}

fn blame_masking(places: &BTreeSet<String>) {
    if places.is_empty() {
        return;
    }
    let mut listed: Vec<_> = places.iter().take(MAX_MASKED).cloned().collect();
    if places.len() > MAX_MASKED {
        listed.push(format!("{} more", places.len() - MAX_MASKED));
    }
    say(format_args!(
        "a masked value was replayed as its placeholder in {}. Masking is the cause of any change \
         that Terraform sees there; a recording made with --no-redact has the value.",
        listed.join(", ")
    ));
}
