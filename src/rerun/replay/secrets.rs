//! Finds the live value of a placeholder in what Terraform hands to the provider.
//!
//! A plan sends no password, and yet reads one back. The provider call that makes that request has
//! it in its prior state, at the place where the recorded call has the placeholder.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::call;
use super::variables::Lexicon;
use crate::mask::has_placeholder;
use crate::model::resource::ResourceChange;
use crate::wire::body::outline::{self, Token};

/// The values of a step, by their pointers.
type Leaves = BTreeMap<String, Value>;
/// The masked values of steps, by all that is not masked. `None` where two steps with different
/// secrets are otherwise alike.
type ByIdentity = HashMap<String, Option<Leaves>>;
/// Recorded text with a placeholder in it, and what stands there in this run.
pub type Counterparts = Vec<(String, Value)>;

/// The recorded configurations and prior states that have placeholders.
#[derive(Default)]
pub struct MaskedSteps {
    /// By type, and by where the placeholders are.
    by_type: HashMap<String, HashMap<BTreeSet<String>, ByIdentity>>,
}

impl MaskedSteps {
    pub fn new(resources: &[ResourceChange], lexicon: &Lexicon) -> Self {
        let mut steps = Self::default();
        for change in resources {
            for all in given(change) {
                let mut masked = all.clone();
                masked.retain(|_, value| value.as_str().is_some_and(has_placeholder));
                if masked.is_empty() {
                    continue;
                }
                let places: BTreeSet<_> = masked.keys().cloned().collect();
                let identity = identity(&all, &places, lexicon);
                let of_type = steps.by_type.entry(change.type_name.clone()).or_default();
                let alike = of_type.entry(places).or_default().entry(identity);
                let known = alike.or_insert_with(|| Some(masked.clone()));
                known.take_if(|known| *known != masked);
            }
        }
        steps
    }

    pub fn counterparts(&self, live: &ResourceChange, lexicon: &Lexicon) -> Counterparts {
        let mut found = Vec::new();
        let Some(of_type) = self.by_type.get(&live.type_name) else {
            return found;
        };
        for all in given(live) {
            for (places, recorded) in of_type {
                let masked = recorded.get(&identity(&all, places, lexicon));
                for (pointer, value) in masked.into_iter().flatten().flatten() {
                    align(value, all.get(pointer).unwrap_or(&Value::Null), &mut found);
                }
            }
        }
        found
    }
}

/// Adds each masked text in `recorded` with what `live` has there, also within JSON in a string.
pub fn align(recorded: &Value, live: &Value, found: &mut Counterparts) {
    match recorded {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, v)| align(v, &live[key], found)),
        Value::Array(items) => {
            (items.iter().enumerate()).for_each(|(at, v)| align(v, &live[at], found))
        }
        Value::String(text) if has_placeholder(text) && (live.is_string() || live.is_number()) => {
            found.push((text.clone(), live.clone()));
            if let Some((recorded, live)) =
                call::embedded(text).zip(live.as_str().and_then(call::embedded))
            {
                align(&recorded, &live, found);
            }
        }
        _ => {}
    }
}

/// The attributes of a live resource's new state that hold a placeholder.
pub fn masked_attributes(live: &ResourceChange) -> impl Iterator<Item = String> {
    let attributes = live.new.value.as_object().into_iter().flatten();
    let is_masked = |value: &Value| {
        leaves(value)
            .values()
            .filter_map(Value::as_str)
            .any(has_placeholder)
    };
    let masked = attributes.filter(move |(_, value)| is_masked(value));
    masked.map(|(name, _)| format!("{}.{name}", live.type_name))
}

fn given(change: &ResourceChange) -> [Leaves; 2] {
    [&change.configured, &change.prior].map(|values| leaves(&values.value))
}

fn leaves(value: &Value) -> Leaves {
    let lines = outline::lines(value).into_iter();
    let leaves = lines.filter_map(|line| match line.token {
        Token::Leaf(leaf) if !leaf.is_null() => Some((line.pointer, leaf.clone())),
        _ => None,
    });
    leaves.collect()
}

/// All but what is masked or generated anew in each run.
fn identity(all: &Leaves, masked: &BTreeSet<String>, lexicon: &Lexicon) -> String {
    let plain = all.iter().filter(|(pointer, _)| !masked.contains(*pointer));
    let lines = plain.map(|(pointer, value)| match value.as_str() {
        // An id may be all that tells two resources apart.
        Some(text) if pointer != "/id" => format!("{pointer} {:?}\n", lexicon.blank(text)),
        _ => format!("{pointer} {value}\n"),
    });
    lines.collect()
}
