//! A list in the state that ends where a page of the answer does.

use super::{Break, Fault, Proof};
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::model::resource::Mode;
use crate::wire::value::tree::scalars;

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    Fault::CutAtPage(cutting_page(value)?).by(Proof::Contradiction)
}

/// The unread page at which the stored list ends, though more is wanted.
fn cutting_page<'a>(value: &ValueEvidence<'a>) -> Option<&'a Digest> {
    let (call, attribute) = (value.of.call?, value.attribute()?);
    let mut pages = value.of.unread_pages().peekable();
    pages.peek()?;
    let is_look_up = call.change.mode == Mode::Data && !attribute.configured;
    let count = match attribute.stored {
        Some(stored) if stored.is_list() => {
            let lacks_items = |wanted: &Field| attribute.is_lost() && stored.may_survive_in(wanted);
            (is_look_up || attribute.wanted.is_some_and(lacks_items))
                .then_some(stored.items().len())?
        }
        _ => {
            let row =
                attribute.field.rows().last().filter(|_| {
                    is_look_up || (attribute.is_lost() && attribute.stored.is_none())
                })?;
            let state = if call.change.new.is_absent() {
                &call.change.prior
            } else {
                &call.change.new
            };
            state
                .value
                .pointer(row.pointer.rsplit_once('/')?.0)?
                .as_array()?
                .len()
        }
    };
    let page =
        pages.find(|page| count > 1 && page.page.as_ref().is_some_and(|own| own.items == count))?;
    // A data source may ask for just so many.
    let is_asked_for = scalars(Some(&call.change.configured.value))
        .iter()
        .any(|own| *own.value == count);
    (!(is_look_up && is_asked_for)).then_some(page)
}
