//! A finding as a compiler would print it, and what the checks covered. Every format that people
//! read takes its findings from here.

use unicode_width::UnicodeWidthStr;

use super::{Document, Tone, excerpt, text};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Mark, Place, Step, TrailEntry};
use crate::model::event::Notice;
use crate::model::exchange::{Exchange, ExchangeId, Side};
use crate::model::traffic::Traffic;

const NAMED_RESOURCES: usize = 8;

/// Loads an exchange that a finding marks.
type Load<'a> = &'a dyn Fn(ExchangeId) -> Option<Exchange>;

pub fn finding(finding: &Finding, load: Load) -> Document {
    let mut document = Document::default();
    add(&mut document, finding, load);
    document
}

pub fn findings<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    traffic: &dyn Traffic,
) -> Document {
    let mut document = Document::default();
    for finding in findings {
        add(document.gap(), finding, &|id| traffic.exchange(id));
    }
    if document.lines.is_empty() {
        document.paragraph(Tone::Faint, "No finding cites this exchange.");
    }
    document
}

pub(super) fn add(document: &mut Document, finding: &Finding, load: Load) {
    let (severity, rule) = (finding.severity, finding.rule);
    document
        .line(0)
        .mark(severity)
        .add(Tone::Finding(severity), format!("{severity}[{rule}]"))
        .add(Tone::Strong, format!(": {}", finding.message));
    if let Some(origin) = finding.origin() {
        arrow(document).add(Tone::Plain, origin);
    }
    if let [_, others @ ..] = &finding.resources[..]
        && !others.is_empty()
    {
        let more = others
            .len()
            .checked_sub(NAMED_RESOURCES + 1)
            .map(|more| format!(" and {} more", more + 1));
        let named = others[..others.len().min(NAMED_RESOURCES)].join(", ");
        arrow(document).add(
            Tone::Plain,
            format!("also {named}{}", more.unwrap_or_default()),
        );
    }
    if let Some(files) = finding.files_in_short() {
        arrow(document).add(Tone::Plain, files);
    }
    if finding.only_repeats_terraform() {
        return;
    }
    for entry in &finding.trail {
        add_trail_entry(document, entry, finding);
    }
    if let (true, Some(mark)) = (finding.trail.is_empty(), finding.marks.first())
        && let Some(exchange) = load(mark.exchange)
    {
        add_excerpt(document, mark, &exchange, Tone::Finding(severity));
    }
    for note in &finding.notes {
        fact(document).add(Tone::Plain, note);
    }
    fact(document)
        .add(Tone::Strong, format!("blame: {}", finding.blame))
        .add(Tone::Plain, ".");
    if let Some(help) = &finding.help {
        document.add(Tone::Plain, format!(" {help}"));
    }
}

fn arrow(document: &mut Document) -> &mut Document {
    document.line(2).add(Tone::Key, "--> ").hang()
}

fn fact(document: &mut Document) -> &mut Document {
    document.line(3).add(Tone::Key, "= ").hang()
}

fn quoted(document: &mut Document) -> &mut Document {
    document.line(3).add(Tone::Key, "| ").hang()
}

fn add_trail_entry(document: &mut Document, entry: &TrailEntry, finding: &Finding) {
    document
        .line(3)
        .add(Tone::Plain, format!("{:<13} ", entry.heading()))
        .hang()
        .add(Tone::Plain, &entry.text);
    if let Some(id) = entry.exchange {
        document.link(id, Some(&place_of(entry, finding)));
    }
}

/// Where in its exchange a line of a trail leads. One that quotes no field goes to what the finding
/// marks there, such as a missing field, unless another line quotes that.
pub fn place_of(entry: &TrailEntry, finding: &Finding) -> Place {
    let side = match entry.step {
        Step::Returned => Side::Response,
        _ => Side::Request,
    };
    let is_quoted = |mark: &Mark| {
        let mut others = finding
            .trail
            .iter()
            .filter(|own| own.exchange == entry.exchange);
        others.any(|own| own.place.as_ref() == Some(&mark.place))
    };
    let mut marks = finding
        .marks
        .iter()
        .filter(|mark| Some(mark.exchange) == entry.exchange);
    let marked = marks.find(|mark| side_of(&mark.place) == side && !is_quoted(mark));
    let place = entry.place.as_ref().or(marked.map(|mark| &mark.place));
    place.cloned().unwrap_or(Place::Body(side, String::new()))
}

pub fn side_of(place: &Place) -> Side {
    match place {
        Place::Body(side, _) => *side,
        Place::Parameter(_) => Side::Request,
    }
}

fn add_excerpt(document: &mut Document, mark: &Mark, exchange: &Exchange, tone: Tone) {
    let (method, url) = (&exchange.request.method, &exchange.request.url);
    let (id, host, path) = (mark.exchange, url.host(), url.path());
    let side = match side_of(&mark.place) {
        Side::Request => "request",
        Side::Response => "response",
    };
    arrow(document)
        .add(Tone::Plain, format!("{id} {method} {host}{path} ({side})"))
        .link(id, Some(&mark.place));
    let Some(excerpt) = excerpt::of(exchange, &mark.place) else {
        return;
    };
    for (index, line) in excerpt.lines.iter().enumerate() {
        quoted(document).add(Tone::Plain, line);
        if index == excerpt.marked {
            let text = line.trim_start();
            let carets = "^".repeat(text.width().clamp(1, 40));
            quoted(document)
                .add(Tone::Plain, " ".repeat(line.len() - text.len()))
                .add(tone, format!("{carets} {}", mark.label));
        }
    }
}

pub fn coverage(report: &Report, notices: &[Notice]) -> Document {
    let mut document = Document::default();
    let exchanges = text::count(report.exchanges, "exchange");
    document.paragraph(Tone::Strong, &format!("{exchanges} checked."));
    document.paragraph(Tone::Plain, &report.basis());
    let against_schema = match report.coverage.checked {
        0 => "None was also held against an API description, which --schema can name.".to_owned(),
        checked => format!("{checked} were also held against an API description."),
    };
    document.gap().paragraph(Tone::Plain, &against_schema);
    for (reason, count) in &report.coverage.unchecked {
        document
            .line(2)
            .add(Tone::Plain, format!("{count} were not: "))
            .hang()
            .add(Tone::Plain, reason);
    }
    for remark in notices
        .iter()
        .map(|notice| &notice.message)
        .chain(&report.coverage.remarks)
    {
        document.gap().paragraph(Tone::Caution, remark);
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnosis::finding::{Blame, Rule, Severity};
    use crate::show::document::annotations;

    #[test]
    fn a_line_leads_to_the_field_that_it_quotes_and_not_to_another_that_is_marked() {
        let id = ExchangeId(1);
        let entry =
            |at| TrailEntry::new(Step::Returned, Some(id), String::new()).quoting_answer(at);
        let finding = Finding::new(Rule("a"), Severity::Error, Blame::Api, "")
            .marking_answer(id, "/status", "")
            .with_trail([Some("/reason"), Some("/status"), None].map(entry));
        let place = |at: &str| Place::Body(Side::Response, at.into());
        let places = finding.trail.iter().map(|entry| place_of(entry, &finding));
        assert_eq!(
            Vec::from_iter(places),
            ["/reason", "/status", ""].map(place)
        );
        let marked = annotations([&finding].into_iter(), id)
            .into_iter()
            .map(|own| own.place);
        assert_eq!(Vec::from_iter(marked), ["/status", "/reason"].map(place));
    }
}
