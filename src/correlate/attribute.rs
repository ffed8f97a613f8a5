//! A resource's attributes, each with its value before, in the plan and afterwards.

use foldhash::{HashMap, HashSet};

use super::field::{Field, Leaf, Origin};
use super::flatten::Flattener;
use super::{Token, value};
use crate::body::pointer;
use crate::resource::{Action, Phase, ResourceChange, Values};

/// The fields of one change at each step.
pub struct Steps<'a> {
    pub change: &'a ResourceChange,
    configured: Vec<Field>,
    prior: Vec<Field>,
    planned: Vec<Field>,
    stored: Vec<Field>,
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    /// Gives the name, and the value that the wire should show if one is known.
    pub field: &'a Field,
    /// What Terraform asked the provider for; `None` if that is null or unknown.
    pub wanted: Option<&'a Field>,
    pub prior: Option<&'a Field>,
    pub stored: Option<&'a Field>,
    /// The user set it, rather than a default or the API.
    pub configured: bool,
    /// The plan leaves it open.
    pub unknown: bool,
    pub sensitive: bool,
    /// Whether the state afterwards still holds what was wanted, if that state is known.
    pub kept: Option<bool>,
}

impl<'a> Steps<'a> {
    pub fn new(change: &'a ResourceChange) -> Self {
        // A refresh has no plan: nothing is meant to change.
        let planned = if change.phase == Phase::Read {
            &change.prior
        } else {
            &change.planned
        };
        let is_new = matches!(change.action, Action::Create | Action::Replace);
        Self {
            change,
            configured: Flattener::fields_of(&change.configured.value),
            prior: if is_new {
                Vec::new()
            } else {
                Flattener::fields_of(&change.prior.value)
            },
            planned: Flattener::fields_of(&planned.value),
            stored: Flattener::fields_of(&change.new.value),
        }
    }

    pub fn attributes(&self) -> Vec<Attribute<'_>> {
        let change = self.change;
        let [configured, prior, planned, stored] =
            [&self.configured, &self.prior, &self.planned, &self.stored]
                .map(|fields| by_path(fields));
        let marked =
            |fields: &[Field], values: &Values, mark: fn(&Values, &str) -> bool| -> Vec<Token> {
                let is_marked =
                    |field: &&Field| field.leaves.iter().any(|leaf| mark(values, &leaf.pointer));
                fields.iter().filter(is_marked).map(Field::path).collect()
            };
        let all = [&self.planned, &self.stored, &self.prior, &self.configured];
        let everywhere = |values: &Values, mark| {
            all.into_iter()
                .flat_map(|fields| marked(fields, values, mark))
                .collect::<HashSet<_>>()
        };
        let unknown = everywhere(&change.planned, Values::is_unknown);
        let referred = everywhere(&change.configured, Values::is_unknown);
        let steps = [
            &change.configured,
            &change.prior,
            &change.planned,
            &change.new,
        ];
        let sensitive: HashSet<_> = steps
            .into_iter()
            .flat_map(|values| everywhere(values, Values::is_sensitive))
            .collect();

        let mut seen = HashSet::default();
        let fields = all
            .into_iter()
            .flatten()
            .filter(|field| seen.insert(field.path()));
        let attributes = fields.map(|field| {
            let path = field.path();
            let at = |step: &HashMap<Token, _>| step.get(&path).copied();
            let is_set = |field: &&Field| !field.values().all(serde_json::Value::is_null);
            let unknown = unknown.contains(&path);
            let (prior, stored) = (at(&prior), at(&stored));
            let wanted = at(&planned).filter(is_set).filter(|_| !unknown);
            let likeliest = wanted.or(stored.filter(|_| unknown || change.planned.is_absent()));
            let configured =
                at(&configured).is_some_and(|field| is_set(&field)) || referred.contains(&path);
            // A plan carries over what the API computed, such as a version, which may then move on.
            let may_move = !configured
                && wanted
                    .zip(prior)
                    .is_some_and(|(wanted, prior)| wanted.is_written_like(prior))
                && stored.is_some_and(|stored| !stored.is_zero());
            Attribute {
                field: likeliest.or(at(&planned)).unwrap_or(field),
                wanted,
                prior,
                stored,
                configured,
                unknown,
                sensitive: sensitive.contains(&path),
                kept: wanted
                    .filter(|_| !change.new.is_absent())
                    .map(|wanted| may_move || is_kept(wanted, stored)),
            }
        });
        attributes.collect()
    }
}

fn by_path(fields: &[Field]) -> HashMap<Token, &Field> {
    fields.iter().map(|field| (field.path(), field)).collect()
}

fn is_kept(wanted: &Field, stored: Option<&Field>) -> bool {
    match stored {
        // JSON that merely has the value somewhere in it.
        Some(stored)
            if stored.is_document() && !wanted.is_document() && wanted.is_distinctive() =>
        {
            false
        }
        Some(stored) => wanted.survives_in(stored) || stored.values().any(value::is_digest),
        None => wanted.is_zero(),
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

    /// The plan changes it, or sets it for the first time.
    pub fn changes(&self) -> bool {
        match (self.wanted, self.prior) {
            (Some(wanted), Some(prior)) => !wanted.is_written_like(prior),
            (Some(_), None) => true,
            (None, prior) => !self.unknown && prior.is_some_and(|prior| !prior.is_zero()),
        }
    }

    /// The state holds what was wanted, but in another order, letter case or spacing. Terraform
    /// sees a difference there, though the meaning is the same.
    pub fn is_restyled(&self) -> bool {
        let Some((wanted, stored)) = self.wanted.zip(self.stored) else {
            return false;
        };
        let texts = |field: &'_ Field, other| -> Vec<String> {
            let differing = field
                .beyond(Some(other))
                .into_iter()
                .filter_map(|leaf| leaf.value.as_str());
            differing
                .filter(|text| value::document(text).is_none())
                .take(100)
                .map(str::to_owned)
                .collect()
        };
        let (gone, new) = (texts(wanted, stored), texts(stored, wanted));
        let restyled = gone
            .iter()
            .any(|a| new.iter().any(|b| value::are_restyled(a, b)));
        let in_one_list = |field: &Field| {
            let mut lists = field.leaves.iter().map(|leaf| {
                leaf.pointer
                    .rsplit_once('/')
                    .filter(|_| leaf.listed)
                    .map(|(list, _)| list)
            });
            lists
                .next()
                .flatten()
                .is_some_and(|first| lists.all(|list| list == Some(first)))
        };
        let reordered = in_one_list(wanted)
            && wanted.leaves.len() == stored.leaves.len()
            && wanted.beyond(Some(stored)).is_empty();
        self.configured
            && self.field.origin == Origin::Tree
            && !wanted.values().any(value::is_masked)
            && !wanted.is_written_like(stored)
            && (restyled || reordered)
    }
}
