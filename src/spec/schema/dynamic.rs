//! `$dynamicRef`, whose target depends on the references that led to it.
//!
//! A schema is compiled once for each scope that it is reached in, so the walk over a value needs
//! no notion of scope. A file without dynamic anchors has one scope.

use super::Site;
use super::resources::split_fragment;

/// Real schemas have two or three, and a made-up one could have exponentially many.
const MAX_SCOPES: usize = 64;
/// `$recursiveAnchor`, the forerunner of `$dynamicAnchor`, has no name.
const RECURSIVE: &str = "";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DynamicScope {
    Known(usize),
    PastLimit,
}

/// Each holds the outermost schema of every dynamic anchor on the way.
pub struct Scopes<'d>(Vec<Vec<(&'d str, Site<'d>)>>);

impl DynamicScope {
    pub const EMPTY: Self = Self::Known(0);
}

impl<'d> Scopes<'d> {
    pub fn new() -> Self {
        Self(vec![Vec::new()])
    }

    /// The scope within `site`, when it is reached from `outer`.
    pub fn enter(&mut self, outer: DynamicScope, site: Site<'d>) -> DynamicScope {
        let DynamicScope::Known(index) = outer else {
            return outer;
        };
        let recursive = site.is("$recursiveAnchor").then_some((RECURSIVE, site));
        let offered = site.dynamic_anchors().chain(recursive);
        let fresh: Vec<_> = offered
            .filter(|(name, _)| self.bound(outer, name).is_none())
            .collect();
        if fresh.is_empty() {
            return outer;
        }
        let anchors = [&self.0[index][..], &fresh].concat();
        let address = |(_, site): &(&str, Site)| &raw const *site.value;
        let is_same = |known: &Vec<_>| known.iter().map(address).eq(anchors.iter().map(address));
        match self.0.iter().position(is_same) {
            Some(index) => DynamicScope::Known(index),
            None if self.0.len() == MAX_SCOPES => DynamicScope::PastLimit,
            None => {
                self.0.push(anchors);
                DynamicScope::Known(self.0.len() - 1)
            }
        }
    }

    /// Where a dynamic reference leads, given where a plain one would.
    pub fn target(
        &self,
        scope: DynamicScope,
        reference: &str,
        plain: Site<'d>,
    ) -> Option<Site<'d>> {
        let (_, name) = split_fragment(reference);
        if name != RECURSIVE && plain.text("$dynamicAnchor") != Some(name) {
            return Some(plain);
        }
        (scope != DynamicScope::PastLimit).then(|| self.bound(scope, name).unwrap_or(plain))
    }

    fn bound(&self, scope: DynamicScope, name: &str) -> Option<Site<'d>> {
        let DynamicScope::Known(index) = scope else {
            return None;
        };
        let mut anchors = self.0[index].iter();
        anchors.find_map(|(known, site)| (*known == name).then_some(*site))
    }
}
