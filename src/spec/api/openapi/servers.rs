//! The hosts and base paths that a document declares.

use std::collections::HashSet;

use globset::GlobMatcher;

use crate::model::exchange::Url;
use crate::spec::api::scope::{glob, template_to_glob};
use crate::spec::route;
use crate::spec::schema::Site;

#[derive(Default)]
pub struct Servers {
    urls: HashSet<String>,
    hosts: Vec<GlobMatcher>,
    /// A server has a relative URL, so it is wherever the document is served.
    any_host: bool,
    /// Each as its segments; `*` is a variable.
    bases: Vec<Vec<String>>,
}

impl Servers {
    pub fn of(root: Site<'_>) -> Self {
        let mut servers = Self::default();
        servers.add(root);
        if root.get("swagger").is_some() {
            let template = root.get("x-ms-parameterized-host");
            let host = template.and_then(|t| t.text("hostTemplate"));
            let host = host.or(root.text("host")).unwrap_or_default();
            let host = host.split_once("://").map_or(host, |(_, rest)| rest);
            let base = root.text("basePath").unwrap_or_default();
            servers.add_url(&format!("https://{host}/{base}"));
        }
        servers
    }

    /// Adds the `servers` of a document, a path or an operation.
    pub fn add(&mut self, site: Site<'_>) {
        for server in site.list("servers") {
            let url = server.text("url").unwrap_or_default();
            self.add_url(url);
            // A variable may hold several segments, or a whole URL.
            let variables = server.entries("variables");
            let defaults = variables.filter_map(|(name, v)| Some((name, v.text("default")?)));
            let fill = |url: String, (name, value)| url.replace(&format!("{{{name}}}"), value);
            self.add_url(&defaults.fold(url.to_owned(), fill));
        }
    }

    fn add_url(&mut self, url: &str) {
        if !self.urls.insert(url.to_owned()) {
            return;
        }
        let url = Url(template_to_glob(url.trim_start_matches("//")));
        match glob(url.host()) {
            Ok(Some(host)) => self.hosts.push(host),
            _ => self.any_host = true,
        }
        let base: Vec<_> = segments(url.path()).map(str::to_owned).collect();
        if !self.bases.contains(&base) {
            self.bases.push(base);
        }
    }

    pub fn has_host(&self, host: &str) -> bool {
        let is_named = |own: &GlobMatcher| own.glob().glob() == host || own.is_match(host);
        self.any_host || self.hosts.is_empty() || self.hosts.iter().any(is_named)
    }

    pub fn has_base(&self, path: &str) -> bool {
        let count = segments(path).count();
        let mut bases = self.bases.iter();
        bases.any(|base| base.len() == count && ends_with(path, base))
    }

    /// Whether a prefix that is not declared can be a base path: a gateway's before a declared one
    /// or, if none is declared, one segment or several that end as base paths do.
    pub fn allows_base(&self, path: &str) -> bool {
        let mut declared = self.bases.iter().filter(|base| !base.is_empty()).peekable();
        if declared.peek().is_some() {
            return declared.any(|base| ends_with(path, base));
        }
        let last = segments(path).next_back().unwrap_or_default();
        segments(path).count() == 1 || route::is_version(last) || matches!(last, "api" | "rest")
    }
}

fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn ends_with(path: &str, base: &[String]) -> bool {
    let mut actual = segments(path).rev();
    base.iter().rev().all(|own| {
        let fits = |segment: &str| own.contains('*') || own.eq_ignore_ascii_case(segment);
        actual.next().is_some_and(fits)
    })
}
