//! The walk through an object: known, unknown, misspelled and missing fields.

use std::ops::Range;

use serde_json::{Map, Value};

use super::walk::{At, Step, Walk};
use super::{Node, Others, Problem, spelling};
use crate::exchange::Side;

type Fields = Map<String, Value>;

/// Searching for a near miss is slow, so a huge object gets it for its first strangers only.
const MAX_STRANGERS: usize = 50;

impl<'w> Walk<'w> {
    pub(super) fn visit_fields(&mut self, facets: Range<usize>, fields: &Fields, at: &At) {
        let mut strangers = 0;
        // A required field that was sent under a wrong name is one fault, not two.
        let mut misspelled = Vec::new();
        for (name, field) in fields {
            let mut here = at.child(Step::Key(name));
            here.optional_null = field.is_null() && !self.requires(&facets, name);
            let start = self.scratch.facets.len();
            if self.push_field_nodes(&facets, name) {
                if here.optional_null && self.reading.null_is_unset {
                    self.scratch.facets.truncate(start);
                } else {
                    self.visit(start, field, &here);
                }
            } else if strangers < MAX_STRANGERS {
                strangers += 1;
                misspelled.extend(self.meet_stranger(&facets, fields, name, &here));
            }
        }
        if !self.reading.partial {
            self.find_missing(facets, fields, &misspelled, at);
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

    /// Returns whether any node describes the field.
    fn push_field_nodes(&mut self, facets: &Range<usize>, name: &str) -> bool {
        let stack = &mut self.scratch.facets;
        let start = stack.len();
        let mut fallback = None;
        for facet in facets.clone() {
            let node = &self.schemas[stack[facet]];
            stack.extend(node.properties.get(name));
            let patterns = node.pattern_properties.iter();
            stack.extend(patterns.filter(|(p, _)| p.is_match(name)).map(|(_, id)| id));
            if let Others::Like(id) = node.others {
                fallback = Some(id);
            }
        }
        if stack.len() == start {
            stack.extend(fallback);
        }
        stack.len() > start
    }

    /// Judges a field that no node describes, and returns the name that was meant, if any.
    fn meet_stranger(
        &mut self,
        facets: &Range<usize>,
        fields: &Fields,
        name: &str,
        at: &At,
    ) -> Option<&'w str> {
        let says = |others| self.nodes(facets).any(|node| node.others == others);
        let forbidden = says(Others::Forbidden);
        // Servers add fields to responses all the time.
        let matters = forbidden || (self.reading.side == Side::Request || self.trial.is_some());
        if !matters || self.is_notation(name) || self.requires(facets, name) {
            return None;
        }
        if self.trial.is_some() {
            self.report(at, Problem::Unknown { forbidden });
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
        let listed_elsewhere = listed().any(|known| known == name) && !forbidden;
        if listed_elsewhere || listed().any(|known| known != name && is_stem(known)) {
            return None;
        }
        let allowed = says(Others::Allowed) && !forbidden;
        let meant = listed().find(|known| {
            spelling::is_near_miss(name, known)
                && !fields.contains_key(*known)
                && (!allowed
                    || self.requires(facets, known)
                    || spelling::has_same_letters(name, known))
        });
        let is_free_form = family.iter().all(|node| node.properties.is_empty());
        let problem = match meant {
            Some(known) => Problem::Misspelled {
                known: known.to_owned(),
                required: self.requires(facets, known) && !self.reading.partial,
            },
            None if !forbidden && (allowed || is_free_form) => return None,
            None => Problem::Unknown { forbidden },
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
                    && !self.belongs_to_other_side(&around, name)
                {
                    self.report(&at.child(Step::Key(name)), Problem::Missing);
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
