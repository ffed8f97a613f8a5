//! Repeats of one request, such as a poll, taken together.

use std::time::Duration;

use foldhash::HashMap;

use super::{Overview, Span};
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::traffic::Summary;
use crate::wire::operation::{self, Effect};

/// One exchange, or all the repeats of one request.
#[derive(Clone, Debug)]
pub struct Series {
    /// Never empty.
    pub members: Vec<ExchangeId>,
    pub span: Span,
    /// For a poll, the whole wait from its first request to its last answer.
    pub took: Duration,
}

/// The exchanges among which a write ends every series.
#[derive(PartialEq, Eq, Hash)]
enum Scope<'a> {
    /// An activity, and the number of its provider calls that had started.
    Call(usize, usize),
    Host(&'a str),
}

impl Series {
    pub fn single(summary: &Summary, now: Option<Timestamp>) -> Self {
        let span = Span::of(summary, now);
        Self {
            members: vec![summary.id],
            span,
            took: span.duration(),
        }
    }

    pub fn first(&self) -> ExchangeId {
        self.members.first().copied().unwrap_or_default()
    }

    /// The exchange that tells how things ended.
    pub fn last(&self) -> ExchangeId {
        self.members.last().copied().unwrap_or_default()
    }
}

impl Overview {
    /// Joins each request to an equal one before it, unless a different write for that resource came
    /// between them: the read before a change and the read after it are two facts.
    pub fn fold<'a>(&self, summaries: impl IntoIterator<Item = &'a Summary>) -> Vec<Series> {
        let mut all = Vec::<Series>::new();
        let mut open = HashMap::<_, HashMap<_, usize>>::default();
        for summary in summaries {
            let scope = self.scope(summary);
            // Beside known resources, the rest is logins and look-ups. Nobody waits between those.
            let is_poll = matches!(scope, Scope::Call(..)) || self.owners.is_empty();
            let in_scope = open.entry(scope).or_default();
            let request = request(summary);
            let single = Series::single(summary, self.now);
            if let Some(series) = in_scope.get(&request).map(|at| &mut all[*at]) {
                series.members.push(summary.id);
                series.span.end = series.span.end.max(single.span.end);
                series.took = match is_poll {
                    true => series.span.duration(),
                    false => series.took + single.took,
                };
                continue;
            }
            if !is_read(summary) {
                *in_scope = HashMap::default();
            }
            in_scope.insert(request, all.len());
            all.push(single);
        }
        all
    }

    fn scope<'a>(&self, summary: &'a Summary) -> Scope<'a> {
        match self.owners.get(&summary.id) {
            Some(&owner) => {
                let calls = self.activities[owner].calls.iter();
                Scope::Call(owner, calls.filter(|c| c.start <= summary.started).count())
            }
            None => Scope::Host(summary.url.host()),
        }
    }
}

/// Equal for the repeats of a request.
pub(super) fn request(summary: &Summary) -> (&str, &str, Option<&str>, u64) {
    let operation = summary.operation.as_deref();
    (
        &summary.method,
        summary.url.as_str(),
        operation,
        summary.request_digest,
    )
}

/// Whether its method, or the verb in its operation's name, says that it changes nothing.
pub fn is_read(summary: &Summary) -> bool {
    let named = || summary.operation.as_deref().and_then(operation::effect_of);
    matches!(&*summary.method, "GET" | "HEAD") || named() == Some(Effect::Read)
}
