//! What a provider's maintainer asks for, within the size of a GitHub comment.

use std::collections::HashSet;

use super::markdown::{self, code, folded, inline_code};
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::{Exchange, Side};
use crate::model::resource::Provider;
use crate::show::document::{self, CheckedRun, Document, summary, text};

/// GitHub takes 65,536 characters; the rest is for the reporter's own words.
const LIMIT: usize = 60_000;
const MAX_EVIDENCE: usize = 3;
/// Of one side of an exchange.
const MAX_LINES: usize = 14;
const LINE_WIDTH: usize = 300;

pub fn write(findings: &[&Finding], run: CheckedRun, providers: &[Provider]) -> String {
    let serious = findings.iter().filter(|f| f.severity > Severity::Note);
    let findings: Vec<_> = serious.copied().collect();
    let mut report = markdown::opening(&findings, run);
    for version in summary::versions(providers) {
        report += &format!("- {}\n", inline_code(&version));
    }
    report += "\n";
    let (mut tabled, mut quoted) = (HashSet::new(), HashSet::new());
    for (index, finding) in findings.iter().enumerate() {
        let mut section = markdown::finding(index + 1, finding, run, &mut tabled);
        let marked = finding.marks.iter().map(|mark| &mark.exchange);
        // The exchanges of a finding's further resources only repeat those of its first.
        let is_own = |id: &&_| {
            let owner = run.overview.owner(**id).zip(finding.labels().next());
            finding.marks.is_empty() || owner.is_none_or(|(owner, first)| owner.label == first)
        };
        let cited = marked.chain(finding.exchanges.iter().rev().filter(is_own));
        let mut proving: Vec<_> = cited
            .filter(|id| quoted.insert(**id))
            .take(MAX_EVIDENCE)
            .collect();
        proving.sort_unstable();
        let exchanges = proving.iter().filter_map(|id| run.traffic.exchange(**id));
        let blocks: Vec<_> = exchanges.map(|e| evidence(&e, &findings)).collect();
        if !blocks.is_empty() {
            let title = text::count(blocks.len(), "exchange");
            section += &format!("\n{}", folded(&title, &code(&blocks.join("\n"))));
        }
        if report.len() + section.len() > LIMIT {
            let left_out = text::count(findings.len() - index, "more finding");
            report += &format!(
                "{left_out} did not fit. Report one resource with `tfwire export --resource ADDRESS`.\n\n"
            );
            break;
        }
        report += &(section + "\n");
    }
    let version = env!("CARGO_PKG_VERSION");
    report
        + &format!(
            "Recorded with tfwire {version}. Secrets are masked as `REDACTED` and a number.\n"
        )
}

fn evidence(exchange: &Exchange, findings: &[&Finding]) -> String {
    let annotations = document::annotations(findings.iter().copied(), exchange.id());
    let [request, response] = [Side::Request, Side::Response].map(|side| {
        let mut document = document::message(exchange, side, &annotations, false);
        // An answer with no body has its reason in the headers, if anywhere.
        let is_bare_refusal = side == Side::Response
            && exchange
                .response
                .as_ref()
                .is_some_and(|r| r.status >= 400 && r.body.size == 0);
        if is_bare_refusal {
            document.folded.clear();
        }
        excerpt(&document)
    });
    format!("{} {request}{response}", exchange.id())
}

/// The first line, and those nearest to the marked one.
fn excerpt(document: &Document) -> String {
    let is_shown = |number: &usize| !document.folded.contains(number);
    let lines: Vec<_> = document.unfolded_lines().filter(is_shown).collect();
    let marked = document.anchors.first().map_or(0, |(_, line)| *line);
    let centre = lines.partition_point(|line| *line < marked);
    let start = centre
        .saturating_sub(MAX_LINES / 2)
        .min(lines.len().saturating_sub(MAX_LINES));
    let kept = |at: usize| at == 0 || (start..start + MAX_LINES).contains(&at);
    let shown = lines
        .iter()
        .enumerate()
        .filter_map(|(at, number)| match kept(at) {
            true => Some(text::keep_start(&document.plain_line(*number), LINE_WIDTH) + "\n"),
            false => kept(at - 1).then(|| "…\n".to_owned()),
        });
    shown.collect()
}
