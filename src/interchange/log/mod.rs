//! The HTTP dumps in `TF_LOG` output.

use crate::event::Event;

/// The events in a log; `None` if the text is not a Terraform log at all.
pub fn read(_text: &str) -> Option<Vec<Event>> {
    None
}
