//! What the rules mean: for `explain`, and as the page `docs/rules.md`.

use std::io::{self, Write};

use crate::diagnosis::finding::Rule;
use crate::diagnosis::rules;
use crate::diagnosis::rules::definition::Definition;

pub fn list(out: &mut impl Write) -> io::Result<()> {
    for rule in rules::ALL {
        writeln!(out, "{:21} {}", rule.name, rule.summary)?;
    }
    writeln!(out, "\nFor one rule in full: tfwire explain RULE")
}

/// Markdown that also reads well as plain text.
pub fn rule(out: &mut impl Write, rule: Rule) -> io::Result<()> {
    let Definition {
        summary,
        detail,
        example,
        next_step,
        ..
    } = rules::definition(rule);
    let example: String = example
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    writeln!(
        out,
        "## {rule}\n\nFires when {summary}.\n\n{detail}\n\n{example}\nNext: {next_step}"
    )
}

pub fn page(out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "# Rules\n\n{INTRODUCTION}\n\n| Rule | Fires when |\n|---|---|"
    )?;
    for Definition { name, summary, .. } in rules::ALL {
        writeln!(out, "| [`{name}`](#{name}) | {summary} |")?;
    }
    rules::ALL
        .iter()
        .try_for_each(|listed| writeln!(out).and_then(|()| rule(out, listed.rule())))
}

const INTRODUCTION: &str = "\
This page is the output of `tfwire explain --all`.

An **error** means that harm was shown: a call or a resource failed, or a later read contradicts what was asked. A \
**warning** is wrong by the schema or very likely wrong, with no harm shown. A **note** is harmless or unproven; notes \
are counted, and listed with `--notes`. The blame is `config`, `provider`, `api` or `unknown`.";
