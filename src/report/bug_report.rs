//! What a provider's maintainer asks for, within the size of a GitHub comment.

use std::collections::HashSet;

use super::listing;
use super::markdown::{self, code, plain};
use crate::check::Report;
use crate::document::{self, text};
use crate::exchange::{Exchange, Side};
use crate::finding::{Finding, Severity};
use crate::resource::Provider;
use crate::traffic::Traffic;

/// GitHub takes 65,536 characters; the rest is for the reporter's own words.
const LIMIT: usize = 60_000;
const SECTION_LIMIT: usize = 5_000;
const MAX_EVIDENCE: usize = 4;

pub fn write(report: &Report, traffic: &dyn Traffic, providers: &[Provider]) -> String {
    let mut document = format!(
        "## Versions\n\n{}\n## Findings\n\n",
        code(&clip(&versions(providers), None))
    );
    let findings: Vec<_> = report
        .findings
        .iter()
        .filter(|f| f.severity > Severity::Note)
        .collect();
    let (mut resources, mut exchanges) = (HashSet::new(), HashSet::new());
    for (index, finding) in findings.iter().enumerate() {
        let mut section = markdown::finding(finding, traffic);
        if let Some(label) = finding
            .resource
            .as_ref()
            .filter(|label| resources.insert(*label))
        {
            section += &configuration(label, report);
        }
        let marked = finding
            .marks
            .iter()
            .map(|mark| &mark.exchange)
            .chain(&finding.exchanges);
        let mut proving: Vec<_> = marked
            .filter(|id| exchanges.insert(**id))
            .take(MAX_EVIDENCE)
            .collect();
        proving.sort_unstable();
        section.extend(
            proving
                .into_iter()
                .filter_map(|id| Some(evidence(&traffic.exchange(*id)?, &findings))),
        );
        if document.len() + section.len() > LIMIT {
            let left_out = text::count(findings.len() - index, "more finding");
            document += &format!(
                "{left_out} did not fit. Report one resource with `tfwire export --resource ADDRESS`.\n\n"
            );
            break;
        }
        document += &(section + "\n");
    }
    if findings.is_empty() {
        document += "tfwire found no errors or warnings.\n\n";
    }
    document
        + &format!(
            "Recorded with tfwire {}. Secrets are masked as `REDACTED` and a number.\n",
            env!("CARGO_PKG_VERSION")
        )
}

fn versions(providers: &[Provider]) -> String {
    let terraform = providers
        .iter()
        .find_map(|provider| provider.terraform_version.as_deref());
    let mut lines = vec![format!(
        "Terraform {}",
        terraform.unwrap_or("(version not recorded)")
    )];
    let described = providers.iter().map(|p| {
        format!(
            "{} {}",
            p.source,
            p.version.as_deref().unwrap_or("(version not recorded)")
        )
    });
    lines.extend(indexmap::IndexSet::<_>::from_iter(described));
    lines
        .iter()
        .map(|line| text::printable(line) + "\n")
        .collect()
}

fn configuration(label: &str, report: &Report) -> String {
    let rows = report
        .resources
        .iter()
        .filter(|resource| resource.label == label)
        .flat_map(|resource| &resource.attributes);
    let lines =
        rows.filter_map(|row| Some(format!("{} = {}", row.attribute, row.values[0].as_ref()?)));
    let lines: String = lines
        .map(|line| text::printable(&line).into_owned() + "\n")
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\nConfigured values:\n\n{}", code(&clip(&lines, None)))
    }
}

fn evidence(exchange: &Exchange, findings: &[&Finding]) -> String {
    let annotations = document::annotations(findings.iter().copied(), exchange.id());
    let sides = [Side::Request, Side::Response].map(|side| {
        let document = document::message(exchange, side, &annotations, false);
        code(&clip(
            &plain(|out| listing::page(out, &document)),
            document.anchors.first().map(|(_, line)| *line),
        ))
    });
    // `#7` would become a link to an issue.
    format!(
        "\n<details><summary>Exchange {}</summary>\n\n{}\n</details>\n",
        exchange.id().0,
        sides.join("\n")
    )
}

/// The first line, and as many as fit around the marked one.
fn clip(whole: &str, marked: Option<usize>) -> String {
    let lines: Vec<_> = whole
        .lines()
        .map(|line| text::keep_start(line, 400))
        .collect();
    let mut nearest: Vec<_> = (0..lines.len()).collect();
    nearest.sort_by_key(|&at| {
        if at == 0 {
            0
        } else {
            at.abs_diff(marked.unwrap_or(0))
        }
    });
    let mut used = 0;
    let kept: HashSet<_> = nearest
        .into_iter()
        .take_while(|&at| {
            used += lines[at].len() + 1;
            used <= SECTION_LIMIT
        })
        .collect();
    let shown = lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| match kept.contains(&at) {
            true => Some(line.as_str()),
            false => kept.contains(&at.wrapping_sub(1)).then_some("…"),
        });
    shown.collect::<Vec<_>>().join("\n")
}
