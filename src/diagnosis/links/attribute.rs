//! A resource's attributes, each with its value before, in the plan and afterwards.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::diagnosis::calls::timeline::{ResourceCall, Role, Timeline};
use crate::diagnosis::fields::flatten::Flattener;
use crate::diagnosis::fields::{Field, Leaf, Origin};
use crate::diagnosis::links::symptom::{self, Symptom};
use crate::model::resource::{Phase, Shared, Values};
use crate::wire::body::pointer;
use crate::wire::value::{self, Fingerprint};

/// The fields of one call at each step. In a review, the call that counts is the refresh: `prior`
/// is the state before it and `stored` the state after it, which the plan starts from.
pub struct Steps<'a> {
    pub call: &'a ResourceCall<'a>,
    /// The API refused something, so the state says nothing of the values.
    was_refused: bool,
    /// Configured, prior, planned and stored.
    steps: [Step<'a>; 4],
    /// What the next plan starts from, and what it plans.
    next_plan: Option<[Step<'a>; 2]>,
}

struct Step<'a> {
    values: &'a Values,
    fields: Rc<[Field]>,
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    /// Gives the name, and the value that the wire should show if one is known.
    pub field: &'a Field,
    /// What Terraform asks the provider for; `None` if that is null or unknown.
    pub wanted: Option<&'a Field>,
    pub prior: Option<&'a Field>,
    pub stored: Option<&'a Field>,
    /// The user set it, rather than a default or the API.
    pub configured: bool,
    /// The plan leaves it open.
    pub unknown: bool,
    pub sensitive: bool,
    /// The state afterwards is known.
    pub has_state: bool,
    pub symptom: Option<Symptom>,
}

impl<'a> Steps<'a> {
    pub fn new(call: &'a ResourceCall<'a>, timeline: &'a Timeline<'a>, was_refused: bool) -> Self {
        static NONE: std::sync::LazyLock<Shared<Values>> =
            std::sync::LazyLock::new(Shared::default);
        let change = call.change;
        let or =
            |values: &'a Shared<Values>, other| if values.is_absent() { other } else { values };
        let (prior, planned, stored) = match call.role {
            Role::Review if change.phase == Phase::Read => {
                (&change.prior, &change.new, &change.new)
            }
            Role::Review => {
                let refresh = call.refresh.map(|refresh| timeline.calls[refresh].change);
                let stored = or(&change.prior, &change.new);
                (
                    refresh.map_or(&change.prior, |refresh| &refresh.prior),
                    or(&change.planned, stored),
                    stored,
                )
            }
            _ if call.creates() => (&*NONE, &change.planned, &change.new),
            Role::Apply => (&change.prior, &change.planned, &change.new),
            Role::Other if call.errors().next().is_some() => (&*NONE, &change.configured, &*NONE),
            Role::Other => (&*NONE, &*NONE, &*NONE),
        };
        let configured =
            if planned.is_absent() && stored.is_absent() && call.errors().next().is_none() {
                &*NONE
            } else {
                &change.configured
            };
        // A data source has no plan: what it asks for is what is configured.
        let planned = or(planned, configured);
        let next_plan = call.next_plan.map(|next| timeline.calls[next].change);
        Self {
            call,
            was_refused,
            steps: Step::each([configured, prior, planned, stored]),
            next_plan: next_plan
                .map(|next| Step::each([&next.prior, or(&next.planned, &next.prior)])),
        }
    }

    pub fn attributes(&self) -> Vec<Attribute<'_>> {
        let [configured, prior, planned, stored] = &self.steps;
        let all = || {
            [planned, stored, prior, configured]
                .into_iter()
                .flat_map(|step| step.fields.iter())
        };
        let marked = |step: &Step, has_mark: fn(&Values, &str) -> bool| -> HashSet<Fingerprint> {
            let is_marked = |field: &&Field| {
                field
                    .leaves
                    .iter()
                    .any(|leaf| has_mark(step.values, &leaf.pointer))
            };
            let is_bare = step.values.unknown.is_empty() && step.values.sensitive.is_empty();
            all()
                .filter(|field| !is_bare && is_marked(field))
                .map(Field::path)
                .collect()
        };
        let unknown = marked(planned, Values::is_unknown);
        let referred = marked(configured, Values::is_unknown);
        let sensitive: HashSet<_> = self
            .steps
            .iter()
            .flat_map(|step| marked(step, Values::is_sensitive))
            .collect();
        let has_state =
            !stored.values.is_absent() && !self.was_refused && self.call.errors().next().is_none();
        let is_review = self.call.role == Role::Review;
        let [configured, prior, planned, stored] = self.steps.each_ref().map(Step::by_path);

        let mut seen = HashSet::default();
        let attributes = all()
            .filter(|field| seen.insert(field.path()))
            .map(|field| {
                let path = field.path();
                let at = |step: &HashMap<Fingerprint, _>| step.get(&path).copied();
                let is_set = |field: &&Field| !field.values().all(Value::is_null);
                let unknown = unknown.contains(&path);
                let (wanted, stored) = (
                    at(&planned).filter(is_set).filter(|_| !unknown),
                    at(&stored),
                );
                let likeliest = match is_review {
                    true => stored.filter(|stored| !stored.is_blank()).or(wanted),
                    false => wanted.or(stored.filter(|_| unknown)),
                };
                Attribute {
                    field: likeliest.or(at(&planned)).unwrap_or(field),
                    wanted,
                    prior: at(&prior),
                    stored,
                    configured: at(&configured).is_some_and(|field| is_set(&field))
                        || referred.contains(&path),
                    unknown,
                    sensitive: sensitive.contains(&path),
                    has_state,
                    symptom: None,
                }
            });
        let attributes: Vec<_> = attributes.collect();
        let next_plan = self
            .next_plan
            .as_ref()
            .map(|steps| steps.each_ref().map(Step::by_path));
        let symptoms = symptom::find(self.call, &attributes, next_plan.as_ref());
        let each = attributes.into_iter().zip(symptoms);
        each.map(|(attribute, symptom)| Attribute {
            symptom,
            ..attribute
        })
        .collect()
    }
}

impl<'a> Step<'a> {
    /// Steps are often equal, and then share their fields.
    fn each<const N: usize>(steps: [&'a Shared<Values>; N]) -> [Self; N] {
        let mut known = Vec::<(&Shared<Values>, Rc<[Field]>)>::new();
        steps.map(|values| {
            let equal = known.iter().find(|(other, _)| *other == values);
            let fields = equal.map_or_else(
                || Flattener::fields_of(&values.value).into(),
                |(_, fields)| Rc::clone(fields),
            );
            known.push((values, Rc::clone(&fields)));
            Self { values, fields }
        })
    }

    fn by_path(&self) -> HashMap<Fingerprint, &Field> {
        self.fields
            .iter()
            .map(|field| (field.path(), field))
            .collect()
    }
}

impl Attribute<'_> {
    /// The dotted Terraform path of one of its values, or else of the first.
    pub fn path(&self, leaf: Option<&Leaf>) -> String {
        let Some(leaf) = leaf.or(self.field.leaves.first()) else {
            return self.field.name.text.clone();
        };
        let mut keys: Vec<_> = pointer::segments(&leaf.pointer).collect();
        keys.truncate(keys.len() - usize::from(leaf.listed && self.field.origin == Origin::Tree));
        keys.join(".")
    }

    /// The path, with the field within it if it holds JSON.
    pub fn name(&self) -> String {
        match self.field.origin {
            Origin::Embedded => format!("{} ({})", self.path(None), self.field.name.text),
            _ => self.path(None),
        }
    }

    /// The block or attribute at the top of the resource that it is a part of.
    pub fn top(&self) -> Fingerprint {
        self.field.parents.first().unwrap_or(&self.field.name).key
    }

    /// The plan changes it, or sets it for the first time.
    pub fn changes(&self) -> bool {
        match (self.wanted, self.prior) {
            (Some(wanted), Some(prior)) => !wanted.is_written_like(prior),
            (Some(_), None) => true,
            (None, prior) => !self.unknown && prior.is_some_and(|prior| !prior.is_zero()),
        }
    }

    /// Whether the state afterwards holds what was wanted, in any spelling, if that is known.
    pub fn kept(&self) -> Option<bool> {
        let is_lost = self
            .symptom
            .is_some_and(|symptom| match symptom.comparison {
                value::Comparison::Different => true,
                value::Comparison::Respelled(_) => false,
                _ => symptom.is_confirmed,
            });
        (self.has_state && (self.wanted.is_some() || is_lost)).then_some(!is_lost)
    }
}
