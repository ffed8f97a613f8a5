//! One resource: its attributes across the four steps, its exchanges and its findings.

use unicode_width::UnicodeWidthStr;

use super::{Document, Tone, finding, outcome, text};
use crate::check::{AttributeRow, Report, ResourceReport};
use crate::finding::{Severity, Step};
use crate::traffic::Traffic;

pub fn resource(
    resource: &ResourceReport,
    report: &Report,
    traffic: &dyn Traffic,
    width: usize,
) -> Document {
    let mut document = Document::default();
    document
        .line(0)
        .add(Tone::Accent, &resource.label)
        .add(Tone::Faint, format!("  {}", resource.action.name()));
    if !resource.attributes.is_empty() {
        add_table(&mut document, &resource.attributes, width);
    }
    let heading = document
        .gap()
        .line(0)
        .add(
            Tone::Faint,
            text::count(resource.exchanges.len(), "exchange"),
        )
        .last_line();
    for summary in resource
        .exchanges
        .iter()
        .filter_map(|id| traffic.summary(*id))
    {
        let (tone, status) = outcome(summary);
        document
            .line(2)
            .add(Tone::Faint, format!("{:<5} ", summary.id.to_string()))
            .add(tone, format!("{status:4} "));
        document.hang().add(Tone::Plain, summary.label());
    }
    document.nest_under(heading);
    let own = report
        .findings
        .iter()
        .filter(|found| found.resource.as_ref() == Some(&resource.label));
    own.for_each(|found| finding::add(document.gap(), found, &|id| traffic.exchange(id)));
    document
}

/// Broken rows come first.
fn add_table(document: &mut Document, rows: &[AttributeRow], width: usize) {
    let widest_name = rows
        .iter()
        .map(|row| row.attribute.width())
        .max()
        .unwrap_or(0);
    let name_width = widest_name.clamp(9, (width / 3).max(9));
    let widest_value = rows
        .iter()
        .flat_map(|row| row.values.iter().flatten())
        .map(|value| value.width() + 2)
        .max()
        .unwrap_or(0);
    let column = (width.saturating_sub(name_width) / Step::ALL.len())
        .saturating_sub(1)
        .min(widest_value.max(10))
        .max(6);
    let cell = |content: &str| format!(" {}", text::pad(text::keep_start(content, column), column));
    document
        .gap()
        .line(0)
        .add(Tone::Faint, text::pad("attribute".into(), name_width));
    for step in Step::ALL {
        document.add(Tone::Faint, cell(step.name()));
    }
    let (broken, sound): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.broken.is_some());
    for row in broken.into_iter().chain(sound) {
        document.line(0).add(
            Tone::Key,
            text::pad(text::keep_end(&row.attribute, name_width), name_width),
        );
        for (step, value) in Step::ALL.iter().zip(&row.values) {
            match (row.broken == Some(*step), value) {
                (true, value) => document.mark(Severity::Error).add(
                    Tone::Finding(Severity::Error),
                    cell(&format!("✗ {}", value.as_deref().unwrap_or("nothing"))),
                ),
                (false, Some(value)) => document.add(Tone::Plain, cell(value)),
                (false, None) => document.add(Tone::Faint, cell("-")),
            };
        }
    }
}
