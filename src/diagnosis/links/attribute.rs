//! A resource's attributes, each with its exact value at every one of Terraform's steps.

use std::rc::Rc;

use foldhash::HashSet;
use serde_json::Value;

use super::alignment::align_states;
use super::symptom::{self, Symptom};
use crate::diagnosis::calls::timeline::{ResourceCall, Role, Timeline};
use crate::diagnosis::fields::{Field, Fields, Origin, Row};
use crate::model::resource::{Phase, Values};
use crate::wire::body::pointer;
use crate::wire::value::{Comparison, Fingerprint, fingerprint};

// The steps, in the order in which they give an attribute its path.
const PLANNED: usize = 0;
const STORED: usize = 1;
const PRIOR: usize = 2;
const CONFIGURED: usize = 3;
/// What the plan of a later command starts from, and what it plans.
const NEXT_PRIOR: usize = 4;
const NEXT_PLANNED: usize = 5;
const STEPS: usize = 6;

/// For each step, the index of one attribute's field.
type Slots = [Option<usize>; STEPS];

/// The values of one call. In a review, the call that counts is the refresh: `prior` is the state
/// before it and `stored` the state after it, which the plan starts from.
pub struct Steps<'a> {
    pub call: &'a ResourceCall<'a>,
    values: [&'a Values; STEPS],
    fields: [Rc<Fields>; STEPS],
    slots: Vec<Slots>,
    /// For each attribute, its path with the value that the wire should show.
    pub probes: Fields,
    /// The lists whose blocks were stored in another order, as planned and as stored.
    reordered: Vec<[Field; 2]>,
    /// The planned blocks that have a partner in the state.
    shared_rows: HashSet<*const Row>,
    has_state: bool,
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    /// Gives the path, and the value that the wire should show if one is known.
    pub field: &'a Field,
    /// What the user wrote, unless that is null or unknown.
    pub written: Option<&'a Field>,
    /// What the plan asks the provider for, unless that is null or unknown.
    pub wanted: Option<&'a Field>,
    pub prior: Option<&'a Field>,
    pub stored: Option<&'a Field>,
    /// What the plan of a later command starts from, and what it plans.
    pub next_plan: Option<[Option<&'a Field>; 2]>,
    /// The user set it, rather than a default or the API.
    pub configured: bool,
    /// The plan leaves it open.
    pub unknown: bool,
    pub sensitive: bool,
    /// The state afterwards is known.
    pub has_state: bool,
    pub symptom: Option<Symptom>,
    /// The same for the values that go wrong as one: those of a column, or of a block that only the
    /// plan or only the state has.
    pub group: Fingerprint,
}

impl<'a> Steps<'a> {
    /// If the API refused a write, the state says nothing of the values.
    pub fn new(call: &'a ResourceCall<'a>, timeline: &'a Timeline<'a>, was_refused: bool) -> Self {
        let values = values(call, timeline);
        let mut known = Vec::<(&Values, Rc<Fields>)>::new();
        let fields = values.map(|step| {
            let equal = known.iter().find(|(other, _)| other.value == step.value);
            let fields = equal.map_or_else(|| flatten(step), |(_, fields)| Rc::clone(fields));
            known.push((step, Rc::clone(&fields)));
            fields
        });
        let mut steps = Self {
            call,
            has_state: !values[STORED].is_absent()
                && !was_refused
                && call.errors().next().is_none(),
            values,
            fields,
            slots: Vec::new(),
            probes: Fields::default(),
            reordered: Vec::new(),
            shared_rows: HashSet::default(),
        };
        steps.slots = steps.align();
        steps.probes = Fields::new(
            steps
                .slots
                .iter()
                .filter_map(|slots| steps.probe(slots))
                .collect(),
        );
        steps.reordered = steps.reordered();
        let kept = steps.slots.iter().filter(|slots| slots[STORED].is_some());
        let kept = kept
            .filter_map(|slots| steps.at(slots, PLANNED))
            .flat_map(Field::rows);
        steps.shared_rows = kept.map(Rc::as_ptr).collect();
        steps
    }

    pub fn is_set(&self, row: &Row) -> bool {
        let path = row.list.iter().flat_map(|list| list.ancestry());
        let mut names = Vec::from_iter(path.map(|path| &*path.name.text));
        names.reverse();
        self.call.change.is_set(&names)
    }

    /// Puts each field of each step with its partner in an earlier one, or else starts an attribute.
    fn align(&self) -> Vec<Slots> {
        let mut all = Vec::<Slots>::new();
        let mut attribute_of = Vec::<Vec<Option<usize>>>::new();
        for (step, fields) in self.fields.iter().enumerate() {
            let equal = self.fields[..step]
                .iter()
                .position(|other| Rc::ptr_eq(other, fields));
            let mut own = equal.map_or_else(
                || vec![None; fields.len()],
                |equal| attribute_of[equal].clone(),
            );
            for (earlier, attributes) in attribute_of.iter().enumerate() {
                if own.iter().all(Option::is_some) {
                    break;
                }
                let partners = align_states(&self.fields[earlier], fields, &|row| self.is_set(row));
                for (attribute, partner) in attributes.iter().zip(partners) {
                    if let Some((attribute, index)) =
                        attribute.zip(partner.and_then(|own| own.index))
                        && own[index].is_none()
                        && all[attribute][step].is_none()
                    {
                        (own[index], all[attribute][step]) = (Some(attribute), Some(index));
                    }
                }
            }
            for (index, attribute) in own.iter_mut().enumerate() {
                if attribute.is_none() && step < NEXT_PRIOR {
                    *attribute = Some(all.len());
                    all.push(Slots::default());
                }
                if let Some(attribute) = *attribute {
                    all[attribute][step] = Some(index);
                }
            }
            attribute_of.push(own);
        }
        all
    }

    fn at(&self, slots: &Slots, step: usize) -> Option<&Field> {
        self.fields[step].get(slots[step]?)
    }

    fn probe(&self, slots: &Slots) -> Option<Field> {
        let first = (0..STEPS).find_map(|step| self.at(slots, step))?;
        let prefers_stored =
            self.call.role == Role::Review || self.values[PLANNED].has_unknown(&first.pointer);
        let stored = self
            .at(slots, STORED)
            .filter(|stored| prefers_stored && !stored.is_blank());
        Some(Field {
            value: stored.unwrap_or(first).value.clone(),
            ..first.clone()
        })
    }

    /// Terraform compares a list in order, so a block that only moved is a change.
    fn reordered(&self) -> Vec<[Field; 2]> {
        let mut lists = indexmap::IndexMap::new();
        for slots in &self.slots {
            let Some((planned, stored)) = self.at(slots, PLANNED).zip(self.at(slots, STORED))
            else {
                continue;
            };
            for (from, to) in planned.rows().zip(stored.rows()) {
                if from.index != to.index && planned.origin == Origin::Tree && !self.is_set(from) {
                    lists.entry(from.list_id()).or_insert([from, to]);
                }
            }
        }
        let whole = |step: usize, row: &Row| {
            let (at, _) = pointer::split_last(&row.pointer)?;
            Some(Field {
                path: row.list.clone()?,
                pointer: at.into(),
                value: self.values[step].value.pointer(at)?.clone(),
                row: row.parent.clone(),
                origin: Origin::Tree,
                is_document: false,
            })
        };
        let lists = lists.into_values();
        lists
            .filter_map(|[from, to]| Some([whole(PLANNED, from)?, whole(STORED, to)?]))
            .collect()
    }

    /// The first of them are in the order of `probes`.
    pub fn attributes(&self) -> Vec<Attribute<'_>> {
        let each = self.slots.iter().zip(self.probes.iter());
        let mut attributes =
            Vec::from_iter(each.map(|(slots, probe)| self.attribute(slots, probe)));
        let lists = self.reordered.iter().map(|[planned, stored]| Attribute {
            field: planned,
            written: None,
            wanted: Some(planned),
            prior: None,
            stored: Some(stored),
            next_plan: None,
            configured: true,
            unknown: false,
            sensitive: self
                .values
                .iter()
                .any(|step| step.has_sensitive(&planned.pointer)),
            has_state: self.has_state,
            symptom: None,
            group: planned.column(),
        });
        symptom::mark(self.call, &mut attributes, lists);
        attributes
    }

    fn attribute<'s>(&'s self, slots: &Slots, field: &'s Field) -> Attribute<'s> {
        let at = |step| self.at(slots, step);
        let place = |step| &*at(step).unwrap_or(field).pointer;
        let unknown = self.values[PLANNED].has_unknown(place(PLANNED));
        let is_referred = self.values[CONFIGURED].has_unknown(place(CONFIGURED));
        let set = |step| at(step).filter(|own| !own.value.is_null());
        Attribute {
            field,
            written: set(CONFIGURED).filter(|_| !is_referred),
            wanted: set(PLANNED).filter(|_| !unknown),
            prior: at(PRIOR),
            stored: at(STORED),
            next_plan: self
                .call
                .next_plan
                .map(|_| [at(NEXT_PRIOR), at(NEXT_PLANNED)]),
            configured: set(CONFIGURED).is_some() || is_referred,
            unknown,
            sensitive: (0..STEPS).any(|step| self.values[step].has_sensitive(place(step))),
            has_state: self.has_state,
            symptom: None,
            group: match field
                .row
                .as_ref()
                .filter(|row| !self.shared_rows.contains(&Rc::as_ptr(row)))
            {
                Some(row) if self.has_state => row.list_id(),
                _ => field.column(),
            },
        }
    }
}

fn flatten(step: &Values) -> Rc<Fields> {
    match &step.value {
        Value::Object(attributes) if !attributes.is_empty() => Fields::of(&step.value).into(),
        _ => Rc::default(),
    }
}

fn values<'a>(call: &ResourceCall<'a>, timeline: &Timeline<'a>) -> [&'a Values; STEPS] {
    static NONE: std::sync::LazyLock<Values> = std::sync::LazyLock::new(Values::default);
    let (change, has_failed) = (call.change, call.errors().next().is_some());
    let or = |values: &'a Values, other| if values.is_absent() { other } else { values };
    let (prior, planned, stored): (&Values, &Values, &Values) = match call.role {
        Role::Review if change.phase == Phase::Read => (&change.prior, &change.new, &change.new),
        Role::Review => {
            let refresh = call
                .refresh
                .map_or(change, |refresh| timeline.calls[refresh].change);
            let stored = or(&change.prior, &change.new);
            (&refresh.prior, or(&change.planned, stored), stored)
        }
        _ if call.creates() => (&NONE, &change.planned, &change.new),
        Role::Apply => (&change.prior, &change.planned, &change.new),
        Role::Other if has_failed => (&NONE, &change.configured, &NONE),
        Role::Other => return [&NONE; STEPS],
    };
    let is_empty = planned.is_absent() && stored.is_absent() && !has_failed;
    let configured: &Values = if is_empty { &NONE } else { &change.configured };
    let next = call.next_plan.map(|next| timeline.calls[next].change);
    let (next_prior, next_planned): (&Values, &Values) = match next {
        Some(next) => (&next.prior, or(&next.planned, &next.prior)),
        None => (&NONE, &NONE),
    };
    // A data source has no plan: what it asks for is what is configured.
    [
        or(planned, configured),
        stored,
        prior,
        configured,
        next_prior,
        next_planned,
    ]
}

impl Attribute<'_> {
    /// As Terraform writes it, such as `rule.1.port`.
    pub fn path(&self) -> String {
        dotted(&self.field.pointer)
    }

    /// The path, with the field within it if it holds JSON.
    pub fn name(&self) -> String {
        match self.field.origin {
            Origin::Embedded => format!("{} ({})", self.path(), self.field.name().text),
            _ => self.path(),
        }
    }

    /// The same in every call about its resource.
    pub fn id(&self) -> Fingerprint {
        let indexes = Vec::from_iter(self.field.rows().map(|row| row.index));
        fingerprint((self.field.column(), indexes))
    }

    /// The plan changes it, or sets it for the first time.
    pub fn changes(&self) -> bool {
        match (self.wanted, self.prior) {
            (Some(wanted), Some(prior)) => !wanted.is_written_like(prior),
            (Some(_), None) => true,
            (None, prior) => !self.unknown && prior.is_some_and(|prior| !prior.is_zero()),
        }
    }

    /// The state afterwards holds another value than was wanted, and not just another spelling.
    pub fn is_lost(&self) -> bool {
        self.symptom
            .is_some_and(|symptom| match symptom.comparison {
                Comparison::Different => true,
                Comparison::Unknown => symptom.is_confirmed,
                Comparison::Same | Comparison::Respelled(_) => false,
            })
    }
}

/// `/rule/0/port` as `rule.0.port`.
pub fn dotted(at: &str) -> String {
    pointer::segments(at).collect::<Vec<_>>().join(".")
}
