//! What came of a failure, by the other exchanges about its resource or object.

use foldhash::HashMap;

use super::Consequence;
use super::successes::{Successes, went_well};
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Problem, ProblemKind, ProblemSource};
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::vocabulary::EXISTS;
use crate::model::exchange::{ExchangeId, Stage};
use crate::model::resource::Action;
use crate::wire::operation::Effect;
use crate::wire::value::id::tail;
use crate::wire::value::name::Words;
use crate::wire::value::text_fingerprint;

pub struct Circumstances<'a, 's> {
    pub digest: &'a Digest,
    pub problem: &'a Problem,
    pub call: Option<&'s ResourceCall<'s>>,
    pub successes: &'s Successes,
    pub before: &'s [&'a Digest],
    pub after: &'s [&'a Digest],
    /// The last write that succeeded before it.
    pub write: Option<&'a Digest>,
    pub later_read: bool,
    pub later_write: Option<&'a Digest>,
}

impl Circumstances<'_, '_> {
    pub fn consequence(&self, is_missing_new_object: bool) -> Consequence {
        let error = self.call.and_then(ResourceCall::error);
        // A log may go on with another run, in which the same request is taken.
        let is_logged_cause = !self.digest.is_read()
            && self.call.is_some_and(|call| {
                call.change.source.logged_exchanges().last() == Some(&self.digest.id)
            });
        if is_logged_cause
            || (self.is_last()
                && error
                    .as_deref()
                    .is_some_and(|error| self.problem.is_quoted_in(error)))
        {
            return Consequence::Fatal;
        }
        let is_probe = self.problem.kind == ProblemKind::NotFound
            && self.digest.is_read()
            && !is_missing_new_object;
        if self.went_through_later() || self.digest.is_tolerated || self.is_clean_up_of_test() {
            return if is_probe {
                Consequence::Expected
            } else {
                Consequence::Recovered
            };
        }
        let by_traffic = self.by_traffic(is_missing_new_object);
        match self.call {
            _ if by_traffic == Consequence::Doubtful
                && matches!(self.problem.source, ProblemSource::Connection(_)) =>
            {
                by_traffic
            }
            Some(call) if !call.is_finished => by_traffic.min(Consequence::Doubtful),
            // The provider's own word settles it.
            Some(call) if error.is_some() => {
                let may_be_cause = !is_probe || self.write.is_none() || call.creates();
                match self.is_last() && may_be_cause && !self.is_awaited() {
                    true => Consequence::Fatal,
                    false => by_traffic,
                }
            }
            Some(call) if call.change.source.is_tap() => match by_traffic {
                Consequence::Fatal if self.loses_something() => Consequence::Swallowed,
                _ => by_traffic.min(Consequence::Recovered),
            },
            _ => by_traffic,
        }
    }

    /// A test ends by removing what it can, and by looking for what it has removed.
    fn is_clean_up_of_test(&self) -> bool {
        let digest = self.digest;
        let first = |all: &HashMap<_, Vec<ExchangeId>>| {
            all.get(&digest.host)
                .and_then(|own| own.first())
                .is_some_and(|own| *own < digest.id)
        };
        digest.is_of_test
            && self.call.is_none()
            && ((digest.removes && first(&self.successes.writes))
                || (digest.is_read() && first(&self.successes.removals)))
    }

    /// Nothing of its resource or object went well after it.
    fn is_last(&self) -> bool {
        !self.later_read && self.later_write.is_none()
    }

    fn went_through_later(&self) -> bool {
        let (digest, successes) = (self.digest, self.successes);
        let is_later = |last: Option<&ExchangeId>| last > Some(&digest.id);
        // A challenge for credentials is often asked with an empty request.
        let is_unlike_its_retry =
            self.problem.source == ProblemSource::Status(401) || digest.is_cut;
        is_later(successes.calls.get(&(digest.route, digest.subject)))
            || (is_unlike_its_retry && is_later(successes.routes.get(&digest.route)))
    }

    /// Whether a provider that goes on after this failure has left something undone.
    fn loses_something(&self) -> bool {
        let is_lost_write = !self.digest.is_read()
            && self.problem.kind != ProblemKind::Conflict
            && !self.is_unsupported();
        is_lost_write
            || matches!(
                self.problem.source,
                ProblemSource::Body | ProblemSource::Outcome
            )
    }

    /// What the exchanges alone show, whatever the provider told Terraform.
    fn by_traffic(&self, is_missing_new_object: bool) -> Consequence {
        let (is_read, kind) = (self.digest.is_read(), self.problem.kind);
        match self.problem.source {
            ProblemSource::Connection(Stage::Client) if is_read => Consequence::Expected,
            ProblemSource::Connection(Stage::Client | Stage::ClientTls) => Consequence::Doubtful,
            ProblemSource::Connection(_) => Consequence::Fatal,
            _ if is_missing_new_object || kind == ProblemKind::Throttled => Consequence::Fatal,
            ProblemSource::Body | ProblemSource::Outcome if self.is_lived_with() => {
                Consequence::Expected
            }
            _ if is_read && kind != ProblemKind::Server && self.is_lived_with() => {
                Consequence::Expected
            }
            ProblemSource::Outcome => self.of_outcome(),
            _ if is_read => {
                self.of_read(self.successes.hosts.get(&self.digest.host) > Some(&self.digest.id))
            }
            _ => self.of_write(),
        }
    }

    /// With no resource to go by: the object has this in answer after answer, and the run goes on.
    fn is_lived_with(&self) -> bool {
        let has_it_too = |other: &&Digest| {
            other.is_read()
                && other
                    .problem
                    .as_deref()
                    .is_some_and(|own| own.message == self.problem.message)
        };
        let other = self
            .before
            .iter()
            .chain(self.after)
            .copied()
            .find(has_it_too);
        self.call.is_none()
            && other.is_some_and(|other| {
                self.successes.hosts.get(&self.digest.host) > Some(&other.id.min(self.digest.id))
            })
    }

    /// The API lacks the call, as an older server or another partition may.
    fn is_unsupported(&self) -> bool {
        matches!(self.problem.source, ProblemSource::Status(405 | 501))
            || self
                .problem
                .says(Words("unsupportedoperation notimplemented invalidaction"))
    }

    /// "Not found" is what a provider looks for before a create, and waits for after a delete.
    fn is_awaited(&self) -> bool {
        let is_before_create = self.write.is_none()
            && self.call.is_some_and(ResourceCall::creates)
            && self.after.iter().any(|later| !later.is_read());
        self.problem.kind == ProblemKind::NotFound
            && self.digest.is_read()
            && (is_before_create || (self.write.is_some() && self.is_being_deleted()))
    }

    pub fn is_being_deleted(&self) -> bool {
        self.write.is_some_and(|write| write.removes)
            || self
                .call
                .is_some_and(|call| call.change.action == Action::Delete)
    }

    fn of_outcome(&self) -> Consequence {
        let was_cancelled = self.problem.says(Words("cancel")) && self.is_being_deleted();
        // A provider that reads on has not stopped at it: an object's state may be "error" for good reason.
        let reads_on =
            self.call.is_none() && self.after.iter().filter(|later| later.answered).count() >= 2;
        match self.write {
            Some(_) if !was_cancelled && !reads_on => Consequence::Fatal,
            _ => Consequence::Expected,
        }
    }

    fn of_read(&self, host_answered_later: bool) -> Consequence {
        let went_on = self.later_read || self.later_write.is_some();
        let follows_removal = self.call.is_none()
            && self
                .before
                .iter()
                .rfind(|earlier| earlier.succeeded())
                .is_some_and(|seen| self.successes.removed_between(seen, self.digest));
        let is_gone = ((self.write.is_some() && self.is_being_deleted()) || follows_removal)
            && self.problem.kind != ProblemKind::Server;
        let awaits_write = self.write.is_none() && self.call.is_some_and(ResourceCall::is_applied);
        match (self.problem.kind, self.problem.source) {
            (ProblemKind::NotFound, _) if awaits_write && !host_answered_later => {
                Consequence::Doubtful
            }
            (ProblemKind::NotFound, _) => Consequence::Expected,
            _ if is_gone => Consequence::Expected,
            // A job that ended in an error.
            (_, ProblemSource::Body) if self.write.is_some() => Consequence::Fatal,
            _ if went_on => Consequence::Expected,
            _ if !host_answered_later => Consequence::Fatal,
            _ if self.is_unsupported() => Consequence::Expected,
            (ProblemKind::Denied | ProblemKind::Server, _) => Consequence::Doubtful,
            _ if self.write.is_some() => Consequence::Doubtful,
            _ => Consequence::Expected,
        }
    }

    fn of_write(&self) -> Consequence {
        let digest = self.digest;
        let undoes =
            |write: &Digest| write.effect == Effect::Delete && digest.effect != Effect::Delete;
        let other_write = self.later_write.filter(|write| !undoes(write));
        let new_id = digest
            .new_id
            .as_deref()
            .map(|id| text_fingerprint(tail(id)));
        let is_in_use = |id| {
            self.after
                .iter()
                .any(|later| went_well(later) && later.asked.contains(&id))
        };
        let is_tried_otherwise =
            other_write.is_some_and(|write| write.route == digest.route) && self.call.is_some();
        match self.problem.kind {
            // The object was made all the same, so its errors are advice.
            _ if new_id.is_some_and(is_in_use)
                && self.after.iter().all(|later| {
                    later.problem.is_none()
                        || later.is_read()
                            && later
                                .problem
                                .as_ref()
                                .is_some_and(|p| p.kind == ProblemKind::NotFound)
                }) =>
            {
                Consequence::Expected
            }
            ProblemKind::NotFound if digest.removes || self.is_being_deleted() => {
                Consequence::Expected
            }
            // Some APIs deny access to what is gone.
            ProblemKind::Denied
                if digest.removes
                    && self.write.is_some_and(|write| {
                        write.route == digest.route && write.subject == digest.subject
                    }) =>
            {
                Consequence::Expected
            }
            ProblemKind::NotFound | ProblemKind::Conflict if other_write.is_some() => {
                Consequence::Recovered
            }
            ProblemKind::Conflict if self.problem.says(EXISTS) && self.later_read => {
                Consequence::Recovered
            }
            _ if self.problem.source != ProblemSource::Body && is_tried_otherwise => {
                Consequence::Recovered
            }
            _ => Consequence::Fatal,
        }
    }
}
