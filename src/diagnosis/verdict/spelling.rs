//! Names that are nearly the API's, and values that are nearly the configuration's.

use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::links::Link;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::vocabulary::{LABELS, PROSE};
use crate::wire::value::id::tail;
use crate::wire::value::placeholder::has_placeholder;
use crate::wire::value::spelling::{differs_in_one_ending, is_near_miss};
use crate::wire::value::{self, Comparison, Respelling, name};

/// The field that was sent under a name which no answer has, and the API's own field for it.
pub fn known_field<'a>(value: &ValueEvidence<'a>) -> Option<(Link<'a>, &'a Field)> {
    let (trace, traffic) = (value.trace, value.of.traffic);
    let sent = trace.sent.filter(|sent| {
        sent.field.origin == Origin::Tree
            && !sent.field.is_blank()
            && !value::text(&sent.field.value).trim().is_empty()
    })?;
    let own = &sent.field.name().text;
    let is_near = |field: &&Field| {
        let other = &field.name().text;
        let is_plural =
            || name::key(own) == name::key(other) && name::letters(own) != name::letters(other);
        // A form repeats `tag` for each of the `tags`.
        is_near_miss(own, other)
            && !(is_plural() && (!sent.message.typed || sent.field.may_survive_in(field)))
    };
    let linked = trace.returned.or(trace.earlier).map(|link| link.field);
    let known = linked
        .filter(is_near)
        .or_else(|| read_from(value))
        .or_else(|| empty_relative(value, sent.field))?;
    // One `region` to act in is not the list of `regions` that an object is in.
    if known.is_list()
        && !sent.field.is_list()
        && known.is_zero()
        && !value.is_lost()
        && value.of.objection().is_none()
    {
        return None;
    }
    let is_named = |field: &Field| field.path.ancestry().any(|path| path.name.text == *own);
    let is_answered = traffic
        .answers()
        .any(|answer| answer.fields.iter().any(is_named));
    let mut written = traffic.writes.iter().flat_map(|write| write.fields.iter());
    (!is_answered && !written.any(|field| field.name().text == known.name().text))
        .then_some((sent, known))
}

/// Where the API lacks the field that was sent: the one that the provider took the stored value from.
fn read_from<'a>(value: &ValueEvidence<'a>) -> Option<&'a Field> {
    let attribute = value.attribute().filter(Attribute::is_lost)?;
    let stored = attribute
        .stored
        .filter(|own| own.is_distinctive() && own.number().is_none())?;
    let mut sources = value
        .trace
        .omitted_by?
        .fields
        .iter()
        .filter(|field| field.is_written_like(stored));
    sources.next().filter(|_| sources.next().is_none())
}

/// Where the API lacks the field that was sent: an empty one whose name differs in one word's ending.
fn empty_relative<'a>(value: &ValueEvidence<'a>, sent: &Field) -> Option<&'a Field> {
    let mut fields = value
        .trace
        .omitted_by
        .filter(|_| !sent.is_zero())?
        .fields
        .iter();
    let is_claimed = |field: &Field| {
        value.of.traces.iter().any(|other| {
            other
                .attribute
                .is_some_and(|own| own.field.name().key() == field.name().key())
        })
    };
    fields.find(|field| {
        field.is_zero()
            && differs_in_one_ending(&sent.name().text, &field.name().text)
            && !is_claimed(field)
    })
}

/// Whether the other fields of the request come back as they were spelled.
pub fn is_odd_style(value: &ValueEvidence, sent: Link) -> bool {
    let others = value
        .of
        .traces
        .iter()
        .filter_map(|trace| trace.sent.zip(trace.returned));
    let (mut alike, mut unlike) = (0, 0);
    for (other, returned) in others.filter(|(other, _)| {
        other.field.path.id != sent.field.path.id && other.field.home() == sent.field.home()
    }) {
        let (a, b) = (other.field.name(), returned.field.name());
        alike += usize::from(a.text == b.text);
        unlike += usize::from(a.text != b.text && a.key() == b.key());
    }
    alike > unlike || (unlike == 0 && value.is_lost())
}

/// An update was to change only the value's spelling, as a person would, and the state has the old one.
pub fn is_unsent_edit(value: &ValueEvidence) -> bool {
    let Some((attribute, symptom)) = value.attribute().zip(value.symptom()) else {
        return false;
    };
    let is_respelled = symptom.comparison.is_same()
        && symptom.comparison != Comparison::Respelled(Respelling::Emptiness);
    is_respelled
        && attribute.prior.is_some()
        && attribute.changes()
        && value.of.traffic.whole
        && may_be_edit(&attribute, symptom.comparison)
}

/// Whether the state's spelling is one that a person would have written, and no API would make.
pub fn may_be_edit(attribute: &Attribute, comparison: Comparison) -> bool {
    let [wanted, stored] = [attribute.wanted, attribute.stored]
        .map(|field| Vec::from_iter(field.into_iter().flat_map(Field::items).map(value::text)));
    let is_normal = |is_normal: fn(&str, &str) -> bool| {
        wanted
            .iter()
            .zip(&stored)
            .all(|(a, b)| a == b || is_normal(a, b))
    };
    let field = attribute.field;
    let is_prose = field
        .parents()
        .next()
        .is_some_and(|parent| LABELS.has(&parent.text))
        || name::ends_with(&field.name().text, PROSE);
    let Comparison::Respelled(respelling) = comparison else {
        return true;
    };
    match respelling {
        Respelling::Emptiness => true,
        // Which way a secret was respelled cannot be seen.
        _ if stored.iter().any(|text| has_placeholder(text)) => is_prose,
        Respelling::Order => !stored.is_sorted_by_key(|text| text.to_lowercase()),
        Respelling::Case => {
            is_prose || !is_normal(|a, b| b == a.to_lowercase() || b == a.to_uppercase())
        }
        Respelling::Spacing => is_prose && !is_normal(|a, b| b == a.trim()),
        Respelling::Punctuation => {
            is_prose
                || !is_normal(|a, b| {
                    a.trim_matches(['.', '/'])
                        .eq_ignore_ascii_case(b.trim_matches(['.', '/']))
                })
        }
        Respelling::Conversion => is_prose || !is_normal(|a, b| tail(a) == b || tail(b) == a),
        Respelling::Type
        | Respelling::Quotes
        | Respelling::Unit
        | Respelling::Address
        | Respelling::Layout => false,
    }
}
