//! The lines of the summary that are about the whole run: the plan, the time, and what could not be seen.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::interference;
use super::totals::Totals;
use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::calls::time;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::evidence::run::Run;
use crate::diagnosis::evidence::workplaces::Workplace;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::vocabulary::{CREDENTIALS, EXPLICIT_DENY};
use crate::model::event::Notice;
use crate::wire::listing::some_of;
use crate::wire::value::unmatched;

/// Nobody wonders where the time of a shorter run went.
const SLOW_RUN: Duration = Duration::from_secs(5);

const NAMED_LISTS: usize = 5;

#[derive(Default)]
pub struct Remarks {
    /// The existing resources that a plan changes and no apply followed, each with whether an edit may be why.
    changing: BTreeMap<String, bool>,
    too_long: BTreeSet<String>,
    /// The actions that the credentials were not allowed, and that mattered.
    denied: BTreeSet<String>,
    /// What came of an experiment's edits.
    verdicts: IndexSet<String>,
}

impl Remarks {
    pub fn add(&mut self, evidence: &Evidence) {
        if let Some(call) = evidence
            .call
            .filter(|call| call.role == Role::Review && !call.is_followed_by_apply)
        {
            let changes =
                evidence.values().any(|value| value.symptom().is_some()) || call.plans_a_change();
            self.changing.extend(
                (changes || call.dropped_resource())
                    .then(|| (call.label(), evidence.values().any(may_be_edit))),
            );
        }
        self.verdicts.extend(interference::verdicts(evidence));
        for incident in evidence.incidents.iter().filter(|own| own.matters()) {
            let problem = incident.problem;
            if problem.kind == ProblemKind::Denied
                && !problem.is_page
                && !problem.says(CREDENTIALS)
                && problem.source != ProblemSource::Status(401)
            {
                let action = problem
                    .permission
                    .clone()
                    .unwrap_or_else(|| evidence.run.label(incident.digest.id));
                self.denied.insert(
                    action
                        + if problem.says(EXPLICIT_DENY) {
                            " (an explicit deny)"
                        } else {
                            ""
                        },
                );
            }
        }
        for value in evidence.values() {
            let wanted = value.attribute().and_then(|attribute| attribute.wanted);
            let steps = [
                wanted,
                value.sent().map(|link| link.field),
                value.returned().map(|link| link.field),
            ];
            let is_too_long = |pair: &[Option<&Field>]| matches!(pair, [Some(a), Some(b)] if a.is_list() && unmatched(a.items(), b.items()).is_none());
            if steps.windows(2).any(is_too_long) {
                self.too_long.insert(format!("`{}`", value.name()));
            }
        }
    }

    pub fn finish(self, run: &Run, findings: &[Finding]) -> Vec<String> {
        let mut remarks = Vec::from_iter(
            self.verdicts
                .iter()
                .map(|verdict| format!("experiment: {verdict}.")),
        );
        for (provider, count) in &run.unseen {
            remarks.extend(Notice::of_unseen(provider, *count, run.traffic.notices()));
        }
        let is_from_file = |call: &ResourceCall| {
            !call.change.source.is_tap() && !call.change.configured.is_absent()
        };
        let has_write = run.digests.iter().any(|digest| !digest.is_read());
        if has_write
            && run.timeline.calls.iter().any(is_from_file)
            && run.owned.iter().all(Vec::is_empty)
        {
            remarks.push("no exchange is about any resource of the given plan or configuration. Is it that of this run?".into());
        }
        remarks.extend((!self.too_long.is_empty()).then(|| {
            let names = some_of(self.too_long.iter().map(String::as_str), NAMED_LISTS);
            format!("the lists in {names} are too long and too unlike to be compared item by item")
        }));
        remarks.extend(IndexSet::<_>::from_iter(
            run.workplaces().all().filter_map(workplace),
        ));
        if self.denied.len() > 1 {
            remarks.push(format!(
                "denied: {}.",
                Vec::from_iter(self.denied.iter().cloned()).join(", ")
            ));
        }
        remarks.extend(time_spent(run));
        remarks.extend(self.plan(findings));
        remarks
    }

    fn plan(&self, findings: &[Finding]) -> Option<String> {
        let loud = findings
            .iter()
            .filter(|finding| finding.severity > Severity::Note);
        let loud = HashSet::from_iter(loud.flat_map(Finding::labels));
        let open = self
            .changing
            .iter()
            .filter(|(label, _)| !loud.contains(*label));
        let (edits, others): (Vec<_>, Vec<_>) = open.partition(|(_, may_be_edit)| **may_be_edit);
        let (all, edits, others) = (self.changing.len(), edits.len(), others.len());
        let like_edits = if edits == 1 {
            "looks like your own edit (see --notes)"
        } else {
            "look like your own edits (see --notes)"
        };
        let parts = [
            (all - edits - others, "for the reasons above"),
            (edits, like_edits),
            (
                others,
                "with no edit of yours to account for it (see --notes)",
            ),
        ];
        let parts = Vec::from_iter(
            parts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, why)| format!("{count} {why}")),
        );
        (all > 0).then(|| {
            format!(
                "{all} resource{} will change: {}.",
                if all == 1 { "" } else { "s" },
                parts.join(", ")
            )
        })
    }
}

/// It is set, or has been taken out, and neither an import nor the last apply says otherwise.
fn may_be_edit(value: ValueEvidence) -> bool {
    value.planned_change().is_some_and(|own| {
        let is_computed_only = value
            .of
            .call
            .is_some_and(|call| call.change.is_computed_only(&own.field.top().text));
        !is_computed_only && !value.is_imported() && !value.was_applied_before()
    })
}

fn time_spent(run: &Run) -> Option<String> {
    let spent = time::spent(&run.timeline, run.traffic)?;
    let parts = [
        (spent.api, "waiting for the API"),
        (spent.provider, "in the provider between requests"),
        (spent.terraform, "in Terraform"),
        (spent.idle, "starting up or waiting for you"),
    ];
    if spent.api + spent.provider + spent.terraform < SLOW_RUN {
        return None;
    }
    // The total is that of the rounded parts, so that they add up.
    let tenths = parts.map(|(time, what)| ((time.as_secs_f64() * 10.0).round(), what));
    let listed = tenths
        .iter()
        .filter(|(time, _)| *time > 0.0)
        .map(|(time, what)| format!("{:.1} s {what}", time / 10.0));
    let (total, (slowest, took)) = (
        tenths.iter().map(|(time, _)| time).sum::<f64>() / 10.0,
        spent.slowest,
    );
    let (listed, took, waste) = (
        Vec::from_iter(listed).join(", "),
        took.as_secs_f64(),
        waste(run),
    );
    Some(format!(
        "{total:.1} s: {listed}. Slowest: {slowest} ({took:.1} s).{waste}"
    ))
}

/// Repeats matter from a fifth of the calls on, and any rate limit does.
fn waste(run: &Run) -> String {
    let (totals, calls) = (Totals::of(run), run.digests.len());
    let repeats = totals
        .sum(|own| own.repeats)
        .filter(|(count, _)| *count >= 10 && 5 * count >= calls);
    let throttled = totals
        .sum(|own| own.throttled)
        .filter(|(count, _)| *count > 0);
    let sentences = [
        (repeats, "repeat an earlier read"),
        (throttled, "met a rate limit"),
    ]
    .into_iter();
    let sentences = sentences.filter_map(|(found, what)| {
        found.map(|(count, most)| format!(" {count} of {calls} calls {what}, above all {most}."))
    });
    let said = String::from_iter(sentences);
    if said.is_empty() {
        said
    } else {
        said + " See `tfwire show --totals`."
    }
}

/// Such as `aws works in account 123456789012, region eu-west-1, as role/deploy.`
fn workplace(workplace: &Workplace) -> Option<String> {
    let realms = workplace
        .realms
        .iter()
        .map(|(realm, (place, _))| format!("{} {place}", realm.name()));
    let realms = Vec::from_iter(realms).join(", ");
    let parts = (!realms.is_empty())
        .then(|| format!("in {realms}"))
        .into_iter();
    let parts = Vec::from_iter(
        parts.chain(
            workplace
                .caller
                .as_ref()
                .map(|caller| format!("as {caller}")),
        ),
    );
    (!parts.is_empty()).then(|| format!("{} works {}.", workplace.provider, parts.join(", ")))
}
