//! The variables that a replay gives to providers, as they were recorded.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::KnownProvider;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecordedVariables {
    pub by_provider: BTreeMap<String, BTreeMap<String, String>>,
    /// A reproduction's are a part of its configuration. Those of any other recording only fill gaps.
    pub override_own: bool,
}

impl RecordedVariables {
    /// A recording may be a stranger's, so a provider gets only those that bear its name.
    pub fn for_provider<'a>(
        &'a self,
        source: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a String)> {
        let all = self.by_provider.get(source).into_iter().flatten();
        all.filter(move |(name, _)| KnownProvider::of(source).owns_variable(source, name))
    }
}
