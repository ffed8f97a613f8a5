//! The walk through an object: known, unknown, misspelled and missing fields.

use std::ops::Range;

use serde_json::{Map, Value};

use super::unevaluated::Unevaluated;
use super::walk::{At, PathStep, Walk};
use super::{Node, Others, ViolationKind};
use crate::model::exchange::Side;
use crate::wire::value::spelling;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

type Fields = Map<String, Value>;

/// Searching for a near miss is slow, so a huge object gets it for its first strangers only.
const MAX_STRANGERS: usize = 50;

impl<'w> Walk<'w> {
    pub(super) fn visit_fields(
        &mut self,
        facets: Range<usize>,
        fields: &Fields,
        leftovers: &Unevaluated<Others>,
        at: &At,
    ) {
        let (mut strangers, known) = (0, self.violations.len());
        // A required field that was sent under a wrong name is one fault, not two.
        let mut misspelled = Vec::new();
        for (index, (name, field)) in fields.iter().enumerate() {
            let mut here = at.child(PathStep::Key(name));
            here.optional_null = field.is_null() && !self.requires(&facets, name);
            let start = self.scratch.facets.len();
            let mut forbidden = self.push_field_nodes(&facets, name);
            for (rule, _) in leftovers.iter().filter(|(_, is_left)| is_left[index]) {
                forbidden |= self.push_others(*rule);
            }
            if forbidden || self.scratch.facets.len() == start {
                self.scratch.facets.truncate(start);
                if strangers < MAX_STRANGERS {
                    strangers += 1;
                    misspelled.extend(self.meet_stranger(&facets, fields, name, forbidden, &here));
                } else if forbidden && !self.is_notation(name) {
                    self.report(&here, ViolationKind::Unknown { forbidden });
                }
            } else if here.optional_null && self.reading.null_is_unset {
                self.scratch.facets.truncate(start);
            } else {
                self.visit(start, field, &here);
            }
        }
        if !self.reading.partial {
            self.find_missing(facets.clone(), fields, &misspelled, at);
        }
        if self.violations.len() > known {
            let names =
                BTreeSet::from_iter(self.nodes(&facets).flat_map(|node| node.properties.keys()));
            let holder = foldhash::fast::FixedState::default().hash_one(names);
            self.violations[known..]
                .iter_mut()
                .filter(|own| own.holder == 0)
                .for_each(|own| own.holder = holder);
        }
    }

    fn nodes(&self, facets: &Range<usize>) -> impl Iterator<Item = &'w Node> {
        let schemas = self.schemas;
        let ids = self.scratch.facets[facets.clone()].iter();
        ids.map(move |id| &schemas[*id])
    }

    fn requires(&self, facets: &Range<usize>, name: &str) -> bool {
        let mut required = self.nodes(facets).flat_map(|node| &node.required);
        required.any(|required| required == name)
    }

    /// Returns whether the field is forbidden.
    ///
    /// By the standard, `additionalProperties` sees only the `properties` beside it. Descriptions
    /// use `allOf` to extend an object, and mean it to see those of every part.
    fn push_field_nodes(&mut self, facets: &Range<usize>, name: &str) -> bool {
        let (start, mut forbidden) = (self.scratch.facets.len(), false);
        let (mut is_listed, mut fallback) = (false, Others::Unlisted);
        for facet in facets.clone() {
            let node = &self.schemas[self.scratch.facets[facet]];
            if self.push_listed(node, name) {
                is_listed = true;
            } else if self.is_literal() {
                forbidden |= self.push_others(node.others);
            } else if let Others::Like(_) = node.others {
                fallback = node.others;
            } else {
                forbidden |= node.others == Others::Forbidden;
            }
        }
        if self.is_literal() {
            return forbidden;
        } else if !is_listed {
            self.push_others(fallback);
        }
        forbidden && !is_listed && self.scratch.facets.len() == start
    }

    /// Returns whether the node may list the field.
    fn push_listed(&mut self, node: &Node, name: &str) -> bool {
        let (start, mut is_unsure) = (self.scratch.facets.len(), false);
        self.scratch.facets.extend(node.properties.get(name));
        for (pattern, id) in &node.pattern_properties {
            match pattern.matches(name) {
                Ok(true) => self.scratch.facets.push(*id),
                Ok(false) => {}
                Err(reason) => {
                    self.leave_unchecked(&reason);
                    is_unsure = true;
                }
            }
        }
        is_unsure || self.scratch.facets.len() > start
    }

    /// Returns whether they are forbidden.
    fn push_others(&mut self, others: Others) -> bool {
        if let Others::Like(id) = others {
            self.scratch.facets.push(id);
        }
        others == Others::Forbidden
    }

    /// Judges a field that is forbidden or that no node describes, and returns the name that was meant, if any.
    fn meet_stranger(
        &mut self,
        facets: &Range<usize>,
        fields: &Fields,
        name: &str,
        forbidden: bool,
        at: &At,
    ) -> Option<&'w str> {
        // Servers add fields to responses all the time.
        let matters = forbidden || (self.reading.side == Side::Request || self.trial.is_some());
        let is_implied = || !(forbidden && self.is_literal()) && self.requires(facets, name);
        if !matters || self.is_notation(name) || is_implied() {
            return None;
        }
        if self.trial.is_some() {
            self.report(at, ViolationKind::Unknown { forbidden });
            return None;
        }
        let family = &self.scratch.facets[facets.clone()];
        let family = self.schemas.reach(family, Node::relatives);
        let listed = || {
            let names = family
                .iter()
                .map(|n| n.properties.keys().chain(&n.required));
            names.flatten().map(String::as_str)
        };
        let is_stem = |known: &str| self.reading.untyped && stem(known) == name;
        let is_listed = || {
            listed().any(|known| known == name)
                || family.iter().any(|n| n.lists(name) || n.depends_on(name))
        };
        let listed_elsewhere = !forbidden && is_listed();
        if listed_elsewhere || listed().any(|known| known != name && is_stem(known)) {
            return None;
        }
        let allows =
            |node: &Node| [node.others, node.unevaluated_fields].contains(&Others::Allowed);
        let allowed = !forbidden && self.nodes(facets).any(allows);
        let meant = listed().find(|known| {
            spelling::is_near_miss(name, known)
                && !fields.contains_key(*known)
                && (!allowed
                    || self.requires(facets, known)
                    || spelling::has_same_letters(name, known))
        });
        let is_free_form = family.iter().all(|node| node.properties.is_empty());
        let problem = match meant {
            Some(known) => ViolationKind::Misspelled {
                known: known.to_owned(),
                required: self.requires(facets, known) && !self.reading.partial,
            },
            None if !forbidden && (allowed || is_free_form) => return None,
            None => ViolationKind::Unknown { forbidden },
        };
        self.report(at, problem);
        meant
    }

    /// XML attributes and text, a strategic merge patch's directives, and masked names.
    fn is_notation(&self, name: &str) -> bool {
        (self.reading.untyped && name.starts_with(['@', '#']))
            || (self.reading.partial && name.starts_with('$'))
            || (self.reading.is_masked)(name)
    }

    fn find_missing(&mut self, facets: Range<usize>, fields: &Fields, skip: &[&str], at: &At) {
        let around = at.outer.unwrap_or(facets.start)..facets.end;
        for facet in facets.clone() {
            let schemas = self.schemas;
            for name in &schemas[self.scratch.facets[facet]].required {
                let present = fields.contains_key(name)
                    || (self.reading.untyped && fields.contains_key(stem(name)));
                if !present
                    && !skip.contains(&name.as_str())
                    && !self.requires(&(facets.start..facet), name)
                    && (self.is_testing || !self.belongs_to_other_side(&around, name))
                {
                    self.report(&at.child(PathStep::Key(name)), ViolationKind::Missing);
                }
            }
        }
    }

    fn belongs_to_other_side(&self, facets: &Range<usize>, name: &str) -> bool {
        let is_theirs = |node: &Node| match self.reading.side {
            Side::Request => node.read_only,
            Side::Response => node.write_only,
        };
        let mut ids = self.nodes(facets).filter_map(|n| n.properties.get(name));
        ids.any(|id| self.schemas.any_part(*id, is_theirs))
    }
}

/// A form's field `a.b` or `a[b]` is decoded as `b` within `a`.
fn stem(name: &str) -> &str {
    name.split(['.', '[']).next().unwrap_or(name)
}
