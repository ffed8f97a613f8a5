//! Reads of a whole collection, which belong to no one resource but tell of each.

use foldhash::HashMap;

use super::Token;
use super::fact::Fact;
use crate::operation::Effect;

/// Each loan decodes the list again, so one long list is not lent to all that it holds.
const LOAN_LIMIT: usize = 16;

/// The successful reads of each place, oldest first, and how often each was lent.
pub struct Listings<'a>(HashMap<Token, Vec<(&'a Fact, usize)>>);

impl<'a> Listings<'a> {
    pub fn new(facts: &'a [Fact]) -> Self {
        let mut by_place = HashMap::<_, Vec<_>>::default();
        let reads = facts.iter().filter(|f| f.is_read() && f.succeeded());
        for (place, read) in reads.filter_map(|read| Some((read.place?, read))) {
            by_place.entry(place).or_default().push((read, 0));
        }
        Self(by_place)
    }

    /// The last read, before the write, of the collection that it wrote to.
    pub fn before(&mut self, write: &Fact) -> Option<&'a Fact> {
        let reads = self.around(write)?;
        let end = reads.partition_point(|(read, _)| read.id < write.id);
        lend(reads[..end].last_mut()?)
    }

    /// The last of all, if it came after the write: an earlier one may be stale.
    pub fn after(&mut self, write: &Fact) -> Option<&'a Fact> {
        let last = self.around(write)?.last_mut()?;
        (last.0.id > write.id).then(|| lend(last))?
    }

    fn around(&mut self, write: &Fact) -> Option<&mut Vec<(&'a Fact, usize)>> {
        let collection = match write.effect {
            Effect::Create => write.place,
            _ => write.above,
        };
        self.0.get_mut(&collection?)
    }
}

fn lend<'a>((read, loans): &mut (&'a Fact, usize)) -> Option<&'a Fact> {
    *loans += 1;
    (*loans <= LOAN_LIMIT).then_some(*read)
}
