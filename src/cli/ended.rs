//! What a session leaves: its findings on the terminal, and the exit status.

use std::io::Write;
use std::process::ExitCode;

use super::{say, verdict};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::model::event::Gap;
use crate::model::traffic::Traffic;
use crate::recording::{self, Recording};
use crate::show::report;

/// The exit status when the command succeeded and we found fault.
pub const FOUND_FAULT: u8 = 3;

pub struct Ended {
    pub status: u8,
    pub checked: anyhow::Result<(Recording, Report)>,
    pub loss: Option<recording::Loss>,
    /// Whether later commands need to be told the recording's name.
    pub named: bool,
    pub threshold: Option<Severity>,
    pub notes: bool,
}

impl Ended {
    /// Prints the findings on stderr, leaving stdout to the command.
    pub fn print(&self) {
        match &self.checked {
            Ok((recording, report)) => {
                drop(self.write(&mut super::output::stderr(), recording, report))
            }
            Err(error) => say(format_args!("WARNING: nothing was checked: {error:#}")),
        }
        if let Some(loss) = &self.loss {
            let records = crate::show::document::text::count(loss.records, "record");
            say(format_args!(
                "WARNING: the recording is incomplete, and so are the findings: {records} lost: {}",
                loss.cause
            ));
        }
    }

    fn write(
        &self,
        out: &mut impl Write,
        recording: &Recording,
        report: &Report,
    ) -> std::io::Result<()> {
        writeln!(out)?;
        report::text::write(out, report, recording, self.notes)?;
        let has_failed_call = recording
            .resources()
            .iter()
            .any(|change| change.has_failed());
        if self.status == 1
            && !recording.providers().is_empty()
            && !has_failed_call
            && report.count(Severity::Error) == 0
        {
            writeln!(
                out,
                "tfwire: the command failed, though no call to a provider did. Look at its own error."
            )?;
        }
        if report.exchanges == 0 && report.findings.is_empty() {
            return Ok(());
        }
        let name = crate::show::document::text::printable(recording.name());
        let file = shlex::try_quote(&name).ok().filter(|_| self.named);
        let file = file.map(|file| format!(" {file}")).unwrap_or_default();
        write!(out, "Inspect: tfwire view{file}")?;
        if verdict::fails(report, Some(Severity::Warning)) {
            write!(out, "   Report it: tfwire export{file} --format markdown")?;
        }
        writeln!(out)
    }

    fn is_whole(&self, recording: &Recording) -> bool {
        let mut gaps = recording.notices().iter().map(|notice| notice.gap);
        self.loss.is_none() && !gaps.any(|gap| gap == Some(Gap::Records))
    }

    /// The command's own status, unless that is 0 and `--fail-on` is met or `also_fail` is set.
    /// Checks that could not see everything do not pass `--fail-on`.
    pub fn exit_code(&self, also_fail: bool) -> ExitCode {
        let met = match &self.checked {
            Ok((recording, report)) if self.is_whole(recording) => {
                verdict::fails(report, self.threshold)
            }
            _ => self.threshold.is_some(),
        };
        if self.status == 0 && (met || also_fail) {
            FOUND_FAULT
        } else {
            self.status
        }
        .into()
    }
}
