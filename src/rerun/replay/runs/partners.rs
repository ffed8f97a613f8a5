//! Finds the old run's partner for a request of the new one, as a replay of the old run would find its answer.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::run::{ComparedRun, RequestGroup, ResourceHash};
use crate::model::traffic::Traffic;
use crate::rerun::replay::bindings::Bindings;
use crate::rerun::replay::call::Call;
use crate::rerun::replay::catalog::RequestCatalog;
use crate::rerun::replay::miss;

/// How many unpaired requests are compared in search of the nearest, the earliest first.
const WINDOW: usize = 64;

pub struct Partners<'a, T> {
    traffic: &'a T,
    groups: &'a [RequestGroup],
    catalog: RequestCatalog,
    /// Nothing is ever bound, since a new request comes with the old run's values.
    bindings: Bindings,
    /// For each group its class, its shape and its route.
    keys: Vec<(usize, u64, u64)>,
    /// The unpaired groups of each class, and of each route: within their resource, and among all.
    by_class: HashMap<usize, BTreeSet<usize>>,
    by_route: HashMap<(ResourceHash, u64), BTreeSet<usize>>,
    /// Those of the new run.
    new_shapes: HashSet<(ResourceHash, u64)>,
}

impl<'a, T: Traffic> Partners<'a, T> {
    pub fn new(
        traffic: &'a T,
        old: &'a ComparedRun,
        new: &ComparedRun,
        mut bindings: Bindings,
    ) -> Self {
        let new_shapes = new.groups.iter().flat_map(|group| {
            let (shape, _) = new.shape(&group.call);
            group.scopes().map(move |scope| (scope, shape))
        });
        let mut partners = Self {
            traffic,
            groups: &old.groups,
            catalog: RequestCatalog::new(traffic, &mut bindings),
            bindings,
            keys: Vec::new(),
            by_class: HashMap::default(),
            by_route: HashMap::default(),
            new_shapes: new_shapes.collect(),
        };
        for (at, group) in old.groups.iter().enumerate() {
            let class = partners.catalog.class_of(&group.call).unwrap_or(usize::MAX);
            let (shape, route) = old.shape(&group.call);
            partners.keys.push((class, shape, route));
            partners.by_class.entry(class).or_default().insert(at);
            for scope in group.scopes() {
                partners
                    .by_route
                    .entry((scope, route))
                    .or_default()
                    .insert(at);
            }
        }
        partners
    }

    /// `call` is that of the `new` group, with the old run's ids.
    pub fn equal(&self, call: &Call, new: &RequestGroup, scope: ResourceHash) -> Option<usize> {
        let (class, _) = self.catalog.find(call, self.traffic, &self.bindings)?;
        let mut waiting = self.by_class.get(&class)?.iter().copied();
        waiting.find(|at| self.may_pair(*at, new, scope))
    }

    /// On the same route. One whose like is still to come in the new run is passed over, unless this `is_last_chance`.
    pub fn nearest(
        &self,
        call: &Call,
        new: &RequestGroup,
        scope: ResourceHash,
        (shape, route): (u64, u64),
        is_last_chance: bool,
    ) -> Option<usize> {
        let is_free = |at: &usize| {
            let (_, own, _) = self.keys[*at];
            is_last_chance || own == shape || !self.new_shapes.contains(&(scope, own))
        };
        let waiting = self
            .by_route
            .get(&(scope, route))?
            .iter()
            .copied()
            .take(WINDOW);
        let mut waiting = Vec::from_iter(
            waiting
                .filter(is_free)
                .filter(|at| self.may_pair(*at, new, scope)),
        );
        if waiting.len() > 1 {
            let classes = waiting.iter().map(|at| self.keys[*at].0);
            let (class, _) =
                miss::nearest_among(classes, call, &self.catalog, self.traffic, &self.bindings)?;
            waiting.retain(|at| self.keys[*at].0 == class);
        }
        waiting.first().copied()
    }

    pub fn has_shape(&self, at: usize, shape: u64) -> bool {
        self.keys[at].1 == shape
    }

    /// A write never pairs with that of another resource. A read may, since resources share look-ups.
    fn may_pair(&self, at: usize, new: &RequestGroup, scope: ResourceHash) -> bool {
        let owner = self.groups[at].owner;
        let is_foreign = owner.zip(new.owner).is_some_and(|(old, new)| old != new);
        (scope.is_none() || owner == scope) && (!is_foreign || new.call.is_read())
    }

    pub fn take(&mut self, at: usize) {
        let (class, _, route) = self.keys[at];
        for scope in self.groups[at].scopes() {
            self.by_route.entry((scope, route)).or_default().remove(&at);
        }
        let others = self.by_class.entry(class).or_default();
        others.remove(&at);
        if others.is_empty() {
            self.catalog.use_up(class);
        }
    }

    pub fn unpaired(&self) -> Vec<usize> {
        self.by_class.values().flatten().copied().collect()
    }
}
