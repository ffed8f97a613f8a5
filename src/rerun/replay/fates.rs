//! What became of a recording's findings in its replay.

use serde::{Deserialize, Serialize};

use super::{Miss, MissCause, ReplayOutcome};
use crate::diagnosis::check::Report;
use crate::diagnosis::finding::{Finding, Severity, Step};
use crate::diagnosis::rules;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Phase, ResourceChange};
use crate::wire::value::placeholder::has_placeholder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fate {
    Gone,
    Remains,
    New,
    Untested(Shortfall),
}

/// Why a replay says nothing of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shortfall {
    NoCall,
    Miss,
    OtherFailure,
    NoRequest,
    OtherValue,
}

/// A run's findings, with Terraform's calls in it.
#[derive(Clone, Copy)]
pub struct JudgedRun<'a> {
    pub report: &'a Report,
    pub calls: &'a [ResourceChange],
}

pub struct ReplayComparison<'a> {
    pub recorded: JudgedRun<'a>,
    pub live: JudgedRun<'a>,
    pub outcome: &'a ReplayOutcome,
    /// The replayed command's exit status was 0.
    pub has_succeeded: bool,
}

impl<'a> ReplayComparison<'a> {
    /// Of the errors and warnings.
    pub fn fates(&self) -> Vec<(Fate, &'a Finding)> {
        let old = self.recorded.loud().map(|old| {
            match self.live.loud().any(|new| self.is_same(old, new)) {
                true => (Fate::Remains, old),
                false => (self.shortfall(old).map_or(Fate::Gone, Fate::Untested), old),
            }
        });
        let new = self
            .live
            .loud()
            .filter(|new| !self.recorded.loud().any(|old| self.is_same(old, new)));
        // A failure after a miss, or on an answer that was made up, is the replay's own doing.
        let is_caused = |new| {
            self.misses_of(new).any(|miss| {
                !miss.is_answered || matches!(miss.nearest, Some((_, MissCause::Added { .. })))
            })
        };
        let new = new.filter(|new| new.terraform_error.is_none() || !is_caused(new));
        let mut fates = Vec::from_iter(old.chain(new.map(|new| (Fate::New, new))));
        fates.sort_by_key(|(fate, _)| *fate);
        fates
    }

    fn shortfall(&self, old: &Finding) -> Option<Shortfall> {
        let calls = Vec::from_iter(self.live.calls_about(old));
        let failed = Vec::from_iter(
            calls
                .iter()
                .filter(|call| call.has_failed())
                .map(|call| call.phase),
        );
        // Such a call makes no request, and is recorded only if it fails.
        let mut offline = self.recorded.calls_about(old).filter(|call| {
            call.phase.matters_only_if_failed()
                || (call.phase == Phase::Plan && call.prior.is_absent())
        });
        if let Some(call) = offline
            .next()
            .filter(|_| old.terraform_error.is_some() && old.exchanges.is_empty())
        {
            if failed.contains(&call.phase) || failed.contains(&Phase::Validate) {
                return Some(Shortfall::OtherFailure);
            }
            // Terraform validates all blocks before it sets up a provider.
            let is_set_up =
                |run: JudgedRun| run.calls.iter().any(|own| own.phase == Phase::Configure);
            let has_passed =
                is_set_up(self.live) && (self.has_succeeded || !is_set_up(self.recorded));
            return (calls.is_empty() && !has_passed).then_some(Shortfall::NoCall);
        }
        if self.misses_of(old).any(|miss| !miss.is_answered) {
            return Some(Shortfall::Miss);
        }
        if calls.is_empty() && !old.resources.is_empty() {
            return Some(Shortfall::NoCall);
        }
        let is_changed = self.misses_of(old).next().is_some();
        let is_another_failure = match is_changed {
            // The answer that it failed on was not meant for its request. It then stores nothing.
            true => {
                old.terraform_error.is_none()
                    && rules::definition(old.rule).step == Step::Stored
                    && old.attribute.is_some()
            }
            false => {
                let about = || {
                    self.live
                        .loud()
                        .filter(|new| is_same_resource(old, new) && new.terraform_error.is_some())
                };
                !about().any(|new| {
                    self.shares_evidence(old, new)
                        || self.recorded.loud().any(|other| self.is_same(other, new))
                })
            }
        };
        if !failed.is_empty() && is_another_failure {
            return Some(Shortfall::OtherFailure);
        }
        let was_served = |id: &ExchangeId| self.outcome.served.values().any(|own| own == id);
        let is_unplayed = |id: &ExchangeId| self.outcome.unplayed.binary_search(id).is_ok();
        let lacks_request = !old.exchanges.is_empty() && !old.exchanges.iter().any(was_served)
            || old.exchanges.iter().any(is_unplayed);
        if lacks_request && !is_changed {
            return Some(Shortfall::NoRequest);
        }
        (self.recorded.configured(old) != self.live.configured(old))
            .then_some(Shortfall::OtherValue)
    }

    /// The requests of the finding's resource that the recording lacks, with or without an answer.
    fn misses_of(&self, finding: &Finding) -> impl Iterator<Item = &Miss> {
        let is_own = |miss: &&Miss| match self.live.report.resource_of(miss.request) {
            Some(owner) if finding.resources.is_empty() || finding.is_about(&owner.label) => true,
            // A miss in a login fails every resource, but a change there is none of theirs.
            Some(owner) => owner.label.contains("provider[") && !miss.is_answered,
            None => true,
        };
        self.outcome.misses.iter().filter(is_own)
    }

    /// Whether the live finding cites an answer that the recorded one does.
    fn shares_evidence(&self, old: &Finding, new: &Finding) -> bool {
        let mut served = new
            .exchanges
            .iter()
            .filter_map(|id| self.outcome.served.get(id));
        served.any(|id| old.exchanges.contains(id))
    }

    /// A value's finding has one cause for each attribute. A failure must also be worded alike, or follow the same answer.
    fn is_same(&self, old: &Finding, new: &Finding) -> bool {
        // A recording without the tap knows no resources and no attributes, and so may blame another.
        let is_same_field = match (&old.attribute, &new.attribute) {
            (Some(old), Some(new)) => old == new,
            _ => old.pointer == new.pointer,
        };
        if old.rule != new.rule || !is_same_resource(old, new) || !is_same_field {
            return false;
        }
        if old.resources.is_empty() || new.resources.is_empty() {
            return old.pointer.is_some()
                || self.shares_evidence(old, new)
                || gist(&old.message) == gist(&new.message);
        }
        let errors = old
            .terraform_error
            .as_deref()
            .zip(new.terraform_error.as_deref());
        let is_same_error = errors.is_none_or(|(old, new)| gist(old) == gist(new));
        let is_same_failure = gist(&old.message) == gist(&new.message)
            && (is_same_error || self.shares_evidence(old, new));
        let is_about_value = old.attribute.is_some()
            && (errors.is_none() || !old.exchanges.is_empty() && self.shares_evidence(old, new));
        let sent = self.recorded.sent(old).zip(self.live.sent(new));
        let is_sent_otherwise =
            sent.is_some_and(|(old, new)| old != new) && self.misses_of(new).next().is_some();
        old.blame == new.blame && !is_sent_otherwise && (is_about_value || is_same_failure)
    }
}

impl<'a> JudgedRun<'a> {
    fn loud(self) -> impl Iterator<Item = &'a Finding> {
        let findings = self.report.findings.iter();
        findings.filter(|found| found.severity > Severity::Note)
    }

    fn calls_about(self, finding: &Finding) -> impl Iterator<Item = &'a ResourceChange> {
        let labels = Vec::from_iter(finding.labels());
        let is_own = move |call: &&ResourceChange| {
            labels
                .iter()
                .any(|own| is_same_label(own, &self.report.label(call)))
        };
        self.calls.iter().filter(is_own)
    }

    /// What the provider sent for the finding's attribute, unless that is masked.
    fn sent(self, finding: &Finding) -> Option<&'a String> {
        let label = finding.labels().next()?;
        let resource = self
            .report
            .resources
            .iter()
            .find(|own| own.label == label)?;
        let mut rows = resource.attributes.iter();
        let [_, sent, ..] = &rows
            .find(|row| Some(&row.attribute) == finding.attribute.as_ref())?
            .values;
        sent.as_ref().filter(|text| !has_placeholder(text))
    }

    /// What the finding's attribute is set to, in any type: a fix may make a number of `"2"`, or a list of a text.
    fn configured(self, finding: &Finding) -> Option<String> {
        let mut calls = Vec::from_iter(self.calls_about(finding)).into_iter();
        let call = calls.rfind(|call| !call.configured.is_absent())?;
        let name = finding.attribute.as_ref()?.split(['.', '[']).next()?;
        let mut leaves = Vec::new();
        crate::wire::walk::each_leaf(&call.configured.value[name], &mut |_, leaf| {
            let text = crate::wire::value::text(leaf);
            leaves.extend((!leaf.is_null()).then(|| {
                if has_placeholder(&text) {
                    String::new()
                } else {
                    text.into_owned()
                }
            }));
        });
        leaves.sort();
        (!leaves.is_empty()).then(|| leaves.join("\n"))
    }
}

/// A call without an address, as a validation is, goes by its type.
fn is_same_label(one: &str, other: &str) -> bool {
    let is_type_of =
        |bare: &str, address: &str| !bare.contains('.') && address.rsplit('.').nth(1) == Some(bare);
    one == other || is_type_of(one, other) || is_type_of(other, one)
}

fn is_same_resource(old: &Finding, new: &Finding) -> bool {
    let is_shared = |address: &String| old.resources.iter().any(|own| is_same_label(own, address));
    let units = new.unit.as_ref().zip(old.unit.as_ref());
    old.resources.is_empty()
        || new.resources.is_empty()
        || new.resources.iter().any(is_shared) && units.is_none_or(|(new, old)| new == old)
}

/// A text's words and statuses, without the ids, counts, times and placeholders that differ from run to run.
fn gist(text: &str) -> Vec<&str> {
    let is_status = |word: &str| {
        word.len() == 3
            && word
                .parse()
                .is_ok_and(|status: u16| (400..600).contains(&status))
    };
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    let words =
        words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()) || is_status(word));
    words.filter(|word| !word.is_empty()).collect()
}
