use std::process::ExitCode;

use crate::diagnosis::rules;
use crate::show::report::manual;

/// Say what a rule means, with an example
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tfwire explain\n  tfwire explain dropped-value")]
pub struct Args {
    /// The rule's name [default: list them all]
    rule: Option<String>,
    /// Print every rule in full, as Markdown
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    match args.rule {
        Some(name) => manual::rule(&mut out, rules::named(&name)?)?,
        None if args.all => manual::page(&mut out)?,
        None => manual::list(&mut out)?,
    }
    Ok(ExitCode::SUCCESS)
}
