//! The earlier exchanges that described the things which a refused request refers to.

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::Problem;
use crate::diagnosis::fields::{Field, Fields, message};
use crate::model::exchange::ExchangeId;
use crate::model::traffic::Traffic;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::id::tail;
use crate::wire::value::{self, Fingerprint, text_fingerprint};

const MOST_FIELDS: usize = 3;

pub struct Reference {
    pub exchange: ExchangeId,
    pub label: String,
    /// The fields there that the error's message speaks of, those with the most words first.
    pub fields: Vec<Field>,
}

/// The exchanges that asked for or were given each id, in order.
pub struct Directory(HashMap<Fingerprint, Vec<ExchangeId>>);

impl Directory {
    pub fn new(digests: &[Digest]) -> Self {
        let mut exchanges = HashMap::<_, Vec<_>>::default();
        for digest in digests.iter().filter(|digest| digest.succeeded()) {
            let own = digest.asked.iter().take(usize::from(digest.is_read()));
            own.chain(digest.given.iter().take(4))
                .for_each(|id| exchanges.entry(*id).or_default().push(digest.id));
        }
        Self(exchanges)
    }

    /// The last exchange before the refused one that described the thing whose id `field` holds.
    pub fn reference(
        &self,
        field: &Field,
        refused: &Digest,
        problem: &Problem,
        traffic: &dyn Traffic,
    ) -> Option<Reference> {
        let mut ids = field.items().iter().filter(|id| value::is_distinctive(id));
        let all = ids.find_map(|id| self.0.get(&text_fingerprint(tail(&value::text(id)))))?;
        let earlier = all[..all.partition_point(|id| *id < refused.id)].last()?;
        let decoded = DecodedExchange::new(traffic.exchange(*earlier)?);
        let mut fields = Fields::of(decoded.returned()?.value.as_ref()?).to_vec();
        fields.retain(|field| problem.names(&field.name().text));
        fields.sort_by_key(|field| std::cmp::Reverse(field.name().word_count));
        fields.truncate(MOST_FIELDS);
        Some(Reference {
            exchange: *earlier,
            label: message::label(&decoded.exchange),
            fields,
        })
    }
}
