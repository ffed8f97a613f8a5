//! A data source's arguments: does its result fit them?

use std::rc::Rc;

use super::{Break, Fault, Proof};
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::model::resource::Mode;
use crate::wire::value::id::is_id;
use crate::wire::value::{self, text_fingerprint};

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    value
        .of
        .call
        .filter(|call| call.change.mode == Mode::Data)?;
    let written = value
        .attribute()
        .filter(|own| own.has_state)?
        .written
        .filter(|own| own.is_distinctive())?;
    match other_match(value, written) {
        Some(taken) => Fault::WrongMatch(taken).by(Proof::Contradiction),
        None => {
            is_unfiltered(value, written).then(|| Fault::Unfiltered.by(Proof::Contradiction))?
        }
    }
}

/// The argument's field in the listed object whose id was stored, if another object has the argument's value there.
fn other_match<'a>(value: &ValueEvidence<'a>, written: &Field) -> Option<&'a Field> {
    let id = value.of.call?.change.id()?;
    let row = |field: &Field| field.row.as_ref().map(Rc::as_ptr);
    value.of.traffic.reads.iter().find_map(|answer| {
        let mut listed = answer.fields.iter().filter(|field| field.row.is_some());
        let fitting = listed.clone().find(|field| {
            field.name().key() == written.name().key() && field.is_written_like(written)
        })?;
        let stored = listed.clone().find(|field| {
            field.home() == fitting.home()
                && is_id(&field.name().text)
                && value::text(&field.value) == id
        })?;
        let taken =
            listed.find(|field| field.column() == fitting.column() && row(field) == row(stored))?;
        (!written.may_survive_in(taken)).then_some(taken)
    })
}

/// No request has the argument, and the result lists the objects that it names among others.
fn is_unfiltered(value: &ValueEvidence, written: &Field) -> bool {
    let is_sent = |item| {
        let mut clues = value
            .of
            .digests
            .iter()
            .filter_map(|digest| digest.clues.as_ref());
        clues.any(|clues| clues.values.contains(&text_fingerprint(&value::text(item))))
    };
    let results = value
        .of
        .traces
        .iter()
        .filter_map(|trace| trace.attribute)
        .filter(|own| !own.configured);
    let mut ids = results
        .filter_map(|own| own.stored)
        .filter(|own| own.row.is_some() && !own.is_list() && is_id(&own.name().text));
    let Some(named) = ids.clone().find(|own| written.holds(&own.value)) else {
        return false;
    };
    // A pattern or a prefix fits more than it equals.
    let fits = |other: &Field| {
        written
            .items()
            .iter()
            .any(|item| value::text(&other.value).contains(&*value::text(item)))
    };
    !written.items().iter().any(is_sent)
        && ids.any(|other| other.column() == named.column() && !fits(other))
}
