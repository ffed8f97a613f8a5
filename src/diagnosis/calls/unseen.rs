//! Providers whose traffic never came through the proxy.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::ownership::is_offline;
use crate::model::resource::{Mode, Phase, ResourceChange};

/// The providers that changed resources, or failed to connect, and sent nothing through the
/// proxy, each with the number of those calls.
pub fn providers(changes: &[ResourceChange]) -> IndexMap<&str, usize> {
    let was_seen = |change: &ResourceChange| change.call().is_some_and(|call| call.used_proxy);
    // A provider with nothing to configure, like `random`, has no API to call.
    let has_no_settings = |change: &ResourceChange| {
        change.mode == Mode::Provider
            && change
                .configured
                .value
                .as_object()
                .is_some_and(|settings| settings.is_empty())
    };
    let excused = changes
        .iter()
        .filter(|change| was_seen(change) || has_no_settings(change));
    let excused: HashSet<_> = excused.map(|change| &change.provider).collect();
    let worked = |change: &ResourceChange| {
        let mut errors = change.diagnostics.iter().filter(|d| d.error).peekable();
        match errors.peek() {
            None => {
                change.phase == Phase::Apply
                    || (change.phase == Phase::Read && change.mode == Mode::Managed)
            }
            Some(_) => {
                change.phase != Phase::Validate
                    && errors.any(|d| d.summary.contains("://") || d.detail.contains("://"))
            }
        }
    };
    let mut unseen = IndexMap::new();
    for change in changes {
        if change.source.is_tap()
            && worked(change)
            && !is_offline(change)
            && !excused.contains(&change.provider)
        {
            *unseen.entry(change.provider.as_str()).or_default() += 1;
        }
    }
    unseen
}
