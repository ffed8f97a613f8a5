//! One value on its way from the configuration, over the wire and back, into the state.

use foldhash::{HashMap, HashSet};

use super::attribute::Attribute;
use super::field::{Field, Origin};
use super::message::Message;
use super::pairing::{self, Fit, Pair};
use super::profile::kind_words;
use super::story::Story;
use super::{Token, value};
use crate::operation::Effect;

#[derive(Clone, Copy)]
pub struct Journey<'a> {
    /// `None` for a field that was sent, and that no attribute accounts for.
    pub attribute: Option<Attribute<'a>>,
    pub sent: Option<Sighting<'a>>,
    /// Its fit is with `sent` if that has a name, and otherwise with the attribute.
    pub returned: Option<Sighting<'a>>,
    /// As the API had it before the first write.
    pub earlier: Option<Sighting<'a>>,
    /// A later read that has the fields that were sent beside this one, but lacks it.
    pub omitted_by: Option<&'a Message<'a>>,
}

/// A field in one message.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub message: &'a Message<'a>,
    pub field: &'a Field,
    pub fit: Fit,
    /// It holds the value of the step before.
    pub agrees: bool,
}

impl<'a> Sighting<'a> {
    fn new(message: &'a Message<'a>, pair: Pair<'a>) -> Self {
        Self {
            message,
            field: pair.field,
            fit: pair.fit,
            agrees: pair.agrees,
        }
    }

    /// It is surely the same field, and has another value.
    pub fn contradicts(&self) -> bool {
        !self.agrees && self.fit >= Fit::Words
    }

    fn address(&self) -> *const Field {
        std::ptr::from_ref(self.field)
    }
}

/// What became of one field of a request.
#[derive(Clone, Copy, Default)]
struct Fate<'a> {
    returned: Option<Sighting<'a>>,
    earlier: Option<Sighting<'a>>,
    omitted_by: Option<&'a Message<'a>>,
}

/// The journey of every attribute, and of every other field that was sent.
pub fn journeys<'a>(story: &'a Story<'a>) -> Vec<Journey<'a>> {
    let context = story.change().map(kind_words).unwrap_or_default();
    let writes = story.writes.iter().filter(|write| !write.fact.removes);
    let fates: HashMap<_, _> = writes
        .clone()
        .flat_map(|write| fates(story, write, &context))
        .collect();
    let attributes = story.steps.iter().flat_map(|steps| steps.attributes());
    let attributes: Vec<_> = attributes.collect();
    let fields: Vec<_> = attributes.iter().map(|attribute| attribute.field).collect();
    let sent = sightings(&fields, writes.clone(), &context);
    let read = sightings(&fields, story.reads.iter(), &context);
    let echoed = sightings(&fields, story.echoes.iter(), &context);
    let earlier = sightings(&fields, story.earlier.iter(), &context);

    let mut journeys = Vec::new();
    for (index, attribute) in attributes.into_iter().enumerate() {
        let returned = best(&read[index]).or_else(|| best(&echoed[index]));
        // What counts is the last write, unless the API ended up with the right value anyway.
        let overwritten = sent[index]
            .last()
            .filter(|last| last.contradicts() && returned.is_some_and(|r| r.contradicts()));
        let sent = overwritten.copied().or_else(|| best(&sent[index]));
        let fate = sent
            .and_then(|sent| fates.get(&sent.address()))
            .copied()
            .unwrap_or_default();
        let relative = |mut seen: Sighting<'a>| {
            seen.agrees = sent.is_none_or(|sent| sent.field.survives_in(seen.field))
                && (seen.agrees || sent.is_some());
            seen
        };
        let named =
            sent.is_some_and(|sent| sent.fit > Fit::Guess && sent.field.origin != Origin::Nameless);
        let by_attribute = if named {
            returned.map(relative)
        } else {
            returned
        };
        let by_wire = fate.returned.filter(|_| named || returned.is_none());
        let returned = best(&by_attribute.into_iter().chain(by_wire).collect::<Vec<_>>());
        journeys.push(Journey {
            attribute: Some(attribute),
            sent,
            returned,
            earlier: fate.earlier.or_else(|| best(&earlier[index])),
            omitted_by: fate
                .omitted_by
                .filter(|_| returned.is_none_or(|seen| !seen.message.fact.is_read())),
        });
    }

    let is_sure = |seen: &&Sighting| seen.fit > Fit::Guess;
    let claimed: HashSet<_> = sent
        .iter()
        .flatten()
        .filter(is_sure)
        .map(Sighting::address)
        .collect();
    let mut superseded = HashSet::default();
    for message in writes.rev() {
        for field in body_fields(message).filter(|field| !superseded.contains(&field.name.key)) {
            let sent = Sighting {
                message,
                field,
                fit: Fit::Name,
                agrees: true,
            };
            if !claimed.contains(&sent.address()) {
                let Fate {
                    returned,
                    earlier,
                    omitted_by,
                } = fates.get(&sent.address()).copied().unwrap_or_default();
                journeys.push(Journey {
                    attribute: None,
                    sent: Some(sent),
                    returned,
                    earlier,
                    omitted_by,
                });
            }
        }
        superseded.extend(message.fields.iter().map(|field| field.name.key));
    }
    journeys
}

fn body_fields<'a>(message: &'a Message) -> impl Iterator<Item = &'a Field> {
    message
        .fields
        .iter()
        .filter(|field| matches!(field.origin, Origin::Tree | Origin::Embedded))
}

/// For each field, its counterparts in the messages, oldest first.
fn sightings<'a>(
    fields: &[&Field],
    messages: impl Iterator<Item = &'a Message<'a>>,
    context: &[Token],
) -> Vec<Vec<Sighting<'a>>> {
    let mut sightings = vec![Vec::new(); fields.len()];
    for message in messages.filter(|message| !fields.is_empty() && !message.fields.is_empty()) {
        for (found, pair) in
            sightings
                .iter_mut()
                .zip(pairing::pair(fields, &message.fields, context))
        {
            found.extend(pair.map(|pair| Sighting::new(message, pair)));
        }
    }
    sightings
}

/// A read outweighs a write's own answer. Among reads, one that agrees gets the benefit of the doubt.
fn best<'a>(sightings: &[Sighting<'a>]) -> Option<Sighting<'a>> {
    let merit = |seen: &&Sighting| {
        let sure = seen.fit > Fit::Guess && seen.field.origin != Origin::Nameless;
        (
            sure,
            seen.message.fact.is_read(),
            seen.agrees,
            seen.fit,
            seen.message.fact.id,
        )
    };
    sightings.iter().max_by_key(merit).copied()
}

fn fates<'a>(
    story: &'a Story<'a>,
    write: &'a Message<'a>,
    context: &[Token],
) -> Vec<(*const Field, Fate<'a>)> {
    let fields: Vec<_> = body_fields(write).collect();
    let mut returned = vec![Vec::new(); fields.len()];
    let mut fates = vec![Fate::default(); fields.len()];
    let mut most_beside = vec![0; fields.len()];
    let id = write.fact.id;
    let echo = story.echoes.iter().filter(|echo| echo.fact.id == id);
    let later = story
        .reads
        .iter()
        .filter(|read| read.fact.id > id && write.fact.succeeded());
    for answer in story
        .earlier
        .iter()
        .chain(echo)
        .chain(later)
        .filter(|answer| !answer.fields.is_empty())
    {
        let pairs = pairing::pair(&fields, &answer.fields, context);
        if !describes(answer, write, &fields, &pairs) {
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
            if answer.fact.id < id {
                fates[index].earlier = seen.or(fates[index].earlier);
            } else if pair.is_none() && answer.fact.is_read() && answer.whole {
                // It belongs in the read that has the most of what was sent beside it.
                let beside = siblings.get(&fields[index].home).copied().unwrap_or(0);
                if beside >= most_beside[index] {
                    most_beside[index] = beside;
                    fates[index].omitted_by = Some(answer);
                }
            } else {
                returned[index].extend(seen);
            }
        }
    }
    let each = fields.into_iter().zip(fates).zip(returned);
    each.map(|((field, fate), returned)| {
        (
            std::ptr::from_ref(field),
            Fate {
                returned: best(&returned),
                ..fate
            },
        )
    })
    .collect()
}

/// Whether the answer is about the object that was written, and not a job or a neighbour of it.
fn describes(answer: &Message, write: &Message, fields: &[&Field], pairs: &[Option<Pair>]) -> bool {
    let named = || {
        fields
            .iter()
            .zip(pairs)
            .filter_map(|(field, pair)| Some((*field, pair.filter(|pair| pair.fit >= Fit::Typo)?)))
    };
    let agreeing = || named().filter(|(field, pair)| pair.agrees && !field.is_blank());
    let same_place = answer.fact.is_read()
        && write.fact.place.is_some()
        && write.fact.place == answer.fact.place
        && write.fact.effect != Effect::Create;
    let identified = agreeing().any(|(field, _)| field.values().any(value::is_distinctive))
        || agreeing().count() >= 2;
    same_place
        || (identified
            && 2 * agreeing().count() >= named().filter(|(_, pair)| !pair.agrees).count())
}
