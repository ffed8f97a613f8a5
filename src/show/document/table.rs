//! A resource's attributes across the four steps.

use indexmap::IndexMap;
use unicode_width::UnicodeWidthStr;

use super::{Document, Tone, text};
use crate::diagnosis::check::{AttributeRow, Report};
use crate::diagnosis::finding::{Severity, Step};
use crate::show::overview::Activity;

const FIRST_TITLE: &str = "attribute";
const GAP: &str = "  ";
pub const CHANGE_LEGEND: &str = "≠ marks the step at which a value changed";

pub struct AttributeLine<'a> {
    pub attribute: &'a str,
    /// One for each of `Step::ALL`.
    pub cells: Vec<(Tone, String)>,
    pub has_change: bool,
}

/// Those whose value changed come first, then what was configured, sent, returned or only stored.
pub fn rows<'a>(activity: &Activity, report: &'a Report) -> Vec<AttributeLine<'a>> {
    let resource = activity.resource.and_then(|at| report.resources.get(at));
    let attributes = resource.into_iter().flat_map(|found| &found.attributes);
    let mut attributes: Vec<_> = attributes.collect();
    attributes.sort_by_key(|row| row.values.iter().position(Option::is_some));
    let mut rows: Vec<_> = attributes.into_iter().map(row).collect();
    rows.sort_by_key(|row| !row.has_change);
    rows
}

fn row(row: &AttributeRow) -> AttributeLine<'_> {
    let cell = |(step, value): (&Step, &Option<String>)| match value.as_deref() {
        value if row.broken == Some(*step) => (
            Tone::Finding(Severity::Error),
            format!("≠ {}", value.unwrap_or("nothing")),
        ),
        Some(value) => (Tone::Plain, value.to_owned()),
        None => (Tone::Faint, "-".to_owned()),
    };
    AttributeLine {
        attribute: &row.attribute,
        cells: Step::ALL.iter().zip(&row.values).map(cell).collect(),
        has_change: row.broken.is_some(),
    }
}

pub fn titles() -> impl Iterator<Item = &'static str> {
    std::iter::once(FIRST_TITLE).chain(Step::ALL.iter().map(|step| step.name()))
}

pub fn document(rows: &[AttributeLine], width: usize) -> Document {
    let mut document = Document::default();
    add(&mut document, rows, width);
    document
}

/// What had to be cut stands whole in folded lines under its row.
pub(super) fn add(document: &mut Document, rows: &[AttributeLine], width: usize) {
    let mut wanted: Vec<_> = titles().map(str::len).collect();
    for row in rows {
        let texts = std::iter::once(row.attribute).chain(row.cells.iter().map(|cell| &*cell.1));
        for (most, content) in wanted.iter_mut().zip(texts) {
            *most = text::printable(content).width().max(*most);
        }
    }
    let room = width.saturating_sub(GAP.len() * Step::ALL.len()).max(30);
    let widths = text::share(room, &wanted);
    let last = widths.len() - 1;
    let fill = |content: String, column: usize| match column == last {
        true => content,
        false => text::pad(content, widths[column]) + GAP,
    };
    document.line(0);
    for (column, title) in titles().enumerate() {
        document.add(
            Tone::Faint,
            fill(text::keep_start(title, widths[column]), column),
        );
    }
    for row in rows {
        let name = text::keep_end(row.attribute, widths[0]);
        let is_name_cut = name != row.attribute;
        let parent = document.line(0).add(Tone::Key, fill(name, 0)).last_line();
        let mut cut = IndexMap::<_, Vec<_>>::new();
        for (column, ((tone, value), step)) in (1..).zip(row.cells.iter().zip(Step::ALL)) {
            let shown = text::keep_start(value, widths[column]);
            if shown != text::printable(value) {
                cut.entry(value).or_default().push(step.name());
            }
            document.add(*tone, fill(shown, column));
        }
        if is_name_cut {
            document.line(2).add(Tone::Key, row.attribute);
        }
        for (value, steps) in cut {
            let steps = format!("{}: ", steps.join(", "));
            document
                .line(2)
                .add(Tone::Faint, steps)
                .add(Tone::Text, value);
        }
        if document.last_line() > parent {
            document.nest_under(parent);
            document.folded.insert(parent);
        }
    }
    if rows.iter().any(|row| row.has_change) {
        document.paragraph(Tone::Faint, CHANGE_LEGEND);
    }
}
