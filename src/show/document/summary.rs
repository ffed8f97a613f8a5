//! A run in a sentence or two.

use indexmap::IndexMap;

use super::{CheckedRun, text};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::event::Notice;
use crate::model::resource::{Mode, Provider};
use crate::model::traffic::Traffic;
use crate::show::overview::{Activity, State};

/// Such as `2 errors and 1 warning`. It speaks of the whole run, even if only some findings are `shown`.
pub fn headline(shown: &[&Finding], run: CheckedRun) -> String {
    let is_serious = |finding: &&Finding| finding.severity > Severity::Note;
    let all = run.report.findings.iter().filter(is_serious).count();
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning] {
        if let number @ 1.. = run.report.count(severity) {
            counts.push(text::count(number, severity.name()));
        }
    }
    let counts = counts.join(" and ");
    match shown.iter().copied().filter(is_serious).count() {
        _ if all == 0 => doubt(run).unwrap_or_else(|| "no errors or warnings".into()),
        0 => format!("{counts} in the run, none shown here"),
        some if some < all => format!("{counts} in the run, {some} shown here"),
        _ => counts,
    }
}

/// Why a run with no error or warning may still not be called clean.
pub fn doubt(run: CheckedRun) -> Option<String> {
    let resources = run.overview.resources();
    let count = |is_meant: fn(State) -> bool| {
        let number = resources.iter().filter(|own| is_meant(own.state)).count();
        (number > 0).then(|| text::count(number, "resource"))
    };
    let mut notices = run.traffic.notices().iter();
    if let Some(failed) = count(|state| matches!(state, State::Failed(_))) {
        Some(format!("{failed} failed"))
    } else if let Some(open) = count(|state| matches!(state, State::Unfinished(_))) {
        Some(format!("{open} did not finish"))
    } else if run.report.exchanges == 0 {
        Some("no traffic was seen".into())
    } else if run.report.has_unseen_provider || !omissions(run.report, run.traffic).is_empty() {
        Some("not all of the run was seen".into())
    } else if notices.any(|own| own.message.starts_with(Notice::CUT_DOWN)) {
        Some("only a part of the run was kept".into())
    } else {
        None
    }
}

/// Such as `7 resources (6 failed, 1 created) and 10 exchanges in 1.2 s.`
pub fn extent(run: CheckedRun) -> String {
    if let Some(suite) = &run.report.suite {
        return format!(
            "{} with {}.",
            text::count(suite.files, "file"),
            text::count(run.report.exchanges, "exchange")
        );
    }
    let exchanges = text::count(run.traffic.summaries().len(), "exchange");
    let took = text::duration(run.overview.axis.offset_at(1.0));
    let number = run.overview.managed().count();
    match number {
        0 => format!("{exchanges} in {took}."),
        _ => {
            let (resources, states) = (
                text::count(number, "resource"),
                states(run.overview.managed()),
            );
            format!("{resources} ({states}) and {exchanges} in {took}.")
        }
    }
}

/// What the recording lacks, in one line each.
pub fn omissions<'a>(report: &'a Report, traffic: &'a dyn Traffic) -> Vec<&'a str> {
    let gaps = traffic.notices().iter().filter(|own| own.gap.is_some());
    let remarks = report.coverage.remarks.iter();
    let unseen = remarks.filter(|own| own.starts_with(Notice::UNSEEN));
    let unreadable = report.suite.iter().flat_map(|own| &own.unreadable);
    let lines = gaps.map(|own| &own.message).chain(unseen).chain(unreadable);
    lines.map(String::as_str).collect()
}

/// Such as `6 failed, 1 created, 2 data sources`.
pub fn states<'a>(activities: impl Iterator<Item = &'a Activity>) -> String {
    let mut counts = IndexMap::<_, usize>::new();
    let mut data_sources = 0;
    for activity in activities {
        if activity.is_managed() || activity.needs_attention() {
            *counts.entry(activity.state.short_name()).or_default() += 1;
        } else if activity.mode == Mode::Data {
            data_sources += 1;
        }
    }
    let data_sources = (data_sources > 0).then(|| text::count(data_sources, "data source"));
    let counts = counts
        .iter()
        .map(|(state, number)| format!("{number} {state}"));
    Vec::from_iter(counts.chain(data_sources)).join(", ")
}

/// Terraform and each provider, with their versions.
pub fn versions(providers: &[Provider]) -> Vec<String> {
    let terraform = providers
        .iter()
        .find_map(|p| p.terraform_version.as_deref());
    let named = providers.iter().map(|p| (&*p.source, p.version.as_deref()));
    let all =
        indexmap::IndexSet::<_>::from_iter([("Terraform", terraform)].into_iter().chain(named));
    let line = |(name, version): (&str, Option<&str>)| {
        format!("{name} {}", version.unwrap_or("(version not recorded)"))
    };
    all.into_iter().map(line).collect()
}
