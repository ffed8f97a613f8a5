use serde::{Deserialize, Serialize};

/// Header fields in order, repeats included. Names compare without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The first value under this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter()
            .find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(k, v)| (k.as_str(), v.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `Content-Type` in lower case, without its parameters.
    pub fn media_type(&self) -> Option<String> {
        let essence = self.get("content-type")?.split(';').next()?;
        Some(essence.trim().to_ascii_lowercase())
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(fields: I) -> Self {
        let owned = fields.into_iter().map(|(k, v)| (k.into(), v.into()));
        Self(owned.collect())
    }
}
