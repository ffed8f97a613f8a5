//! Which nodes apply to a value: `allOf`, and the closest branch of a union.

use std::mem;

use serde_json::Value;

use super::walk::{At, Walk};
use super::{Node, NodeId, Types, Violation, ViolationKind};

/// How badly a value fits a branch. Fields are in order of weight.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Misfit {
    fails: bool,
    wrong_type: bool,
    wrong_tag: bool,
    /// Unknown fields count too: the branch that knows what was sent is the one that was meant.
    problems: usize,
    /// Something was let pass that could not be judged.
    is_doubtful: bool,
}

impl Misfit {
    pub fn add(&mut self, problem: &ViolationKind, at: &At) {
        let is_tolerated = matches!(
            problem,
            ViolationKind::Unknown { forbidden: false } | ViolationKind::ReadOnly
        );
        self.fails |= !is_tolerated;
        self.wrong_type |= at.level == 0 && matches!(problem, ViolationKind::WrongType(_));
        self.problems += 1;
    }

    pub fn add_doubt(&mut self) {
        self.is_doubtful = true;
    }

    /// Whether the value fits, if that is known.
    pub fn verdict(self) -> Option<bool> {
        (self.fails || !self.is_doubtful).then_some(!self.fails)
    }

    pub fn add_wrong_tag(&mut self, at: &At) {
        self.wrong_tag |= at.level == 1;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Choice {
    branch: NodeId,
    misfit: Misfit,
    /// Another branch is as close.
    tied: bool,
}

impl Walk<'_> {
    /// Adds to the stack what the nodes from `start` bring in. False if there is nothing to judge.
    pub(super) fn expand(&mut self, start: usize, value: &Value, at: &At) -> bool {
        let schemas = self.schemas;
        let (mut included, mut decided) = (start, start);
        loop {
            // Every `allOf` first, so that a branch is tried with all that surrounds it.
            if let Some(&id) = self.scratch.facets.get(included) {
                included += 1;
                // Descriptions often allow null by `type`, and leave it out of the `enum`.
                let is_typed_null = !self.is_literal() && schemas[id].types.has(Types::NULL);
                if value.is_null() && (schemas[id].nullable || is_typed_null) {
                    return false;
                }
                for part in &schemas[id].all_of {
                    self.include(start, *part);
                }
            } else if let Some(&id) = self.scratch.facets.get(decided) {
                decided += 1;
                if !self.decide(start, &schemas[id], value, at) {
                    return false;
                }
            } else {
                return true;
            }
        }
    }

    pub(super) fn include(&mut self, start: usize, id: NodeId) {
        if !self.scratch.facets[start..].contains(&id) {
            self.scratch.facets.push(id);
        }
    }

    fn decide(&mut self, start: usize, node: &Node, value: &Value, at: &At) -> bool {
        if let Some(named) = named_branch(node, value) {
            self.include(start, named);
        } else if self.is_testing {
            for union in &node.unions {
                self.test_union(union, value, at);
            }
        } else {
            for union in &node.unions {
                let branches = &union.branches;
                if union.is_exclusive && self.reading.literal && self.trial.is_none() {
                    self.note_overlap(branches, value, at);
                }
                let Some(choice) = self.choose(start, branches, value, at) else {
                    continue;
                };
                if choice.tied && choice.misfit.fails && self.trial.is_none() {
                    self.report_tie(start, branches, choice.misfit, value, at);
                    return false;
                }
                self.include(start, choice.branch);
            }
        }
        for condition in &node.conditions {
            self.apply(start, condition, value, at);
        }
        true
    }

    fn note_overlap(&mut self, union: &[NodeId], value: &Value, at: &At) {
        let fitting = union
            .iter()
            .filter(|id| self.fits(**id, value, at) == Some(true));
        if fitting.take(2).count() == 2 {
            self.leave_unchecked("a value fits several branches of a `oneOf`, which is let pass");
        }
    }

    /// `None` while this very choice is being made: a branch may include its own union.
    fn choose(&mut self, start: usize, union: &[NodeId], value: &Value, at: &At) -> Option<Choice> {
        let key = (&raw const *value as usize, union.as_ptr() as usize);
        if let Some(known) = self.scratch.choices.get(&key) {
            return *known;
        }
        self.scratch.choices.insert(key, None);
        let mut best: Option<Choice> = None;
        for &branch in union {
            let misfit = self.try_branch(Some(start), branch, value, at);
            match &mut best {
                Some(best) if best.misfit <= misfit => best.tied |= best.misfit == misfit,
                _ => {
                    best = Some(Choice {
                        branch,
                        misfit,
                        tied: false,
                    });
                }
            }
            if misfit == Misfit::default() {
                break;
            }
        }
        self.scratch.choices.insert(key, best);
        best
    }

    pub(super) fn try_branch(
        &mut self,
        outer: Option<usize>,
        id: NodeId,
        value: &Value,
        at: &At,
    ) -> Misfit {
        let mut at = *at;
        (at.level, at.outer) = (0, outer.map(|start| at.outer.unwrap_or(start)));
        let enclosing = self.trial.replace(Misfit::default());
        self.visit_with(id, value, &at);
        mem::replace(&mut self.trial, enclosing).unwrap_or_default()
    }

    /// Reports one violation for branches that are equally close, with all that they would allow.
    fn report_tie(&mut self, start: usize, union: &[NodeId], tie: Misfit, value: &Value, at: &At) {
        let key = (&raw const *value as usize, union.as_ptr() as usize);
        let choice = self.scratch.choices.insert(key, None);
        let reported = mem::take(&mut self.violations);
        let mut merged: Option<Violation> = None;
        let mut within = *at;
        within.outer = Some(at.outer.unwrap_or(start));
        for &branch in union {
            if self.try_branch(Some(start), branch, value, at) != tie {
                continue;
            }
            self.visit_with(branch, value, &within);
            let found = mem::take(&mut self.violations).into_iter();
            let Some(next) = found.min_by_key(|violation| rank(&violation.problem)) else {
                continue;
            };
            match &mut merged {
                Some(first) => {
                    let same = first.pointer == next.pointer && first.problem.widen(&next.problem);
                    first.ambiguous |= !same;
                }
                None => merged = Some(next),
            }
            // Going on would walk nested ties once for every branch at every level.
            if merged.as_ref().is_some_and(|first| first.ambiguous) || !is_shallow(tie, value) {
                break;
            }
        }
        self.violations = reported;
        self.violations.extend(merged);
        self.scratch.choices.insert(key, choice.flatten());
    }
}

pub(super) fn named_branch(node: &Node, value: &Value) -> Option<NodeId> {
    let discriminator = node.discriminator.as_ref()?;
    let tag = value.get(&discriminator.property)?.as_str()?;
    let mut mapping = discriminator.mapping.iter();
    mapping.find_map(|(name, id)| (name == tag).then_some(*id))
}

/// Whether the branches differ at the value itself or its own fields.
fn is_shallow(tie: Misfit, value: &Value) -> bool {
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    let fields = value.as_object();
    let is_flat = fields.map_or(is_scalar(value), |fields| fields.values().all(is_scalar));
    tie.wrong_type || tie.wrong_tag || is_flat
}

/// Which of a branch's violations says most; lower is better.
fn rank(problem: &ViolationKind) -> u8 {
    match problem {
        ViolationKind::Invalid(keyword, _) if keyword == "enum" => 0,
        ViolationKind::Misspelled { required: true, .. } => 1,
        ViolationKind::WrongType(_) | ViolationKind::Invalid(..) | ViolationKind::Missing => 2,
        ViolationKind::Misspelled { .. } | ViolationKind::Unknown { forbidden: true } => 3,
        ViolationKind::Unknown { .. } | ViolationKind::ReadOnly => 4,
    }
}
