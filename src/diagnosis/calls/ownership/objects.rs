//! Groups the exchanges that belong to no known resource by the object that they are about.

use foldhash::HashMap;

use super::Ownership;
use crate::diagnosis::calls::digest::Digest;
use crate::wire::operation::Effect;
use crate::wire::value::{Fingerprint, fingerprint};

/// Each group is in order of arrival.
pub fn group<'a>(digests: &'a [Digest], ownership: &Ownership) -> Vec<Vec<&'a Digest>> {
    let (mut objects, mut groups) = (Objects::default(), Vec::new());
    for (digest, _) in digests
        .iter()
        .zip(&ownership.owners)
        .filter(|(_, owner)| owner.is_none())
    {
        let group = objects.place(digest, groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(digest);
    }
    groups
}

#[derive(Default)]
struct Objects {
    /// By URL, and whether that URL is an object rather than a collection.
    places: HashMap<Fingerprint, (usize, bool)>,
    /// By host and id.
    keys: HashMap<Fingerprint, usize>,
}

impl Objects {
    fn place(&mut self, digest: &Digest, fresh: usize) -> usize {
        let creates = digest.effect == Effect::Create;
        let group = if creates { None } else { self.known(digest) }.unwrap_or(fresh);
        if let Some(place) = digest.place {
            self.places.insert(place, (group, !creates));
        }
        let on_host = |id: &Fingerprint| fingerprint((digest.host, id));
        // The first two of a URL's keys are its own segments.
        let in_body = digest
            .asked
            .iter()
            .skip(if digest.place.is_some() { 2 } else { 0 });
        if creates || (digest.place.is_none() && group == fresh) {
            for id in in_body.take(3) {
                let known = self.keys.entry(on_host(id)).or_insert(group);
                if creates && digest.place.is_some() {
                    *known = group;
                }
            }
        }
        if digest.answered && !digest.is_read() {
            self.keys
                .extend(digest.given.iter().take(4).map(|id| (on_host(id), group)));
        }
        group
    }

    fn known(&self, digest: &Digest) -> Option<usize> {
        let at = |place: Option<Fingerprint>| self.places.get(&place?);
        let by_key = || {
            let ids = digest.asked.iter().take(if digest.place.is_some() {
                1
            } else {
                usize::MAX
            });
            ids.filter_map(|id| self.keys.get(&fingerprint((digest.host, id))))
                .max()
        };
        let part_of = || {
            at(digest.above).filter(|(_, is_object)| {
                *is_object && !digest.is_read() && digest.effect != Effect::Delete
            })
        };
        let below_key = || {
            self.keys
                .get(&fingerprint((digest.host, digest.asked.get(1)?)))
        };
        let group = at(digest.place).map(|(group, _)| group).or_else(by_key);
        group
            .or_else(|| part_of().map(|(group, _)| group))
            .or_else(below_key)
            .copied()
    }
}
