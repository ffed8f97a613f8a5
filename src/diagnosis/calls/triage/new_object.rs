//! Whether an object that is not found had just been created.

use super::circumstances::Circumstances;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::wire::operation::Effect;
use crate::wire::value::Fingerprint;

impl<'a> Circumstances<'a, '_> {
    pub fn created_by(&self) -> Option<&'a Digest> {
        let digest = self.digest;
        if self.problem.kind != ProblemKind::NotFound || digest.removes || self.is_being_deleted() {
            return None;
        }
        let is_new = self.call.is_some_and(ResourceCall::creates);
        let mut was_read = self.later_read;
        let earlier = self
            .before
            .iter()
            .rev()
            .filter(|earlier| earlier.succeeded());
        for earlier in earlier.take_while(|earlier| !earlier.removes) {
            was_read |= earlier.is_read();
            let is_same_place = earlier.place.is_some()
                && earlier.place == digest.place
                && earlier.effect != Effect::Create;
            let creates = earlier.effect == Effect::Create
                || (!earlier.is_read()
                    && (is_new
                        || (is_same_place
                            && (self.call.is_some() || self.may_have_created(earlier)))));
            let names = |id: &Fingerprint| earlier.given.contains(id) || earlier.asked.contains(id);
            let is_member = earlier.place.is_some()
                && earlier.place == digest.above
                && earlier.effect == Effect::Create;
            let is_same_kind = earlier.noun.is_some() && earlier.noun == digest.noun;
            // With no resource to go by, an object that was once found may have been removed by any means.
            let may_be_gone = self.call.is_none()
                && (self.was_found() || self.successes.removed_between(earlier, digest));
            // Parts of an object, such as a bucket's policy, are probed once the object itself was read.
            let is_same = (is_same_place && is_new)
                || ((is_member || is_same_kind) && digest.asked.first().is_some_and(names));
            let is_first_read = !was_read
                && (is_same_place || digest.asked.iter().any(|id| earlier.given.contains(id)));
            let is_lost = self.call.is_some_and(ResourceCall::left_no_state)
                && !was_read
                && digest.asked.first().is_some_and(names);
            let asks_for_other_id = is_new
                && is_member
                && !self.later_read
                && self.after.iter().all(|later| later.is_read());
            if creates && !may_be_gone && (is_same || is_first_read || is_lost || asks_for_other_id)
            {
                return Some(earlier);
            }
        }
        None
    }

    /// A PUT creates, unless an earlier write may have made the object.
    fn may_have_created(&self, write: &Digest) -> bool {
        let is_absence = |read: &&Digest| {
            read.id < write.id && read.place == write.place && read.problem.is_some()
        };
        self.successes
            .writes
            .get(&write.host)
            .and_then(|all| all.first())
            == Some(&write.id)
            || self.before.iter().any(is_absence)
    }

    fn was_found(&self) -> bool {
        self.before.iter().any(|earlier| {
            earlier.is_read() && earlier.succeeded() && earlier.object() == self.digest.object()
        })
    }
}
