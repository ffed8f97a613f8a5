//! What text means, apart from how a terminal shows it.

use crate::diagnosis::finding::Severity;
use crate::model::resource::Action;
use crate::model::traffic::Summary;
use crate::show::overview::State;

/// What a piece of text is, which decides how it looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Faint,
    Strong,
    Accent,
    Key,
    Text,
    Literal,
    Good,
    Bad,
    Caution,
    Finding(Severity),
}

pub fn symbol(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "✗",
        Severity::Warning => "▲",
        Severity::Note => "•",
    }
}

pub fn status_tone(status: u16) -> Tone {
    match status {
        200..300 => Tone::Good,
        400..500 => Tone::Caution,
        500.. => Tone::Bad,
        _ => Tone::Plain,
    }
}

/// How an exchange ended, in at most four columns.
pub fn outcome(summary: &Summary) -> (Tone, String) {
    match summary.status {
        _ if summary.failed => (Tone::Bad, "fail".into()),
        Some(status) => (status_tone(status), status.to_string()),
        None => (Tone::Caution, "…".into()),
    }
}

pub fn state_tone(state: State) -> Tone {
    match state {
        State::Failed(_) | State::Unfinished(_) => Tone::Bad,
        State::Waiting(_) | State::Polling(_) | State::Planned(_) => Tone::Caution,
        State::Done(Action::Read | Action::NoOp) => Tone::Faint,
        State::Done(_) => Tone::Good,
    }
}
