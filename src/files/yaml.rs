//! YAML descriptions as JSON values.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The parser recurses, with large frames.
const MAX_DEPTH: usize = 64;
/// Keys and values that aliases may add.
const MAX_ALIASED: usize = 500_000;

pub fn parse(text: &str, max_nodes: usize) -> Result<Value, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: 2 * max_nodes,
            max_nodes: max_nodes,
            max_depth: MAX_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        // Otherwise an enum's `on` and `no` become booleans.
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map(|Json(value)| value)
}

/// Unlike `Value`, this takes an integer beyond 64 bits, such as a bound that JavaScript rounded.
#[derive(Default)]
struct Json(Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty) as $stored:ty,)*) => {
        $(fn $method<E>(self, scalar: $type) -> Result<Self, E> {
            Ok(Self((scalar as $stored).into()))
        })*
    };
}

impl<'de> Visitor<'de> for Json {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars! {
        visit_bool(bool) as bool,
        visit_i64(i64) as i64,
        visit_u64(u64) as u64,
        visit_i128(i128) as f64,
        visit_u128(u128) as f64,
        visit_f64(f64) as f64,
        visit_str(&str) as &str,
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self, A::Error> {
        let mut items = Vec::new();
        while let Some(Self(item)) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Self(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Self, A::Error> {
        let mut fields = Map::new();
        while let Some((key, Self(field))) = mapping.next_entry()? {
            fields.insert(key, field);
        }
        Ok(Self(fields.into()))
    }
}
