//! Chooses the exchanges that tell of one resource or object, and loads their bodies.

use foldhash::HashSet;

use super::run::Run;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::calls::triage::{Consequence, Incident};
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::model::exchange::ExchangeId;
use crate::model::resource::Source;
use crate::model::resource::{Action, Mode, ResourceChange};
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::id::tail;
use crate::wire::value::{Fingerprint, text_fingerprint};

pub fn of_call<'a>(
    run: &Run<'a>,
    call: &ResourceCall,
    incidents: &[Incident],
) -> ResourceTraffic<'a> {
    let (change, own) = (call.change, &run.owned[call.index]);
    let refreshed = call.refresh.map_or(&[][..], |refresh| &run.owned[refresh]);
    let digests = match (call.role, change.action) {
        (Role::Apply, Action::Replace) => of_successor(own, change),
        // A refresh changes nothing: what looks like a write is a login or a query.
        (Role::Review, _) => {
            let all = refreshed.iter().chain(own).copied();
            all.filter(|digest| digest.is_read() || !digest.succeeded())
                .collect()
        }
        (Role::Other, _) if incidents.is_empty() && !change.has_failed() => Vec::new(),
        _ => own.clone(),
    };
    let profile = &run.profiles[call.index];
    let keys = if call.role == Role::Review && change.mode == Mode::Managed {
        profile.keys_or_values()
    } else {
        profile.keys.clone()
    };
    let loader = Loader::new(run, &digests, incidents, keys);
    let mut traffic = loader.load(&digests);
    // Many providers log no calls.
    let is_unlogged = matches!(change.source, Source::Log(_)) && traffic.writes.is_empty();
    traffic.whole &= !run.ownership.may_own_more[call.index] && !is_unlogged;
    if change.action == Action::Update && call.role == Role::Apply && traffic.earlier.is_empty() {
        traffic.earlier = loader.answers(refreshed.to_vec());
    }
    loader.add_from_collections(&mut traffic);
    traffic
}

/// For an object with no resource: `digests` are one write and the reads up to the next.
pub fn of_write<'a>(
    run: &Run<'a>,
    before: &[&'a Digest],
    digests: &[&'a Digest],
    incidents: &[Incident],
) -> ResourceTraffic<'a> {
    let Some((write, reads)) = digests.split_first().filter(|(first, _)| !first.is_read()) else {
        return ResourceTraffic::default();
    };
    // A write to any other object may have changed this one, as a policy changes its target.
    let next_write = run.successes.next_write(write);
    let is_undisturbed =
        |read: &&Digest| read.succeeded() && next_write.is_none_or(|next| read.id < next);
    let reads = Vec::from_iter(reads.iter().copied().filter(is_undisturbed));
    let can_contradict = write.succeeded() && (write.partly_echoed || !reads.is_empty());
    let is_of_interest =
        can_contradict || !write.changes.is_empty() || incidents.iter().any(Incident::matters);
    if write.is_backend || write.removes || !is_of_interest {
        return ResourceTraffic::default();
    }
    let earlier = before.iter().copied().filter(|digest| digest.is_read());
    let digests = Vec::from_iter(earlier.chain([*write]).chain(reads));
    Loader::new(run, &digests, incidents, HashSet::default()).load(&digests)
}

struct Loader<'r, 'a> {
    run: &'r Run<'a>,
    writes: Vec<&'a Digest>,
    /// The ids and names of the object.
    keys: HashSet<Fingerprint>,
    /// The URLs that were written to, but for the collections that a create goes to.
    places: HashSet<Fingerprint>,
}

impl<'r, 'a> Loader<'r, 'a> {
    fn new(
        run: &'r Run<'a>,
        digests: &[&'a Digest],
        incidents: &[Incident],
        mut keys: HashSet<Fingerprint>,
    ) -> Self {
        let mut attempts = HashSet::default();
        let lasting = incidents.iter().rev().filter(|incident| {
            incident.consequence >= Consequence::Swallowed
                && attempts.insert((incident.digest.route, incident.digest.subject))
        });
        let advised = incidents.iter().filter(|incident| incident.digest.answered);
        let counted: HashSet<_> = lasting
            .chain(advised)
            .map(|incident| incident.digest.id)
            .collect();
        let counts = |digest: &&Digest| {
            !digest.is_read() && (digest.succeeded() || counted.contains(&digest.id))
        };
        let writes: Vec<_> = digests.iter().copied().filter(counts).collect();
        if let Some(first) = writes.first().filter(|_| keys.is_empty()) {
            keys.extend(first.given.iter().chain(&first.asked));
        }
        let created = writes.iter().filter(|write| write.effect == Effect::Create);
        let new_ids = created.filter_map(|write| write.new_id.as_deref());
        keys.extend(new_ids.map(|id| text_fingerprint(tail(id))));
        let updates = writes.iter().filter(|write| write.effect != Effect::Create);
        Self {
            run,
            places: updates.filter_map(|write| write.place).collect(),
            writes,
            keys,
        }
    }

    fn load(&self, digests: &[&'a Digest]) -> ResourceTraffic<'a> {
        let start = self.writes.first().map_or(ExchangeId(0), |first| first.id);
        let (earlier, reads): (Vec<_>, Vec<_>) = digests.iter().partition(|read| read.id < start);
        let mut traffic = ResourceTraffic::default();
        (traffic.reads, traffic.earlier) = (self.answers(reads), self.answers(earlier));
        for digest in &self.writes {
            if let Some(decoded) = self.decode(digest) {
                traffic.writes.push(Message::request(digest, &decoded));
                if digest.succeeded() {
                    traffic.echoes.extend(self.answer(digest, &decoded));
                }
            }
        }
        let is_unanswered =
            |digest: &&Digest| !digest.is_read() && !digest.answered && digest.problem.is_none();
        traffic.whole = !digests.iter().any(is_unanswered)
            && traffic.writes.len() == self.writes.len()
            && traffic.writes.iter().all(|write| write.whole);
        traffic
    }

    /// An object that is never read by itself may be seen in a read of its collection.
    fn add_from_collections(&self, traffic: &mut ResourceTraffic<'a>) {
        let Run {
            collections,
            traffic: all,
            ..
        } = self.run;
        if let Some(first) = self.writes.first()
            && first.effect == Effect::Update
            && traffic.earlier.is_empty()
        {
            traffic
                .earlier
                .extend(collections.before(first, &self.keys, *all));
        }
        if let Some(last) = self.writes.last()
            && last.succeeded()
            && !last.removes
            && traffic.reads.is_empty()
        {
            traffic
                .reads
                .extend(collections.after(last, &self.keys, *all));
        }
    }

    fn decode(&self, digest: &Digest) -> Option<DecodedExchange> {
        self.run
            .traffic
            .exchange(digest.id)
            .map(DecodedExchange::new)
    }

    /// The last answer to each kind of read among `digests`.
    fn answers(&self, digests: Vec<&'a Digest>) -> Vec<Message<'a>> {
        let mut seen = HashSet::default();
        let reads = digests
            .into_iter()
            .rev()
            .filter(|read| read.is_read() && read.succeeded());
        let mut latest: Vec<_> = reads
            .filter(|read| seen.insert((read.route, read.subject, read.page.is_some())))
            .collect();
        latest.reverse();
        let answers = latest
            .into_iter()
            .filter_map(|read| self.answer(read, &self.decode(read)?));
        answers.collect()
    }

    fn answer(&self, digest: &'a Digest, decoded: &DecodedExchange) -> Option<Message<'a>> {
        if digest.is_guessed {
            return None;
        }
        let is_addressed = digest.asked.iter().any(|id| self.keys.contains(id))
            || digest
                .place
                .is_some_and(|place| self.places.contains(&place));
        Message::response(digest, decoded, is_addressed, &self.keys)
    }
}

/// Leaves out the exchanges about the object that a replacement destroys.
fn of_successor<'a>(digests: &[&'a Digest], change: &ResourceChange) -> Vec<&'a Digest> {
    let create = digests
        .iter()
        .position(|digest| digest.effect == Effect::Create);
    let start = create.or_else(|| {
        digests
            .iter()
            .rposition(|digest| digest.effect == Effect::Update)
    });
    let digests = &digests[start.unwrap_or(digests.len())..];
    let old_id = change.prior.value.get("id").and_then(|id| id.as_str());
    let old_id = old_id.map(|id| text_fingerprint(tail(id)));
    let is_reused = |id| {
        digests
            .first()
            .is_some_and(|create| create.asked.contains(id) || create.given.contains(id))
    };
    let is_old = |digest: &Digest| {
        old_id
            .as_ref()
            .is_some_and(|id| !is_reused(id) && digest.asked.contains(id))
    };
    digests
        .iter()
        .copied()
        .filter(|digest| !is_old(digest))
        .collect()
}
