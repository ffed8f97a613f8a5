//! Finds the first step at which a value went wrong.
//!
//! Each step holds a value against the one before it, and says what broke and what proves that it
//! matters. `rules::table` turns the answer into a rule, a blame and a severity.

mod answering;
mod paging;
mod refreshing;
mod sending;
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
    /// This other resource writes it too.
    Contested(&'a ResourceCall<'a>),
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

const OF_A_WRITE: [StepCheck; 5] = [
    sending::check,
    paging::check,
    answering::check,
    storing::check,
    unexplained,
];
const OF_A_REVIEW: [StepCheck; 6] = [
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
        &OF_A_REVIEW[..]
    } else {
        &OF_A_WRITE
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
    let symptom = value.symptom()?;
    // A refusal that the provider swallowed explains it, and has a finding of its own.
    if (value.is_review() && value.applied_before().is_none()) || value.of.has_swallowed() {
        return None;
    }
    match symptom.is_confirmed {
        true if value.is_inconsistent() && !value.trace.is_configured() => {
            Fault::Mispromised.by(Proof::Symptom)
        }
        true => Fault::Unexplained.by(Proof::Symptom),
        false => Fault::Unexplained.by(Proof::Suspicion),
    }
}

fn edited<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    value.planned_change()?;
    match value.of.call?.is_followed_by_apply {
        true => None,
        false => Fault::Edited.by(Proof::Suspicion),
    }
}
