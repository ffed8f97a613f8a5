//! The rule, the blame and the severity of each way in which a value breaks.

use super::definition::Definition;
use super::*;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::finding::Blame::{self, Api, Config, Provider, Unknown};
use crate::diagnosis::finding::Finding;
use crate::diagnosis::finding::Severity::{self, Error, Note, Warning};
use crate::diagnosis::verdict::{Break, Fault, Harm, Proof};

/// The rule, the blame, and the severity for a contradiction and for a symptom.
type TableRow = (&'static Definition, Blame, Severity, Severity);

#[rustfmt::skip]
fn row(fault: Fault) -> TableRow {
    match fault {
        Fault::Misspelled(_) =>                   (&misspelled_field::RULE,  Provider, Error,   Error),
        Fault::Dropped(_) =>                      (&dropped_value::RULE,     Provider, Error,   Error),
        Fault::LostInPlan | Fault::Unfiltered =>  (&dropped_value::RULE,     Provider, Warning, Warning),
        Fault::Readdressed =>                     (&uncleared_value::RULE,   Provider, Warning, Warning),
        Fault::Wiped =>                           (&clobbered_value::RULE,   Provider, Warning, Warning),
        Fault::Raced =>                           (&clobbered_value::RULE,   Provider, Error,   Error),
        Fault::Altered(_) =>                      (&altered_value::RULE,     Provider, Warning, Error),
        Fault::Uncleared =>                       (&uncleared_value::RULE,   Provider, Error,   Error),
        Fault::Unrequested(Harm::Overwrote(_)) => (&unrequested_value::RULE, Provider, Error,   Error),
        Fault::Unrequested(_) =>                  (&unrequested_value::RULE, Provider, Warning, Error),
        Fault::Retyped(..) =>                     (&changed_type::RULE,      Api,      Warning, Error),
        Fault::Ignored =>                         (&ignored_value::RULE,     Api,      Warning, Error),
        Fault::Contested(_) =>                    (&contested_value::RULE,   Config,   Warning, Warning),
        Fault::ChangedOutside =>                  (&outside_change::RULE,    Unknown,  Warning, Warning),
        Fault::CutAtPage(_) =>                    (&unread_page::RULE,       Provider, Error,   Error),
        Fault::Respelled =>                       (&normalized_value::RULE,  Provider, Warning, Warning),
        Fault::Joined | Fault::Misread =>         (&misread_value::RULE,     Provider, Warning, Error),
        Fault::WrongMatch(_) =>                   (&misread_value::RULE,     Provider, Warning, Warning),
        Fault::KeptAfterFailure =>                (&misread_value::RULE,     Provider, Warning, Warning),
        Fault::DefaultUnread =>                   (&misread_value::RULE,     Provider, Warning, Warning),
        Fault::NotImported =>                     (&misread_value::RULE,     Provider, Warning, Warning),
        Fault::Confused =>                        (&misread_value::RULE,     Unknown,  Warning, Error),
        Fault::Regenerated(_) =>                  (&perpetual_diff::RULE,    Config,   Warning, Warning),
        Fault::Mispromised =>                     (&perpetual_diff::RULE,    Provider, Warning, Warning),
        Fault::FilledIn | Fault::Unconverged =>   (&perpetual_diff::RULE,    Provider, Warning, Warning),
        Fault::Unexplained =>                     (&perpetual_diff::RULE,    Unknown,  Warning, Warning),
        Fault::Edited | Fault::NotAsImported =>   (&planned_change::RULE,    Unknown,  Note,    Note),
    }
}

pub fn finding(found: Break, value: &ValueEvidence) -> Finding {
    let (rule, blame, of_contradiction, of_symptom) = row(found.fault);
    // An error needs an apply that is on record, and the value's field on the wire.
    let is_proven = value.was_applied_before()
        || (value.is_applied() && value.sent().or(value.returned()).is_some());
    let severity = match found.proof {
        Proof::Suspicion => Note,
        Proof::Failure => Error,
        _ if value.is_inconsistent() => Error,
        Proof::Contradiction => of_contradiction,
        Proof::Symptom if is_proven => of_symptom,
        Proof::Symptom => of_symptom.min(Warning),
    };
    let evidence = rule.about_value(value, severity, blame, String::new());
    let finding = Finding {
        explains_failure: found.proof == Proof::Failure,
        ..evidence
    };
    describe(finding, found.fault, value)
}

fn describe(finding: Finding, fault: Fault, value: &ValueEvidence) -> Finding {
    match fault {
        Fault::Misspelled(known) => misspelled_field::describe(finding, value, known),
        Fault::Dropped(item) => dropped_value::describe(finding, value, item),
        Fault::Altered(slip) => altered_value::describe(finding, value, slip),
        Fault::Uncleared => uncleared_value::describe(finding, value),
        Fault::Unrequested(harm) => unrequested_value::describe(finding, value, harm),
        Fault::Retyped(from, to) => changed_type::describe(finding, value, from, to),
        Fault::Ignored => ignored_value::describe(finding, value),
        Fault::Contested(rival) => contested_value::describe(finding, value, rival),
        Fault::ChangedOutside => outside_change::describe(finding, value),
        Fault::CutAtPage(page) => unread_page::describe(value, page).unwrap_or(finding),
        Fault::Respelled => normalized_value::describe(finding, value),
        Fault::Joined => misread_value::describe_joined(finding, value),
        Fault::Misread | Fault::Confused => misread_value::describe(finding, value),
        Fault::Regenerated(function) => {
            perpetual_diff::describe_regenerated(finding, value, function)
        }
        Fault::Mispromised => perpetual_diff::describe_mispromised(finding, value),
        Fault::FilledIn => perpetual_diff::describe_filled_in(finding, value),
        Fault::Unconverged | Fault::Unexplained => perpetual_diff::describe(finding, value),
        Fault::LostInPlan => dropped_value::describe_lost_in_plan(finding, value),
        Fault::Unfiltered => dropped_value::describe_unfiltered(finding, value),
        Fault::WrongMatch(taken) => misread_value::describe_wrong_match(finding, value, taken),
        Fault::KeptAfterFailure => misread_value::describe_kept(finding, value),
        Fault::DefaultUnread => misread_value::describe_default(finding, value),
        Fault::NotImported => misread_value::describe_not_imported(finding, value),
        Fault::Readdressed => uncleared_value::describe_readdressed(finding, value),
        Fault::Wiped => clobbered_value::describe(finding, value),
        Fault::Raced => clobbered_value::describe_race(finding, value),
        Fault::NotAsImported => planned_change::describe_imported(finding, value),
        Fault::Edited => planned_change::describe(finding, value),
    }
}
