//! How a replay went: its misses, the recorded writes that never came, and what became of the findings.

use super::diff::place;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::model::traffic::Traffic;
use crate::rerun::replay::{Fate, Miss, MissCause, ReplayOutcome, Shortfall, locate};
use crate::show::document::{self, Document, Tone, text};
use crate::wire::value::quote;

const MAX_LISTED: usize = 20;

/// Values are taken from `live`, the new recording, where they are masked.
pub fn page(outcome: &ReplayOutcome, recorded: &dyn Traffic, live: &dyn Traffic) -> Document {
    let mut document = Document::default();
    outcome
        .misses
        .iter()
        .take(MAX_LISTED)
        .for_each(|miss| match miss.is_answered {
            true => add_changed(&mut document, miss, recorded, live),
            false => add_miss(&mut document, miss, recorded, live),
        });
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
    let mut answered = text::count(outcome.answered, "request");
    if outcome.substituted > 0 {
        answered += &format!(", {} of them changed,", outcome.substituted);
    }
    document.gap().line(0).add(
        Tone::Plain,
        format!(
            "tfwire: replay answered {answered} and missed {}.",
            outcome.missed
        ),
    );
    document
}

/// Empty if neither run has an error or a warning.
pub fn fates(fates: &[(Fate, &Finding)]) -> Document {
    let mut document = Document::default();
    let name = |fate| match fate {
        Fate::Gone => (Tone::Good, "gone"),
        Fate::Remains => (Tone::Bad, "still there"),
        Fate::New => (Tone::Bad, "new"),
        Fate::Untested(_) => (Tone::Caution, "not reached"),
    };
    let groups = || fates.chunk_by(|a, b| name(a.0).1 == name(b.0).1);
    if !fates.is_empty() {
        let counts = groups().map(|group| format!("{} {}", group.len(), name(group[0].0).1));
        let counts = Vec::from_iter(counts).join(", ");
        document.line(0).add(
            Tone::Plain,
            format!("tfwire: findings, against the recording's: {counts}."),
        );
    }
    for (fate, finding) in groups().flat_map(|group| group.iter().take(MAX_LISTED)) {
        let (tone, name) = name(*fate);
        document
            .line(2)
            .add(tone, format!("{name:13}"))
            .hang()
            .add(Tone::Plain, named(finding));
        let is_worded_alike = |(_, other): &(Fate, &Finding)| {
            other.message == finding.message && other.blame != finding.blame
        };
        if fates.iter().any(is_worded_alike) {
            document.add(Tone::Faint, format!(" (blame: {})", finding.blame));
        }
        if let Fate::Untested(shortfall) = fate {
            document
                .line(15)
                .add(Tone::Faint, format!("because {}", reason(*shortfall)));
        }
    }
    document
}

/// Its rule, its resource and its message.
pub fn named(finding: &Finding) -> String {
    let resource = finding.labels().next().map(|label| format!(" in {label}"));
    format!(
        "{}{}: {}",
        finding.rule,
        resource.unwrap_or_default(),
        finding.message
    )
}

pub fn reason(shortfall: Shortfall) -> &'static str {
    match shortfall {
        Shortfall::NoCall => "the plugin tap saw no call for that resource",
        Shortfall::Miss => "the provider made a request that the recording lacks",
        Shortfall::OtherFailure => "the resource failed in another way",
        Shortfall::NoRequest => "the provider did not make the requests that show it",
        Shortfall::OtherValue => "the attribute was configured with another value",
    }
}

fn add_changed(document: &mut Document, miss: &Miss, recorded: &dyn Traffic, live: &dyn Traffic) {
    let (Some((id, cause)), Some(summary)) = (&miss.nearest, live.summary(miss.request)) else {
        return;
    };
    let what = match cause {
        MissCause::Retried => format!("is now tried again, and got the refusal of {id} again"),
        MissCause::Added { is_whole: true } => format!("is a new call, and got the answer of {id}"),
        MissCause::Added { .. } => "is a new call, and got an empty answer".into(),
        _ => format!("differs from the recording's {id}, and got its answer"),
    };
    let heading = format!(": {} {} {what}", miss.request, summary.label());
    document
        .gap()
        .line(0)
        .add(Tone::Caution, "changed")
        .add(Tone::Strong, heading);
    let requests = recorded.exchange(*id).zip(live.exchange(miss.request));
    let fields = requests.map(|(then, now)| cause.fields(&then.request, &now.request));
    for (_, change) in fields.unwrap_or_default().iter().take(MAX_LISTED) {
        let name = match locate(&change.pointer) {
            ("body", within) if !within.is_empty() => Breach::dotted(within),
            _ => place(change),
        };
        let text = match (&change.old, &change.new) {
            (Some(old), Some(new)) if matches!(&*name, "host" | "path") => {
                format!("now goes to {}, not {}", quote(new), quote(old))
            }
            (None, Some(new)) => format!("now sends `{name}: {}`", quote(new)),
            (Some(old), Some(new)) => {
                format!("now sends `{name}: {}`, not {}", quote(new), quote(old))
            }
            (Some(_), None) => format!("no longer sends `{name}`"),
            (None, None) => format!("now sends another `{name}`"),
        };
        document.line(2).add(Tone::Plain, text);
    }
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
            MissCause::Differs(_) | MissCause::Retried | MissCause::Added { .. } => {
                format!("The nearest recorded request, {id}, whose answer --lenient would give, differs (recorded → now):")
            }
            MissCause::Unanswered => format!("The recording ends before {id} was answered."),
            MissCause::BodyNotKept => format!("The response body of {id} was not kept."),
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
