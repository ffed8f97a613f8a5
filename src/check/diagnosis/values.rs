//! Runs the rules about values over a story's journeys.

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::check::conformance::without_indexes;
use crate::check::rules::{
    altered_value, changed_type, dropped_value, ignored_value, misread_value, misspelled_field,
    uncleared_value, unrequested_value,
};
use crate::correlate::case::Case;
use crate::correlate::journey::Journey;
use crate::correlate::story::Story;
use crate::correlate::{Fit, Token, token};
use crate::finding::{Finding, Severity};

/// In the order that a value travels, since the first break explains those after it.
const RULES: [fn(&Case) -> Option<Finding>; 8] = [
    misspelled_field::detect,
    uncleared_value::detect,
    unrequested_value::detect,
    dropped_value::detect,
    altered_value::detect,
    changed_type::detect,
    ignored_value::detect,
    misread_value::detect,
];
const MAX_EXCHANGES: usize = 50;

/// Each finding with the index of its journey. `sent_attributes` has those that were seen on the
/// wire so far, by type and path.
pub fn check(
    story: &Story,
    journeys: &[Journey],
    breaches: &[&Finding],
    sent_attributes: &mut HashSet<Token>,
) -> Vec<(usize, Finding)> {
    let found = journeys.iter().enumerate().filter_map(|(index, journey)| {
        let identity = story
            .change()
            .zip(journey.attribute)
            .map(|(change, attribute)| token((&change.type_name, attribute.field.path())));
        let sent_by_peer = identity.is_some_and(|identity| sent_attributes.contains(&identity));
        sent_attributes
            .extend(identity.filter(|_| journey.sent.is_some_and(|sent| sent.fit >= Fit::Words)));
        let case = Case {
            story,
            journey,
            all: journeys,
            breaches,
            sent_by_peer,
        };
        let mut findings = RULES.iter().filter_map(|detect| detect(&case));
        let first = findings.next()?;
        let louder = (first.severity == Severity::Note)
            .then(|| findings.find(|finding| finding.severity > Severity::Note));
        Some((index, louder.flatten().unwrap_or(first)))
    });
    found.collect()
}

/// Joins the findings that say the same of a field where no resource tells them apart, and notes
/// that say the same of several resources.
pub fn without_repeats(findings: Vec<Finding>) -> Vec<Finding> {
    let mut distinct: IndexMap<_, Finding> = IndexMap::new();
    for finding in findings {
        let field = finding
            .attribute
            .as_deref()
            .or(finding.pointer.as_deref())
            .map(without_indexes);
        let is_note = finding.severity == Severity::Note;
        let which = finding.resource.as_deref().map(|label| {
            if is_note {
                without_indexes(label)
            } else {
                format!("{label} {}", finding.message)
            }
        });
        match distinct.entry((finding.rule, finding.severity, field, which)) {
            indexmap::map::Entry::Vacant(entry) => drop(entry.insert(finding)),
            indexmap::map::Entry::Occupied(mut first) => {
                let exchanges = &mut first.get_mut().exchanges;
                exchanges.extend(
                    finding
                        .exchanges
                        .into_iter()
                        .take(MAX_EXCHANGES.saturating_sub(exchanges.len())),
                );
            }
        }
    }
    distinct.into_values().collect()
}
