//! `[METHOD ][HOST][/PATH]`: which requests a schema or an expectation is for.

use std::fmt;

use anyhow::{Context, ensure};
use globset::{GlobBuilder, GlobMatcher};

use crate::model::exchange::Request;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// The default covers every request.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    text: String,
    method: Option<GlobMatcher>,
    host: Option<GlobMatcher>,
    path: Option<GlobMatcher>,
}

impl Scope {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let text = text.trim();
        let is_method = METHODS.iter().any(|m| m.eq_ignore_ascii_case(text));
        let (method, address) = match text.split_once(char::is_whitespace) {
            Some((method, address)) => (method, address.trim()),
            None if is_method => (text, ""),
            None => ("", text),
        };
        let is_glob = method.contains(['*', '{', '?']);
        ensure!(
            !address.contains(char::is_whitespace)
                && (is_glob || method.chars().all(|c| c.is_ascii_alphabetic())),
            "`{text}` is not of the form `[METHOD ][HOST][/PATH]`, such as `POST api.test/v1/*`"
        );
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        Ok(Self {
            text: text.to_owned(),
            method: glob(method)?,
            host: glob(host)?,
            path: glob(&template_to_glob(path.trim_end_matches('/')))?,
        })
    }

    /// Whether the path is the scope's own.
    pub fn matches(&self, request: &Request) -> bool {
        let path = request.url.path();
        self.matches_origin(request)
            && (self.path.as_ref())
                .is_none_or(|glob| glob.is_match(path) || glob.is_match(path.trim_end_matches('/')))
    }

    /// Whether the path is the scope's own or below it.
    pub fn contains(&self, request: &Request) -> bool {
        let path = request.url.path();
        let mut ends = path
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([path.len()]);
        self.matches_origin(request) && (self.path.is_none() || ends.any(|e| self.is(&path[..e])))
    }

    /// Whether the scope names this path, alone or followed by a glob.
    pub fn is_base(&self, path: &str) -> bool {
        let own = self.path.as_ref().map(|glob| glob.glob().glob());
        own.is_some_and(|own| own.trim_end_matches(['*', '/']) == path)
    }

    pub fn names_method(&self) -> bool {
        self.method.is_some()
    }

    pub fn names_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn is_everything(&self) -> bool {
        self.text.is_empty()
    }

    fn is(&self, path: &str) -> bool {
        self.path.as_ref().is_some_and(|glob| glob.is_match(path))
    }

    fn matches_origin(&self, request: &Request) -> bool {
        let url = &request.url;
        (self.method.as_ref()).is_none_or(|glob| glob.is_match(&request.method))
            && (self.host.as_ref())
                .is_none_or(|glob| glob.is_match(url.host()) || glob.is_match(url.authority()))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// `*` stays within a path's segment and `**` does not.
pub fn glob(pattern: &str) -> anyhow::Result<Option<GlobMatcher>> {
    if pattern.is_empty() {
        return Ok(None);
    }
    let mut builder = GlobBuilder::new(pattern);
    let glob = builder
        .case_insensitive(true)
        .literal_separator(true)
        .build();
    let glob = glob.with_context(|| format!("`{pattern}` is not a valid glob"))?;
    Ok(Some(glob.compile_matcher()))
}

/// A path copied from an API's manual has `{id}` where a glob has `*`; `{a,b}` is a glob already.
pub fn template_to_glob(template: &str) -> String {
    let mut glob = template.to_owned();
    for name in crate::spec::route::parameters(template).filter(|name| !name.contains(',')) {
        glob = glob.replace(&format!("{{{name}}}"), "*");
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request() -> Request {
        Request {
            method: "POST".into(),
            url: "https://eu.api.test:8443/v1/zones/7/records?x=1".into(),
            ..Request::default()
        }
    }

    #[test]
    fn each_part_is_optional_and_a_glob() {
        for text in [
            "",
            "post",
            "*.api.test",
            "eu.api.test:8443",
            "{PUT,POST} /v1/zones/*/records",
            "POST https://*.test/v1/**",
            "/v1/zones/{zone}/records/",
        ] {
            assert!(Scope::parse(text).unwrap().matches(&request()), "{text}");
        }
        for text in ["PUT", "api.test", "/v1/*", "/v1/zones"] {
            assert!(!Scope::parse(text).unwrap().matches(&request()), "{text}");
        }
    }

    #[test]
    fn a_scope_contains_the_paths_below_it() {
        assert!(Scope::parse("/v1/*").unwrap().contains(&request()));
        assert!(!Scope::parse("/v").unwrap().contains(&request()));
    }

    #[test]
    fn a_malformed_scope_is_refused() {
        assert!(Scope::parse("POST api.test /v1").is_err());
        assert!(Scope::parse("api.test /v1").is_err());
        assert!(Scope::parse("/v1/[").is_err());
    }
}
