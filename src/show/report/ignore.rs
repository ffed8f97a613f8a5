//! The `[[ignore]]` tables that accept a report's errors and warnings.

use std::io::{self, Write};

use crate::diagnosis::check::Report;

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for (rule, resource, field) in &report.acceptable {
        writeln!(out, "\n[[ignore]]\nrule = \"{rule}\"")?;
        for (key, text) in [("resource", resource), ("field", field)] {
            if let Some(text) = text {
                writeln!(out, "{key} = {}", toml::Value::from(literal(text)))?;
            }
        }
    }
    Ok(())
}

/// A glob for just this text. Brackets are plain in these patterns, and `?` stands in for any other sign of a glob.
fn literal(text: &str) -> String {
    text.replace(['*', '{', '}', '\\'], "?")
}
