//! A run as one web page that needs no network.
//!
//! The summary, the findings, the resources and the timeline are plain markup, so they show where
//! a CI server forbids scripts. The exchanges are data that `page.js` lists and opens on demand.

mod exchanges;
mod markup;
mod resources;

use std::io::{self, Write};

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;

use super::markdown::plain;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::resource::Provider;
use crate::model::traffic::Summary;
use crate::show::document::{self, CheckedRun, summary};
use crate::show::overview::Activity;
use markup::{Markup, escape};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// A run, and the parts of it that were asked for.
pub struct HtmlPage<'a> {
    pub run: CheckedRun<'a>,
    pub providers: &'a [Provider],
    pub findings: &'a [&'a Finding],
    pub activities: &'a [&'a Activity],
    /// Sorted by id.
    pub exchanges: &'a [&'a Summary],
}

impl HtmlPage<'_> {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let title = format!(
            "tfwire: {}",
            summary::headline(self.findings.iter().copied())
        );
        let hash = BASE64_STANDARD.encode(digest(&SHA256, SCRIPT.as_bytes()));
        // Should captured text ever become markup, it can still neither run nor fetch anything.
        let policy = format!(
            "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'"
        );
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
"#
        )?;
        let sections = [
            ("Findings", self.findings()),
            ("Resources", resources::list(self)),
            ("Timeline", resources::timeline(self)),
            ("Exchanges", exchanges::CONTROLS.to_owned()),
            ("Checks", self.checks()),
        ];
        let sections = sections.iter().filter(|(_, content)| !content.is_empty());
        write!(out, "<nav>")?;
        for (name, _) in sections.clone() {
            write!(out, r##"<a href="#{}">{name}</a>"##, name.to_lowercase())?;
        }
        write!(out, "</nav>\n<main>\n<h1>{title}</h1>\n{}", self.summary())?;
        for (name, content) in sections {
            let id = name.to_lowercase();
            writeln!(
                out,
                "<section id=\"{id}\"><h2>{name}</h2>\n{content}</section>"
            )?;
        }
        writeln!(out, "</main>")?;
        exchanges::write_data(out, self)?;
        writeln!(out, "<script>{SCRIPT}</script>")
    }

    fn markup(&self) -> Markup<'_> {
        Markup::new(self.exchanges)
    }

    fn summary(&self) -> String {
        let mut html = format!("<p>{}", summary::extent(self.run));
        let resources = self.activities.iter().filter(|activity| !activity.is_host);
        if let Some(slowest) = resources.max_by_key(|activity| activity.took)
            && slowest.took.as_secs() > 0
        {
            let (label, split) = (escape(&slowest.label), document::time_split(slowest));
            html += &format!(" The slowest was <code>{label}</code>, at {split}");
        }
        let all = self.run.traffic.summaries();
        if self.exchanges.len() < all.len() {
            html += &format!(" This page has {} of the exchanges.", self.exchanges.len());
        }
        for omission in summary::omissions(self.run.report, self.run.traffic) {
            html += &format!("\n<p><strong>Not seen:</strong> {}", escape(omission));
        }
        let started = all.first().map(|first| first.started.calendar());
        let started =
            started.map(|t| format!("{} {:02}:{:02} UTC", t.date(), t.hour(), t.minute()));
        let versions = summary::versions(self.providers).into_iter();
        let versions = versions.filter(|_| !self.providers.is_empty());
        let own = format!("tfwire {}", env!("CARGO_PKG_VERSION"));
        let facts: Vec<_> = started.into_iter().chain(versions).chain([own]).collect();
        html + &format!("\n<p class=faint>{}\n", escape(&facts.join(" · ")))
    }

    fn findings(&self) -> String {
        let is_note = |finding: &&Finding| finding.severity == Severity::Note;
        let (notes, serious): (Vec<&Finding>, Vec<&Finding>) =
            self.findings.iter().copied().partition(is_note);
        let mut html: String = serious.iter().map(|found| self.finding(found)).collect();
        if !notes.is_empty() {
            let count = document::text::count(notes.len(), "note");
            let notes: String = notes.iter().map(|found| self.finding(found)).collect();
            html += &format!("<details><summary>{count}</summary>\n{notes}</details>\n");
        }
        html
    }

    fn finding(&self, finding: &Finding) -> String {
        const MAX_LINKS: usize = 12;
        let markup = self.markup();
        let shown = markup.document(&document::finding(finding, &|id| {
            self.run.traffic.exchange(id)
        }));
        let mut cited = IndexMap::new();
        let marked = finding
            .marks
            .iter()
            .map(|mark| (mark.exchange, Some(&mark.place)));
        for (id, place) in marked.chain(finding.exchanges.iter().map(|id| (*id, None))) {
            cited.entry(id).or_insert(place);
        }
        let links = cited.into_iter().filter_map(|(id, place)| {
            let attributes = markup.link(id, place)?;
            Some(format!(" <a {attributes}>{id}</a>"))
        });
        let links: String = links.take(MAX_LINKS).collect();
        let evidence = match links.is_empty() {
            true => links,
            false => format!("<p class=evidence>Evidence:{links}</p>"),
        };
        let (severity, anchor) = (finding.severity, self.anchor(finding));
        format!(
            "<article class=\"finding is-{severity}\" id=\"{anchor}\">{shown}{evidence}</article>\n"
        )
    }

    /// By the finding's place in the report.
    fn anchor(&self, finding: &Finding) -> String {
        let index = self.run.report.findings.element_offset(finding);
        format!("finding-{}", index.unwrap_or_default() + 1)
    }

    fn checks(&self) -> String {
        let CheckedRun {
            report, traffic, ..
        } = self.run;
        let summary = plain(|out| super::text::summary(out, report, traffic, true));
        let lines = summary
            .lines()
            .map(|line| line.trim_start_matches("tfwire: "));
        let items: String = lines.map(|line| format!("<li>{}", escape(line))).collect();
        format!("<p>{}<ul>{items}</ul>", escape(&report.basis()))
    }
}
