//! What each resource did, when, and how that ended: where the TUI and the reports start from.

mod axis;
mod groups;
mod series;
mod state;

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;

pub use axis::{Axis, LONGEST_PAUSE};
pub use groups::ResourceGroup;
pub use series::{Series, is_read};
pub use state::State;

use crate::diagnosis::check::Report;
use crate::diagnosis::finding::Severity;
use crate::diagnosis::stalls::Stall;
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::resource::{Action, Mode, Phase, RemovalManner, ResourceChange, in_unit};
use crate::model::traffic::{Summary, Traffic};

#[derive(Debug, Default)]
pub struct Overview {
    /// The resources, those that need attention first, and then the hosts.
    pub activities: Vec<Activity>,
    pub groups: Vec<ResourceGroup>,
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
    pub mode: Mode,
    /// The index of the innermost group that it is in.
    pub group: Option<usize>,
    /// Its index in the report's resources.
    pub resource: Option<usize>,
    pub state: State,
    /// What the provider told Terraform, if it failed.
    pub error: Option<String>,
    /// What a call that has not ended waits for.
    pub wait: Option<String>,
    /// That wait has lasted too long to be usual.
    pub is_stalled: bool,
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
        Self::with_stalls(report, traffic, now, &[])
    }

    pub fn with_stalls(
        report: &Report,
        traffic: &dyn Traffic,
        now: Option<Timestamp>,
        stalls: &[Stall],
    ) -> Self {
        let mut activities = resources(report, traffic, now);
        // A call may have ended since its stall was found.
        for activity in activities.iter_mut().filter(|own| own.wait.is_some()) {
            if let Some(stall) = stalls.iter().find(|stall| stall.label == activity.label) {
                (activity.wait, activity.is_stalled) = (Some(stall.reason.clone()), true);
            }
        }
        activities.sort_by_key(|activity| (Reverse(activity.urgency()), activity.start()));
        let groups = groups::assign(&mut activities, report.has_units);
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
            groups,
            now,
            owners,
            citations: citations(report),
        }
    }

    pub fn resources(&self) -> &[Activity] {
        &self.activities[..self.activities.partition_point(|a| !a.is_host)]
    }

    /// Without data sources and provider blocks.
    pub fn managed(&self) -> impl Iterator<Item = &Activity> {
        self.resources().iter().filter(|own| own.is_managed())
    }

    pub fn members(&self, group: &ResourceGroup) -> impl Iterator<Item = &Activity> {
        group.members.iter().map(|index| &self.activities[*index])
    }

    /// An activity's label without its unit and its module.
    pub fn name_in_group<'a>(&self, activity: &'a Activity) -> &'a str {
        let prefix = activity.group.map(|group| &self.groups[group].prefix);
        &activity.label[prefix.map_or(0, String::len)..]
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

    /// The indexes of the activities that took any time, in the order of their lanes.
    pub fn timeline(&self) -> Vec<usize> {
        let lanes = self.activities.iter().map(Activity::lane).zip(0..);
        let mut lanes: Vec<_> = lanes.filter(|(lane, _)| lane.is_some()).collect();
        lanes.sort_unstable();
        lanes.into_iter().map(|(_, index)| index).collect()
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
    for removal in traffic.removals() {
        let action = match removal.manner {
            RemovalManner::Replace => Action::Replace,
            RemovalManner::Requested | RemovalManner::Destroy => Action::Delete,
            RemovalManner::Deposed => continue,
        };
        let unit = removal.unit.as_deref().filter(|_| report.has_units);
        let (activity, changes) = known.entry(in_unit(unit, &removal.address)).or_default();
        if !changes.iter().any(|change| change.phase == Phase::Apply) {
            activity.state = State::Planned(action);
        }
    }
    let open = open_calls(report, traffic, now);
    for (label, _, _) in &open {
        known.entry(label.clone()).or_default();
    }
    let finished = known.into_iter().map(|(label, (mut activity, changes))| {
        activity.mode = match changes.first() {
            Some(change) => change.mode,
            None => mode_of(&label, report.has_units),
        };
        activity.label = label;
        activity.calls = changes.iter().copied().filter_map(call_span).collect();
        activity.error = state::error(&changes);
        activity.state = State::after(&changes).unwrap_or(activity.state);
        for (_, call, span) in open.iter().filter(|(own, ..)| *own == activity.label) {
            activity.calls.push(*span);
            let latest = activity.latest_since(span.start, traffic);
            activity.state = match (now, latest) {
                (None, _) => State::Unfinished(call.action),
                (_, Some((_, 2..))) => State::Polling(call.action),
                _ => State::Waiting(call.action),
            };
            (activity.mode, activity.wait) = (call.mode, Some(wait_after(latest)));
        }
        activity.measure(traffic, now);
        activity
    });
    finished.collect()
}

/// For a resource that only a plan, a log or a finding names.
fn mode_of(label: &str, has_units: bool) -> Mode {
    match &label[groups::prefixes(label, has_units).1..] {
        name if name.starts_with("data.") => Mode::Data,
        name if name.starts_with("provider[") => Mode::Provider,
        _ => Mode::Managed,
    }
}

/// All that is known of a wait that is too short to count as a stall.
fn wait_after(latest: Option<(&Summary, usize)>) -> String {
    let Some((summary, times)) = latest else {
        return "no answer from the API yet".into();
    };
    let label = summary.label();
    match (summary.status, times) {
        (None, _) if summary.failed => format!("{label} got no answer"),
        (None, _) => format!("{label} has no answer yet"),
        (Some(status), 1) => format!("{label} was the last request: {status}"),
        (Some(status), _) => format!("{label} was asked {times} times: {status}"),
    }
}

/// When the recording last grew.
pub fn last_record(traffic: &dyn Traffic) -> Timestamp {
    let exchanges = traffic.summaries().iter().map(|own| Span::of(own, None));
    let calls = traffic.resources().iter().filter_map(call_span);
    let ends = exchanges.chain(calls).map(|span| span.end);
    ends.max().unwrap_or_default()
}

/// The calls in flight, each with its resource. They last until now, or else to the last record.
fn open_calls<'t>(
    report: &Report,
    traffic: &'t dyn Traffic,
    now: Option<Timestamp>,
) -> Vec<(String, &'t ResourceChange, Span)> {
    let end = now.unwrap_or_else(|| last_record(traffic));
    let calls = traffic.calls_in_flight().iter().filter_map(|change| {
        let span = Span::new(change.call()?.started, end);
        Some((report.label(change), change, span))
    });
    calls.collect()
}

fn citations(report: &Report) -> HashMap<ExchangeId, Vec<usize>> {
    let mut citations = HashMap::<_, Vec<_>>::default();
    for (index, finding) in report.findings.iter().enumerate() {
        let marked = finding.marks.iter().map(|mark| &mark.exchange);
        let quoted = finding.trail.iter().flat_map(|entry| &entry.exchange);
        for id in finding.exchanges.iter().chain(marked).chain(quoted) {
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

    /// Its latest request, and how often it has made that.
    fn latest_since<'t>(
        &self,
        start: Timestamp,
        traffic: &'t dyn Traffic,
    ) -> Option<(&'t Summary, usize)> {
        let latest = self
            .exchanges
            .iter()
            .rev()
            .filter_map(|id| traffic.summary(*id));
        let mut latest = latest.take_while(|summary| summary.started >= start);
        let last = latest.next()?;
        let repeats = latest.filter(|own| series::request(own) == series::request(last));
        Some((last, 1 + repeats.count()))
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

    pub fn is_managed(&self) -> bool {
        !self.is_host && self.mode == Mode::Managed
    }

    /// Orders the timeline: by start, with data sources and hosts after the resources.
    pub fn lane(&self) -> Option<(bool, Timestamp)> {
        Some((!self.is_managed(), self.start()?))
    }

    /// Whether it failed, has an error or a warning, or has not come to an end.
    pub fn needs_attention(&self) -> bool {
        self.urgency() >= Urgency::InFlight
    }

    fn urgency(&self) -> Urgency {
        match (self.state, self.severity) {
            (State::Failed(_), _) => Urgency::Failed,
            (State::Unfinished(_), _) => Urgency::Stuck,
            _ if self.is_stalled => Urgency::Stuck,
            (_, Some(Severity::Error)) => Urgency::Error,
            (_, Some(Severity::Warning)) => Urgency::Warning,
            (State::Waiting(_) | State::Polling(_), _) => Urgency::InFlight,
            (State::Planned(_), _) => Urgency::Planned,
            _ if !self.is_managed() => Urgency::LookUp,
            (State::Done(Action::Read | Action::NoOp), _) => Urgency::Unchanged,
            (State::Done(_), _) => Urgency::Changed,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    LookUp,
    Unchanged,
    Changed,
    Planned,
    InFlight,
    Warning,
    Error,
    Stuck,
    Failed,
}
