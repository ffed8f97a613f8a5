//! The walk over a value. Objects are in `fields`, unions in `alternatives`, and tests in `conditions`.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::alternatives::{Choice, Misfit};
use super::constraints::ConstraintResult;
use super::{Node, NodeId, Schemas, Types, Violation, ViolationKind};
use crate::model::exchange::Side;
use crate::wire::body::pointer;

/// Deeper than any body, with a branch or two tried at each level.
const MAX_DEPTH: usize = 400;
/// Values visited in one body. Only branches nested in branches come near it.
const MAX_STEPS: usize = 20_000_000;
const MAX_VIOLATIONS: usize = 200;
const MAX_UNCHECKED: usize = 1000;

/// How to read a value.
#[derive(Clone, Copy)]
pub struct Reading {
    pub side: Side,
    /// Every scalar is text, and a list of one looks like its element.
    pub untyped: bool,
    /// A patch, which need not repeat required fields.
    pub partial: bool,
    /// A null in an optional field is the same as leaving the field out.
    pub null_is_unset: bool,
    /// As the standard says, with no allowance for the habits of API descriptions.
    pub literal: bool,
    /// Protobuf's JSON, where a number may be a string, and an enum a number.
    pub proto_json: bool,
    /// Whether text was masked, and so says nothing of the real value.
    pub is_masked: fn(&str) -> bool,
}

/// Keeps its buffers between values, so that one that conforms costs no allocation.
#[derive(Default)]
pub struct Validator {
    /// A stack of the nodes that apply to each value on the way down.
    pub(super) facets: Vec<NodeId>,
    /// By the addresses of a value and a union. Without it, nested unions take exponential time.
    pub(super) choices: HashMap<(usize, usize), Option<Choice>>,
    /// Whether the value at an address fits a node, for the same reason.
    pub(super) tests: HashMap<(usize, NodeId), Option<bool>>,
    /// Why something went unchecked, in any value so far.
    unchecked: IndexSet<String>,
}

impl Validator {
    pub fn unchecked(&self) -> &IndexSet<String> {
        &self.unchecked
    }

    pub fn note_unchecked(&mut self, reason: &str) {
        if self.unchecked.len() < MAX_UNCHECKED && !self.unchecked.contains(reason) {
            self.unchecked.insert(reason.to_owned());
        }
    }

    pub fn check(
        &mut self,
        schemas: &Schemas,
        root: NodeId,
        value: &Value,
        reading: Reading,
    ) -> Vec<Violation> {
        self.choices.clear();
        self.tests.clear();
        self.facets.push(root);
        let mut walk = Walk {
            schemas,
            reading,
            scratch: self,
            violations: Vec::new(),
            trial: None,
            is_testing: false,
            steps: 0,
            depth: 0,
        };
        walk.visit(0, value, &At::ROOT);
        walk.violations
    }
}

pub(super) struct Walk<'w> {
    pub schemas: &'w Schemas,
    pub reading: Reading,
    pub scratch: &'w mut Validator,
    pub violations: Vec<Violation>,
    /// While a branch is being tried, problems are weighed and not reported.
    pub trial: Option<Misfit>,
    /// The trial is for a condition, so only its verdict matters.
    pub is_testing: bool,
    steps: usize,
    depth: usize,
}

/// The way to a value, kept on the stack until a pointer is needed.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    parent: Option<(&'a At<'a>, PathStep<'a>)>,
    /// Levels below the value that a branch is being tried on.
    pub level: usize,
    pub optional_null: bool,
    /// Where in the stack the nodes around a branch that is being tried begin.
    pub outer: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> At<'a> {
    const ROOT: Self = Self {
        parent: None,
        level: 0,
        optional_null: false,
        outer: None,
    };

    pub fn child(&'a self, step: PathStep<'a>) -> Self {
        Self {
            parent: Some((self, step)),
            level: self.level + 1,
            ..Self::ROOT
        }
    }

    fn pointer(&self) -> String {
        match self.parent {
            None => String::new(),
            Some((parent, PathStep::Key(key))) => pointer::child(&parent.pointer(), key),
            Some((parent, PathStep::Index(index))) => format!("{}/{index}", parent.pointer()),
        }
    }
}

impl Walk<'_> {
    /// Holds the value against the nodes on the stack from `start`, and takes them off it.
    pub fn visit(&mut self, start: usize, value: &Value, at: &At) {
        if self.scratch.facets.len() == start {
            return;
        }
        self.steps += 1;
        if self.steps <= MAX_STEPS && self.depth < MAX_DEPTH {
            self.depth += 1;
            if self.expand(start, value, at) {
                self.judge(start..self.scratch.facets.len(), value, at);
            }
            self.depth -= 1;
        } else {
            self.leave_unchecked("a body nests the schema's alternatives too deeply");
        }
        self.scratch.facets.truncate(start);
    }

    pub fn visit_with(&mut self, node: NodeId, value: &Value, at: &At) {
        let start = self.scratch.facets.len();
        self.scratch.facets.push(node);
        self.visit(start, value, at);
    }

    pub fn report(&mut self, at: &At, problem: ViolationKind) {
        if let Some(misfit) = &mut self.trial {
            misfit.add(&problem, at);
        } else if self.violations.len() < MAX_VIOLATIONS {
            self.violations.push(Violation {
                optional_null: at.optional_null,
                ..Violation::new(&at.pointer(), problem)
            });
        } else {
            let reason =
                format!("a body has more than {MAX_VIOLATIONS} faults, and the rest are left out");
            self.scratch.note_unchecked(&reason);
        }
    }

    /// Lets something pass that could not be judged, so that no test takes it for a fit.
    pub fn doubt(&mut self) {
        if let Some(misfit) = &mut self.trial {
            misfit.add_doubt();
        }
    }

    pub fn leave_unchecked(&mut self, reason: &str) {
        self.scratch.note_unchecked(reason);
        self.doubt();
    }

    pub fn is_literal(&self) -> bool {
        self.reading.literal || self.is_testing
    }

    /// Whether anything in the value was masked.
    pub fn hides(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => (self.reading.is_masked)(text),
            Value::Array(items) => items.iter().any(|item| self.hides(item)),
            Value::Object(fields) => fields.values().any(|field| self.hides(field)),
            _ => false,
        }
    }

    fn judge(&mut self, facets: Range<usize>, value: &Value, at: &At) {
        let schemas = self.schemas;
        let nodes = || {
            self.scratch.facets[facets.clone()]
                .iter()
                .map(|id| &schemas[*id])
        };
        let is_field = matches!(at.parent, Some((_, PathStep::Key(_))));
        let is_sent = self.reading.side == Side::Request && is_field && !self.is_testing;
        if is_sent && nodes().any(|node| node.read_only) {
            return self.report(at, ViolationKind::ReadOnly);
        }
        let unmet = nodes().map(|n| n.types).find(|types| !types.allows(value));
        let is_enum = |node: &Node| {
            node.constraints
                .as_ref()
                .is_some_and(|c| c.listed().is_some())
        };
        let is_enum_number = || Types::of(value) == Types::INTEGER && nodes().any(is_enum);
        match unmet {
            None => self.judge_typed(facets, value, at),
            Some(_) if value.is_string() && self.hides(value) => self.doubt(),
            Some(types) if !self.is_literal() && is_not_finite(types, value) => {}
            Some(types) if self.reading.untyped => self.judge_untyped(facets, types, value, at),
            Some(_) if self.reading.proto_json && is_enum_number() => {}
            Some(types) => {
                let text = value.as_str().filter(|_| self.reading.proto_json);
                match text.and_then(|text| types.read(text)) {
                    Some(number @ Value::Number(_)) => self.check_constraints(facets, &number, at),
                    _ => self.report(at, ViolationKind::WrongType(types)),
                }
            }
        }
    }

    fn judge_typed(&mut self, facets: Range<usize>, value: &Value, at: &At) {
        self.check_constraints(facets.clone(), value, at);
        match value {
            Value::Object(fields) => {
                let leftovers = self.leftover_fields(facets.clone(), value, at);
                self.visit_fields(facets, fields, &leftovers, at);
            }
            Value::Array(items) => {
                let leftovers = self.leftover_items(facets.clone(), value, at);
                for (index, item) in items.iter().enumerate() {
                    let start = self.scratch.facets.len();
                    let rules = leftovers.iter().filter(|(_, is_left)| is_left[index]);
                    self.scratch.facets.extend(rules.map(|(rule, _)| rule));
                    self.push_item_nodes(facets.clone(), index);
                    self.visit(start, item, &at.child(PathStep::Index(index)));
                }
            }
            _ => {}
        }
    }

    /// Asks whether what a form or XML holds can stand for one of `types`.
    fn judge_untyped(&mut self, facets: Range<usize>, types: Types, value: &Value, at: &At) {
        let text = value.get("#text").unwrap_or(value).as_str();
        let is_blank = text.is_some_and(|text| text.trim().is_empty());
        let is_embedded_json = text.is_some_and(|text| text.starts_with(['{', '[']));
        let only_attributes = |fields: &Map<_, _>| fields.keys().all(|k| k.starts_with('@'));
        if let Some(scalar) = text.and_then(|text| types.read(text)) {
            if !scalar.is_null() {
                self.check_constraints(facets, &scalar, at);
            }
        } else if types.has(Types::ARRAY | Types::OBJECT) && is_embedded_json {
            // OpenAPI's default for a structured field of a form; it stays unread.
        } else if types.has(Types::ARRAY) {
            if !is_blank {
                let start = self.scratch.facets.len();
                self.push_item_nodes(facets, 0);
                self.visit(start, value, at);
            }
        } else if types.has(Types::OBJECT) && is_blank {
            self.visit_fields(facets, &Map::new(), &Vec::new(), at);
        } else if !(types.has(Types::STRING) && text.is_some()
            || value.as_object().is_some_and(only_attributes))
        {
            self.report(at, ViolationKind::WrongType(types));
        }
    }

    fn push_item_nodes(&mut self, facets: Range<usize>, index: usize) {
        for facet in facets {
            let node = &self.schemas[self.scratch.facets[facet]];
            let positional = node.prefix_items.get(index).copied();
            self.scratch.facets.extend(positional.or(node.items));
        }
    }

    fn check_constraints(&mut self, facets: Range<usize>, value: &Value, at: &At) {
        for facet in facets {
            let Some(constraints) = &self.schemas[self.scratch.facets[facet]].constraints else {
                continue;
            };
            let problem = match constraints.check(value) {
                ConstraintResult::Broken(problem) => problem,
                ConstraintResult::Unchecked(reason) => {
                    self.leave_unchecked(&reason);
                    continue;
                }
                ConstraintResult::Met => {
                    if self.is_testing && value.is_string() && self.hides(value) {
                        self.doubt();
                    }
                    continue;
                }
            };
            let counts = matches!(&problem, ViolationKind::Invalid(keyword, _)
                if keyword.ends_with("Items") || keyword.ends_with("Properties"));
            let excused = match value {
                _ if counts => self.reading.partial && value.is_object(),
                Value::String(text) if self.reading.untyped => {
                    let typed = Types::ANY.read(text);
                    self.hides(value) || typed.is_some_and(|v| is_listed(&problem, &v))
                }
                _ => self.hides(value),
            };
            if excused {
                self.doubt();
                continue;
            }
            // A field with just one allowed value tells branches apart.
            if let Some(misfit) = &mut self.trial
                && constraints.listed().is_some_and(|listed| listed.len() == 1)
            {
                misfit.add_wrong_tag(at);
            }
            return self.report(at, problem);
        }
    }
}

fn is_listed(problem: &ViolationKind, value: &Value) -> bool {
    matches!(problem, ViolationKind::Invalid(_, Value::Array(allowed)) if allowed.contains(value))
}

/// JSON has no such numbers, so AWS and Google write them as strings.
fn is_not_finite(types: Types, value: &Value) -> bool {
    types.has(Types::NUMBER) && matches!(value.as_str(), Some("NaN" | "Infinity" | "-Infinity"))
}
