use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A URL exactly as it was sent. URL crates normalise or reject what signatures cover and what
/// logs cut short, so this only slices the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Url(pub String);

impl Url {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The host with its port, if one is written.
    pub fn authority(&self) -> &str {
        let authority = self.split().0;
        authority.rsplit_once('@').map_or(authority, |(_, a)| a)
    }

    /// The host without port or IPv6 brackets.
    pub fn host(&self) -> &str {
        let authority = self.authority();
        match authority.strip_prefix('[') {
            Some(address) => address.split(']').next(),
            None => authority.split(':').next(),
        }
        .unwrap_or(authority)
    }

    /// The path and the query.
    pub fn target(&self) -> &str {
        self.split().1
    }

    /// Still percent-encoded; `/` when the URL has none.
    pub fn path(&self) -> &str {
        let path = self.target().split('?').next();
        path.filter(|path| !path.is_empty()).unwrap_or("/")
    }

    pub fn query(&self) -> Option<&str> {
        self.target().split_once('?').map(|(_, query)| query)
    }

    /// The query's names and values, decoded.
    pub fn query_pairs(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        form_urlencoded::parse(self.query().unwrap_or_default().as_bytes())
    }

    fn split(&self) -> (&str, &str) {
        let end = |text: &str| memchr::memchr2(b'/', b'?', text.as_bytes()).unwrap_or(text.len());
        let (scheme, rest) = self.0.split_at(end(&self.0));
        let rest = rest.strip_prefix("//").filter(|_| scheme.ends_with(':'));
        let rest = rest.unwrap_or(&self.0);
        rest.split_at(end(rest))
    }
}

impl From<&str> for Url {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_sliced_without_normalising() {
        let url = Url::from("https://me:pw@[::1]:8443/a/../b%2F?next=http://x/&n=1+2");
        assert_eq!(url.authority(), "[::1]:8443");
        assert_eq!(url.host(), "::1");
        assert_eq!(url.path(), "/a/../b%2F");
        assert_eq!(url.query_pairs().last().unwrap().1, "1 2");
    }

    #[test]
    fn host_or_path_may_be_missing() {
        assert_eq!(Url::from("/v1?u=http://x").host(), "");
        assert_eq!(Url::from("/v1?u=http://x").path(), "/v1");
        assert_eq!(Url::from("https://api.test?a").path(), "/");
    }
}
