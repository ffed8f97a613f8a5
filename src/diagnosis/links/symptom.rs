//! The attributes whose state is not what Terraform wants.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::links::attribute::Attribute;
use crate::model::resource::Mode;
use crate::wire::value::Comparison::{self, Different, Respelled, Same};
use crate::wire::value::{self, Fingerprint, Respelling};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symptom {
    /// How the stored value stands to the wanted one.
    pub comparison: Comparison,
    /// Terraform is known to see a difference. Otherwise the provider may yet suppress it.
    pub is_confirmed: bool,
    /// A plan after the apply shows the change again.
    pub is_planned_again: bool,
}

type ByPath<'a> = HashMap<Fingerprint, &'a Field>;

/// One for each attribute. `next_plan` is what a later plan starts from, and what it plans.
pub fn find(
    call: &ResourceCall,
    attributes: &[Attribute],
    next_plan: Option<&[ByPath; 2]>,
) -> Vec<Option<Symptom>> {
    if call.change.mode != Mode::Managed || !(call.is_applied() || call.role == Role::Review) {
        return vec![None; attributes.len()];
    }
    let of = |attribute: &Attribute| match call.role {
        _ if !attribute.has_state => None,
        Role::Review => planned_change(attribute),
        _ => after_apply(call, attribute, attributes, next_plan),
    };
    let mut symptoms: Vec<_> = attributes.iter().map(of).collect();

    // One changed item of a set moves the others, and any update may turn a null into a zero.
    let is_slight = |symptom: &Symptom| {
        matches!(
            symptom.comparison,
            Respelled(Respelling::Order | Respelling::Emptiness)
        )
    };
    let serious = || {
        attributes
            .iter()
            .zip(&symptoms)
            .filter(|(_, symptom)| symptom.is_some_and(|s| !is_slight(&s)))
    };
    let changed: HashSet<_> = serious().map(|(attribute, _)| attribute.top()).collect();
    // The key within a JSON string says more than the string.
    let within = serious().filter(|(attribute, _)| attribute.field.origin == Origin::Embedded);
    let within: HashSet<_> = within
        .filter_map(|(attribute, _)| attribute.field.pointer())
        .collect();
    for (attribute, symptom) in attributes.iter().zip(&mut symptoms) {
        symptom.take_if(|symptom| match symptom.comparison {
            Respelled(Respelling::Emptiness) => {
                !changed.is_empty() && !call.change.strict || changed.contains(&attribute.top())
            }
            Respelled(Respelling::Order) => changed.contains(&attribute.top()),
            _ => {
                attribute.field.is_document
                    && attribute
                        .field
                        .pointer()
                        .is_some_and(|at| within.contains(at))
            }
        });
    }
    symptoms
}

fn planned_change(attribute: &Attribute) -> Option<Symptom> {
    let comparison = match attribute.unknown {
        // What the provider computes anew is the effect of a change, and not one itself.
        true if !attribute.configured => return None,
        true => Different,
        false => difference(attribute.wanted, attribute.stored),
    };
    (comparison != Same).then_some(Symptom {
        comparison,
        is_confirmed: true,
        is_planned_again: false,
    })
}

fn after_apply(
    call: &ResourceCall,
    attribute: &Attribute,
    all: &[Attribute],
    next_plan: Option<&[ByPath; 2]>,
) -> Option<Symptom> {
    let Attribute {
        wanted,
        prior,
        stored,
        configured,
        ..
    } = *attribute;
    let comparison = difference(wanted, stored);
    if attribute.unknown || comparison == Same {
        return None;
    }
    // A set of blocks is put in order by values that the apply has only now filled in.
    if comparison == Respelled(Respelling::Order)
        && !wanted.is_some_and(is_one_list)
        && next_plan.is_none()
    {
        return None;
    }
    let symptom = |is_confirmed, is_planned_again| {
        Some(Symptom {
            comparison,
            is_confirmed,
            is_planned_again,
        })
    };
    if call.change.strict {
        return symptom(true, false);
    }
    if let Some([held, planned]) = next_plan {
        let [held, planned] =
            [held, planned].map(|step| step.get(&attribute.field.path()).copied());
        match (difference(planned, held), difference(planned, wanted)) {
            (Same, _) => return None,
            (_, Same) => return symptom(true, true),
            _ => {}
        }
    }
    if comparison == Respelled(Respelling::Emptiness) {
        return None;
    }
    if prior.is_some() && attribute.changes() && difference(prior, stored) == Same {
        return symptom(true, false);
    }
    // The API fills in what is left out, and what it computed earlier may move on.
    let wanted = wanted.filter(|_| configured || attribute.changes())?;
    let is_filled_in = comparison == Different
        && !wanted.is_listed()
        && stored.is_some_and(|stored| {
            wanted.survives_in(stored)
                && stored.leaves.len() > wanted.leaves.len()
                && stored.is_document == wanted.is_document
        });
    if is_filled_in || comparison == Comparison::Unknown {
        return None;
    }
    // A provider can suppress a difference from the configuration, but not from its own copy of it.
    let is_copy = || {
        let mut originals = all
            .iter()
            .filter(|other| other.configured && other.field.name.key == wanted.name.key);
        originals.any(|other| {
            other
                .wanted
                .is_some_and(|original| original.is_written_like(wanted))
        })
    };
    // No later plan can come with a plan file, so the spellings that are seldom suppressed count.
    let is_telling = !call.change.source.is_tap()
        && matches!(
            comparison,
            Respelled(Respelling::Case | Respelling::Order | Respelling::Spacing)
        );
    symptom(if configured { is_telling } else { is_copy() }, false)
}

fn is_one_list(field: &Field) -> bool {
    let list = field.pointer();
    field
        .leaves
        .iter()
        .all(|leaf| leaf.listed && leaf.pointer.rsplit_once('/').map(|(list, _)| list) == list)
}

/// Strictly, as Terraform compares: a list with one more item is another list.
pub fn difference(wanted: Option<&Field>, stored: Option<&Field>) -> Comparison {
    fn content(field: Option<&Field>) -> Vec<&Value> {
        field
            .into_iter()
            .flat_map(Field::values)
            .filter(|value| !value::is_zero(value))
            .collect()
    }
    let (mut a, mut b) = (content(wanted), content(stored));
    let (Some(wanted), Some(stored), false) = (wanted, stored, a.is_empty() || b.is_empty()) else {
        let is_null =
            |field: Option<&Field>| field.is_none_or(|field| field.values().all(Value::is_null));
        return match a.is_empty() && b.is_empty() {
            true if is_null(wanted) == is_null(stored) => Same,
            true => Respelled(Respelling::Emptiness),
            false => Different,
        };
    };
    let worst = |a: &[&Value], b: &[&Value]| {
        a.iter()
            .zip(b)
            .map(|(a, b)| value::compare(a, b))
            .max()
            .unwrap_or(Same)
    };
    if a.len() != b.len() {
        let is_joined = (a.len() == 1 || b.len() == 1) && wanted.is_listed() != stored.is_listed();
        let is_same_set =
            wanted.beyond(Some(stored)).is_empty() && stored.beyond(Some(wanted)).is_empty();
        return match () {
            () if is_same_set
                && wanted.is_listed()
                && !a.iter().chain(&b).any(|v| value::is_masked(v)) =>
            {
                Respelled(Respelling::Order)
            }
            () if is_joined && wanted.survives_in(stored) && stored.survives_in(wanted) => {
                Respelled(Respelling::Type)
            }
            () => Different,
        };
    }
    let in_place = worst(&a, &b);
    if in_place == Same {
        let zeros = |field: &Field| Vec::from_iter(field.values().map(value::is_zero));
        return match () {
            () if wanted.is_listed() != stored.is_listed() => Respelled(Respelling::Type),
            () if wanted.leaves.len() == stored.leaves.len() && zeros(wanted) != zeros(stored) => {
                Respelled(Respelling::Order)
            }
            () => Same,
        };
    }
    if in_place == Comparison::Unknown && wanted.is_listed() != stored.is_listed() {
        return Respelled(Respelling::Type);
    }
    [&mut a, &mut b]
        .into_iter()
        .for_each(|values| values.sort_by_cached_key(|value| value::text(value).to_lowercase()));
    in_place.min(worst(&a, &b).max(Respelled(Respelling::Order)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnosis::fields::flatten::Flattener;

    #[test]
    fn lists_differ_by_order_by_spelling_or_by_their_items() {
        for (wanted, stored, expected) in [
            (json!(["a", "b"]), json!(["a", "b"]), Same),
            (
                json!(["b", "a"]),
                json!(["a", "b"]),
                Respelled(Respelling::Order),
            ),
            (
                json!(["a", "a", "b"]),
                json!(["a", "b"]),
                Respelled(Respelling::Order),
            ),
            (
                json!(["B", "a"]),
                json!(["a", "b"]),
                Respelled(Respelling::Case),
            ),
            (json!("ops"), json!(["ops"]), Respelled(Respelling::Type)),
            (json!(""), json!(null), Respelled(Respelling::Emptiness)),
            (json!(["a"]), json!(["a", "b"]), Different),
            (json!(false), json!(true), Different),
        ] {
            let [a, b] = [&wanted, &stored].map(|value| Flattener::fields_of(&json!({"x": value})));
            assert_eq!(
                difference(a.first(), b.first()),
                expected,
                "{wanted} {stored}"
            );
        }
    }
}
