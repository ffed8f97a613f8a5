//! The attributes whose state is not what Terraform wants.

use foldhash::{HashMap, HashSet};

use super::attribute::Attribute;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::fields::{Field, Origin};
use crate::model::resource::Mode;
use crate::wire::value::Comparison::{self, Different, Respelled, Same};
use crate::wire::value::Respelling;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symptom {
    /// How the stored value stands to the wanted one.
    pub comparison: Comparison,
    /// Terraform is known to see a difference. Otherwise the provider may yet suppress it.
    pub is_confirmed: bool,
    /// A plan after the apply shows the change again.
    pub is_planned_again: bool,
}

impl Symptom {
    fn new(comparison: Comparison, is_confirmed: bool) -> Self {
        Self {
            comparison,
            is_confirmed,
            is_planned_again: false,
        }
    }
}

/// Gives each attribute its symptom, and adds those of the `reordered` lists that have no other.
pub fn mark<'a>(
    call: &ResourceCall,
    attributes: &mut Vec<Attribute<'a>>,
    reordered: impl Iterator<Item = Attribute<'a>>,
) {
    let is_review = call.role == Role::Review;
    if call.change.mode != Mode::Managed || !(call.is_applied() || is_review) {
        return;
    }
    for attribute in attributes.iter_mut().filter(|own| own.has_state) {
        attribute.symptom = if is_review {
            in_plan(attribute)
        } else {
            after_apply(call, attribute)
        };
    }
    confirm_copies(attributes);
    drop_refiled(attributes);
    drop_side_effects(call, attributes);

    // A block that is added, removed or changed moves the others.
    let changed = attributes.iter().filter(|own| own.symptom.is_some());
    let changed = HashSet::from_iter(changed.map(|own| own.field.top().key()));
    // Without the types, the list may be a set that the apply's new values have put in another order.
    let is_strict = is_review || call.change.strict;
    for list in reordered
        .filter(|list| is_strict && list.has_state && !changed.contains(&list.field.top().key()))
    {
        attributes.push(Attribute {
            symptom: Some(Symptom::new(Respelled(Respelling::Order), true)),
            ..list
        });
    }
}

/// Some providers plan a copy of a configured value in a computed attribute. Nothing suppresses a
/// difference there, so it confirms that of the original, which then stands for both.
fn confirm_copies(attributes: &mut [Attribute]) {
    let originals = attributes
        .iter()
        .enumerate()
        .filter(|(_, own)| own.configured);
    let originals = originals.filter_map(|(index, own)| {
        Some((
            own.wanted.filter(|own| own.is_distinctive())?.named_value(),
            index,
        ))
    });
    let originals = HashMap::from_iter(originals);
    for copy in 0..attributes.len() {
        let wanted = attributes[copy]
            .wanted
            .filter(|_| !attributes[copy].configured && attributes[copy].symptom.is_some());
        let Some(&original) = wanted.and_then(|own| originals.get(&own.named_value())) else {
            continue;
        };
        let confirmed = if attributes[original].symptom.is_some() {
            attributes[copy].symptom = None;
            original
        } else {
            copy
        };
        if let Some(symptom) = &mut attributes[confirmed].symptom {
            symptom.is_confirmed = true;
        }
    }
}

/// When a default tag is edited, the refresh files its old value under the resource's own tags. The
/// object has not changed, and the plan's one change is that of the attribute which held it before.
fn drop_refiled(attributes: &mut [Attribute]) {
    let changing = attributes.iter().filter(|own| own.symptom.is_some());
    let held = HashSet::from_iter(changing.filter_map(|own| own.prior).map(Field::named_value));
    for own in attributes
        .iter_mut()
        .filter(|own| own.prior.is_none() && own.wanted.is_none())
    {
        let is_refiled = own
            .stored
            .is_some_and(|stored| stored.row.is_none() && held.contains(&stored.named_value()));
        own.symptom.take_if(|_| is_refiled);
    }
}

/// Any update may turn a null into a zero, and a key within a JSON text says more than the text.
fn drop_side_effects(call: &ResourceCall, attributes: &mut [Attribute]) {
    let is_slight = |symptom: Symptom| symptom.comparison == Respelled(Respelling::Emptiness);
    let serious = attributes
        .iter()
        .filter(|own| own.symptom.is_some_and(|own| !is_slight(own)));
    let tops = HashSet::from_iter(serious.clone().map(|own| own.field.top().key()));
    let embedded = serious.filter(|own| own.field.origin == Origin::Embedded);
    let texts = HashSet::from_iter(embedded.map(|own| own.field.pointer.clone()));
    for attribute in attributes {
        let field = attribute.field;
        attribute
            .symptom
            .take_if(|symptom| match is_slight(*symptom) {
                true => {
                    tops.contains(&field.top().key()) || !(tops.is_empty() || call.change.strict)
                }
                false => field.origin == Origin::Tree && texts.contains(&field.pointer),
            });
    }
}

fn in_plan(attribute: &Attribute) -> Option<Symptom> {
    let comparison = match attribute.unknown {
        // What the provider computes anew is the effect of a change, and not one itself.
        true if !attribute.configured => Same,
        true => Different,
        false => difference(attribute.wanted, attribute.stored),
    };
    (comparison != Same).then_some(Symptom::new(comparison, true))
}

fn after_apply(call: &ResourceCall, attribute: &Attribute) -> Option<Symptom> {
    let Attribute {
        wanted,
        prior,
        stored,
        ..
    } = *attribute;
    let comparison = difference(wanted, stored);
    if attribute.unknown || comparison == Same {
        return None;
    }
    let confirmed = Symptom::new(comparison, true);
    if call.change.strict {
        return Some(confirmed);
    }
    if let Some([held, planned]) = attribute.next_plan {
        match (difference(planned, held), difference(planned, wanted)) {
            (Same, _) => return None,
            (_, Same) => {
                return Some(Symptom {
                    is_planned_again: true,
                    ..confirmed
                });
            }
            _ => {}
        }
    }
    if comparison == Respelled(Respelling::Emptiness) {
        return None;
    }
    if prior.is_some() && attribute.changes() && difference(prior, stored) == Same {
        return Some(confirmed);
    }
    // The API fills in what is left out, and what it computed earlier may move on.
    if wanted.is_none()
        || !(attribute.configured || attribute.changes())
        || comparison == Comparison::Unknown
    {
        return None;
    }
    // No later plan can come with a plan file, so the spellings that are seldom suppressed count.
    let is_telling = matches!(
        comparison,
        Respelled(Respelling::Case | Respelling::Order | Respelling::Spacing)
    );
    Some(Symptom::new(
        comparison,
        is_telling && attribute.configured && !call.change.source.is_tap(),
    ))
}

/// Strictly, as Terraform compares.
pub fn difference(wanted: Option<&Field>, stored: Option<&Field>) -> Comparison {
    let [wanted, stored] = [wanted, stored].map(|field| field.filter(|own| !own.value.is_null()));
    match (wanted, stored) {
        (None, None) => Same,
        (Some(wanted), Some(stored)) => wanted.compare(stored),
        (Some(only), None) | (None, Some(only)) if only.is_zero() => {
            Respelled(Respelling::Emptiness)
        }
        _ => Different,
    }
}
