//! What became of each field of a request, by the wire alone.

use foldhash::HashMap;

use super::link::{self, Link};
use super::pairing::{Basis, Hints};
use super::traffic::ResourceTraffic;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Fields};
use crate::wire::operation::Effect;

/// Where a resource makes more kinds of read than this, as one for each of its many items, a
/// write is held only against those that name what it names.
const FEW_READS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct ReadBack<'a> {
    pub returned: Option<Link<'a>>,
    pub earlier: Option<Link<'a>>,
    pub omitted_by: Option<&'a Message<'a>>,
}

/// One for each field of the write.
pub fn of<'a>(
    write: &'a Message<'a>,
    traffic: &'a ResourceTraffic<'a>,
    hints: &Hints,
) -> Vec<ReadBack<'a>> {
    let (fields, digest) = (&write.fields, write.digest);
    let mut found = vec![ReadBack::default(); fields.len()];
    let mut most_beside = vec![0; fields.len()];
    for answer in answers(write, traffic) {
        let mut links = link::find(fields, answer, hints, &|_| false);
        for (field, link) in fields.iter().zip(&mut links) {
            link.take_if(|_| !field.is_in_body());
        }
        let is_earlier = answer.digest.id < digest.id;
        let is_read_where_written = answer.digest.is_read()
            && digest.place.is_some()
            && digest.place == answer.digest.place
            && digest.effect != Effect::Create;
        // Before the write there may be no object yet, and after it an answer may be about a job.
        let is_read_again = || {
            traffic
                .reads
                .iter()
                .any(|later| later.digest.route == answer.digest.route)
        };
        let may_be_another = is_earlier
            && !answer.is_identified
            && (digest.effect == Effect::Create || !is_read_again());
        if may_be_another || !(is_read_where_written || mostly_agree(fields, &links)) {
            for (own, field) in found.iter_mut().zip(fields).filter(|_| !is_earlier) {
                own.omitted_by = own
                    .omitted_by
                    .or(has_empty_parent(answer, field).then_some(answer));
            }
            continue;
        }
        let mut linked = HashMap::<_, usize>::default();
        for (field, _) in fields.iter().zip(&links).filter(|(_, link)| link.is_some()) {
            *linked.entry(field.home()).or_default() += 1;
        }
        for (index, link) in links.into_iter().enumerate() {
            let (own, sure) = (&mut found[index], link.filter(Link::is_sure));
            // A field belongs in the read that has the most of what was sent beside it.
            let beside = linked.get(&fields[index].home()).copied().unwrap_or(0);
            if is_earlier {
                own.earlier = sure.or(own.earlier);
            } else if link.is_some() {
                own.returned = link::best(own.returned.into_iter().chain(sure));
            } else if answer.digest.is_read()
                && answer.whole
                && beside >= most_beside[index]
                && fields[index].is_in_body()
            {
                (own.omitted_by, most_beside[index]) = (Some(answer), beside);
            }
        }
    }
    found
}

/// A read of the object has the map or the block that the field was sent in, with nothing in it.
fn has_empty_parent(answer: &Message, field: &Field) -> bool {
    let Some(parent) = field.parents().next().filter(|own| !own.core.is_empty()) else {
        return false;
    };
    let mut alike = answer
        .fields
        .iter()
        .filter(|other| {
            other
                .path
                .ancestry()
                .any(|path| path.name.core.starts_with(&parent.core))
        })
        .peekable();
    answer.is_identified
        && answer.whole
        && answer.digest.is_read()
        && alike.peek().is_some()
        && alike.all(Field::is_blank)
}

/// Those that may describe the written object, oldest first.
fn answers<'a>(
    write: &'a Message<'a>,
    traffic: &'a ResourceTraffic<'a>,
) -> impl Iterator<Item = &'a Message<'a>> {
    let digest = write.digest;
    let is_related = move |read: &&Message| {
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
    let all = traffic
        .earlier
        .iter()
        .filter(is_related)
        .chain(echo)
        .chain(later.filter(is_related));
    all.filter(|answer| !answer.fields.is_empty())
}

/// Whether an answer shows by its content that it describes the object that has these fields.
pub fn mostly_agree(fields: &Fields, links: &[Option<Link>]) -> bool {
    let named = fields.iter().zip(links).filter_map(|(field, link)| {
        Some((field, link.filter(|own| own.basis >= Basis::NearName)?))
    });
    let (differing, agreeing): (Vec<_>, Vec<_>) =
        named.partition(|(_, link)| link.comparison.is_different());
    let agreeing: Vec<&Field> = agreeing
        .iter()
        .map(|(field, _)| *field)
        .filter(|own| !own.is_blank())
        .collect();
    let is_identified = agreeing.iter().any(|field| field.is_distinctive())
        || agreeing.iter().filter(|field| !field.is_zero()).count() >= 2;
    is_identified && 2 * agreeing.len() >= differing.len()
}
