//! Keywords whose effect depends on whether a value fits another schema: `not`, `if`, `contains`.
//!
//! The walk lets much pass that is doubtful, such as a masked value. Under `not`, that would turn
//! into a false alarm. So a test reads its schema to the letter, and may end as unknown.

use std::mem;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::node::Union;
use super::walk::{At, PathStep, Walk};
use super::{Condition, NodeId, ViolationKind};

impl Walk<'_> {
    /// `None` if it depends on a masked value, or on a keyword that could not be checked.
    pub(super) fn fits(&mut self, node: NodeId, value: &Value, at: &At) -> Option<bool> {
        let key = (&raw const *value as usize, node);
        if let Some(known) = self.scratch.tests.get(&key) {
            return *known;
        }
        // A schema may come back to this very test.
        self.scratch.tests.insert(key, None);
        let was_testing = mem::replace(&mut self.is_testing, true);
        let fits = self.try_branch(None, node, value, at).verdict();
        self.is_testing = was_testing;
        self.scratch.tests.insert(key, fits);
        fits
    }

    pub(super) fn apply(&mut self, start: usize, condition: &Condition, value: &Value, at: &At) {
        match (condition, value) {
            (Condition::Never, _) => self.report(at, ViolationKind::Unknown { forbidden: true }),
            (Condition::Unresolved, _) => self.doubt(),
            (Condition::Unchecked(reason), _) => self.leave_unchecked(reason),
            (Condition::Present(name, then), Value::Object(fields))
                if fields.contains_key(name) =>
            {
                self.include(start, *then);
            }
            (Condition::Names(node), Value::Object(fields)) => {
                for name in fields.keys() {
                    // The name is a passing value, so its address must not be remembered.
                    let tests = mem::take(&mut self.scratch.tests);
                    let fits = self.fits(*node, &name.as_str().into(), at);
                    self.scratch.tests = tests;
                    self.require(fits, "propertyNames", &at.child(PathStep::Key(name)));
                }
            }
            // The rest depend on what a patch leaves out.
            _ if self.reading.partial => self.doubt(),
            (Condition::Not(node), _) => {
                let fits = self.fits(*node, value, at);
                self.require(fits.map(|fits| !fits), "not", at);
            }
            (Condition::If(test, then, otherwise), _) => {
                match self
                    .fits(*test, value, at)
                    .map(|fits| if fits { then } else { otherwise })
                {
                    Some(Some(next)) => self.include(start, *next),
                    Some(None) => {}
                    None => self.doubt(),
                }
            }
            (Condition::Contains(node, wanted), Value::Array(items)) => {
                let verdicts = items.iter().map(|item| self.fits(*node, item, at));
                let is_met = has_count(verdicts, wanted);
                self.require(is_met, "contains", at);
            }
            _ => {}
        }
    }

    /// A union within a test, where it matters how many branches fit, and not which is closest.
    pub(super) fn test_union(&mut self, union: &Union, value: &Value, at: &At) {
        let (keyword, wanted) = match union.is_exclusive {
            true => ("oneOf", 1..=1),
            false => ("anyOf", 1..=u64::MAX),
        };
        let verdicts = union.branches.iter().map(|id| self.fits(*id, value, at));
        let is_met = has_count(verdicts, &wanted);
        self.require(is_met, keyword, at);
    }

    fn require(&mut self, is_met: Option<bool>, keyword: &str, at: &At) {
        match is_met {
            Some(true) => {}
            Some(false) => self.report(at, ViolationKind::Invalid(keyword.to_owned(), Value::Null)),
            None => self.doubt(),
        }
    }
}

/// Whether the number of fits is as wanted; `None` if the unknown ones decide it.
fn has_count(
    verdicts: impl Iterator<Item = Option<bool>>,
    wanted: &RangeInclusive<u64>,
) -> Option<bool> {
    let (least, most) = verdicts.fold((0, 0), |(least, most), fits| {
        (
            least + u64::from(fits == Some(true)),
            most + u64::from(fits != Some(false)),
        )
    });
    if wanted.is_empty() || most < *wanted.start() || least > *wanted.end() {
        return Some(false);
    }
    (wanted.contains(&least) && wanted.contains(&most)).then_some(true)
}
