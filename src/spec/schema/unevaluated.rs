//! `unevaluatedProperties` and `unevaluatedItems`, which apply to whatever no other part of their
//! schema describes. A part counts only if the value fits it.

use std::ops::Range;

use indexmap::IndexSet;
use serde_json::Value;

use super::alternatives::named_branch;
use super::walk::{At, Walk};
use super::{Condition, Node, NodeId, Others};

/// What a schema says of the members that are left over, and by position, which those are.
pub(super) type Unevaluated<Rule> = Vec<(Rule, Vec<bool>)>;

impl<'w> Walk<'w> {
    pub(super) fn leftover_fields(
        &mut self,
        facets: Range<usize>,
        value: &Value,
        at: &At,
    ) -> Unevaluated<Others> {
        let mut leftovers = Vec::new();
        for facet in facets {
            let id = self.scratch.facets[facet];
            let rule = self.schemas[id].unevaluated_fields;
            let Some(fields) = value.as_object().filter(|_| rule != Others::Unlisted) else {
                continue;
            };
            let parts = self.fitting_parts(id, value, at);
            let takes_all = parts.iter().any(|part| part.others != Others::Unlisted)
                || (parts[1..].iter()).any(|part| part.unevaluated_fields != Others::Unlisted);
            let is_left = |name: &String| !takes_all && !parts.iter().any(|part| part.lists(name));
            leftovers.push((rule, fields.keys().map(is_left).collect()));
        }
        leftovers
    }

    pub(super) fn leftover_items(
        &mut self,
        facets: Range<usize>,
        value: &Value,
        at: &At,
    ) -> Unevaluated<NodeId> {
        let mut leftovers = Vec::new();
        for facet in facets {
            let id = self.scratch.facets[facet];
            let (Some(rule), Some(items)) = (self.schemas[id].unevaluated_items, value.as_array())
            else {
                continue;
            };
            let parts = self.fitting_parts(id, value, at);
            let takes_all = parts.iter().any(|part| part.items.is_some())
                || (parts[1..].iter()).any(|part| part.unevaluated_items.is_some());
            let prefix = parts.iter().map(|part| part.prefix_items.len()).max();
            let is_left = items.iter().enumerate().map(|(index, item)| {
                let mut conditions = parts.iter().flat_map(|part| &part.conditions);
                !takes_all
                    && Some(index) >= prefix
                    && !conditions.any(|condition| {
                        matches!(condition, Condition::Contains(node, _) if self.may_fit(*node, item, at))
                    })
            });
            leftovers.push((rule, is_left.collect()));
        }
        leftovers
    }

    /// The node, and after it all that it applies to this same value with success.
    fn fitting_parts(&mut self, id: NodeId, value: &Value, at: &At) -> Vec<&'w Node> {
        let (mut ids, mut parts) = (IndexSet::from([id]), Vec::new());
        while let Some(&id) = ids.get_index(parts.len()) {
            let node = &self.schemas[id];
            parts.push(node);
            ids.extend(&node.all_of);
            ids.extend(named_branch(node, value));
            for union in &node.unions {
                let mut fitting = union.branches.clone();
                fitting.retain(|branch| self.may_fit(*branch, value, at));
                // The union is reported then, and its fields need not be as well.
                ids.extend(if fitting.is_empty() {
                    &union.branches
                } else {
                    &fitting
                });
            }
            for condition in &node.conditions {
                match condition {
                    Condition::Present(name, then) if value.get(name).is_some() => {
                        ids.insert(*then);
                    }
                    Condition::If(test, then, otherwise) => {
                        if self.may_fit(*test, value, at) {
                            ids.extend(then.iter().chain([test]));
                        }
                        if self.reading.partial || self.fits(*test, value, at) != Some(true) {
                            ids.extend(otherwise);
                        }
                    }
                    _ => {}
                }
            }
        }
        parts
    }

    fn may_fit(&mut self, node: NodeId, value: &Value, at: &At) -> bool {
        let fits = self.fits(node, value, at);
        if fits.is_none() {
            self.doubt();
        }
        fits != Some(false)
    }
}
