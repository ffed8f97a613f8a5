//! The page's resources, and its timeline.

use std::fmt::Write;

use super::HtmlPage;
use super::markup::{class, escape, toned};
use crate::diagnosis::finding::Finding;
use crate::show::document::timeline::{self, Cell};
use crate::show::document::{self, Tone, state_tone, symbol, table, text};
use crate::show::overview::Activity;

/// The cells of a bar. Each is wide enough to see on a phone.
const RESOLUTION: usize = 300;
/// More resources than this stay closed, even if a value changed.
const MAX_OPEN: usize = 10;

pub fn list(page: &HtmlPage) -> String {
    let resources = page
        .activities
        .iter()
        .enumerate()
        .filter(|(_, a)| !a.is_host);
    resources
        .map(|(index, activity)| resource(page, index, activity))
        .collect()
}

fn resource(page: &HtmlPage, index: usize, activity: &Activity) -> String {
    let rows = table::rows(activity, page.run.report);
    let is_open = index < MAX_OPEN && rows.iter().any(|row| row.has_change);
    let mut html = format!(
        "<details class=resource id=resource-{index}{}><summary><code>{}{}</code> {} {}</summary>",
        if is_open { " open" } else { "" },
        mark(activity),
        escape(&activity.label),
        toned(state_tone(activity.state), &activity.state.name()),
        toned(Tone::Faint, &took(activity)),
    );
    let findings = activity
        .findings
        .iter()
        .map(|at| &page.run.report.findings[*at]);
    let is_on_page = |own: &&Finding| page.findings.iter().any(|found| std::ptr::eq(*found, *own));
    for finding in findings.filter(is_on_page) {
        let rule = toned(Tone::Finding(finding.severity), finding.rule.name());
        let (anchor, message) = (page.anchor(finding), escape(&finding.message));
        let _ = write!(html, "<p><a href=\"#{anchor}\">{rule}</a> {message}");
    }
    if let Some(error) = document::unexplained_error(activity, page.run.report) {
        let _ = write!(html, "<p>{}", toned(Tone::Bad, &error));
    }
    html += &attributes(&rows);
    html += &page
        .markup()
        .document(&document::resource_exchanges(activity, page.run));
    html + "</details>\n"
}

fn mark(activity: &Activity) -> String {
    let mark = |severity| toned(Tone::Finding(severity), symbol(severity)) + " ";
    activity.severity.map(mark).unwrap_or_default()
}

fn took(activity: &Activity) -> String {
    let took = activity.start().map(|_| text::duration(activity.took));
    took.unwrap_or_default()
}

fn attributes(rows: &[table::AttributeLine]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut html = String::from("<div class=scroller tabindex=0><table class=attributes><tr>");
    html.extend(table::titles().map(|title| format!("<th scope=col>{title}")));
    for row in rows {
        let _ = write!(html, "<tr><th scope=row>{}", escape(row.attribute));
        for (tone, value) in &row.cells {
            let _ = write!(html, "<td class={}>{}", class(*tone), escape(value));
        }
    }
    html += "</table></div>";
    if rows.iter().any(|row| row.has_change) {
        let _ = write!(html, "<p class=faint>{}</p>", table::CHANGE_LEGEND);
    }
    html
}

pub fn timeline(page: &HtmlPage) -> String {
    let axis = &page.run.overview.axis;
    let timed = page
        .activities
        .iter()
        .enumerate()
        .filter(|(_, a)| a.start().is_some());
    let mut timed: Vec<_> = timed.collect();
    if timed.is_empty() {
        return String::new();
    }
    timed.sort_by_key(|(_, activity)| activity.start());
    let remark = timeline::pause_remark(axis).map(|remark| format!("; {remark}"));
    let ticks = timeline::ticks(axis, 5).into_iter();
    let ticks: String = ticks.map(|tick| format!("<span>{tick}</span>")).collect();
    let mut html = format!(
        "<p class=faint><i class=\"swatch request\"></i> a request is in flight \
         <i class=\"swatch wait\"></i> the provider waits or works{}</p>\
         <div class=lane><div class=ticks>{ticks}</div></div>\n",
        remark.unwrap_or_default()
    );
    for (index, activity) in timed {
        let label = escape(&activity.label);
        let name = match activity.is_host {
            true => format!("<span class=faint>{label}</span>"),
            false => format!(
                "<a href=\"#resource-{index}\">{}{label}</a>",
                mark(activity)
            ),
        };
        let _ = write!(
            html,
            "<div class=lane>{name}<span>{}</span><svg role=img viewBox=\"0 0 {RESOLUTION} 9\" \
             preserveAspectRatio=none><title>{}</title>",
            took(activity),
            document::time_split(activity)
        );
        let mut left = 0;
        for (cell, width) in timeline::bar(activity, axis, RESOLUTION) {
            let _ = match cell {
                Cell::Idle => Ok(()),
                Cell::Wait => write!(html, "<path class=wait d=\"M{left} 3h{width}v3H{left}z\"/>"),
                Cell::Request => write!(
                    html,
                    "<path class=request d=\"M{left} 0h{width}v9H{left}z\"/>"
                ),
            };
            left += width;
        }
        html += "</svg></div>\n";
    }
    html
}
