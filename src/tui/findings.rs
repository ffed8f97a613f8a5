//! A report, with its findings indexed by the exchanges that they cite.

use foldhash::HashMap;

use crate::check::Report;
use crate::exchange::ExchangeId;
use crate::finding::{Finding, Severity};

#[derive(Default)]
pub struct Findings {
    pub report: Report,
    /// Whether the traffic had ended when it was checked.
    pub ended: bool,
    /// Indexes of findings, worst first.
    by_exchange: HashMap<ExchangeId, Vec<usize>>,
}

impl Findings {
    pub fn new(report: Report, ended: bool) -> Self {
        let mut by_exchange = HashMap::<_, Vec<_>>::default();
        for (index, finding) in report.findings.iter().enumerate() {
            let marked = finding.marks.iter().map(|mark| &mark.exchange);
            for id in finding.exchanges.iter().chain(marked) {
                let cited = by_exchange.entry(*id).or_default();
                if cited.last() != Some(&index) {
                    cited.push(index);
                }
            }
        }
        Self {
            report,
            ended,
            by_exchange,
        }
    }

    pub fn all(&self) -> &[Finding] {
        &self.report.findings
    }

    pub fn citing(&self, id: ExchangeId) -> impl Iterator<Item = &Finding> {
        let indexes = self.by_exchange.get(&id).into_iter().flatten();
        indexes.map(|index| &self.all()[*index])
    }

    /// The index of the worst finding that cites the exchange.
    pub fn worst_citing(&self, id: ExchangeId) -> Option<usize> {
        self.by_exchange.get(&id)?.first().copied()
    }

    /// Whether there is a finding at `index`, and it is more than a note.
    pub fn is_serious(&self, index: usize) -> bool {
        let finding = self.all().get(index);
        finding.is_some_and(|finding| finding.severity > Severity::Note)
    }

    pub fn about<'a>(&'a self, resource: &'a str) -> impl Iterator<Item = &'a Finding> {
        let all = self.all().iter();
        all.filter(move |finding| finding.resource.as_deref() == Some(resource))
    }

    /// Where a finding from an earlier report is in this one.
    pub fn position(&self, earlier: &Finding) -> Option<usize> {
        self.all().iter().position(|finding| {
            (finding.rule, &finding.pointer, &finding.attribute)
                == (earlier.rule, &earlier.pointer, &earlier.attribute)
                && finding.exchanges.first() == earlier.exchanges.first()
        })
    }
}
