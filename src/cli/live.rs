//! A standing proxy's output without the TUI. It follows the recording, so that a slow check or a
//! stalled pipe never holds up traffic.

use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::say;
use crate::capture::process::child;
use crate::diagnosis::conformance::Conformance;
use crate::diagnosis::finding::Severity;
use crate::model::event::Event;
use crate::model::exchange::{Exchange, ExchangeId, Flaw};
use crate::model::traffic::Summary;
use crate::recording::Tail;
use crate::show::document::text::printable;
use crate::show::report;
use crate::wire::decoded::DecodedExchange;

const IDLE_PAUSE: Duration = Duration::from_millis(50);
/// Short enough for the events to be still in the processor's cache.
const BUSY_PAUSE: Duration = Duration::from_millis(5);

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
    mut tail: Option<Tail>,
    conformance: Conformance,
) -> io::Result<()> {
    let mut printer = Printer {
        out: super::output::stdout(),
        conformance,
        open: HashMap::default(),
        answered: None,
        overtaken: HashSet::default(),
    };
    let mut banner = Some(banner);
    child::until_interrupted(|| {
        // Only now, since whoever reads this may interrupt us at once.
        if let Some(banner) = banner.take() {
            say(banner);
            let _ = writeln!(printer.out, "{}", exports.join("\n"));
        }
        let mut pause = IDLE_PAUSE;
        if let Some(tail) = &mut tail {
            let _ = tail.read(&mut |event| {
                pause = BUSY_PAUSE;
                printer.take(event);
            });
        }
        printer.print_answered();
        let _ = printer.out.flush();
        pause
    })
}

struct Printer<W> {
    out: W,
    conformance: Conformance,
    open: HashMap<ExchangeId, Exchange>,
    /// Held back for one event, since half an answer is followed by its failure.
    answered: Option<ExchangeId>,
    /// Printed before the end of their request's body, whose record is still to come.
    overtaken: HashSet<ExchangeId>,
}

impl<W: Write> Printer<W> {
    fn take(&mut self, event: Event) {
        if !matches!(&event, Event::Failure(failure) if Some(failure.id) == self.answered) {
            self.print_answered();
        }
        match event {
            Event::Request(request) if self.overtaken.remove(&request.id) => {}
            Event::Request(request) => {
                let exchange = self.open.entry(request.id).or_default();
                exchange.request = request;
            }
            Event::Response(response) => {
                if let Some(exchange) = self.open.get_mut(&response.id) {
                    self.answered =
                        (response.body.flaw != Some(Flaw::Pending)).then_some(response.id);
                    exchange.response = Some(response);
                }
            }
            Event::Failure(failure) => {
                if let Some(exchange) = self.open.get_mut(&failure.id) {
                    self.answered = Some(failure.id);
                    exchange.failure = Some(failure);
                }
            }
            Event::Notice(notice) => say(&notice.message),
            Event::Provider(_) | Event::Removal(_) | Event::Call(_) | Event::Resource(_) => {}
        }
    }

    fn print_answered(&mut self) {
        if let Some(exchange) = self.answered.take().and_then(|id| self.open.remove(&id)) {
            if exchange.request.body.flaw == Some(Flaw::Pending) {
                self.overtaken.insert(exchange.id());
            }
            let _ = self.print(exchange);
        }
    }

    fn print(&mut self, exchange: Exchange) -> io::Result<()> {
        report::listing::line(&mut self.out, &Summary::of(&exchange), None)?;
        if let Some(failure) = &exchange.failure {
            writeln!(self.out, "      {}", printable(&failure.message))?;
        } else if !self.conformance.may_describe(exchange.request.url.host()) {
            return Ok(());
        }
        let call = DecodedExchange::new(exchange);
        let findings = self.conformance.observe(&call);
        for finding in findings.iter().filter(|f| f.severity > Severity::Note) {
            report::text::finding(&mut self.out, finding, &|_| Some(call.exchange.clone()))?;
        }
        Ok(())
    }
}
