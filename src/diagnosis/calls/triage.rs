//! Which failures mattered, and which the provider expected or got past.

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Problem, ProblemKind, ProblemSource};
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::vocabulary::EXISTS;
use crate::model::exchange::{ExchangeId, Stage};
use crate::model::resource::Action;
use crate::wire::operation::Effect;
use crate::wire::value::id::tail;
use crate::wire::value::name::Words;
use crate::wire::value::{Fingerprint, text_fingerprint};

/// The write that a read follows is looked for among so many earlier exchanges of its object.
const LOOK_BACK: usize = 1000;

/// An exchange that reports a failure.
pub struct Incident<'a> {
    pub digest: &'a Digest,
    pub problem: &'a Problem,
    pub consequence: Consequence,
    /// The create that had just made what was not found.
    pub created_by: Option<&'a Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Consequence {
    /// A probe, or a poll until something is gone.
    Expected,
    /// The same call went through later, or the provider found another way.
    Recovered,
    /// A write failed for good, and the provider told Terraform that all went well.
    Swallowed,
    /// Nothing shows that the provider got past it, nor that it stopped there.
    Doubtful,
    Fatal,
}

impl Incident<'_> {
    pub fn matters(&self) -> bool {
        self.consequence >= Consequence::Swallowed
    }
}

/// What went well in the whole run, to hold a single failure against.
#[derive(Default)]
pub struct Successes {
    /// The last exchange that went well: of each call and route that ever failed, and of each host.
    calls: HashMap<(Fingerprint, Fingerprint), ExchangeId>,
    routes: HashMap<Fingerprint, ExchangeId>,
    hosts: HashMap<Fingerprint, ExchangeId>,
    /// By host, in order.
    writes: HashMap<Fingerprint, Vec<ExchangeId>>,
    removals: HashMap<Fingerprint, Vec<ExchangeId>>,
}

impl Successes {
    pub fn new(digests: &[Digest]) -> Self {
        let mut successes = Self::default();
        let failed = digests.iter().filter(|digest| digest.problem.is_some());
        successes
            .routes
            .extend(failed.map(|digest| (digest.route, ExchangeId(0))));
        for digest in digests.iter().filter(|digest| went_well(digest)) {
            successes.hosts.insert(digest.host, digest.id);
            if let Some(last) = successes.routes.get_mut(&digest.route) {
                *last = digest.id;
                successes
                    .calls
                    .insert((digest.route, digest.subject), digest.id);
            }
            if !digest.is_read() {
                successes
                    .writes
                    .entry(digest.host)
                    .or_default()
                    .push(digest.id);
            }
            if digest.removes {
                successes
                    .removals
                    .entry(digest.host)
                    .or_default()
                    .push(digest.id);
            }
        }
        successes
    }

    /// The last exchange that went well with the same method, place and operation as this failed one.
    pub fn last_like(&self, failed: &Digest) -> Option<ExchangeId> {
        self.routes
            .get(&failed.route)
            .copied()
            .filter(|id| id.0 > 0)
    }

    /// The first write to the same host after this exchange.
    pub fn next_write(&self, after: &Digest) -> Option<ExchangeId> {
        first_after(self.writes.get(&after.host)?, after.id)
    }

    /// Whether anything was removed from the host between the two, as with the object's parent.
    fn removed_between(&self, earlier: &Digest, later: &Digest) -> bool {
        let removal = self
            .removals
            .get(&later.host)
            .and_then(|all| first_after(all, earlier.id));
        removal.is_some_and(|removal| removal < later.id)
    }
}

fn first_after(ids: &[ExchangeId], id: ExchangeId) -> Option<ExchangeId> {
    ids.get(ids.partition_point(|other| *other <= id)).copied()
}

fn went_well(digest: &Digest) -> bool {
    digest.answered && digest.problem.is_none()
}

/// `digests` are those of one call or object, in order.
pub fn incidents<'a>(
    digests: &[&'a Digest],
    call: Option<&ResourceCall>,
    successes: &Successes,
) -> Vec<Incident<'a>> {
    let last_good = |is_read| {
        digests
            .iter()
            .copied()
            .rfind(|digest| went_well(digest) && digest.is_read() == is_read)
    };
    let (last_read, last_write) = (last_good(true), last_good(false));
    let is_backend = digests.iter().any(|digest| digest.is_backend);
    let incidents = digests.iter().enumerate().filter_map(|(index, &digest)| {
        let problem = digest.problem.as_deref()?;
        let before = &digests[index.saturating_sub(LOOK_BACK)..index];
        let circumstances = Circumstances {
            digest,
            problem,
            call,
            successes,
            before,
            after: &digests[index + 1..digests.len().min(index + LOOK_BACK)],
            write: before
                .iter()
                .copied()
                .rfind(|earlier| !earlier.is_read() && earlier.succeeded()),
            later_read: last_read.is_some_and(|read| read.id > digest.id),
            later_write: last_write.filter(|write| write.id > digest.id),
        };
        // A new state is not there yet, though its lock is.
        if is_backend && problem.kind == ProblemKind::NotFound {
            return None;
        }
        let created_by = circumstances.created_by();
        let consequence = circumstances.consequence(created_by.is_some());
        let is_quoted = || {
            call.and_then(ResourceCall::error)
                .is_some_and(|error| problem.is_quoted_in(&error))
        };
        Some(Incident {
            digest,
            problem,
            consequence: if digest.is_guessed && !is_quoted() {
                consequence.min(Consequence::Doubtful)
            } else {
                consequence
            },
            created_by,
        })
    });
    incidents.collect()
}

/// The incident that ended the call: that which Terraform's error quotes, or else the last that
/// mattered. A clean-up that fails after it is not it.
pub fn decisive<'i, 'a>(
    incidents: &'i [Incident<'a>],
    call: Option<&ResourceCall>,
) -> Option<&'i Incident<'a>> {
    if call.is_some_and(ResourceCall::has_crashed) {
        return None;
    }
    let error = call.and_then(ResourceCall::error).unwrap_or_default();
    let mattering = incidents.iter().filter(|incident| incident.matters());
    mattering.max_by_key(|incident| {
        (
            incident.problem.is_quoted_in(&error),
            incident.consequence,
            !incident.digest.removes,
        )
    })
}

/// A failure among the other exchanges about its resource or object.
struct Circumstances<'a, 's> {
    digest: &'a Digest,
    problem: &'a Problem,
    call: Option<&'s ResourceCall<'s>>,
    successes: &'s Successes,
    before: &'s [&'a Digest],
    after: &'s [&'a Digest],
    /// The last write that succeeded before it.
    write: Option<&'a Digest>,
    later_read: bool,
    later_write: Option<&'a Digest>,
}

impl<'a> Circumstances<'a, '_> {
    fn consequence(&self, is_missing_new_object: bool) -> Consequence {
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
            && !matches!(
                self.problem.kind,
                ProblemKind::NotFound | ProblemKind::Conflict
            )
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

    fn is_being_deleted(&self) -> bool {
        self.write.is_some_and(|write| write.removes)
            || self
                .call
                .is_some_and(|call| call.change.action == Action::Delete)
    }

    fn created_by(&self) -> Option<&'a Digest> {
        let digest = self.digest;
        if self.problem.kind != ProblemKind::NotFound || digest.removes || self.is_being_deleted() {
            return None;
        }
        let is_new = self.call.is_some_and(ResourceCall::creates);
        let mut was_read = self.later_read;
        let earlier = self
            .before
            .iter()
            .rev()
            .filter(|earlier| earlier.succeeded());
        for earlier in earlier.take_while(|earlier| !earlier.removes) {
            was_read |= earlier.is_read();
            let is_same_place = earlier.place.is_some()
                && earlier.place == digest.place
                && earlier.effect != Effect::Create;
            let creates = earlier.effect == Effect::Create
                || (!earlier.is_read()
                    && (is_new
                        || (is_same_place
                            && (self.call.is_some() || self.may_have_created(earlier)))));
            let names = |id: &Fingerprint| earlier.given.contains(id) || earlier.asked.contains(id);
            let is_member = earlier.place.is_some()
                && earlier.place == digest.above
                && earlier.effect == Effect::Create;
            let is_same_kind = earlier.noun.is_some() && earlier.noun == digest.noun;
            // With no resource to go by, an object that was once found may have been removed by any means.
            let may_be_gone = self.call.is_none()
                && (self.was_found() || self.successes.removed_between(earlier, digest));
            // Parts of an object, such as a bucket's policy, are probed once the object itself was read.
            let is_same = (is_same_place && is_new)
                || ((is_member || is_same_kind) && digest.asked.first().is_some_and(names));
            let is_first_read = !was_read
                && (is_same_place || digest.asked.iter().any(|id| earlier.given.contains(id)));
            let asks_for_other_id = is_new
                && is_member
                && !self.later_read
                && self.after.iter().all(|later| later.is_read());
            if creates && !may_be_gone && (is_same || is_first_read || asks_for_other_id) {
                return Some(earlier);
            }
        }
        None
    }

    /// A PUT creates, unless an earlier write may have made the object.
    fn may_have_created(&self, write: &Digest) -> bool {
        let is_absence = |read: &&Digest| {
            read.id < write.id && read.place == write.place && read.problem.is_some()
        };
        self.successes
            .writes
            .get(&write.host)
            .and_then(|all| all.first())
            == Some(&write.id)
            || self.before.iter().any(is_absence)
    }

    fn was_found(&self) -> bool {
        self.before.iter().any(|earlier| {
            earlier.is_read() && earlier.succeeded() && earlier.object() == self.digest.object()
        })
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
