//! What became of each field of a request, by the wire alone.

use foldhash::HashMap;

use super::{Sighting, best};
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::links::pairing::{self, Fit, Pair};
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::wire::operation::Effect;
use crate::wire::value::Fingerprint;

/// Where a resource makes more kinds of read than this, as one for each of its many items, a
/// write is held only against those that name what it names.
const FEW_READS: usize = 16;
const SHARED_VALUES: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct ReadBack<'a> {
    pub returned: Option<Sighting<'a>>,
    pub earlier: Option<Sighting<'a>>,
    pub omitted_by: Option<&'a Message<'a>>,
}

/// By the address of each field in the write's body.
pub fn of<'a>(
    write: &'a Message<'a>,
    traffic: &'a ResourceTraffic<'a>,
    context: &[Fingerprint],
) -> Vec<(*const Field, ReadBack<'a>)> {
    let fields: Vec<_> = write
        .fields
        .iter()
        .filter(|field| field.is_in_body())
        .collect();
    let mut returned = vec![Vec::new(); fields.len()];
    let mut found = vec![ReadBack::default(); fields.len()];
    let mut most_beside = vec![0; fields.len()];
    let digest = write.digest;
    let is_related = |read: &&Message| {
        let shares = |id| digest.asked.first() == Some(id) || digest.given.contains(id);
        traffic.reads.len() + traffic.earlier.len() <= FEW_READS
            || (read.digest.place.is_some() && read.digest.place == digest.place)
            || read.digest.asked.first().is_some_and(shares)
    };
    let echo = traffic
        .echoes
        .iter()
        .filter(|echo| echo.digest.id == digest.id);
    let later = traffic
        .reads
        .iter()
        .filter(|read| read.digest.id > digest.id && digest.succeeded());
    let answers = traffic
        .earlier
        .iter()
        .filter(is_related)
        .chain(echo)
        .chain(later.filter(is_related));
    for answer in answers.filter(|answer| !answer.fields.is_empty()) {
        let pairs = pairing::pair(&fields, &answer.fields, context);
        let is_read_where_written = answer.digest.is_read()
            && digest.place.is_some()
            && digest.place == answer.digest.place
            && digest.effect != Effect::Create;
        // Otherwise it is about a job or a neighbour of the object.
        if !is_read_where_written && !mostly_agree(&fields, &pairs) {
            continue;
        }
        // Before the write there may be no object yet, so it takes more to show that an answer is about it.
        let shared = fields.iter().zip(&pairs).filter(|(field, pair)| {
            field.is_distinctive() && pair.is_some_and(|pair| pair.agrees && pair.fit == Fit::Name)
        });
        if answer.digest.id < digest.id && !answer.is_identified && shared.count() < SHARED_VALUES {
            continue;
        }
        let mut siblings = HashMap::<_, usize>::default();
        for (field, _) in fields.iter().zip(&pairs).filter(|(_, pair)| pair.is_some()) {
            *siblings.entry(field.home).or_default() += 1;
        }
        for (index, pair) in pairs.into_iter().enumerate() {
            let seen = pair
                .filter(|pair| pair.fit > Fit::Guess)
                .map(|pair| Sighting::new(answer, pair));
            if answer.digest.id < digest.id {
                found[index].earlier = seen.or(found[index].earlier);
            } else if pair.is_none() && answer.digest.is_read() && answer.whole {
                // It belongs in the read that has the most of what was sent beside it.
                let beside = siblings.get(&fields[index].home).copied().unwrap_or(0);
                if beside >= most_beside[index] {
                    most_beside[index] = beside;
                    found[index].omitted_by = Some(answer);
                }
            } else {
                returned[index].extend(seen);
            }
        }
    }
    let each = fields.into_iter().zip(found).zip(returned);
    each.map(|((field, found), returned)| {
        (
            std::ptr::from_ref(field),
            ReadBack {
                returned: best(&returned),
                ..found
            },
        )
    })
    .collect()
}

/// Whether an answer shows by its content that it describes the object that has these fields.
pub fn mostly_agree(fields: &[&Field], pairs: &[Option<Pair>]) -> bool {
    let named = fields
        .iter()
        .zip(pairs)
        .filter_map(|(field, pair)| Some((*field, pair.filter(|pair| pair.fit >= Fit::Typo)?)));
    let agreeing = named
        .clone()
        .filter(|(field, pair)| pair.agrees && !field.is_blank());
    let telling = agreeing.clone().filter(|(field, _)| !field.is_zero());
    let is_identified =
        telling.clone().any(|(field, _)| field.is_distinctive()) || telling.count() >= 2;
    is_identified && 2 * agreeing.count() >= named.filter(|(_, pair)| !pair.agrees).count()
}
