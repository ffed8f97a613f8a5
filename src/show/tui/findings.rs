//! A report, with the overview that is made from it.

use crate::diagnosis::check::{Checker, Report};
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::stalls::{Stall, StallFinder};
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::traffic::Traffic;
use crate::show::document::CheckedRun;
use crate::show::overview::{self, Overview};

#[derive(Default)]
pub struct Findings {
    pub report: Report,
    pub stalls: Vec<Stall>,
    pub overview: Overview,
    /// Whether the traffic had ended when it was checked.
    pub ended: bool,
}

impl Findings {
    /// `now` is given while the run is going on. The overview is filled in when the app adopts it.
    pub fn check(
        traffic: &dyn Traffic,
        checker: &mut Checker,
        stalls: &mut StallFinder,
        now: Option<Timestamp>,
    ) -> Self {
        checker.with_totals = true;
        Self {
            report: checker.report(traffic, now.is_none()),
            stalls: stalls.find(
                traffic,
                now.unwrap_or_else(|| overview::last_record(traffic)),
            ),
            overview: Overview::default(),
            ended: now.is_none(),
        }
    }

    pub fn of<'a>(&'a self, traffic: &'a dyn Traffic) -> CheckedRun<'a> {
        CheckedRun {
            traffic,
            report: &self.report,
            overview: &self.overview,
        }
    }

    pub fn all(&self) -> &[Finding] {
        &self.report.findings
    }

    pub fn citing(&self, id: ExchangeId) -> impl Iterator<Item = &Finding> {
        self.overview
            .citing(id)
            .iter()
            .map(|index| &self.all()[*index])
    }

    /// The index of the worst finding that cites the exchange.
    pub fn worst_citing(&self, id: ExchangeId) -> Option<usize> {
        self.overview.citing(id).first().copied()
    }

    /// Whether there is a finding at `index`, and it is more than a note.
    pub fn is_serious(&self, index: usize) -> bool {
        let finding = self.all().get(index);
        finding.is_some_and(|finding| finding.severity > Severity::Note)
    }

    /// Where a finding from an earlier report is in this one.
    pub fn position(&self, earlier: &Finding) -> Option<usize> {
        self.all().iter().position(|finding| {
            (finding.rule, &finding.pointer, &finding.attribute)
                == (earlier.rule, &earlier.pointer, &earlier.attribute)
                && finding.exchanges.first() == earlier.exchanges.first()
                && (!finding.exchanges.is_empty()
                    || finding.labels().next() == earlier.labels().next())
        })
    }
}
