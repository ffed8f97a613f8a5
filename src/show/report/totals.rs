//! `show --totals`.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::diagnosis::check::{CallCount, Totals};
use crate::show::document::text::{duration, printable};

pub fn write(out: &mut impl Write, totals: &Totals) -> io::Result<()> {
    heading(out, "operation")?;
    for ((host, operation), (count, types)) in &totals.operations {
        let types = Vec::from_iter(types.iter().map(String::as_str)).join(", ");
        row(
            out,
            count,
            format!("{operation}  {host}  {types}").trim_end(),
        )?;
    }
    if !totals.resource_types.is_empty() {
        writeln!(out)?;
        heading(out, "resource type")?;
    }
    totals
        .resource_types
        .iter()
        .try_for_each(|(name, count)| row(out, count, name))
}

fn heading(out: &mut impl Write, subject: &str) -> io::Result<()> {
    writeln!(out, " calls  repeats  refused      time  {subject}")
}

fn row(out: &mut impl Write, count: &CallCount, subject: &str) -> io::Result<()> {
    let CallCount {
        calls,
        repeats,
        refused,
        time,
        ..
    } = *count;
    writeln!(
        out,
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
