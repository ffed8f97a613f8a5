//! A run in a sentence or two.

use indexmap::IndexMap;

use super::{CheckedRun, text};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::event::Notice;
use crate::model::resource::Provider;
use crate::model::traffic::Traffic;
use crate::show::overview::Overview;

/// Such as `2 errors and 1 warning`.
pub fn headline<'a>(findings: impl IntoIterator<Item = &'a Finding> + Clone) -> String {
    let counts = [Severity::Error, Severity::Warning]
        .into_iter()
        .filter_map(|severity| {
            let number = findings
                .clone()
                .into_iter()
                .filter(|f| f.severity == severity)
                .count();
            (number > 0).then(|| text::count(number, severity.name()))
        });
    match counts.collect::<Vec<_>>().join(" and ") {
        none if none.is_empty() => "no errors or warnings".into(),
        some => some,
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
    match run.overview.resources().len() {
        0 => format!("{exchanges} in {took}."),
        number => {
            let (resources, states) = (text::count(number, "resource"), states(run.overview));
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

/// Such as `6 failed, 1 created`.
pub fn states(overview: &Overview) -> String {
    let mut counts = IndexMap::<_, usize>::new();
    for activity in overview.resources() {
        *counts.entry(activity.state.short_name()).or_default() += 1;
    }
    let counts = counts
        .iter()
        .map(|(state, number)| format!("{number} {state}"));
    counts.collect::<Vec<_>>().join(", ")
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
