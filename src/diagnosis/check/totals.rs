//! A run's calls, counted by operation and by resource type.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::diagnosis::calls::ownership::profile::Profile;
use crate::diagnosis::calls::problem::{ProblemKind, ProblemSource};
use crate::diagnosis::evidence::run::Run;
use crate::model::traffic::Summary;
use crate::spec::infer::looks_generated;
use crate::wire::value::text_fingerprint;

#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// By host and operation, the most calls first, each with the types that made them.
    pub operations: IndexMap<(String, String), (CallCount, BTreeSet<String>)>,
    pub resource_types: IndexMap<String, CallCount>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallCount {
    pub calls: usize,
    /// Reads that equal an earlier one, with no write between.
    pub repeats: usize,
    pub refused: usize,
    pub throttled: usize,
    pub time: Duration,
}

impl CallCount {
    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.repeats += other.repeats;
        self.refused += other.refused;
        self.throttled += other.throttled;
        self.time += other.time;
    }
}

impl Totals {
    pub fn of(run: &Run) -> Self {
        let (mut totals, mut reads) = (Self::default(), HashSet::default());
        for (digest, owner) in run.digests.iter().zip(&run.ownership.owners) {
            let Some(summary) = run.traffic.summary(digest.id) else {
                continue;
            };
            if !digest.is_read() && !reads.is_empty() {
                reads = HashSet::default();
            }
            let problem = digest
                .problem
                .as_deref()
                .filter(|own| matches!(own.source, ProblemSource::Status(_) | ProblemSource::Body));
            let count = CallCount {
                calls: 1,
                repeats: usize::from(
                    digest.is_read() && !reads.insert((digest.route, digest.arguments)),
                ),
                refused: usize::from(problem.is_some()),
                throttled: usize::from(
                    problem.is_some_and(|own| own.kind == ProblemKind::Throttled),
                ),
                time: summary.duration().unwrap_or_default(),
            };
            let owner = owner.as_ref().map(|owner| owner.call);
            let key = (
                summary.url.authority().to_owned(),
                operation(summary, owner.map(|call| &run.profiles[call])),
            );
            let (total, types) = totals.operations.entry(key).or_default();
            total.add(count);
            if let Some(name) = owner
                .map(|call| &run.timeline.calls[call].change.type_name)
                .filter(|name| !name.is_empty())
            {
                types.insert(name.clone());
                totals
                    .resource_types
                    .entry(name.clone())
                    .or_default()
                    .add(count);
            }
        }
        totals
            .operations
            .sort_by(|_, a, _, b| b.0.calls.cmp(&a.0.calls));
        totals
            .resource_types
            .sort_by(|_, a, _, b| b.calls.cmp(&a.calls));
        totals
    }

    /// The sum of one count, and the operation with the largest share of it.
    pub fn sum(&self, count: fn(&CallCount) -> usize) -> Option<(usize, &str)> {
        let each = self
            .operations
            .iter()
            .map(|((_, name), (own, _))| (count(own), name.as_str()));
        let (_, most) = each.clone().max_by_key(|(count, _)| *count)?;
        Some((each.map(|(count, _)| count).sum(), most))
    }
}

/// Its name, or else its method and its path with `{id}` for what says which object is meant.
fn operation(summary: &Summary, owner: Option<&Profile>) -> String {
    if let Some(name) = &summary.operation {
        return name.to_string();
    }
    let is_id = |segment: &str| {
        looks_generated(segment)
            || owner.is_some_and(|own| own.keys.contains(&text_fingerprint(segment)))
    };
    let segments = summary.url.path().split('/').map(|own| {
        if !own.is_empty() && is_id(own) {
            "{id}"
        } else {
            own
        }
    });
    let part = summary.url.query_pairs().find(|(_, text)| text.is_empty());
    let part = part.map(|(name, _)| format!("?{name}")).unwrap_or_default();
    format!(
        "{} {}{part}",
        summary.method,
        Vec::from_iter(segments).join("/")
    )
}
