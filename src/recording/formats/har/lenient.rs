//! Fields that some tools write in another type than HAR says. One of those must not cost the file.

use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::text::Text;

pub fn or_none<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(field)?.get()).ok())
}

/// A number, in quotes or not.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr>(field: D) -> Result<Option<T>, D::Error> {
    Ok(<&RawValue>::deserialize(field)?
        .get()
        .trim_matches('"')
        .parse()
        .ok())
}

/// Any other value than a string stands for its JSON text.
pub fn text<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Text>, D::Error> {
    let written = <&RawValue>::deserialize(field)?.get();
    Ok(match written.starts_with('"') {
        true => serde_json::from_str(written).ok(),
        false => (written != "null").then(|| Text(written.into())),
    })
}
