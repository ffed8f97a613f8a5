//! What a resource's exchanges can be recognised by.

use foldhash::{HashMap, HashSet};

use super::fact::{self, Fact, text_token};
use super::{Token, name, token, value};
use crate::resource::ResourceChange;

/// Attributes that hold a resource's own identity, not a reference to another.
const OWN_KEYS: &[&str] = &[
    "id",
    "name",
    "arn",
    "self_link",
    "uid",
    "uuid",
    "identifier",
    "slug",
];

/// Outweighs a namesake whose type fits the URL.
const WHOLE_PATH: i32 = 16;

pub struct Profile {
    /// What it is called by.
    pub keys: HashSet<Token>,
    /// Each of its values, alone and with its name, and how much that says.
    pub values: HashMap<Token, i32>,
    /// The words of its type, without the provider's.
    pub kind: Vec<Token>,
}

impl Profile {
    pub fn new(change: &ResourceChange) -> Self {
        let kind = kind_words(change);
        let mut profile = Self {
            keys: HashSet::default(),
            values: HashMap::default(),
            kind,
        };
        for values in [
            &change.configured,
            &change.prior,
            &change.planned,
            &change.new,
        ] {
            for scalar in fact::scalars(Some(&values.value)) {
                let text = value::text(scalar.value);
                let is_own = profile.is_own(scalar.key)
                    && (scalar.depth == 1
                        || values.value.pointer("/metadata/0/name") == Some(scalar.value));
                if is_own {
                    profile
                        .keys
                        .extend([scalar.token(), text_token(fact::tail(&text))]);
                }
                // A resource for any endpoint is called by its path, which its type says nothing of.
                if scalar.depth == 1 && scalar.key == "path" {
                    profile.weigh(fact::path_token(&text), WHOLE_PATH);
                }
                if scalar.key == "id" {
                    let parts = text.split(['/', ':', '|', ',']).take(16);
                    parts.for_each(|part| profile.weigh(text_token(part), 1));
                }
                let telling =
                    is_own || (scalar.value.is_string() && value::is_distinctive(scalar.value));
                profile.weigh(scalar.token(), if telling { 3 } else { 1 });
                profile.weigh(
                    scalar.named_token(),
                    if value::is_zero(scalar.value) { 1 } else { 2 },
                );
            }
        }
        profile
    }

    /// Also `bucket` of a bucket and `role_name` of a role.
    fn is_own(&self, key: &str) -> bool {
        if OWN_KEYS.contains(&key) {
            return true;
        }
        let stem = key
            .strip_suffix("_name")
            .or_else(|| key.strip_suffix("_id"));
        self.kind.last() == Some(&token(stem.unwrap_or(key)))
    }

    fn weigh(&mut self, value: Token, weight: i32) {
        let known = self.values.entry(value).or_default();
        *known = weight.max(*known);
    }

    /// How well the type fits the URL and the operation. Its last word says the most.
    pub fn kinship(&self, fact: &Fact) -> i32 {
        let said = |word: &Token| {
            fact.clues
                .as_ref()
                .is_some_and(|clues| clues.words.contains(word))
        };
        let head = self.kind.last().is_some_and(said);
        let words = self.kind.iter().map(|word| if said(word) { 2 } else { -1 });
        words.sum::<i32>().max(-2) + 2 * i32::from(head)
    }
}

pub fn kind_words(change: &ResourceChange) -> Vec<Token> {
    let is_version = |word: &str| {
        word.strip_prefix('v')
            .is_some_and(|n| n.parse::<u8>().is_ok())
    };
    let words = name::words(&change.type_name).into_iter().skip(1);
    words.filter(|word| !is_version(word)).map(token).collect()
}
