//! The command line: one file a subcommand, and the parts that they share.

mod analysis;
#[cfg(unix)]
mod audit;
mod ca;
mod check;
mod command;
mod completions;
pub mod demo;
mod diff;
mod ended;
mod escape;
mod experiment;
mod explain;
mod export;
mod infer;
mod listen;
mod live;
mod memory;
mod output;
mod progress;
mod proxy_args;
mod replay;
mod run;
mod sealing;
mod selection;
mod session;
pub mod settings;
mod show;
#[cfg(unix)]
mod standby;
mod suite;
mod surroundings;
mod untapped;
mod verdict;
mod view;
mod waiting;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;

/// Find out which field went wrong in a Terraform apply, and whose fault it is
#[derive(Parser)]
#[command(
    name = "tfwire",
    version,
    after_help = "\
Examples:
  tfwire demo                      see it work, offline
  tfwire run -- terraform apply    record an apply and diagnose it
  tfwire view                      browse the newest recording"
)]
enum Command {
    Run(run::Args),
    Listen(listen::Args),
    View(view::Args),
    Show(show::Args),
    Check(check::Args),
    #[cfg(unix)]
    Audit(audit::Args),
    Replay(replay::Args),
    Diff(diff::Args),
    Export(export::Args),
    Infer(infer::Args),
    Ca(ca::Args),
    Explain(explain::Args),
    Demo(demo::Args),
    Completions(completions::Args),
}

/// The exit status for a usage error or an unreadable input.
const USAGE: u8 = 2;

/// Runs the `tfwire` command with this process's arguments.
pub fn main() -> ExitCode {
    #[cfg(unix)]
    if let Some(status) = crate::capture::tap::run_if_wrapper() {
        return status;
    }
    #[cfg(unix)]
    if let Some(status) = crate::capture::sandbox::run_if_keeper() {
        return status;
    }
    let command = parse();
    #[cfg(unix)]
    if command.starts_a_program() {
        use crate::capture::process::supervisor::{front, worker};

        if let Some(status) = front::run(command::run_here) {
            return status.into();
        }
        worker::attach();
        let code = execute(command);
        worker::front().inspect(|front| front.conclude(code));
        return code;
    }
    execute(command)
}

#[cfg(unix)]
impl Command {
    fn starts_a_program(&self) -> bool {
        match self {
            Self::Run(_) => true,
            Self::Replay(args) => !args.command.is_empty(),
            _ => false,
        }
    }
}

fn execute(command: Command) -> ExitCode {
    let outcome = match command {
        Command::Run(args) => run::run(args),
        Command::Listen(args) => listen::run(args),
        Command::View(args) => view::run(args),
        Command::Show(args) => show::run(args),
        Command::Check(args) => check::run(args),
        #[cfg(unix)]
        Command::Audit(args) => audit::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Export(args) => export::run(args),
        Command::Infer(args) => infer::run(args),
        Command::Ca(args) => ca::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Completions(args) => {
            completions::run(&args, <Command as clap::CommandFactory>::command())
        }
    };
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(format_args!("{error:#}"));
        ExitCode::from(USAGE)
    })
}

/// Exits on `--help`, and on a mistake after saying in one line what it was.
fn parse() -> Command {
    Command::try_parse().unwrap_or_else(|error| {
        if !error.use_stderr() || error.kind() == DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.render().to_string();
        let lines = text.trim_start_matches("error: ").lines().map(str::trim);
        let mut lines =
            lines.take_while(|l| !l.starts_with("Usage:") && !l.starts_with("For more"));
        let problem: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let tip = lines
            .find_map(|line| line.strip_prefix("tip: "))
            .unwrap_or("see --help");
        say(format_args!("{} ({tip})", problem.join(" ")));
        std::process::exit(USAGE.into())
    })
}

/// Prints a remark of tfwire's own on stderr.
fn say(message: impl std::fmt::Display) {
    let text = message.to_string();
    let lines: Vec<_> = text
        .lines()
        .map(crate::show::document::text::printable)
        .collect();
    let _ = writeln!(output::stderr(), "tfwire: {}", lines.join("\n"));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let direct = cause.downcast_ref().map(io::Error::kind);
        let in_json = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        direct.or_else(in_json) == Some(io::ErrorKind::BrokenPipe)
    })
}
