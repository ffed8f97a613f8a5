//! A standing proxy's output without the TUI. It follows the recording, so that a slow check or a
//! stalled pipe never holds up traffic.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use super::say;
use crate::check::conformance::Conformance;
use crate::correlate::call::Call;
use crate::finding::Severity;
use crate::page::text::printable;
use crate::recording::Recording;
use crate::report;
use crate::terraform::child;
use crate::traffic::Traffic;

/// The variables as commands for this system's usual shell.
pub fn exports(environment: &[(OsString, OsString)]) -> Vec<String> {
    let export = |(name, value): &(OsString, OsString)| {
        let (name, value) = (name.display(), value.to_string_lossy());
        if cfg!(windows) {
            format!("$env:{name} = '{}'", value.replace('\'', "''"))
        } else {
            format!(
                "export {name}={}",
                shlex::try_quote(&value).unwrap_or_default()
            )
        }
    };
    environment.iter().map(export).collect()
}

/// Prints each exchange as it ends, with what a schema says of it. The findings that need the whole
/// run come afterwards. Output that cannot be written is no reason to stop serving.
pub fn print_until_interrupted(
    banner: &str,
    exports: &[String],
    recording: Option<Recording>,
    conformance: Conformance,
) -> io::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    let mut follower = recording.map(|recording| Follower {
        recording,
        conformance,
        notices: 0,
    });
    let mut banner = Some(banner);
    child::until_interrupted(|| {
        // Only now, since whoever reads this may interrupt us at once.
        if let Some(banner) = banner.take() {
            say(banner);
            let _ = writeln!(out, "{}", exports.join("\n"));
        }
        if let Some(follower) = &mut follower {
            let _ = follower.print_news(&mut out);
        }
        let _ = out.flush();
    })
}

struct Follower {
    recording: Recording,
    conformance: Conformance,
    /// How many have been printed.
    notices: usize,
}

impl Follower {
    fn print_news(&mut self, out: &mut impl Write) -> anyhow::Result<()> {
        for id in self.recording.refresh()?.unwrap_or_default() {
            let Some(summary) = self.recording.summary(id).filter(|s| s.ended.is_some()) else {
                continue;
            };
            report::listing::line(out, summary, None)?;
            if !summary.failed && !self.conformance.may_describe(summary.url.host()) {
                continue;
            }
            let Some(exchange) = self.recording.exchange(id) else {
                continue;
            };
            if let Some(failure) = &exchange.failure {
                writeln!(out, "      {}", printable(&failure.message))?;
            }
            for finding in self.conformance.observe(&Call::new(exchange)) {
                if finding.severity > Severity::Note
                    && !self.conformance.policy().silences(&finding)
                {
                    report::text::finding(out, &finding, &self.recording)?;
                }
            }
        }
        let notices = self.recording.notices();
        notices
            .iter()
            .skip(self.notices)
            .for_each(|notice| say(&notice.message));
        self.notices = notices.len();
        Ok(())
    }
}
