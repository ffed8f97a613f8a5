//! Failures that never reach the wire.

use crate::finding::Finding;
use crate::resource::ResourceChange;

/// The findings about one provider call; `sent_requests` says whether any exchange may be its own.
pub fn check(_change: &ResourceChange, _sent_requests: bool) -> Vec<Finding> {
    Vec::new()
}
