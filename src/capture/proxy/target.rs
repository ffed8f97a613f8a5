//! Where a connection goes, and the patterns that options match it with.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use http::uri::Authority;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// In lower case, without IPv6 brackets or a final dot.
    pub host: String,
    pub port: u16,
}

impl Target {
    pub fn new(authority: &Authority, default_port: Option<u16>) -> Option<Self> {
        let host = authority
            .host()
            .trim_matches(['[', ']'])
            .trim_end_matches('.');
        let port = authority.port_u16().or(default_port)?;
        (!host.is_empty()).then(|| Self {
            host: host.to_ascii_lowercase(),
            port,
        })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// RFC 6761 reserves `localhost` and every name below it.
    pub fn is_localhost(&self) -> bool {
        self.host == "localhost" || self.host.ends_with(".localhost")
    }

    pub fn is_loopback(&self) -> bool {
        self.is_localhost() || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// Whether this is evidently the socket that listens on `address`.
    pub fn is(&self, address: SocketAddr) -> bool {
        let local = self.is_loopback() || self.ip().is_some_and(|ip| ip.is_unspecified());
        let serves_loopback = address.ip().is_loopback() || address.ip().is_unspecified();
        self.port == address.port() && (self.ip() == Some(address.ip()) || local && serves_loopback)
    }

    /// The start of a URL, without the scheme's default port.
    pub fn origin(&self, secure: bool) -> String {
        let (scheme, default) = if secure {
            ("https", ":443")
        } else {
            ("http", ":80")
        };
        let authority = self.to_string();
        format!(
            "{scheme}://{}",
            authority.strip_suffix(default).unwrap_or(&authority)
        )
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let target = text.parse().ok().and_then(|a| Self::new(&a, None));
        target.ok_or_else(|| format!("`{text}` is not ADDR:PORT, such as 127.0.0.1:8443"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]:{}", self.host, self.port)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

/// A glob over a host, with or without its port.
#[derive(Clone, Debug)]
pub struct HostPattern(GlobMatcher);

impl HostPattern {
    pub fn matches(&self, target: &Target) -> bool {
        self.0.is_match(&target.host) || self.0.is_match(format!("{}:{}", target.host, target.port))
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.contains('/') {
            return Err(format!(
                "`{text}` is not a host, such as api.example.com or '*.example.com'"
            ));
        }
        // Around an IPv6 address, brackets are no character class.
        let ipv6 = text.starts_with('[') && text.matches(':').count() > 1;
        let text = if ipv6 {
            text.replace(['[', ']'], "")
        } else {
            text.to_owned()
        };
        let glob = GlobBuilder::new(text.trim_end_matches('.'))
            .case_insensitive(true)
            .build();
        glob.map(|glob| Self(glob.compile_matcher()))
            .map_err(|error| error.to_string())
    }
}

/// The value of the first entry whose pattern matches.
pub fn lookup<'a, T>(entries: &'a [(HostPattern, T)], target: &Target) -> Option<&'a T> {
    entries
        .iter()
        .find_map(|(pattern, value)| pattern.matches(target).then_some(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_hosts_with_or_without_a_port() {
        let matches = |pattern: &str, target: &str| {
            pattern
                .parse::<HostPattern>()
                .unwrap()
                .matches(&target.parse().unwrap())
        };
        assert!(matches("*.Example.com", "a.b.EXAMPLE.com.:443"));
        assert!(matches("api.test:8443", "api.test:8443"));
        assert!(matches("[::1]:443", "[::1]:443"));
        assert!(!matches("api.test:8443", "api.test:443"));
        assert!(!matches("*.example.com", "example.com:443"));
    }
}
