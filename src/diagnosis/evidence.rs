//! What the rules judge: all that is known of one call or object, and of one value in it.

use super::fields::Field;
use super::fields::message::Message;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Kind, Problem, Source};
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::failures::subject;
use crate::diagnosis::failures::triage::{Incident, Verdict};
use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::history::Applied;
use crate::diagnosis::links::symptom::{Symptom, difference};
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::diagnosis::links::{Certainty, Link, Trace};
use crate::diagnosis::run::Run;
use crate::model::resource::{Diagnostic, Phase};
use crate::wire::body::pointer;
use crate::wire::operation::Effect;
use crate::wire::value::{Comparison, Fingerprint, Respelling, fingerprint, name};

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
            Kind::Invalid | Kind::Server | Kind::Other | Kind::Conflict
        );
        // The words of a failed connection are tfwire's own.
        (is_about_content && !matches!(problem.source, Source::Connection(_))).then_some(problem)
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
    pub fn has_borrowed_answers(&self) -> bool {
        let first = |call: &ResourceCall| self.run.first_borrowing.get(&call.resource);
        self.call
            .is_some_and(|call| first(call).is_some_and(|first| *first <= call.index))
            || self.digests.iter().any(|digest| digest.is_borrowed)
    }

    pub fn has_swallowed(&self) -> bool {
        self.failure
            .is_some_and(|failure| failure.verdict == Verdict::Swallowed)
    }
}

/// One value's trace, in the setting of its call.
#[derive(Clone, Copy)]
pub struct ValueEvidence<'a> {
    pub of: &'a Evidence<'a>,
    pub trace: &'a Trace<'a>,
}

impl<'a> ValueEvidence<'a> {
    pub fn attribute(&self) -> Option<Attribute<'a>> {
        self.trace.attribute
    }

    pub fn symptom(&self) -> Option<Symptom> {
        self.attribute()?.symptom
    }

    pub fn is_lost(&self) -> bool {
        self.attribute()
            .is_some_and(|attribute| attribute.is_lost())
    }

    /// Terraform refuses the apply's result over it.
    pub fn is_inconsistent(&self) -> bool {
        self.is_applied()
            && self.symptom().is_some()
            && self.of.call.is_some_and(|call| call.change.strict)
    }

    /// The link to a request, unless it is a guess.
    pub fn sent(&self) -> Option<Link<'a>> {
        self.trace.sent.filter(Link::is_sure)
    }

    /// The link to an answer, unless it is a guess.
    pub fn returned(&self) -> Option<Link<'a>> {
        self.trace.returned.filter(Link::is_sure)
    }

    /// The API has what Terraform wants.
    pub fn has_arrived(&self) -> bool {
        let wanted = self.attribute().and_then(|attribute| attribute.wanted);
        wanted
            .zip(self.returned())
            .is_some_and(|(wanted, link)| wanted.compare(link.field).is_same())
    }

    /// The answer to an update may show the object as it still was, and a later read corrects it.
    pub fn is_outdated(&self, link: &Link) -> bool {
        let answer = link.message.digest;
        let is_later = |read: &Message| {
            read.whole && read.digest.id > answer.id && read.digest.place == answer.place
        };
        answer.place.is_some() && self.of.traffic.reads.iter().any(is_later)
    }

    /// Terraform asked the provider to create or change the resource.
    pub fn is_applied(&self) -> bool {
        self.of.call.is_some_and(ResourceCall::is_applied)
    }

    /// It is about a refresh or a plan, and no apply.
    pub fn is_review(&self) -> bool {
        self.of.call.is_some_and(|call| call.role == Role::Review)
    }

    /// The attribute, if a plan changes it.
    pub fn planned_change(&self) -> Option<Attribute<'a>> {
        self.attribute()
            .filter(|attribute| self.is_review() && attribute.symptom.is_some())
    }

    /// The state was as the plan wants it until the refresh, so nobody has edited the configuration.
    pub fn is_changed_by_refresh(&self) -> bool {
        self.planned_change().is_some_and(|attribute| {
            let before = difference(attribute.wanted, attribute.prior);
            let was_as_wanted = matches!(
                before,
                Comparison::Same | Comparison::Respelled(Respelling::Emptiness)
            );
            !attribute.unknown
                && was_as_wanted
                && difference(attribute.prior, attribute.stored) != Comparison::Same
        })
    }

    /// How an earlier apply dealt with the value that the plan now wants again.
    pub fn applied_before(&self) -> Option<Applied> {
        self.of
            .run
            .history
            .borrow()
            .applied(self.of.call?, &self.planned_change()?)
    }

    pub fn has_state(&self) -> bool {
        self.of
            .call
            .is_some_and(|call| !call.change.new.is_absent())
    }

    /// Whether the API's refusal, or a schema's objection to the refused call, names the field.
    pub fn is_objected_to(&self, field: &Field) -> bool {
        let names_it = |breach: &&Finding| {
            let key = breach.pointer.as_deref().and_then(pointer::split_last);
            breach.severity == Severity::Error
                && key.is_some_and(|(_, key)| name::key(&key) == field.name().key())
        };
        let objection = self.of.objection();
        objection.is_some_and(|problem| {
            problem.names(&field.name().text) || self.of.breaches.iter().any(names_it)
        })
    }

    /// The attribute's dotted path, or else the field's name.
    pub fn name(&self) -> String {
        self.attribute()
            .map_or_else(|| self.sent_name().to_owned(), |attribute| attribute.name())
    }

    pub fn sent_name(&self) -> &'a str {
        self.trace.sent.map_or("", |link| &link.field.name().text)
    }

    /// The same for all that is below one attribute or block of one `resource` block.
    pub fn top_cause(&self) -> Option<Fingerprint> {
        Some(fingerprint((
            self.of.call?.block(),
            &self.attribute()?.field.top().text,
        )))
    }

    /// A field's value on one line, unless it is sensitive.
    pub fn show(&self, field: impl Into<Option<&'a Field>>) -> String {
        field.into().map_or_else(
            || "null".to_owned(),
            |field| field.show(self.trace.is_sensitive()),
        )
    }

    pub fn show_wanted(&self) -> String {
        self.show(self.attribute().and_then(|attribute| attribute.wanted))
    }

    pub fn show_sent(&self) -> String {
        self.show(self.trace.sent.map(|link| link.field))
    }

    pub fn show_returned(&self) -> String {
        self.show(self.trace.returned.map(|link| link.field))
    }

    pub fn show_stored(&self) -> String {
        self.show(self.attribute().and_then(|attribute| attribute.stored))
    }
}
