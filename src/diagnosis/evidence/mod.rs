//! What the rules judge: all that is known of one call or object.

mod loading;
pub mod race;
pub mod references;
pub mod run;
mod subject;
mod value;
pub mod workplaces;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Problem, ProblemKind, ProblemSource};
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::diagnosis::links::{Certainty, Trace};
use crate::model::exchange::Timestamp;
use crate::model::resource::{Diagnostic, Phase};
use crate::wire::operation::Effect;
use crate::wire::value::fingerprint;
use run::Run;
pub use value::ValueEvidence;

pub struct Evidence<'a> {
    pub run: &'a Run<'a>,
    /// `None` for an object that belongs to no known resource.
    pub call: Option<&'a ResourceCall<'a>>,
    pub digests: &'a [&'a Digest],
    pub incidents: &'a [Incident<'a>],
    /// The incident that ended the call, or that the provider swallowed.
    pub failure: Option<&'a Incident<'a>>,
    pub traffic: &'a ResourceTraffic<'a>,
    pub traces: &'a [Trace<'a>],
    pub lost_race: Option<race::LostRace<'a>>,
    /// What schemas say of the exchanges.
    pub breaches: &'a [&'a Finding],
}

impl<'a> Evidence<'a> {
    /// The error that Terraform shows for it.
    pub fn error(&self) -> Option<String> {
        self.call?.error()
    }

    pub fn errors_before_any_request(&self) -> impl Iterator<Item = &'a Diagnostic> {
        let call = self.call.filter(|_| self.digests.is_empty());
        call.into_iter().flat_map(ResourceCall::errors)
    }

    /// The API refused something for good, or the provider told Terraform of an error.
    pub fn ended_badly(&self) -> bool {
        self.failure.is_some() || self.call.is_some_and(|call| call.errors().next().is_some())
    }

    /// Terraform only warns of a data source that fails in a `check` block, and goes on.
    pub fn severity_of_failure(&self) -> Severity {
        match self.run.configuration.zip(self.call) {
            Some((text, call)) if text.is_in_check_block(call.change) => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// The write that the API refused, and why.
    pub fn refusal(&self) -> Option<(&'a Message<'a>, &'a Problem)> {
        let failure = self.failure?;
        Some((self.traffic.write(failure.digest.id)?, failure.problem))
    }

    /// Why the API refused a write, if that can be about its content.
    pub fn objection(&self) -> Option<&'a Problem> {
        let (_, problem) = self.refusal().filter(|_| !self.has_swallowed())?;
        let is_about_content = matches!(
            problem.kind,
            ProblemKind::Invalid | ProblemKind::Server | ProblemKind::Other | ProblemKind::Conflict
        );
        // The words of a failed connection are tfwire's own.
        (is_about_content && !matches!(problem.source, ProblemSource::Connection(_)))
            .then_some(problem)
    }

    /// The value that the incident is about.
    pub fn subject_of(&'a self, incident: &Incident) -> Option<ValueEvidence<'a>> {
        subject::of(self, incident.digest, incident.problem).map(|trace| self.value(trace))
    }

    pub fn value(&'a self, trace: &'a Trace<'a>) -> ValueEvidence<'a> {
        ValueEvidence { of: self, trace }
    }

    pub fn values(&'a self) -> impl Iterator<Item = ValueEvidence<'a>> {
        self.traces.iter().map(|trace| self.value(trace))
    }

    /// Whether the attribute is what the resource is called by, also under Kubernetes' `metadata`.
    pub fn is_own_name(&self, field: &Field) -> bool {
        let is_at_top = field.parents().all(|parent| parent.text == "metadata");
        self.call.is_some_and(|call| {
            is_at_top && self.run.profiles[call.index].is_own(&field.name().text)
        })
    }

    /// The create that went through, if the state lacks its object.
    pub fn orphan(&self) -> Option<&'a Message<'a>> {
        self.created()
            .filter(|_| self.call.is_some_and(ResourceCall::left_no_state))
    }

    /// The request that made the resource's object, unless something took that away again.
    pub fn created(&self) -> Option<&'a Message<'a>> {
        self.call.filter(|call| call.creates())?;
        let has_attribute = |write: &Message| {
            let mut sent = self
                .traces
                .iter()
                .filter(|trace| trace.is_configured())
                .filter_map(|trace| trace.sent);
            sent.any(|sent| {
                sent.message.digest.id == write.digest.id
                    && sent.comparison.is_same()
                    && sent.certainty > Certainty::Guessed
            })
        };
        let made = self.traffic.writes.iter().filter(|write| {
            write.digest.succeeded() && !write.digest.removes && has_attribute(write)
        });
        let create = made.min_by_key(|write| write.digest.effect != Effect::Create)?;
        let is_undone = self
            .digests
            .iter()
            .any(|later| later.id > create.digest.id && later.removes && later.succeeded());
        // Where the create itself was refused, what went before it made no object.
        let is_refused = self.failure.is_some_and(|failure| {
            failure.digest.effect == Effect::Create && create.digest.effect != Effect::Create
                || failure.digest.is_read() && failure.created_by.is_none()
        });
        (!is_undone && !is_refused).then_some(create)
    }

    /// It is sure that the provider made no request during the call.
    pub fn was_silent(&self) -> bool {
        let Some((call, tapped)) = self.call.and_then(|call| Some((call, call.change.call()?)))
        else {
            return false;
        };
        let is_tunnelled = tapped.used_proxy
            && !self
                .run
                .recorded_instances
                .contains(&fingerprint(&tapped.instance));
        let may_have_gone_round =
            is_tunnelled || self.run.unseen.contains_key(&*call.change.provider);
        !self.run.ownership.overlapped[call.index]
            && (call.change.phase == Phase::Validate || !may_have_gone_round)
    }

    /// The exchanges of the call, and of the refresh that a plan builds on.
    pub fn with_refresh(&self) -> impl DoubleEndedIterator<Item = &'a Digest> {
        let refresh = self
            .call
            .filter(|call| call.role == Role::Review)
            .and_then(|call| call.refresh);
        let refreshed = refresh.map_or(&[][..], |refresh| &self.run.owned[refresh]);
        refreshed.iter().chain(self.digests).copied()
    }

    /// The pages of its lists after which the provider stopped reading, the latest first.
    pub fn unread_pages(&self) -> impl Iterator<Item = &'a Digest> {
        let unread = &self.run.unread_pages;
        let own = self.with_refresh().rev().take_while(|_| !unread.is_empty());
        own.filter(|digest| {
            unread
                .binary_search_by_key(&digest.id, |page| page.id)
                .is_ok()
        })
    }

    /// A lenient replay has answered one of the resource's requests, by now, with the answer to another.
    pub fn has_substituted_answers(&self) -> bool {
        let first = |call: &ResourceCall| self.run.first_substitution.get(&call.resource);
        self.call
            .is_some_and(|call| first(call).is_some_and(|first| *first <= call.index))
            || self.digests.iter().any(|digest| digest.is_substituted)
    }

    /// The last whole answer that is known to be about the resource's object.
    pub fn own_read(&self) -> Option<&'a Message<'a>> {
        self.traffic
            .reads
            .iter()
            .rfind(|read| read.is_identified && read.whole)
    }

    /// A plan changes the resource, though it changes no value that Terraform compares.
    pub fn only_recomputes(&self) -> bool {
        let is_open = |call: &ResourceCall| call.plans_a_change() && call.error().is_none();
        self.call.is_some_and(is_open) && self.values().all(|value| value.symptom().is_none())
    }

    /// When this run, or one that it remembers, applied the configuration that the plan has.
    pub fn applied_as_it_is(&self) -> Option<Timestamp> {
        let call = self.call?;
        let whole = call
            .change
            .remembered
            .iter()
            .find(|own| own.attribute.is_empty());
        whole
            .map(|own| own.time)
            .or_else(|| self.run.history.borrow().applied_as_it_is(call))
    }

    pub fn has_swallowed(&self) -> bool {
        self.failure
            .is_some_and(|failure| failure.consequence == Consequence::Swallowed)
    }
}
