//! Which findings are listed, and which fail a command.

use crate::cli::settings::Settings;
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Checks", about = None, long_about = None)]
pub struct VerdictArgs {
    /// Fail on a finding this severe or worse [default: warning for check, otherwise never]
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    pub fail_on: Option<FailOn>,

    /// List notes too, instead of only counting them
    #[arg(long)]
    pub notes: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Never,
}

impl VerdictArgs {
    /// The least severity that fails the command: by the flag, the settings or `default`.
    pub fn threshold(&self, settings: &Settings, default: Option<Severity>) -> Option<Severity> {
        match self.fail_on {
            Some(FailOn::Error) => Some(Severity::Error),
            Some(FailOn::Warning) => Some(Severity::Warning),
            Some(FailOn::Never) => None,
            None => settings.fail_on.unwrap_or(default),
        }
    }
}

pub fn fails(report: &Report, threshold: Option<Severity>) -> bool {
    threshold.is_some_and(|least| report.findings.iter().any(|f| f.severity >= least))
}
