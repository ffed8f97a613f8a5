//! Finds the first step at which a value went wrong.
//!
//! Each step holds a value against the one before it, and says what broke and what proves that it
//! matters. `rules::table` turns the answer into a rule, a blame and a severity.

mod answering;
mod looking_up;
mod paging;
mod planning;
mod refreshing;
mod sending;
mod side_effects;
mod spelling;
mod storing;
mod unrequested;

use serde_json::Value;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;

#[derive(Clone, Copy)]
pub struct Break<'a> {
    pub fault: Fault<'a>,
    pub proof: Proof,
}

/// What became of a value.
#[derive(Clone, Copy)]
pub enum Fault<'a> {
    /// The plan has another value than is configured, and shows no change.
    LostInPlan,
    /// A data source does not send it, and so returns what it rules out.
    Unfiltered,
    /// A data source took the object that has this value, though another has the configured one.
    WrongMatch(&'a Field),
    /// It is a part of the URL, so its update made a second object and left the first.
    Readdressed,
    /// An update that was not to change it wiped it: the resource's own, or the remembered one of another.
    Wiped,
    /// Another resource wrote the same list at the same time, without it.
    Raced,
    /// The update failed, and the state has the new value.
    KeptAfterFailure,
    /// It is not set, the API gives it a value, and the plan takes that away.
    FilledIn,
    /// The read leaves it empty, and the plan puts the provider's default there.
    DefaultUnread,
    /// The wire is as it should be, and still the plan and the state do not come to agree.
    Unconverged,
    /// An import leaves it unset, and the plan replaces the object for that.
    NotImported,
    /// The first plan after an import changes it.
    NotAsImported,
    /// It was sent under nearly the name of this field of the API's.
    Misspelled(&'a Field),
    /// It was not sent, or this item of it was not.
    Dropped(Option<&'a Value>),
    /// Another value was sent, perhaps by a known slip.
    Altered(Option<&'static str>),
    /// Its removal was not sent.
    Uncleared,
    /// A zero was sent that nobody asked for.
    Unrequested(Harm<'a>),
    /// The API returned it in another type: from, to.
    Retyped(&'static str, &'static str),
    /// The API returned another value, or none.
    Ignored,
    /// Another resource writes it too: this one, or else a remembered one.
    Contested(Option<&'a ResourceCall<'a>>),
    ChangedOutside,
    /// The state has the list only as far as this page goes.
    CutAtPage(&'a Digest),
    /// The state has it in another spelling.
    Respelled,
    /// The state has the list's items joined into one.
    Joined,
    /// The state does not have what the API returned.
    Misread,
    /// The API returned two objects, and the state has the value of the other.
    Confused,
    /// The configuration makes it anew in each run, with this function.
    Regenerated(&'static str),
    /// The plan promised a value that nobody configured, and the apply made another.
    Mispromised,
    /// The state does not have what was applied, and no step is known to have changed it.
    Unexplained,
    /// The plan changes it, most likely because the configuration was edited.
    Edited,
}

/// What a zero did that nobody asked for.
#[derive(Clone, Copy)]
pub enum Harm<'a> {
    Overwrote(&'a Field),
    Refused,
    /// `[""]` is not `[]`.
    EmptyItem,
    /// It switched off what the plan left to the server.
    PreemptedServer,
}

/// Why a break matters, from the weakest proof to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// Nothing shows that it does.
    Suspicion,
    /// Terraform shows nothing, but the two sides of a step contradict each other.
    Contradiction,
    /// The state is not what Terraform wants.
    Symptom,
    /// The call failed over it.
    Failure,
}

impl<'a> Fault<'a> {
    fn by(self, proof: Proof) -> Option<Break<'a>> {
        Some(Break { fault: self, proof })
    }
}

type StepCheck = for<'a> fn(&ValueEvidence<'a>) -> Option<Break<'a>>;

const OF_A_WRITE: &[StepCheck] = &[
    planning::check,
    side_effects::check_race,
    side_effects::check,
    sending::check,
    paging::check,
    answering::check,
    storing::check,
    unexplained,
];
const OF_A_REVIEW: &[StepCheck] = &[
    planning::check,
    looking_up::check,
    paging::check,
    refreshing::check_cause,
    storing::check,
    refreshing::check_change,
    unexplained,
    edited,
];

/// A suspicion is the answer only if no later step has a proof.
pub fn first_break<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let steps = if value.is_review() {
        OF_A_REVIEW
    } else {
        OF_A_WRITE
    };
    let mut breaks = steps.iter().filter_map(|check| check(value));
    let first = breaks.next()?;
    match first.proof {
        Proof::Suspicion => breaks
            .find(|later| later.proof > Proof::Suspicion)
            .or(Some(first)),
        _ => Some(first),
    }
}

fn unexplained<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let (attribute, symptom) = value.attribute().zip(value.symptom())?;
    // A refusal that the provider swallowed explains it, and has a finding of its own.
    if (value.is_review() && !value.was_applied_before()) || value.of.has_swallowed() {
        return None;
    }
    let asks_nothing = attribute.wanted.is_none_or(Field::is_blank)
        && attribute.stored.is_none_or(Field::is_blank);
    let fault = if value.is_inconsistent() && !attribute.configured {
        Fault::Mispromised
    } else if value.is_applied()
        && !attribute.configured
        && !attribute.changes()
        && attribute.wanted.is_none()
        && !asks_nothing
    {
        Fault::FilledIn
    } else if asks_nothing
        || attribute.unknown
        || value.has_arrived()
        || (value.is_review() && !value.is_changed_by_refresh() && !attribute.configured)
    {
        Fault::Unconverged
    } else {
        Fault::Unexplained
    };
    fault.by(if symptom.is_confirmed {
        Proof::Symptom
    } else {
        Proof::Suspicion
    })
}

fn edited<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    value.planned_change()?;
    match value.of.call?.is_followed_by_apply {
        true => None,
        false if value.is_imported() => Fault::NotAsImported.by(Proof::Suspicion),
        false => Fault::Edited.by(Proof::Suspicion),
    }
}
