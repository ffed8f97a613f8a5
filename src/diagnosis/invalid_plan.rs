//! The plans that Terraform refuses, though the provider reported no error.

use crate::model::resource::{Mode, Phase, ResourceChange};
use crate::wire::value::{self, Comparison};

/// The first plain attribute that is planned against the configuration. The old SDK is excused.
pub fn attribute(change: &ResourceChange) -> Option<&str> {
    let is_checked = change.phase == Phase::Plan
        && change.mode == Mode::Managed
        && change.strict
        && change.source.is_tap();
    if !is_checked
        || change.has_failed()
        || change.configured.is_absent()
        || change.planned.is_absent()
    {
        return None;
    }
    let mut plain = change.schema.iter().filter(|own| {
        !own.path.contains('.')
            && !own.write_only
            && own
                .value_type
                .as_ref()
                .is_some_and(|own| own.is_string() && own != "dynamic")
    });
    let found = plain.find(|own| {
        let at = format!("/{}", own.path);
        let [configured, planned, prior] =
            [&change.configured, &change.planned, &change.prior].map(|step| &step.value[&own.path]);
        match (configured.is_null(), planned.is_null()) {
            _ if change.configured.is_unknown(&at) || change.planned.is_unknown(&at) => false,
            (true, is_unplanned) => !is_unplanned && !own.computed,
            (false, true) => true,
            // Keeping the state's value says that the two mean the same.
            (false, false) if planned == prior => false,
            (false, false) => match value::compare(configured, planned) {
                Comparison::Respelled(_) => planned.is_string(),
                other => other.is_different(),
            },
        }
    });
    found.map(|own| &*own.path)
}
