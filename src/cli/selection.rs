//! `--filter` and `--resource`: which exchanges a command is about.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, bail};

use crate::diagnosis::check::{Report, ResourceReport};
use crate::diagnosis::finding::Finding;
use crate::model::exchange::ExchangeId;
use crate::model::traffic::{Summary, Traffic};
use crate::recording::filter::{Context, Filter};
use crate::show::document::CheckedRun;
use crate::show::overview::Activity;
use crate::wire::value::spelling;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct SelectionArgs {
    /// Only these exchanges: free text, method:, host:, path:, status:4xx, time:>1s, body:, rule:, resource:; - negates
    #[arg(long, value_name = "TERMS", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// Only this resource
    #[arg(long, value_name = "ADDRESS")]
    pub resource: Option<String>,
}

impl SelectionArgs {
    pub fn parse_filter(&self) -> anyhow::Result<Filter> {
        Filter::parse(self.filter.as_deref().unwrap_or_default()).context("bad --filter")
    }

    pub fn is_everything(&self) -> bool {
        self.filter.is_none() && self.resource.is_none()
    }

    /// What the report calls the resource that was asked for.
    pub fn label<'a>(&'a self, report: &'a Report) -> Option<&'a str> {
        let found = self.find_resource(report).ok().flatten();
        found.map(|own| &*own.label).or(self.resource.as_deref())
    }

    pub fn find_resource<'r>(
        &self,
        report: &'r Report,
    ) -> anyhow::Result<Option<&'r ResourceReport>> {
        let Some(address) = &self.resource else {
            return Ok(None);
        };
        if let Some(resource) = report.resources.iter().find(|own| own.label == *address) {
            return Ok(Some(resource));
        }
        let labels = report.resources.iter().map(|own| own.label.as_str());
        let in_units = labels.clone().filter(|label| {
            label
                .strip_suffix(address)
                .is_some_and(|unit| unit.ends_with(':'))
        });
        match (
            &Vec::from_iter(in_units)[..],
            spelling::closest(address, labels),
        ) {
            ([only], _) => Ok(report.resources.iter().find(|own| own.label == *only)),
            (several @ [_, ..], _) => bail!(
                "several units have {address}. Name one: {}",
                several.join(", ")
            ),
            (_, Some(meant)) => bail!("there is no resource {address}. Did you mean {meant}?"),
            _ if report.resources.is_empty() => {
                bail!("this recording does not know its resources. Pass --plan or --state")
            }
            _ => bail!(
                "there is no resource {address}. `tfwire show` lists each exchange with its resource"
            ),
        }
    }

    /// The findings and the activities that go with the `selected` exchanges.
    pub fn narrow<'r>(
        &self,
        run: CheckedRun<'r>,
        selected: &HashSet<ExchangeId>,
    ) -> (Vec<&'r Finding>, Vec<&'r Activity>) {
        let is_wanted = |exchanges: &[ExchangeId]| {
            self.is_everything() || exchanges.iter().any(|id| selected.contains(id))
        };
        let label = self.label(run.report);
        let findings = run.report.findings.iter().filter(|finding| match label {
            Some(address) => finding.is_about(address),
            None => is_wanted(&finding.exchanges),
        });
        let activities = run
            .overview
            .activities
            .iter()
            .filter(|activity| match label {
                Some(address) => activity.label == *address,
                None => is_wanted(&activity.exchanges),
            });
        (findings.collect(), activities.collect())
    }

    pub fn select<'t>(
        &self,
        traffic: &'t dyn Traffic,
        report: &Report,
    ) -> anyhow::Result<Vec<&'t Summary>> {
        let (filter, resource) = (self.parse_filter()?, self.find_resource(report)?);
        let mut rules = HashMap::<_, Vec<_>>::new();
        for finding in &report.findings {
            finding
                .exchanges
                .iter()
                .for_each(|id| rules.entry(*id).or_default().push(finding.rule));
        }
        let selected = traffic.summaries().iter().filter(|summary| {
            let owner = report
                .resource_of(summary.id)
                .map(|owner| owner.label.as_str());
            let context = Context {
                rules: rules.get(&summary.id).map_or(&[], Vec::as_slice),
                resource: owner,
            };
            resource.is_none_or(|resource| owner == Some(&resource.label))
                && filter.matches(summary, traffic, context)
        });
        Ok(selected.collect())
    }
}
