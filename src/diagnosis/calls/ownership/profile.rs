//! What a resource's exchanges can be recognised by.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::diagnosis::calls::digest::{Digest, path_fingerprint};
use crate::diagnosis::vocabulary::OWN_KEYS;
use crate::model::resource::ResourceChange;
use crate::wire::value::id::tail;
use crate::wire::value::tree::scalars;
use crate::wire::value::{self, Fingerprint, fingerprint, name, text_fingerprint};

/// Outweighs a namesake whose type fits the URL.
const WHOLE_PATH: i32 = 16;
/// A text that is unlikely to turn up by chance, such as a name.
pub const TELLING_VALUE: i32 = 3;
/// A value under the attribute's own name.
const NAMED_VALUE: i32 = 2;
/// A flag, a number or a part of an id, which many resources share.
const COMMON_VALUE: i32 = 1;

pub struct Profile {
    /// What it is called by.
    pub keys: HashSet<Fingerprint>,
    /// Each of its values, alone and with its name, and how much that says.
    pub values: HashMap<Fingerprint, i32>,
    /// The words of its type, without the provider's.
    pub kind: Vec<Fingerprint>,
}

impl Profile {
    pub fn new(change: &ResourceChange) -> Self {
        let kind = kind_words(change);
        let mut profile = Self {
            keys: HashSet::default(),
            values: HashMap::with_capacity(32),
            kind,
        };
        let mut steps = vec![
            &change.configured,
            &change.prior,
            &change.planned,
            &change.new,
        ];
        steps.dedup();
        for values in steps {
            for scalar in scalars(Some(&values.value)) {
                let text = value::text(scalar.value);
                let is_own = profile.is_own(scalar.key)
                    && (scalar.depth == 1
                        || values.value.pointer("/metadata/0/name") == Some(scalar.value));
                if is_own {
                    profile
                        .keys
                        .extend([scalar.fingerprint(), text_fingerprint(tail(&text))]);
                }
                // A resource for any endpoint is called by its path, which its type says nothing of.
                if scalar.key == "path"
                    && (scalar.depth == 1 || text.trim_matches('/').contains('/'))
                {
                    profile.weigh(path_fingerprint(&text), WHOLE_PATH);
                }
                if scalar.key == "id" {
                    let parts = text.split(['/', ':', '|', ',']).take(16);
                    parts.for_each(|part| profile.weigh(text_fingerprint(part), COMMON_VALUE));
                }
                let telling =
                    is_own || (scalar.value.is_string() && value::is_distinctive(scalar.value));
                profile.weigh(
                    scalar.fingerprint(),
                    if telling { TELLING_VALUE } else { COMMON_VALUE },
                );
                profile.weigh(
                    scalar.named_fingerprint(),
                    if value::is_zero(scalar.value) {
                        COMMON_VALUE
                    } else {
                        NAMED_VALUE
                    },
                );
            }
        }
        profile
    }

    /// Also `bucket` of a bucket and `role_name` of a role.
    pub fn is_own(&self, key: &str) -> bool {
        if OWN_KEYS.has(key) {
            return true;
        }
        let stem = key
            .strip_suffix("_name")
            .or_else(|| key.strip_suffix("_id"));
        self.kind.last() == Some(&fingerprint(stem.unwrap_or(key)))
    }

    /// A resource with no id, such as one setting of an object, goes by what it refers to.
    pub fn keys_or_values(&self) -> HashSet<Fingerprint> {
        let telling = self
            .values
            .iter()
            .filter(|(_, weight)| self.keys.is_empty() && **weight == TELLING_VALUE);
        self.keys
            .iter()
            .chain(telling.map(|(value, _)| value))
            .copied()
            .collect()
    }

    fn weigh(&mut self, value: Fingerprint, weight: i32) {
        let known = self.values.entry(value).or_default();
        *known = weight.max(*known);
    }

    /// How well the type fits the URL and the operation: 2 for each of its words that they have,
    /// 2 more for its last, and 1 off for each that they lack.
    pub fn type_fit(&self, digest: &Digest) -> i32 {
        let said = |word: &Fingerprint| {
            digest
                .clues
                .as_ref()
                .is_some_and(|clues| clues.words.contains(word))
        };
        let head = self.kind.last().is_some_and(said);
        let words = self.kind.iter().map(|word| if said(word) { 2 } else { -1 });
        words.sum::<i32>().max(-2) + 2 * i32::from(head)
    }
}

pub fn kind_words(change: &ResourceChange) -> Vec<Fingerprint> {
    let is_version = |word: &str| {
        word.strip_prefix('v')
            .is_some_and(|n| n.parse::<u8>().is_ok())
    };
    let words = name::words(&change.type_name).into_iter().skip(1);
    words
        .filter(|word| !is_version(word))
        .map(fingerprint)
        .collect()
}
