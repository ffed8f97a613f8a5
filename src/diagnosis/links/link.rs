//! What ties a value to a field of a request or an answer, and how sure that is.

use foldhash::HashMap;

use super::alignment::{self, IsSet};
use super::pairing::{self, Basis, Hints};
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Column, Field, Fields, Origin};
use crate::diagnosis::finding::Place;
use crate::wire::value::{self, Comparison, text_fingerprint};

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub message: &'a Message<'a>,
    pub field: &'a Field,
    pub basis: Basis,
    pub certainty: Certainty,
    /// How the field stands to the one that it was searched for by.
    pub comparison: Comparison,
}

impl Link<'_> {
    pub fn place(self) -> Place {
        match self.field.is_in_body() {
            true => Place::Body(self.message.side, self.field.pointer.to_string()),
            false => Place::Parameter(self.field.name().text.clone()),
        }
    }
}

/// A guess may confirm that a value arrived, and never accuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Guessed,
    /// The same name in the same place.
    Named,
    /// A distinctive value travelled along it, here or in another resource of the type.
    Seen,
}

impl Certainty {
    pub fn name(self) -> &'static str {
        match self {
            Self::Guessed => "guessed",
            Self::Named => "named",
            Self::Seen => "seen",
        }
    }
}

impl<'a> Link<'a> {
    pub fn new(from: &Field, message: &'a Message<'a>, field: &'a Field, basis: Basis) -> Self {
        let comparison = from.compare(field);
        let has_travelled = comparison.is_same() && from.is_distinctive();
        let certainty = match basis {
            Basis::Resemblance => Certainty::Guessed,
            Basis::Peer | Basis::Value => Certainty::Seen,
            _ if has_travelled => Certainty::Seen,
            Basis::Namesake => Certainty::Guessed,
            Basis::NearName | Basis::Words | Basis::Name => Certainty::Named,
        };
        Self {
            message,
            field,
            basis,
            certainty,
            comparison,
        }
    }

    /// It is surely this value's field, and not a guess or a part of the URL that equals it.
    pub fn is_sure(&self) -> bool {
        self.certainty > Certainty::Guessed && self.field.origin != Origin::Nameless
    }

    /// It would be this value's field whatever value it held.
    pub fn is_by_name(&self) -> bool {
        self.basis >= Basis::Words
    }

    pub fn is_read(&self) -> bool {
        self.message.digest.is_read()
    }

    pub(super) fn address(&self) -> *const Field {
        std::ptr::from_ref(self.field)
    }
}

/// The link of each of `fields` into the message.
pub fn find<'a>(
    fields: &Fields,
    message: &'a Message<'a>,
    hints: &Hints,
    is_set: IsSet,
) -> Vec<Option<Link<'a>>> {
    let (own, others) = (fields.columns(), message.fields.columns());
    let merged = |columns: &[Column<'a>]| Vec::from_iter(columns.iter().map(|own| own.merged()));
    let found = pairing::pair(
        &Vec::from_iter(own.iter().map(|own| own.merged())),
        &merged(&others),
        hints,
    );
    let paired = own
        .iter()
        .zip(found)
        .filter_map(|(own, pair)| Some(((*own, others[pair?.0]), pair?.1)));
    let (pairs, bases): (Vec<_>, Vec<_>) = paired.unzip();

    let partners = alignment::align(fields, &message.fields, &pairs, is_set);
    let each = fields.iter().zip(partners);
    let links = each.map(|(field, partner)| {
        partner.map(|own| Link::new(field, message, own.field, bases[own.pair]))
    });
    let mut links = Vec::from_iter(links);
    for ((own, other), basis) in pairs.into_iter().zip(bases) {
        link_the_rest(own, other, basis, message, &mut links);
    }
    links
}

/// An API may split a block, merge several, or list one field of each. A value that has no row to
/// go to is then taken to be wherever its column has it.
fn link_the_rest<'a>(
    own: Column,
    other: Column<'a>,
    basis: Basis,
    message: &'a Message<'a>,
    links: &mut [Option<Link<'a>>],
) {
    let is_open = |link: Option<Link>| {
        link.is_none_or(|link| link.field.is_list() && link.comparison.is_different())
    };
    let open = Vec::from_iter(own.cells().filter(|(index, field)| {
        is_open(links[*index])
            && (links[*index].is_none() || (field.row.is_some() && !field.is_list()))
    }));
    if open.is_empty() {
        return;
    }
    let spelling = |item| text_fingerprint(&value::text(item));
    let mut holders = HashMap::default();
    for (_, field) in other.cells() {
        holders.extend(field.items().iter().map(|item| (spelling(item), field)));
    }
    for (index, field) in open {
        let holder = field
            .items()
            .first()
            .and_then(|first| holders.get(&spelling(first)));
        links[index] = holder.map(|holder| Link {
            message,
            field: holder,
            basis,
            certainty: Certainty::Guessed,
            comparison: Comparison::Same,
        });
    }
}

/// A read outweighs a write's own answer. Among reads, one that agrees gets the benefit of the doubt.
pub fn best<'a>(links: impl IntoIterator<Item = Link<'a>>) -> Option<Link<'a>> {
    links.into_iter().max_by_key(|link| {
        let digest = link.message.digest;
        let agrees = !link.comparison.is_different();
        (
            link.is_sure(),
            digest.is_read(),
            agrees,
            digest.succeeded(),
            link.basis,
            digest.id,
        )
    })
}
