//! What each resource did, when, and how that ended: where the TUI and the reports start from.

mod axis;
mod series;
mod state;

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;

pub use axis::{Axis, LONGEST_PAUSE};
pub use series::{Series, is_read};
pub use state::State;

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::resource::{Action, ResourceChange};
use crate::model::traffic::{Summary, Traffic};

#[derive(Debug, Default)]
pub struct Overview {
    /// The resources, those that need attention first, and then the hosts.
    pub activities: Vec<Activity>,
    pub axis: Axis,
    /// The present, while the run is going on.
    pub now: Option<Timestamp>,
    /// The index in `activities` of each exchange's resource, where that is known.
    owners: HashMap<ExchangeId, usize>,
    citations: HashMap<ExchangeId, Vec<usize>>,
}

/// The part of a run that belongs to one resource, or a host's exchanges that belong to none.
#[derive(Debug, Default)]
pub struct Activity {
    pub label: String,
    pub is_host: bool,
    /// Its index in the report's resources.
    pub resource: Option<usize>,
    pub state: State,
    /// What the provider told Terraform, if it failed.
    pub error: Option<String>,
    /// Indexes of the report's findings, worst first, and the severity of the first.
    pub findings: Vec<usize>,
    pub severity: Option<Severity>,
    pub exchanges: Vec<ExchangeId>,
    /// When a provider was at work on it, and when a request was in flight. Each is in order, without overlaps.
    pub calls: Vec<Span>,
    pub requests: Vec<Span>,
    /// How long either was going on.
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Span {
    pub fn new(start: Timestamp, end: Timestamp) -> Self {
        let end = end.max(start);
        Self { start, end }
    }

    fn of(summary: &Summary, now: Option<Timestamp>) -> Self {
        let end = summary.ended.or(now);
        Self::new(summary.started, end.unwrap_or(summary.started))
    }

    pub fn duration(self) -> Duration {
        self.end.since(self.start)
    }
}

impl Overview {
    /// `now` is given while the run is going on.
    pub fn new(report: &Report, traffic: &dyn Traffic, now: Option<Timestamp>) -> Self {
        let mut activities = resources(report, traffic, now);
        activities.sort_by_key(|activity| (Reverse(activity.urgency()), activity.start()));
        let mut owners = HashMap::default();
        for (index, activity) in activities.iter().enumerate() {
            owners.extend(activity.exchanges.iter().map(|id| (*id, index)));
        }
        let mut hosts = IndexMap::<_, Vec<_>>::new();
        for summary in traffic.summaries() {
            if !owners.contains_key(&summary.id) {
                hosts
                    .entry(summary.url.host())
                    .or_default()
                    .push(summary.id);
            }
        }
        activities.extend(hosts.into_iter().map(|(host, exchanges)| {
            let mut activity = Activity {
                label: host.to_owned(),
                is_host: true,
                exchanges,
                ..Activity::default()
            };
            activity.measure(traffic, now);
            activity
        }));
        let of_calls = traffic.resources().iter().filter_map(call_span);
        let of_activities = activities.iter().flat_map(Activity::spans);
        Self {
            axis: Axis::new(of_calls.chain(of_activities).collect()),
            activities,
            now,
            owners,
            citations: citations(report),
        }
    }

    pub fn resources(&self) -> &[Activity] {
        &self.activities[..self.activities.partition_point(|a| !a.is_host)]
    }

    pub fn resource(&self, label: &str) -> Option<&Activity> {
        self.resources().iter().find(|a| a.label == label)
    }

    pub fn owner(&self, exchange: ExchangeId) -> Option<&Activity> {
        self.activities.get(*self.owners.get(&exchange)?)
    }

    /// The indexes of the findings that cite an exchange, worst first.
    pub fn citing(&self, exchange: ExchangeId) -> &[usize] {
        self.citations.get(&exchange).map_or(&[], Vec::as_slice)
    }

    /// The indexes of the activities that took any time, by their start.
    pub fn timeline(&self) -> Vec<usize> {
        let starts = self.activities.iter().map(Activity::start).zip(0..);
        let mut starts: Vec<_> = starts.filter(|(start, _)| start.is_some()).collect();
        starts.sort_unstable();
        starts.into_iter().map(|(_, index)| index).collect()
    }
}

fn resources(report: &Report, traffic: &dyn Traffic, now: Option<Timestamp>) -> Vec<Activity> {
    let mut known = IndexMap::<String, (Activity, Vec<&ResourceChange>)>::new();
    for (index, resource) in report.resources.iter().enumerate() {
        let activity = &mut known.entry(resource.label.clone()).or_default().0;
        activity.resource = Some(index);
        activity.exchanges.clone_from(&resource.exchanges);
        activity.state = State::Done(resource.action);
    }
    for change in traffic.resources() {
        let label = report.label(change);
        if change.address.is_some() || known.contains_key(&label) {
            known.entry(label).or_default().1.push(change);
        }
    }
    for (index, finding) in report.findings.iter().enumerate() {
        for label in finding.labels() {
            let activity = &mut known.entry(label).or_default().0;
            activity.findings.push(index);
            activity.severity = activity.severity.max(Some(finding.severity));
        }
    }
    let open = open_calls(report, traffic, now);
    for (label, _, _) in &open {
        known.entry(label.clone()).or_default();
    }
    let finished = known.into_iter().map(|(label, (mut activity, changes))| {
        activity.label = label;
        activity.calls = changes.iter().copied().filter_map(call_span).collect();
        activity.error = state::error(&changes);
        activity.state = State::after(&changes).unwrap_or(activity.state);
        for (_, action, span) in open.iter().filter(|(own, ..)| *own == activity.label) {
            activity.calls.push(*span);
            activity.state = match now {
                None => State::Unfinished(*action),
                Some(_) if activity.polls_since(span.start, traffic) => State::Polling(*action),
                Some(_) => State::Waiting(*action),
            };
        }
        activity.measure(traffic, now);
        activity
    });
    finished.collect()
}

/// The calls in flight, each with its resource. They last until now, or else to the last record.
fn open_calls(
    report: &Report,
    traffic: &dyn Traffic,
    now: Option<Timestamp>,
) -> Vec<(String, Action, Span)> {
    let last_record = || {
        let exchanges = traffic
            .summaries()
            .iter()
            .map(|summary| Span::of(summary, None));
        let calls = traffic.resources().iter().filter_map(call_span);
        exchanges.chain(calls).map(|span| span.end).max()
    };
    let end = now.or_else(last_record).unwrap_or_default();
    let calls = traffic.calls_in_flight().iter().filter_map(|change| {
        let span = Span::new(change.call()?.started, end);
        Some((report.label(change), change.action, span))
    });
    calls.collect()
}

fn citations(report: &Report) -> HashMap<ExchangeId, Vec<usize>> {
    let mut citations = HashMap::<_, Vec<_>>::default();
    for (index, finding) in report.findings.iter().enumerate() {
        let marked = finding.marks.iter().map(|mark| &mark.exchange);
        for id in finding.exchanges.iter().chain(marked) {
            let citing = citations.entry(*id).or_default();
            if citing.last() != Some(&index) {
                citing.push(index);
            }
        }
    }
    citations
}

fn call_span(change: &ResourceChange) -> Option<Span> {
    let call = change.call()?;
    Some(Span::new(call.started, call.ended))
}

impl Activity {
    fn measure(&mut self, traffic: &dyn Traffic, now: Option<Timestamp>) {
        let requests = self
            .summaries(traffic)
            .map(|summary| Span::of(summary, now));
        self.requests = axis::merge(requests.collect(), Duration::ZERO);
        self.calls = axis::merge(std::mem::take(&mut self.calls), Duration::ZERO);
        let all = axis::merge(self.spans().collect(), Duration::ZERO);
        self.took = match (all.first(), all.last()) {
            // Without the plugin tap, the waits between a resource's requests are all that is known.
            (Some(first), Some(last)) if self.calls.is_empty() && !self.is_host => {
                last.end.since(first.start)
            }
            _ => all.into_iter().map(Span::duration).sum(),
        };
    }

    /// Whether its latest request repeats an earlier one.
    fn polls_since(&self, start: Timestamp, traffic: &dyn Traffic) -> bool {
        let latest = self
            .exchanges
            .iter()
            .rev()
            .filter_map(|id| traffic.summary(*id));
        let mut latest = latest.take_while(|summary| summary.started >= start);
        let last = latest.next();
        last.is_some_and(|last| latest.any(|own| series::request(own) == series::request(last)))
    }

    pub fn summaries<'t>(&self, traffic: &'t dyn Traffic) -> impl Iterator<Item = &'t Summary> {
        self.exchanges.iter().filter_map(|id| traffic.summary(*id))
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        self.calls.iter().chain(&self.requests).copied()
    }

    pub fn start(&self) -> Option<Timestamp> {
        let firsts = self.calls.first().into_iter().chain(self.requests.first());
        firsts.map(|span| span.start).min()
    }

    pub fn end(&self) -> Option<Timestamp> {
        let lasts = self.calls.last().into_iter().chain(self.requests.last());
        lasts.map(|span| span.end).max()
    }

    /// How long a request of its own was in flight.
    pub fn api_time(&self) -> Duration {
        self.requests.iter().map(|span| span.duration()).sum()
    }

    /// The exchange to look at first: one that a finding marks, else the last write, else the last.
    pub fn main_exchange(&self, report: &Report, traffic: &dyn Traffic) -> Option<ExchangeId> {
        let findings = self.findings.iter().map(|at| &report.findings[*at]);
        let mut cited = findings.flat_map(|finding| {
            let marked = finding.marks.iter().map(|mark| &mark.exchange);
            marked.chain(finding.exchanges.iter().rev())
        });
        let last_write = || self.summaries(traffic).filter(|s| !is_read(s)).last();
        let own = cited.find(|id| self.exchanges.binary_search(id).is_ok());
        own.or_else(|| Some(&last_write()?.id))
            .or(self.exchanges.last())
            .copied()
    }

    fn urgency(&self) -> u8 {
        match (self.state, self.severity) {
            (State::Failed(_), _) => 6,
            (State::Waiting(_) | State::Polling(_) | State::Unfinished(_), _) => 5,
            (_, Some(Severity::Error)) => 4,
            (_, Some(Severity::Warning)) => 3,
            (State::Planned(_), _) => 2,
            (State::Done(Action::Read | Action::NoOp), _) => 0,
            (State::Done(_), _) => 1,
        }
    }
}
