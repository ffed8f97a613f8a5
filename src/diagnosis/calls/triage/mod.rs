//! Which failures mattered, and which the provider expected or got past.

mod circumstances;
mod new_object;
mod successes;

use circumstances::Circumstances;
pub use successes::Successes;
use successes::went_well;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{Problem, ProblemKind};
use crate::diagnosis::calls::timeline::ResourceCall;

/// The write that a read follows is looked for among so many earlier exchanges of its object.
const LOOK_BACK: usize = 1000;

/// An exchange that reports a failure.
pub struct Incident<'a> {
    pub digest: &'a Digest,
    pub problem: &'a Problem,
    pub consequence: Consequence,
    /// The create that had just made what was not found.
    pub created_by: Option<&'a Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Consequence {
    /// A probe, or a poll until something is gone.
    Expected,
    /// The same call went through later, or the provider found another way.
    Recovered,
    /// A write failed for good, and the provider told Terraform that all went well.
    Swallowed,
    /// Nothing shows that the provider got past it, nor that it stopped there.
    Doubtful,
    Fatal,
}

impl Incident<'_> {
    pub fn matters(&self) -> bool {
        self.consequence >= Consequence::Swallowed
    }
}

/// `digests` are those of one call or object, in order.
pub fn incidents<'a>(
    digests: &[&'a Digest],
    call: Option<&ResourceCall>,
    successes: &Successes,
) -> Vec<Incident<'a>> {
    let last_good = |is_read| {
        digests
            .iter()
            .copied()
            .rfind(|digest| went_well(digest) && digest.is_read() == is_read)
    };
    let (last_read, last_write) = (last_good(true), last_good(false));
    let is_backend = digests.iter().any(|digest| digest.is_backend);
    let incidents = digests.iter().enumerate().filter_map(|(index, &digest)| {
        let problem = digest.problem.as_deref()?;
        let before = &digests[index.saturating_sub(LOOK_BACK)..index];
        let circumstances = Circumstances {
            digest,
            problem,
            call,
            successes,
            before,
            after: &digests[index + 1..digests.len().min(index + LOOK_BACK)],
            write: before
                .iter()
                .copied()
                .rfind(|earlier| !earlier.is_read() && earlier.succeeded()),
            later_read: last_read.is_some_and(|read| read.id > digest.id),
            later_write: last_write.filter(|write| write.id > digest.id),
        };
        // A new state is not there yet, though its lock is.
        if is_backend && problem.kind == ProblemKind::NotFound {
            return None;
        }
        let created_by = circumstances.created_by();
        let consequence = circumstances.consequence(created_by.is_some());
        let is_quoted = || {
            call.and_then(ResourceCall::error)
                .is_some_and(|error| problem.is_quoted_in(&error))
        };
        Some(Incident {
            digest,
            problem,
            consequence: if digest.is_guessed && !is_quoted() {
                consequence.min(Consequence::Doubtful)
            } else {
                consequence
            },
            created_by,
        })
    });
    incidents.collect()
}

/// The incident that ended the call: that which Terraform's error quotes, or else the last that
/// mattered. A clean-up that fails after it is not it.
pub fn decisive<'i, 'a>(
    incidents: &'i [Incident<'a>],
    call: Option<&ResourceCall>,
) -> Option<&'i Incident<'a>> {
    if call.is_some_and(ResourceCall::has_crashed) {
        return None;
    }
    let error = call.and_then(ResourceCall::error).unwrap_or_default();
    let mattering = incidents.iter().filter(|incident| incident.matters());
    mattering.max_by_key(|incident| {
        (
            incident.problem.is_quoted_in(&error),
            incident.consequence,
            !incident.digest.removes,
        )
    })
}
