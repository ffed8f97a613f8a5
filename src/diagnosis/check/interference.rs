//! What findings can mean where tfwire itself changed the traffic, by an experiment or a lenient replay.

use super::detect::About;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, Verdict};
use crate::diagnosis::rules::{self, misread_value, provider_crash, unexplained_failure};
use crate::model::exchange::{Change, Side};
use crate::wire::body::pointer;
use crate::wire::value::name;

/// Answers that were recorded for another request say nothing of what the API would have done.
pub fn on_substituted_answers(
    finding: Finding,
    about: About,
    evidence: &Evidence,
) -> Option<Finding> {
    let is_about_provider = match about {
        About::Breach(_) => true,
        About::Value(_) => {
            rules::definition(finding.rule).step == Step::Sent
                || finding.rule == misread_value::RULE.rule()
        }
        About::Incident { .. } => false,
        About::Call => finding.rule == provider_crash::RULE.rule(),
    };
    if is_about_provider || !evidence.has_substituted_answers() {
        return Some(finding);
    }
    let (call, error) = (
        evidence.call.filter(|_| about == About::Call)?,
        evidence.error()?,
    );
    let message = format!(
        "{} failed on answers that were recorded for another request: {error}",
        call.step()
    );
    let failure = unexplained_failure::RULE.finding(Severity::Note, Blame::Unknown, message);
    Some(failure.with_help("Only the real API can show what it makes of the changed request."))
}

/// Nobody is blamed for what an experiment did.
pub fn under_experiment(finding: Finding, about: About, evidence: &Evidence) -> Finding {
    let is_about_failure =
        finding.explains_failure || matches!(about, About::Call | About::Incident { .. });
    let cited = finding
        .exchanges
        .iter()
        .filter_map(|id| evidence.run.digest(*id));
    let before = evidence.with_refresh().filter(|_| is_about_failure);
    let touches = |change: &Change| match change.pointer() {
        Some(_) if is_about_failure => true,
        Some(edited) => {
            is_about_field(&finding, edited)
                || matches!(change, Change::Rename { from, .. } if is_about_field(&finding, from))
        }
        None => is_about_failure || !matches!(change, Change::Delay { .. }),
    };
    let cause = cited.chain(before).find_map(|digest: &Digest| {
        let (_, change) = digest.changes.iter().find(|(_, change)| touches(change))?;
        Some(format!(
            "Provoked by the experiment, in {}: {change}.",
            digest.id
        ))
    });
    match cause {
        None => finding,
        Some(cause) => Finding {
            provoked: true,
            verdict: Verdict {
                blame: Blame::Unknown,
                ..finding.verdict
            },
            correction: None,
            ..finding.with_note(cause).with_help(
                "It shows what the provider makes of the experiment, and blames nobody for that.",
            )
        },
    }
}

fn is_about_field(finding: &Finding, edited: &str) -> bool {
    let Some((_, edited)) = pointer::split_last(edited) else {
        return true;
    };
    let on_wire = finding.pointer.iter().flat_map(|at| pointer::segments(at));
    let configured = finding
        .attribute
        .iter()
        .flat_map(|path| path.split('.'))
        .map(Into::into);
    on_wire
        .chain(configured)
        .any(|key| name::key(&key) == name::key(&edited))
}

/// What the API made of each edit of a request, a sentence each.
pub fn verdicts(evidence: &Evidence) -> Vec<String> {
    let writes = evidence.traffic.writes.iter();
    let edits = writes.flat_map(|write| write.digest.changes.iter().map(move |edit| (write, edit)));
    let verdicts = edits.filter_map(|(write, (side, change))| {
        let at = change
            .pointer()
            .filter(|_| *side == Side::Request && !evidence.has_substituted_answers())?;
        let (_, field) = pointer::split_last(at)?;
        let is_removal = matches!(change, Change::Remove { .. });
        let outcome = match &write.digest.problem {
            Some(problem) if !write.digest.succeeded() => {
                format!("the API refuses the call: {problem}")
            }
            _ if is_removal => "the API accepts the call".to_owned(),
            _ => outcome(evidence, write, at),
        };
        Some(match is_removal {
            true => format!("without `{field}`, {outcome}"),
            false => format!("with `{field}` sent, {outcome}"),
        })
    });
    verdicts.collect()
}

fn outcome(evidence: &Evidence, write: &Message, at: &str) -> String {
    let found = evidence.values().find_map(|case| {
        let sent = case.trace.sent.filter(|sent| {
            sent.message.digest.id == write.digest.id && *sent.field.pointer == *at
        })?;
        let returned = case
            .trace
            .returned
            .filter(|seen| seen.message.digest.id >= write.digest.id)?;
        Some((case, sent, returned))
    });
    let Some((case, sent, returned)) = found else {
        return "the API accepts the call, and no later answer has the field".to_owned();
    };
    let held = case.show(returned.field);
    let was_so = case
        .trace
        .earlier
        .is_some_and(|earlier| sent.field.compare(earlier.field).is_same());
    match sent.field.may_survive_in(returned.field) {
        false => format!(
            "the API ignores it all the same: it has {held}, not {}",
            case.show(sent.field)
        ),
        true if was_so => format!("the API has {held}, as it had before"),
        true if case.attribute().is_some() && sent.comparison.is_same() => {
            format!("the API has {held}: the provider's fault is confirmed")
        }
        true => format!("the API has {held}"),
    }
}
