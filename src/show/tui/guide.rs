//! Pages that explain the TUI itself.

use super::keymap::SECTIONS;
use crate::show::document::{Document, Tone};

const FILTERS: [(&str, &str); 5] = [
    ("text", "in the method, URL, operation or status"),
    (
        "field:value",
        "method, host, path, status, body, rule, resource",
    ),
    (
        "status:4xx,5xx",
        "any of several; also status:failed and status:pending",
    ),
    ("time:>1s", "slower than that; also <, and ms or m"),
    ("-method:GET", "all but these"),
];

const MARKS: [(&str, &str); 6] = [
    ("✗ ▲ •", "an error, a warning or a note concerns it"),
    ("×3", "a request and its repeats, with the whole wait"),
    ("*", "marked with m"),
    ("+", "has folded lines or resources"),
    ("≠", "the step at which a value changed"),
    ("■ ·", "a request is in flight; the provider waits or works"),
];

pub fn help() -> Document {
    let mut document = Document::default();
    for (title, bindings) in SECTIONS {
        let keys = bindings.iter().map(|(keys, _, meaning)| (*keys, *meaning));
        add_section(&mut document, title, keys);
    }
    add_section(&mut document, "Filters", FILTERS.into_iter());
    add_section(&mut document, "Marks", MARKS.into_iter());
    document
}

fn add_section<'a>(
    document: &mut Document,
    title: &str,
    entries: impl Iterator<Item = (&'a str, &'a str)>,
) {
    document.gap().line(0).add(Tone::Strong, title);
    for (name, meaning) in entries {
        document
            .line(1)
            .add(Tone::Accent, format!("{name:15}"))
            .hang()
            .add(Tone::Plain, meaning);
    }
}

pub fn about(about: &str, configuration: &str) -> Document {
    let mut document = Document::default();
    document
        .paragraph(Tone::Plain, about)
        .gap()
        .paragraph(Tone::Text, configuration);
    document
}
