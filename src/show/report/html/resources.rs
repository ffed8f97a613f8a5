//! The page's resources, by unit and module.

use indexmap::IndexMap;

use super::HtmlPage;
use super::phrase::{Phrase, class};
use crate::diagnosis::finding::{Rule, Severity};
use crate::model::exchange::ExchangeId;
use crate::show::document::{self, outcome, state_tone, summary, symbol, table, text};
use crate::show::overview::{Activity, Series};

/// With more resources than this, only the modules that need attention start open.
const FEW: usize = 12;

/// The resources of one module, or with no name those of the root.
pub struct ResourceSection {
    pub name: Option<Phrase>,
    pub states: String,
    pub is_open: bool,
    /// Those that need attention, or all of a few.
    pub listed: Vec<ResourceEntry>,
    pub folded: Vec<ResourceEntry>,
}

pub struct ResourceEntry {
    pub heading: ResourceHeading,
    pub state: String,
    pub state_class: &'static str,
    /// Each with its number on the page.
    pub findings: Vec<(usize, Severity, Rule, Phrase)>,
    pub trouble: Option<Phrase>,
    /// Each with its cells, and their classes.
    pub attributes: Vec<(Phrase, Vec<(&'static str, Phrase)>)>,
    pub has_change: bool,
    pub calls: Vec<CallLine>,
}

/// What the list and the timeline both say of a resource.
pub struct ResourceHeading {
    pub number: usize,
    pub name: Phrase,
    pub mark: Option<(Severity, &'static str)>,
    pub took: String,
}

/// An exchange, or the last of a request's repeats.
pub struct CallLine {
    pub id: ExchangeId,
    pub link: String,
    pub start: String,
    pub status: String,
    pub status_class: &'static str,
    pub took: String,
    pub label: Phrase,
}

pub fn sections(page: &HtmlPage) -> Vec<ResourceSection> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for activity in page.activities.iter().filter(|own| !own.is_host) {
        groups.entry(activity.group).or_default().push(*activity);
    }
    let are_few = groups.values().map(Vec::len).sum::<usize>() <= FEW;
    let each = groups.into_iter().map(|(group, members)| {
        let prefix = group.map(|at| &page.run.overview.groups[at].prefix);
        let urgent = members
            .iter()
            .take_while(|own| own.needs_attention())
            .count();
        let is_whole = members.len() <= FEW || (urgent == 0 && group.is_some());
        let mut listed = Vec::from_iter(members.iter().map(|own| ResourceEntry::new(own, page)));
        ResourceSection {
            name: prefix.map(|prefix| Phrase::literal(prefix.trim_end_matches([':', '.']))),
            states: summary::states(members.iter().copied()),
            is_open: are_few || urgent > 0,
            folded: listed.split_off(if is_whole { members.len() } else { urgent }),
            listed,
        }
    });
    each.collect()
}

impl ResourceHeading {
    pub fn new(activity: &Activity, name: &str, page: &HtmlPage) -> Self {
        let took = activity.start().map(|_| text::duration(activity.took));
        Self {
            number: page.resource_number(activity),
            name: Phrase::literal(name),
            mark: activity
                .severity
                .map(|severity| (severity, symbol(severity))),
            took: took.unwrap_or_default(),
        }
    }
}

impl ResourceEntry {
    fn new(activity: &Activity, page: &HtmlPage) -> Self {
        let run = page.run;
        let findings = activity.findings.iter().map(|at| &run.report.findings[*at]);
        let findings = findings
            .filter(|own| page.findings.iter().any(|shown| std::ptr::eq(*shown, *own)))
            .map(|own| {
                (
                    page.finding_number(own),
                    own.severity,
                    own.rule,
                    Phrase::prose(&own.message),
                )
            });
        let rows = table::rows(activity, run.report);
        let attributes = rows.iter().map(|row| {
            let cells = row
                .cells
                .iter()
                .map(|(tone, value)| (class(*tone), Phrase::literal(value)));
            (Phrase::literal(row.attribute), cells.collect())
        });
        let trouble = document::unexplained_error(activity, run.report).or(activity.wait.clone());
        let series = run.overview.fold(activity.summaries(run.traffic));
        Self {
            heading: ResourceHeading::new(activity, run.overview.name_in_group(activity), page),
            state: activity.state.name(),
            state_class: class(state_tone(activity.state)),
            findings: findings.collect(),
            trouble: trouble.as_deref().map(Phrase::literal),
            attributes: attributes.collect(),
            has_change: rows.iter().any(|row| row.has_change),
            calls: series
                .iter()
                .filter_map(|own| CallLine::new(own, page))
                .collect(),
        }
    }
}

impl CallLine {
    fn new(series: &Series, page: &HtmlPage) -> Option<Self> {
        let summary = page.run.traffic.summary(series.last())?;
        let (tone, status) = outcome(summary);
        let repeats = match series.members.len() {
            1 => String::new(),
            times => format!(" (the last of {times}, since {})", series.first()),
        };
        Some(Self {
            id: summary.id,
            link: page.link(summary.id, None)?,
            start: text::offset(page.run.overview.axis.offset(series.span.start)),
            status,
            status_class: class(tone),
            took: text::duration(series.took),
            label: Phrase::literal(&(summary.label() + &repeats)),
        })
    }
}
