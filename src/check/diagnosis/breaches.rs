//! Gives a schema's findings their resource, their attribute and, where it is the user's, their blame.

use foldhash::HashMap;

use crate::body::pointer;
use crate::correlate::attribute::Attribute;
use crate::correlate::field::Origin;
use crate::correlate::journey::Journey;
use crate::correlate::name;
use crate::exchange::{ExchangeId, Side};
use crate::finding::{Blame, Finding, Place, Rule, Severity};

/// The indexes of the findings whose main mark is in each exchange.
pub fn by_exchange(breaches: &[Finding]) -> HashMap<ExchangeId, Vec<usize>> {
    let mut indexes = HashMap::<_, Vec<_>>::default();
    for (index, breach) in breaches.iter().enumerate() {
        breach
            .marks
            .iter()
            .take(1)
            .for_each(|mark| indexes.entry(mark.exchange).or_default().push(index));
    }
    indexes
}

/// A finding in `found` that tells of the same fault is taken out, and lends its evidence.
pub fn explain(
    breach: &mut Finding,
    journeys: &[Journey],
    resource: Option<&String>,
    found: &mut Vec<(usize, Finding)>,
) {
    breach.resource = resource.cloned();
    let Some(index) = journey_of(breach, journeys) else {
        return;
    };
    let journey = &journeys[index];
    if let Some(attribute) = journey.attribute {
        let own = attribute.field.leaves.iter().find(|leaf| {
            journey.sent.is_some_and(|sent| {
                sent.field
                    .leaves
                    .iter()
                    .any(|s| Some(&s.pointer) == breach.pointer.as_ref() && s.value == leaf.value)
            })
        });
        breach.attribute = Some(attribute.path(own));
        if attribute.configured && is_users_own(breach.rule, &attribute, journey) {
            breach.blame = Blame::Config;
        }
    }
    let is_about_name = matches!(
        breach.rule,
        Rule::MisspelledField | Rule::UnknownField | Rule::ReadOnlyField
    );
    let is_same = |(at, finding): &(usize, Finding)| {
        *at == index && matches!(finding.rule, Rule::MisspelledField | Rule::IgnoredValue)
    };
    if let Some(at) = found.iter().position(is_same).filter(|_| is_about_name) {
        let (_, evidence) = found.remove(at);
        if evidence.severity > Severity::Note {
            breach.severity = breach.severity.max(evidence.severity);
            breach.exchanges.extend(evidence.exchanges);
            breach.marks.extend(
                evidence
                    .marks
                    .into_iter()
                    .filter(|mark| matches!(mark.place, Place::Body(Side::Response, _))),
            );
            breach.notes.extend(evidence.notes);
            (breach.trail, breach.help) = (evidence.trail, evidence.help);
        }
    }
}

fn journey_of(breach: &Finding, journeys: &[Journey]) -> Option<usize> {
    let mark = breach.marks.first()?;
    let key = match &mark.place {
        Place::Body(Side::Response, _) => return None,
        Place::Body(_, at) => pointer::segments(at).rfind(|key| key.parse::<usize>().is_err())?,
        Place::Parameter(name) => name.into(),
    };
    let key = name::key(&key);
    journeys.iter().position(|journey| match journey.sent {
        Some(sent) => {
            let is_there = |at: &str| {
                sent.field
                    .leaves
                    .iter()
                    .any(|leaf| leaf.pointer.starts_with(at))
            };
            sent.message.fact.id == mark.exchange
                && sent.field.name.key == key
                && breach.pointer.as_deref().is_none_or(is_there)
        }
        None => {
            breach.rule == Rule::MissingField
                && journey
                    .attribute
                    .is_some_and(|attribute| attribute.field.name.key == key)
        }
    })
}

fn is_users_own(rule: Rule, attribute: &Attribute, journey: &Journey) -> bool {
    let Some(sent) = journey
        .sent
        .filter(|sent| sent.field.is_written_like(attribute.field))
    else {
        return false;
    };
    let is_in_json = attribute.field.origin == Origin::Embedded;
    match rule {
        Rule::InvalidValue | Rule::ReadOnlyField => true,
        // Terraform has fixed an attribute's type and name, except within JSON text and a map's keys.
        Rule::WrongType => is_in_json,
        Rule::MisspelledField | Rule::UnknownField => {
            let (own, leaves) = (&attribute.field.name.text, &attribute.field.leaves);
            let is_data = |(above, key): (&str, _)| {
                // In a `key` and `value` block, the name is the value of `key`.
                key != *own
                    || pointer::split_last(above)
                        .is_some_and(|(_, parent)| parent.parse::<usize>().is_err())
            };
            let is_map_key = !attribute.field.is_listed()
                && leaves
                    .first()
                    .and_then(|leaf| pointer::split_last(&leaf.pointer))
                    .is_some_and(is_data);
            sent.field.name.text == *own && (is_in_json || is_map_key)
        }
        _ => false,
    }
}
