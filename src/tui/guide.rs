//! Pages that explain the TUI itself.

use super::keymap::SECTIONS;
use crate::document::{Document, Tone};

const FILTERS: [(&str, &str); 4] = [
    ("text", "in the method, URL, operation or status"),
    (
        "field:value",
        "method, host, path, status, body, rule, resource",
    ),
    (
        "status:4xx,5xx",
        "any of several; also status:failed and status:pending",
    ),
    ("-method:GET", "all but these"),
];

pub fn help() -> Document {
    let mut document = Document::default();
    for (title, bindings) in SECTIONS {
        let keys = bindings.iter().map(|(keys, _, meaning)| (*keys, *meaning));
        add_section(&mut document, title, keys);
    }
    add_section(&mut document, "Filters", FILTERS.into_iter());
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

/// What stands in place of an empty list of exchanges.
pub fn waiting(instructions: &[String]) -> Document {
    let mut document = Document::default();
    document
        .paragraph(
            Tone::Plain,
            "No traffic yet. Run these in the shell that will run Terraform; c copies them.",
        )
        .gap();
    document.paragraph(Tone::Text, &instructions.join("\n"));
    document
}
