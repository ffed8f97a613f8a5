//! How a replay went: its misses, and the recorded writes that never came.

use super::diff::place;
use crate::document::{self, Document, Tone, text};
use crate::finding::Severity;
use crate::replay::{Cause, Miss, Outcome};
use crate::traffic::Traffic;

const MAX_LISTED: usize = 20;

/// Values are taken from `live`, the new recording, where they are masked.
pub fn page(outcome: &Outcome, recorded: &dyn Traffic, live: &dyn Traffic) -> Document {
    let mut document = Document::default();
    outcome
        .misses
        .iter()
        .take(MAX_LISTED)
        .for_each(|miss| add_miss(&mut document, miss, recorded, live));
    if !outcome.unplayed.is_empty() {
        let writes = text::count(outcome.unplayed.len(), "recorded write");
        document
            .gap()
            .line(0)
            .add(Tone::Strong, format!("{writes} never came:"));
        for summary in outcome
            .unplayed
            .iter()
            .take(MAX_LISTED)
            .filter_map(|id| recorded.summary(*id))
        {
            document.line(2).add(
                Tone::Plain,
                format!(
                    "{} {} on {}",
                    summary.id,
                    summary.label(),
                    summary.url.host()
                ),
            );
        }
        if outcome.unplayed.len() > MAX_LISTED {
            document.line(2).add(Tone::Faint, "…");
        }
    }
    let answered = text::count(outcome.answered, "request");
    document.gap().line(0).add(
        Tone::Plain,
        format!(
            "tfwire: replay answered {answered} and missed {}.",
            outcome.missed
        ),
    );
    document
}

fn add_miss(document: &mut Document, miss: &Miss, recorded: &dyn Traffic, live: &dyn Traffic) {
    let call = live
        .summary(miss.request)
        .map(|s| format!("{} on {}", s.label(), s.url.host()))
        .unwrap_or_default();
    let times = if miss.times > 1 {
        format!(", asked {} times", miss.times)
    } else {
        String::new()
    };
    document
        .gap()
        .line(0)
        .add(Tone::Finding(Severity::Error), "miss");
    document
        .add(
            Tone::Strong,
            format!(
                ": the recording has no answer to {} {call}{times}",
                miss.request
            ),
        )
        .line(2);
    let Some((id, cause)) = &miss.nearest else {
        document.add(Tone::Plain, "Nothing like it was recorded.");
        return;
    };
    document.add(
        Tone::Plain,
        match cause {
            Cause::Differs(_) => {
                format!("The nearest recorded request, {id}, differs (recorded → now):")
            }
            Cause::Unanswered => format!("The recording ends before {id} was answered."),
            Cause::BodyNotKept => format!("The response body of {id} was not kept."),
        },
    );
    if let Some((then, now)) = recorded.exchange(*id).zip(live.exchange(miss.request)) {
        for (kind, change) in cause
            .fields(&then.request, &now.request)
            .iter()
            .take(MAX_LISTED)
        {
            document::change(document.line(4), *kind, &place(change), change);
        }
    }
}
