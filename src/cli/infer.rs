use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::analysis::{Analysis, AnalysisArgs};
use super::output::OutputArgs;
use super::progress;
use crate::spec::infer::Learner;

/// Write an OpenAPI document learned from known-good traffic
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfwire infer good.jsonl --output api.yaml
  tfwire run --schema api.yaml -- terraform apply")]
pub struct Args {
    /// Recordings, HAR files, cassettes or TF_LOG logs of runs that went well
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// [default: yaml for an --output named so, otherwise json]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (mut analysis, mut learner) = (
        Analysis::load(&AnalysisArgs::default())?,
        Learner::default(),
    );
    for file in &args.files {
        let recording = analysis.open_masked(Some(file))?;
        progress::during("learning", || learner.add(&recording));
    }
    ensure!(
        !learner.is_empty(),
        "there is no successful call to learn from. `tfwire show FILE` lists what a file holds"
    );
    let extension = args
        .output
        .output
        .as_ref()
        .and_then(|path| path.extension());
    let is_named_yaml =
        extension.is_some_and(|e| e.eq_ignore_ascii_case("yaml") || e.eq_ignore_ascii_case("yml"));
    let text = match args
        .format
        .map_or(is_named_yaml, |format| format == Format::Yaml)
    {
        true => serde_saphyr::to_string(&learner.document())?,
        false => format!("{:#}\n", learner.document()),
    };
    args.output.write(|out| out.write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}
