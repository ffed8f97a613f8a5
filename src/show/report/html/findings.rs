//! A finding on the page, with its value's steps side by side.

use indexmap::IndexSet;

use super::HtmlPage;
use super::phrase::Phrase;
use super::verdict::{capitalised, culprit};
use crate::diagnosis::finding::{Finding, Mark, Place, Rule, Severity, Step, TrailEntry};
use crate::model::exchange::{ExchangeId, Side};
use crate::show::document::excerpt::{self, Excerpt};
use crate::show::document::{place_of, side_of, symbol};

const MAX_LINKS: usize = 12;

pub struct FindingCard {
    pub number: usize,
    pub severity: Severity,
    pub symbol: &'static str,
    pub rule: Rule,
    pub message: Phrase,
    pub origin: Option<Phrase>,
    pub other_resources: Vec<Phrase>,
    pub steps: Vec<StepColumn>,
    /// For a finding with no trail: the lines around what it marks.
    pub excerpt: Option<(EvidenceLine, Excerpt)>,
    pub notes: Vec<Phrase>,
    pub culprit: &'static str,
    pub help: Option<Phrase>,
    /// The exchanges that no line leads to, with their links.
    pub further_exchanges: Vec<(ExchangeId, String)>,
}

pub struct StepColumn {
    pub step: Step,
    pub is_break: bool,
    pub lines: Vec<EvidenceLine>,
}

pub struct EvidenceLine {
    pub value: Phrase,
    /// The exchange that it is from, such as `#7 CreateVpc`.
    pub source: Option<Phrase>,
    pub link: Option<String>,
}

impl FindingCard {
    pub fn new(finding: &Finding, page: &HtmlPage) -> Self {
        let excerpt = match (&finding.trail[..], finding.marks.first()) {
            ([], Some(mark)) => excerpt_of(mark, page).map(|lines| {
                (
                    line(&mark.label, Some((mark.exchange, &mark.place)), page),
                    lines,
                )
            }),
            _ => None,
        };
        let mut linked = Vec::from_iter(finding.trail.iter().filter_map(|entry| entry.exchange));
        if excerpt.is_some() {
            linked.push(finding.marks[0].exchange);
        }
        let marked = finding.marks.iter().map(|mark| mark.exchange);
        let cited = IndexSet::<_>::from_iter(marked.chain(finding.exchanges.iter().copied()));
        let further = cited
            .into_iter()
            .filter(|id| !linked.contains(id))
            .filter_map(|id| {
                let mark = finding.marks.iter().find(|mark| mark.exchange == id);
                Some((id, page.link(id, mark.map(|mark| &mark.place))?))
            });
        // A message may start with a name, whose case matters.
        let starts_with_word = finding
            .message
            .split(' ')
            .next()
            .is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        Self {
            number: page.finding_number(finding),
            severity: finding.severity,
            symbol: symbol(finding.severity),
            rule: finding.rule,
            message: match starts_with_word {
                true => Phrase::prose(&capitalised(&finding.message)),
                false => Phrase::prose(&finding.message),
            },
            origin: finding.origin().map(|origin| Phrase::literal(&origin)),
            other_resources: finding
                .labels()
                .skip(1)
                .map(|label| Phrase::literal(&label))
                .collect(),
            steps: steps(finding, page),
            excerpt,
            notes: finding
                .notes
                .iter()
                .map(|note| Phrase::prose(note))
                .collect(),
            culprit: culprit(finding.blame),
            help: finding.help.as_deref().map(Phrase::prose),
            further_exchanges: further.take(MAX_LINKS).collect(),
        }
    }
}

/// All four steps for a value, and otherwise only those that have a line.
fn steps(finding: &Finding, page: &HtmlPage) -> Vec<StepColumn> {
    if finding.trail.is_empty() {
        return Vec::new();
    }
    let is_about_value = finding
        .trail
        .iter()
        .any(|entry| entry.step == Step::Configured);
    let step_of = |mark: &Mark| match side_of(&mark.place) {
        Side::Request => Step::Sent,
        Side::Response => Step::Returned,
    };
    // A breach of a schema is where its first mark is.
    let broken = finding.broken.or(finding
        .breach
        .as_ref()
        .and(finding.marks.first())
        .map(step_of));
    let columns = Step::ALL.iter().map(|&step| {
        let entries = finding.trail.iter().filter(|entry| entry.step == step);
        let mut lines = Vec::from_iter(entries.map(|entry| of_entry(entry, finding, page)));
        // A trail leaves out the refusal that the message quotes.
        if lines.is_empty() {
            let mark = finding.marks.iter().find(|mark| step_of(mark) == step);
            lines.extend(mark.and_then(|mark| of_mark(mark, page)));
        }
        let is_break = broken == Some(step) && finding.severity > Severity::Note;
        StepColumn {
            step,
            is_break,
            lines,
        }
    });
    columns
        .filter(|column| is_about_value || !column.lines.is_empty())
        .collect()
}

fn of_entry(entry: &TrailEntry, finding: &Finding, page: &HtmlPage) -> EvidenceLine {
    let place = place_of(entry, finding);
    line(&entry.text, entry.exchange.map(|id| (id, &place)), page)
}

fn of_mark(mark: &Mark, page: &HtmlPage) -> Option<EvidenceLine> {
    let excerpt = excerpt_of(mark, page)?;
    let quoted = excerpt
        .lines
        .get(excerpt.marked)?
        .trim()
        .trim_end_matches(',');
    Some(line(quoted, Some((mark.exchange, &mark.place)), page))
}

/// `None` for an exchange that the page was narrowed to leave out.
fn excerpt_of(mark: &Mark, page: &HtmlPage) -> Option<Excerpt> {
    page.link(mark.exchange, None)?;
    excerpt::of(&page.run.traffic.exchange(mark.exchange)?, &mark.place)
}

/// A text that starts with its exchange's label is shown without, since the source has that.
fn line(text: &str, from: Option<(ExchangeId, &Place)>, page: &HtmlPage) -> EvidenceLine {
    let summary = from.and_then(|(id, _)| page.run.traffic.summary(id));
    let rest = summary.and_then(|summary| text.strip_prefix(&summary.label())?.strip_prefix("   "));
    let source = summary.map(|summary| match summary.label() {
        label if label == text => summary.id.to_string(),
        label => format!("{} {label}", summary.id),
    });
    EvidenceLine {
        value: Phrase::literal(&rest.unwrap_or(text).replace("   (", " (")),
        source: source.as_deref().map(Phrase::literal),
        link: from.and_then(|(id, place)| page.link(id, Some(place))),
    }
}
