//! Counts the lines that look like HTTP and that no reader understood.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::envelope::Entry;
use super::exchanges::Logged;
use crate::model::exchange::Url;
use crate::wire::pattern::pattern;

static LOOKS_LIKE_HTTP: LazyLock<Regex> = pattern!(
    r#"(?:GET|POST|PUT|PATCH|DELETE)[^a-zA-Z].{0,20}?https?://|(?:GET|POST|PUT|PATCH|DELETE) +/|HTTP/[12][0-9.]* [0-9]{3}|(?:HTTP|API) Re(?:quest|sponse)|Re(?:quest|sponse) (?:Body|Code)|-\[ RE(?:QUEST|SPONSE)|Live traffic:|tf_http_op_type"#
);
/// Terraform logs the URLs of registries, and the values of a plan that it finds fault with.
static TERRAFORMS_OWN: LazyLock<Regex> = pattern!(r#"\A(?:HTTP client |GET https://|Provider ")"#);
static TARGET: LazyLock<Regex> =
    pattern!(r#"(?:GET|POST|PUT|PATCH|DELETE).{0,20}?(https?://[^ "]+| /[^ "]*)"#);
static STATUS: LazyLock<Regex> = pattern!(r"HTTP/[12][0-9.]* ([0-9]{3})");

/// `entries` are those that hold no half of an exchange.
pub fn remark(entries: &[&Entry], exchanges: &[Logged]) -> Option<String> {
    let read = || {
        exchanges
            .iter()
            .map(|logged| (logged.origin.run, &logged.exchange))
    };
    let paths: HashSet<_> = read()
        .map(|(run, exchange)| (run, exchange.request.url.path()))
        .collect();
    let statuses: HashSet<_> = read()
        .map(|(run, exchange)| (run, exchange.status()))
        .collect();
    // Retries and errors repeat what a dump has said.
    let is_known = |run: usize, line: &str| match (TARGET.captures(line), STATUS.captures(line)) {
        (Some(target), _) => {
            let url = Url::from(target[1].trim().trim_end_matches([':', ',']));
            paths.contains(&(run, url.path()))
        }
        (None, Some(status)) => statuses.contains(&(run, status[1].parse().ok())),
        (None, None) => false,
    };
    let is_terraforms_own = |entry: &Entry| {
        entry.origin.source.is_empty()
            && entry.origin.run > 0
            && TERRAFORMS_OWN.is_match(&entry.text)
    };
    let candidates = entries
        .iter()
        .filter(|entry| !entry.is_error && !is_terraforms_own(entry));
    let mut unread = candidates
        .filter(|entry| LOOKS_LIKE_HTTP.is_match(&entry.text))
        .flat_map(|entry| {
            let lines = entry.text.lines().zip(entry.origin.line..);
            lines.filter(|(line, _)| {
                LOOKS_LIKE_HTTP.is_match(line) && !is_known(entry.origin.run, line)
            })
        });
    let (_, first) = unread.next()?;
    let count = unread.count() + 1;
    Some(format!(
        "lines that look like HTTP and were not understood: {count} (the first is line {first})"
    ))
}
