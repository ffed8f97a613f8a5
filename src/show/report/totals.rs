//! The totals, for `show --totals` and the TUI.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::diagnosis::check::{CallCount, Totals};
use crate::show::document::text::{duration, printable};

pub fn write(out: &mut impl Write, totals: &Totals) -> io::Result<()> {
    writeln!(out, "{}", heading("operation"))?;
    for ((host, operation), (count, types)) in &totals.operations {
        writeln!(
            out,
            "{}",
            row(count, &operation_subject(host, operation, types))
        )?;
    }
    if !totals.resource_types.is_empty() {
        writeln!(out)?;
        writeln!(out, "{}", heading("resource type"))?;
    }
    totals
        .resource_types
        .iter()
        .try_for_each(|(name, count)| writeln!(out, "{}", row(count, name)))
}

pub fn operation_subject(host: &str, operation: &str, types: &BTreeSet<String>) -> String {
    let types = Vec::from_iter(types.iter().map(String::as_str)).join(", ");
    format!("{operation}  {host}  {types}")
        .trim_end()
        .to_owned()
}

pub fn heading(subject: &str) -> String {
    format!(" calls  repeats  refused      time  {subject}")
}

pub fn row(count: &CallCount, subject: &str) -> String {
    let CallCount {
        calls,
        repeats,
        refused,
        time,
        ..
    } = *count;
    format!(
        "{calls:6} {repeats:8} {refused:8} {:>9}  {}",
        duration(time),
        printable(subject)
    )
}

pub fn json(totals: &Totals) -> Value {
    let with_counts = |mut row: Value, count: &CallCount| {
        row["calls"] = count.calls.into();
        row["repeats"] = count.repeats.into();
        row["refused"] = count.refused.into();
        row["time_ms"] = (count.time.as_micros() as f64 / 1e3).into();
        row
    };
    let operations = totals
        .operations
        .iter()
        .map(|((host, operation), (count, types))| {
            with_counts(
                json!({"host": host, "operation": operation, "resource_types": types}),
                count,
            )
        });
    let types = totals
        .resource_types
        .iter()
        .map(|(name, count)| with_counts(json!({"type": name}), count));
    json!({"version": 1, "operations": Vec::from_iter(operations), "resource_types": Vec::from_iter(types)})
}
