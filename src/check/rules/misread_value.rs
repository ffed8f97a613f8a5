use super::Explanation;
use crate::correlate::case::{Case, differ_plainly};
use crate::correlate::field::{Field, Origin};
use crate::correlate::{Fit, value};
use crate::finding::{Blame, Finding, Rule, Severity};
use crate::resource::Action;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returned one value and the state holds another",
    detail: "\
The last read of the resource has the value, and the provider stored something else. Hashes of secrets, \
other units and other spellings are not reported.

It is an error if the API has what was configured and the state does not. It is a warning if a flag or a \
number that nobody configured is stored as another.",
    example: "\
configured   max_page_size = 200
returned #2  GET /settings   \"max_page_size\": 200
stored       max_page_size = 0",
    next_step: "Report it to the provider: the fault is in the resource's read function.",
};

pub fn detect(case: &Case) -> Option<Finding> {
    let change = case
        .story
        .change()
        .filter(|change| !change.new.is_absent() && change.action != Action::Delete)?;
    let attribute = case.attribute().filter(|_| !case.ended_badly())?;
    let returned = case
        .journey
        .returned
        .filter(|seen| seen.fit > Fit::Guess && case.journey.omitted_by.is_none())?;
    let has_wanted = attribute
        .wanted
        .is_some_and(|wanted| wanted.survives_in(returned.field));
    let is_restyled = attribute.is_restyled()
        && attribute
            .wanted
            .is_some_and(|wanted| wanted.is_written_like(returned.field));
    let severity = if has_wanted
        && attribute.kept == Some(false)
        && (attribute.configured || (returned.fit >= Fit::Words && attribute.changes()))
    {
        Severity::Error
    } else if is_restyled {
        Severity::Warning
    } else {
        let stored = attribute.stored.filter(|stored| {
            stored.origin == Origin::Tree && !stored.values().any(value::is_digest)
        })?;
        let is_last_word =
            returned.fit == Fit::Name && returned.message.fact.is_read() && returned.contradicts();
        // After a write, the other rules say why the API does not have what was wanted.
        let is_read_only = attribute.unknown || !case.is_applied() || change.planned.is_absent();
        let is_lost = attribute.unknown
            && stored.is_blank()
            && returned.field.is_distinctive()
            && returned.field.only().is_some()
            && stored.name.word_count > 1;
        let differs = (differ_plainly(stored, returned.field) || is_lost)
            && !stored.survives_in(returned.field);
        (is_last_word && is_read_only && differs && !has_source(case, stored))
            .then_some(Severity::Warning)?
    };
    let stored = attribute
        .stored
        .map_or_else(|| "nothing".to_owned(), |stored| case.show(stored));
    let message = format!(
        "the API returned `{}` as {}, but the state holds {stored}",
        case.subject(),
        case.show(returned.field)
    );
    // The API returned both, as it does for two objects of one name.
    let is_ambiguous = returned.field.leaves.len() > 1
        && attribute
            .stored
            .and_then(Field::only)
            .is_some_and(|stored| returned.field.holds(stored))
        && attribute
            .wanted
            .is_some_and(|wanted| wanted.only().is_some());
    let blame = if is_ambiguous {
        Blame::Unknown
    } else {
        Blame::Provider
    };
    Some(case.finding(Rule::MisreadValue, severity, blame, message))
}

/// Another answer has the stored value under that name. Unless that is a zero, it is no accident.
fn has_source(case: &Case, stored: &Field) -> bool {
    let answers = case.story.echoes.iter().chain(&case.story.reads);
    let mut fields = answers.flat_map(|answer| &answer.fields);
    !stored.is_zero()
        && fields.any(|field| field.name.key == stored.name.key && stored.survives_in(field))
}
