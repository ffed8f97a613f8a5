//! The bodies of the exchanges about one resource or object, loaded to be compared.

use std::cell::OnceCell;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashSet;
use serde_json::Value;

use super::Link;
use crate::diagnosis::fields::Field;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::{ResourceCall, Role};
use crate::diagnosis::failures::triage::{Incident, Verdict};
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::run::Run;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Action, ResourceChange};
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::id::tail;
use crate::wire::value::{self, Fingerprint, text_fingerprint};

#[derive(Default)]
pub struct ResourceTraffic<'a> {
    /// The requests that changed something or were refused for good, oldest first.
    pub writes: Vec<Message<'a>>,
    /// The responses to those that succeeded.
    pub echoes: Vec<Message<'a>>,
    /// The last answer to each kind of read since the first write, oldest first.
    pub reads: Vec<Message<'a>>,
    /// The same before the first write.
    pub earlier: Vec<Message<'a>>,
    /// Everything that was sent is known, so a value that is not in `writes` was never sent.
    pub whole: bool,
    /// Every name and value in `writes`, in lower case.
    sent_texts: OnceCell<String>,
}

impl<'a> ResourceTraffic<'a> {
    pub fn of_call(run: &Run<'a>, call: &ResourceCall, incidents: &[Incident]) -> Self {
        let (change, own) = (call.change, &run.owned[call.index]);
        let refreshed = call
            .refresh
            .iter()
            .flat_map(|&refresh| &run.owned[refresh])
            .copied();
        let mut digests: Vec<_> = match (call.role, change.action) {
            (Role::Apply, Action::Replace) => of_successor(own, change),
            (Role::Review, _) => refreshed.clone().chain(own.iter().copied()).collect(),
            (Role::Other, _) if incidents.is_empty() => Vec::new(),
            _ => own.clone(),
        };
        if call.role == Role::Review {
            // A refresh changes nothing: what looks like a write is a login or a query.
            digests.retain(|digest| digest.is_read() || !digest.succeeded());
        }
        let mut loader = Loader::new(
            run,
            &digests,
            incidents,
            run.profiles[call.index].keys.clone(),
        );
        let mut traffic = loader.load(&digests);
        traffic.whole &= !run.ownership.may_own_more[call.index];
        if change.action == Action::Update && call.role == Role::Apply && traffic.earlier.is_empty()
        {
            traffic.earlier = loader.answers(refreshed.collect());
        }
        let update = loader
            .writes
            .first()
            .filter(|write| write.effect == Effect::Update);
        if let Some(update) = update.filter(|_| traffic.earlier.is_empty()) {
            traffic
                .earlier
                .extend(run.collections.before(update, &loader.keys, run.traffic));
        }
        let last = loader
            .writes
            .pop()
            .filter(|write| !write.removes && write.succeeded());
        if let Some(last) = last.filter(|_| traffic.reads.is_empty()) {
            traffic
                .reads
                .extend(run.collections.after(last, &loader.keys, run.traffic));
        }
        traffic
    }

    /// For an object with no resource: `digests` are one write and the reads up to the next.
    pub fn of_write(
        run: &Run<'a>,
        before: &[&'a Digest],
        digests: &[&'a Digest],
        incidents: &[Incident],
    ) -> Self {
        let Some((write, reads)) = digests.split_first().filter(|(first, _)| !first.is_read())
        else {
            return Self::default();
        };
        // A write to any other object may have changed this one, as a policy changes its target.
        let next_write = run.successes.next_write(write);
        let reads = reads
            .iter()
            .filter(|read| read.succeeded() && next_write.is_none_or(|next| read.id < next));
        let reads: Vec<_> = reads.copied().collect();
        let can_contradict = write.succeeded() && (write.partly_echoed || !reads.is_empty());
        let is_edited = !write.changes.is_empty();
        if write.is_backend
            || write.removes
            || !(can_contradict || is_edited || incidents.iter().any(Incident::matters))
        {
            return Self::default();
        }
        let earlier = before.iter().copied().filter(|digest| digest.is_read());
        let digests: Vec<_> = earlier.chain([*write]).chain(reads).collect();
        Loader::new(run, &digests, incidents, HashSet::default()).load(&digests)
    }

    pub fn answers(&self) -> impl Iterator<Item = &Message<'a>> + Clone {
        self.reads.iter().chain(&self.echoes).chain(&self.earlier)
    }

    /// The writes that set values, as opposed to those that take some away.
    pub fn settings(&self) -> impl DoubleEndedIterator<Item = &Message<'a>> + Clone {
        self.writes.iter().filter(|write| !write.digest.removes)
    }

    /// Whether the requests have the distinctive value anywhere: as a name, as a part of a text or
    /// in base64.
    pub fn mentions(&self, field: &Field) -> bool {
        let mut items = field
            .items()
            .iter()
            .filter(|item| value::is_distinctive(item));
        field.is_distinctive() && items.all(|item| self.mentions_item(item))
    }

    pub fn mentions_item(&self, item: &Value) -> bool {
        let texts = self.sent_texts.get_or_init(|| {
            let fields = self.writes.iter().flat_map(|write| write.fields.iter());
            let texts = fields.flat_map(|field| {
                let names = field
                    .path
                    .ancestry()
                    .map(|path| path.name.text.as_str().into());
                field.items().iter().map(value::text).chain(names)
            });
            Vec::from_iter(texts).join("\n").to_lowercase()
        });
        let text = value::text(item);
        [
            text.to_lowercase(),
            BASE64_STANDARD.encode(&*text).to_lowercase(),
        ]
        .iter()
        .any(|form| texts.contains(form))
    }

    /// The request in which a value belonged: one that was refused, or else the one to where it is
    /// read, or else the largest.
    pub fn likeliest_write(&self, returned: Option<Link>) -> Option<&Message<'a>> {
        let read_at = returned.and_then(|link| link.message.digest.place);
        self.settings().max_by_key(|write| {
            let is_read_there = read_at.is_some() && write.digest.place == read_at;
            (!write.digest.succeeded(), is_read_there, write.fields.len())
        })
    }

    pub fn write(&self, exchange: ExchangeId) -> Option<&Message<'a>> {
        self.writes.iter().find(|write| write.digest.id == exchange)
    }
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
            incident.verdict >= Verdict::Swallowed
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
        let mut traffic = ResourceTraffic {
            reads: self.answers(reads),
            earlier: self.answers(earlier),
            ..ResourceTraffic::default()
        };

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
