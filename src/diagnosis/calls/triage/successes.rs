//! What went well in the whole run, to hold a single failure against.

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::model::exchange::ExchangeId;
use crate::wire::value::Fingerprint;

#[derive(Default)]
pub struct Successes {
    /// The last exchange that went well: of each call and route that ever failed, and of each host.
    pub(super) calls: HashMap<(Fingerprint, Fingerprint), ExchangeId>,
    pub(super) routes: HashMap<Fingerprint, ExchangeId>,
    pub(super) hosts: HashMap<Fingerprint, ExchangeId>,
    /// By host, in order.
    pub(super) writes: HashMap<Fingerprint, Vec<ExchangeId>>,
    pub(super) removals: HashMap<Fingerprint, Vec<ExchangeId>>,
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
    pub(super) fn removed_between(&self, earlier: &Digest, later: &Digest) -> bool {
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

pub(super) fn went_well(digest: &Digest) -> bool {
    digest.answered && digest.problem.is_none()
}
