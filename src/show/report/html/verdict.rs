//! What the page says of the run as a whole: the verdict, what to do, and what was checked.

use indexmap::IndexMap;

use super::HtmlPage;
use super::phrase::Phrase;
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::model::event::Notice;
use crate::show::document::{self, summary};
use crate::show::overview::State;

/// More would push the findings off the first screen. Each finding has its own advice anyway.
const MAX_TASKS: usize = 5;
const MAX_LINKS: usize = 4;

pub struct PageSummary {
    pub headline: String,
    /// The class that colours it.
    pub tone: &'static str,
    pub extent: String,
    /// Why the page is not the whole of the run.
    pub limits: Vec<Phrase>,
    pub tasks: Vec<Advice>,
    pub further_tasks: usize,
    pub facts: Phrase,
    /// Each with its resources, and why they go.
    pub removals: Vec<(Vec<Phrase>, Phrase)>,
    pub checks: Vec<Phrase>,
}

/// One thing to do, and the findings or resources that ask for it.
pub struct Advice {
    pub culprit: &'static str,
    pub text: Phrase,
    pub links: Vec<(String, Phrase)>,
    pub further_links: usize,
}

impl PageSummary {
    pub fn new(page: &HtmlPage) -> Self {
        let run = page.run;
        let (shown, all) = (page.exchanges.len(), run.traffic.summaries().len());
        let mut limits = Vec::new();
        if shown < all {
            limits.push(format!(
                "This page is filtered: it has {shown} of the run's {all} exchanges."
            ));
        }
        let omissions = summary::omissions(run.report, run.traffic);
        limits.extend(omissions.iter().map(|line| format!("Not seen: {line}")));
        let notices = run.traffic.notices().iter().map(|own| &own.message);
        let cuts = notices.filter(|line| line.starts_with(Notice::CUT_DOWN));
        limits.extend(cuts.map(|line| capitalised(line) + "."));

        let worst = run.report.findings.iter().map(|own| own.severity).max();
        let headline = summary::headline(page.findings, run);
        let (tone, headline) = match worst {
            Some(severity @ (Severity::Error | Severity::Warning)) => (severity.name(), headline),
            _ if summary::doubt(run).is_some() => ("warning", headline),
            _ if shown < all => ("note", "a part of a run".into()),
            _ => ("clean", headline),
        };
        let mut tasks = tasks(page);
        let further_tasks = tasks.split_off(tasks.len().min(MAX_TASKS)).len();
        let removals = run.report.removals.iter().map(|removal| {
            let is_shown = |label: &&String| {
                shown == all || page.activities.iter().any(|own| own.label == **label)
            };
            let names = removal.resources.iter().filter(is_shown);
            (
                Vec::from_iter(names.map(|name| Phrase::literal(name))),
                Phrase::prose(&removal.reason),
            )
        });
        Self {
            headline: capitalised(&headline),
            tone,
            extent: summary::extent(run),
            limits: limits.iter().map(|line| Phrase::prose(line)).collect(),
            tasks,
            further_tasks,
            facts: Phrase::literal(&facts(page)),
            removals: removals.filter(|(names, _)| !names.is_empty()).collect(),
            checks: checks(page),
        }
    }
}

pub fn capitalised(sentence: &str) -> String {
    let mut letters = sentence.chars();
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

pub fn culprit(blame: Blame) -> &'static str {
    match blame {
        Blame::Config => "the configuration",
        Blame::Provider => "the provider",
        Blame::Api => "the API",
        Blame::Unknown => "unknown",
    }
}

/// Findings with the same advice share a line. A failure with no finding gets one too.
fn tasks(page: &HtmlPage) -> Vec<Advice> {
    let mut tasks = IndexMap::<_, Vec<_>>::new();
    for finding in page
        .findings
        .iter()
        .filter(|own| own.severity > Severity::Note)
    {
        let help = finding.help.as_deref().unwrap_or("Read the finding.");
        let link = format!("#finding-{}", page.finding_number(finding));
        tasks
            .entry((finding.blame, help))
            .or_default()
            .push((link, subject(finding, page)));
    }
    for activity in page
        .activities
        .iter()
        .filter(|own| own.severity <= Some(Severity::Note))
    {
        let help = match activity.state {
            State::Failed(_) => "Read Terraform's error beside the resource's exchanges.",
            State::Unfinished(_) => "The recording ends during a call. See what it waited for.",
            _ => continue,
        };
        let link = format!("#resource-{}", page.resource_number(activity));
        tasks
            .entry((Blame::Unknown, help))
            .or_default()
            .push((link, Phrase::literal(&activity.label)));
    }
    let each = tasks.into_iter().map(|((blame, help), mut links)| Advice {
        culprit: culprit(blame),
        text: Phrase::prose(help),
        further_links: links.split_off(links.len().min(MAX_LINKS)).len(),
        links,
    });
    each.collect()
}

fn subject(finding: &Finding, page: &HtmlPage) -> Phrase {
    let overview = page.run.overview;
    let resource = finding
        .labels()
        .next()
        .and_then(|label| overview.resource(&label));
    let name = resource.map_or(finding.rule.name(), |own| overview.name_in_group(own));
    Phrase::literal(&match &finding.attribute {
        Some(attribute) => format!("{name}: {attribute}"),
        None => name.to_owned(),
    })
}

fn facts(page: &HtmlPage) -> String {
    let mut facts = Vec::new();
    if let Some(first) = page.run.traffic.summaries().first() {
        let time = first.started.calendar();
        facts.push(format!(
            "{} {:02}:{:02} UTC",
            time.date(),
            time.hour(),
            time.minute()
        ));
    }
    if !page.providers.is_empty() {
        facts.extend(summary::versions(page.providers));
    }
    facts.push(format!("tfwire {}", env!("CARGO_PKG_VERSION")));
    facts.join(" · ")
}

fn checks(page: &HtmlPage) -> Vec<Phrase> {
    let coverage = document::coverage(page.run.report, page.run.traffic.notices());
    let lines = (0..coverage.lines.len()).map(|number| coverage.plain_line(number));
    let lines = lines.filter(|line| !line.is_empty());
    lines.map(|line| Phrase::prose(line.trim_start())).collect()
}
