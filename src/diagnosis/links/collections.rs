//! Reads of a whole collection, which belong to no one resource but tell of each.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::fields::items::{Items, Keys};
use crate::diagnosis::fields::message::Message;
use crate::model::exchange::ExchangeId;
use crate::model::traffic::Traffic;
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::Fingerprint;

/// So many lists stay decoded, since the resources of one kind mostly come one after the other.
const CACHED: usize = 8;

pub struct Collections<'a> {
    /// The successful reads of each place, oldest first.
    reads: HashMap<Fingerprint, Vec<&'a Digest>>,
    decoded: RefCell<HashMap<ExchangeId, (DecodedExchange, Items)>>,
}

impl<'a> Collections<'a> {
    pub fn new(digests: &'a [Digest]) -> Self {
        let mut reads = HashMap::<_, Vec<_>>::default();
        for read in digests
            .iter()
            .filter(|digest| digest.is_read() && digest.succeeded())
        {
            if let Some(place) = read.place {
                reads.entry(place).or_default().push(read);
            }
        }
        Self {
            reads,
            decoded: RefCell::default(),
        }
    }

    /// The object as the last read of its collection before the write had it.
    pub fn before(
        &self,
        write: &Digest,
        keys: &Keys,
        traffic: &dyn Traffic,
    ) -> Option<Message<'a>> {
        let reads = self.around(write)?;
        let end = reads.partition_point(|read| read.id < write.id);
        self.item(reads[..end].last()?, keys, traffic)
    }

    /// The same in the last read of all, if that came after the write: an earlier one may be stale.
    pub fn after(&self, write: &Digest, keys: &Keys, traffic: &dyn Traffic) -> Option<Message<'a>> {
        let last = self
            .around(write)?
            .last()
            .filter(|last| last.id > write.id)?;
        self.item(last, keys, traffic)
    }

    fn around(&self, write: &Digest) -> Option<&Vec<&'a Digest>> {
        let collection = match write.effect {
            Effect::Create => write.place,
            _ => write.above,
        };
        self.reads.get(&collection?)
    }

    fn item(&self, list: &'a Digest, keys: &Keys, traffic: &dyn Traffic) -> Option<Message<'a>> {
        let mut cache = self.decoded.borrow_mut();
        if !cache.contains_key(&list.id) {
            if cache.len() >= CACHED {
                cache.clear();
            }
            let decoded = DecodedExchange::new(traffic.exchange(list.id)?);
            let items = Items::new(decoded.returned()?.value.as_ref()?);
            cache.insert(list.id, (decoded, items));
        }
        let (decoded, items) = cache.get(&list.id)?;
        Message::item(list, decoded, items.find(keys)?)
    }
}
