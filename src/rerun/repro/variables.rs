//! Which of a provider's recorded variables a replay gives it, and which it cannot.

use std::collections::{BTreeMap, BTreeSet};

use crate::mask::{self, WITHHELD};
use crate::model::resource::{ProviderSetup, ResourceChange};
use crate::wire::value::name::{self, Words};

/// A setting with one of these words names a file, a certificate or a program of the user's machine.
const LOCAL: Words = Words(
    "binary bundle ca cacert capath cert certificate command credentials dir exec file files kubeconfig \
     path paths pem process profile proxy",
);
/// The last words of the settings that say who logs in. Any text will do for one.
const IDENTIFYING: Words = Words("account email id key login user username");

/// By provider, those that all of its instances had alike.
pub fn to_give(calls: &[ResourceChange]) -> BTreeMap<String, BTreeMap<String, String>> {
    let mut common = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (source, setup) in calls
        .iter()
        .filter_map(|call| Some((&call.provider, call.setup.as_ref()?)))
    {
        let own = BTreeMap::from_iter(
            usable(setup).map(|(name, text)| (name.to_owned(), text.to_owned())),
        );
        let known = common.entry(source.clone()).or_insert_with(|| own.clone());
        known.retain(|name, text| own.get(name) == Some(text));
    }
    common
}

/// The names of those whose value is not in the recording, and is no credential or file either.
pub fn withheld(calls: &[ResourceChange]) -> BTreeSet<&str> {
    let all = calls
        .iter()
        .flat_map(|call| &call.setup)
        .flat_map(|own| &own.variables);
    let withheld = all.filter(|(name, text)| !is_local(name) && !is_of_use(name, text));
    withheld.map(|(name, _)| name.as_str()).collect()
}

pub(super) fn usable(setup: &ProviderSetup) -> impl Iterator<Item = (&str, &str)> {
    let all = setup
        .variables
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()));
    all.filter(|(name, text)| {
        is_of_use(name, text) && !text.contains('\0') && !name.contains(['=', '\0'])
    })
}

/// A placeholder does for a credential, but not for a mode or a duration.
pub(super) fn is_of_use(name: &str, text: &str) -> bool {
    let is_credential = mask::labels_secret(name) || name::ends_with(name, IDENTIFYING);
    // As in `base_path = "/auth"`, which the requests show.
    let is_of_url = name::ends_with(name, Words("path")) && !mask::has_placeholder(text);
    (text != WITHHELD || is_credential) && (!is_local(name) || is_of_url)
}

pub(super) fn is_local(name: &str) -> bool {
    let is_key_pair = ["clientkey", "privatekey"]
        .iter()
        .any(|kind| name::letters(name).contains(kind));
    is_key_pair || name.to_lowercase().split('_').any(|word| LOCAL.has(word))
}
