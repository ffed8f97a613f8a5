//! The lines of a summary that only a suite has.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::diagnosis::check::SuiteReport;
use crate::diagnosis::conformance::UsageReport;
use crate::show::document::text::{count, printable};
use crate::wire::listing::some_of;

/// Of each list, unless all are asked for.
const NAMED: usize = 3;

pub fn write(out: &mut impl Write, suite: &SuiteReport, in_full: bool) -> io::Result<()> {
    let named = if in_full { usize::MAX } else { NAMED };
    let mut lines = Vec::from_iter(
        suite
            .unreadable
            .iter()
            .map(|why| format!("tfwire: not checked: {why}")),
    );
    lines.extend(
        suite
            .coverage
            .iter()
            .flat_map(|usage| coverage(usage, named)),
    );
    lines
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))
}

fn coverage(usage: &UsageReport, named: usize) -> Vec<String> {
    let operations = count(usage.called + usage.uncalled.len(), "operation");
    let mut lines = vec![format!(
        "tfwire: the suite calls {} of the {operations} on the paths that it uses.",
        usage.called
    )];
    lines.extend((!usage.uncalled.is_empty()).then(|| {
        format!(
            "  never called: {}",
            some_of(usage.uncalled.iter().map(String::as_str), named)
        )
    }));
    let fields = usage.sent + usage.unsent.values().map(|own| own.len()).sum::<usize>();
    lines.extend((fields > 0).then(|| {
        format!(
            "tfwire: it sends {} of their {}.",
            usage.sent,
            count(fields, "request field")
        )
    }));
    let mut unsent = Vec::from_iter(&usage.unsent);
    unsent.sort_by_key(|(_, fields)| Reverse(fields.len()));
    lines.extend(unsent.iter().take(named).map(|(operation, fields)| {
        format!(
            "  never sent to {operation}: {}",
            some_of(fields.iter().map(String::as_str), named)
        )
    }));
    lines.extend((unsent.len() > named).then(|| {
        format!(
            "  and fields of {} more, which --notes lists",
            unsent.len() - named
        )
    }));
    lines
}
