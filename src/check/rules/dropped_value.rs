use super::Explanation;
use crate::correlate::Fit;
use crate::correlate::case::{Case, differ_plainly};
use crate::correlate::field::Field;
use crate::correlate::value;
use crate::finding::{Blame, Finding, Rule, Severity};

pub const EXPLANATION: Explanation = Explanation {
    summary: "a configured value is never sent",
    detail: "\
The configuration sets an attribute, and none of the resource's requests holds it under any name or \
in any encoding. That alone is usually innocent: the attribute may only steer the provider, or equal \
the API's default.

It is an error if the API then has another value, or refuses the call over that field. It is a \
warning if only the state shows that the value was lost, and a note if nothing confirms or \
contradicts it. It does not promise that the API would have honoured the value.",
    example: "\
configured   support_istio = false
sent     #5  POST /clusters      (not in the request)
returned #7  GET /clusters/505f  \"supportIstio\": true",
    next_step: "\
Report it to the provider. If the value is `false`, `0` or `\"\"`, the usual cause is `omitempty` on a \
Go field, or `GetOk` in the resource's code.",
};

pub fn detect(case: &Case) -> Option<Finding> {
    let attribute = case
        .attribute()
        .filter(|_| case.is_applied() && case.story.whole)?;
    let wanted = attribute
        .wanted
        .filter(|wanted| !wanted.values().all(value::is_masked) || attribute.sensitive)?;
    let (subject, shown) = (case.subject(), case.show(wanted));
    let finding = |severity, message| {
        Some(case.finding(Rule::DroppedValue, severity, Blame::Provider, message))
    };
    if let Some(sent) = case
        .journey
        .sent
        .filter(|sent| sent.fit > Fit::Guess || attribute.kept != Some(false))
    {
        let is_part = wanted.leaves.len() > sent.field.leaves.len()
            && !sent.field.is_zero()
            && sent.field.beyond(Some(wanted)).is_empty();
        let lost = wanted
            .lost_in(sent.field)
            .filter(|lost| is_part && sent.contradicts() && !is_mentioned(case, &lost.value))?;
        let is_confirmed = attribute.kept == Some(false)
            || case
                .journey
                .returned
                .is_some_and(|seen| seen.fit >= Fit::Words && !wanted.survives_in(seen.field));
        let item = if attribute.sensitive {
            "a part".to_owned()
        } else {
            crate::api::quote(&lost.value)
        };
        return finding(
            Severity::Error,
            format!("the provider never sent {item} of `{subject}`"),
        )
        .filter(|_| is_confirmed);
    }
    if wanted.is_distinctive()
        && attribute.kept != Some(false)
        && wanted.values().take(8).all(|v| is_mentioned(case, v))
    {
        return None;
    }
    let never_sent = format!("the provider never sent `{subject} = {shown}`");
    if let Some(returned) = case.journey.returned.filter(|seen| seen.contradicts()) {
        // A state that kept the value may know a translation that the wire does not show.
        let is_sure = attribute.kept != Some(true)
            || (returned.fit == Fit::Name
                && !case.story.writes.is_empty()
                && attribute.configured
                && attribute.changes()
                && is_comparable(wanted, returned.field));
        let is_asked = attribute.configured || attribute.kept == Some(false);
        if !is_asked {
            return None;
        }
        let severity = if is_sure {
            Severity::Error
        } else {
            Severity::Note
        };
        return finding(
            severity,
            format!(
                "{never_sent}, and the API has {}",
                case.show(returned.field)
            ),
        );
    }
    if !attribute.configured
        || case.journey.returned.is_some()
        || !attribute.changes() && attribute.kept != Some(false)
    {
        return None;
    }
    if case.objection().is_some()
        && (case.is_objected_to(wanted) || case.sent_by_peer || left_parent_empty(case, wanted))
    {
        finding(
            Severity::Error,
            format!("{never_sent}, and the API refused the call"),
        )
    } else if attribute.kept == Some(false) && !case.story.writes.is_empty() && !case.ended_badly()
    {
        finding(
            Severity::Warning,
            format!("{never_sent}, and the state does not hold it"),
        )
    } else {
        let message = format!(
            "`{subject} = {shown}` was not seen on the wire; it may only steer the provider"
        );
        let mut note = finding(Severity::Note, message).filter(|_| {
            !wanted.is_zero() && !wanted.is_document() && !case.story.writes.is_empty()
        })?;
        note.blame = Blame::Unknown;
        note.help = Some("If it has no effect, tell the provider.".into());
        Some(note)
    }
}

fn is_mentioned(case: &Case, wanted: &serde_json::Value) -> bool {
    case.story
        .writes
        .iter()
        .any(|write| write.mention(wanted).is_some())
}

/// Texts are compared only if they look like two of a kind, and not like a name and its id.
fn is_comparable(wanted: &Field, returned: &Field) -> bool {
    let length = |field: &Field| field.only().map(|only| value::text(only).len());
    let is_alike = length(wanted)
        .zip(length(returned))
        .is_some_and(|(a, b)| a.abs_diff(b) <= a.min(b) / 2);
    let is_word = |field: &Field| {
        field
            .only()
            .and_then(|only| only.as_str())
            .is_some_and(|text| text.chars().all(|c| c.is_alphabetic() || "_- ".contains(c)))
    };
    differ_plainly(wanted, returned)
        || (is_word(wanted) && is_word(returned))
        || returned.is_blank()
        || is_alike
}

/// Whether the refused request holds the attribute's block with nothing in it.
fn left_parent_empty(case: &Case, wanted: &Field) -> bool {
    let parent = wanted.parents.last().map(|parent| parent.key);
    let mut sent = case
        .story
        .refusal()
        .into_iter()
        .flat_map(|(write, _)| &write.fields);
    sent.any(|field| Some(field.name.key) == parent && field.is_blank())
}
