//! The call that an error tells of in its own words: a method and a URL, with a status and a body
//! or with why no answer came.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::errors::LoggedError;
use super::halves::{Half, Start};
use super::{connections, content};
use crate::model::exchange::{Headers, Url};
use crate::wire::pattern::pattern;

/// Such as `[POST url]`, `POST "url":` and `POST request to /path`.
static REQUEST: LazyLock<Regex> = pattern!(
    r#"(?:^|[^A-Za-z])(GET|HEAD|POST|PUT|PATCH|DELETE)[ :](?:[a-z]+ ){0,3}\\?["']?((?:https?://|/[A-Za-z])[^ "'\\\]]*)"#
);
/// A number is a status beside a word that says so, before a phrase, or right after the URL.
static STATUS: LazyLock<Regex> = pattern!(
    r#"(?:(?i:status|code|response|got|returned|http|error)[ :=("]{1,4}|\A[\]"':, \\]{0,4}[\[(]?)([45][0-9]{2})(?:[^0-9A-Za-z]|\z)|[ (\[]([45][0-9]{2})[)\]]?:? [A-Z][a-z]"#
);
const PHRASES: [u16; 7] = [400, 401, 403, 404, 409, 422, 500];

/// The halves of the calls that the log has only in its errors. Each error is tied to its own.
pub fn halves(errors: &mut [LoggedError], logged: &[Half]) -> Vec<Half> {
    let place = |half: &Half| {
        Some((
            half.origin.run,
            half.method()?.to_owned(),
            Url::from(&*half.url).path().to_owned(),
        ))
    };
    let known = HashSet::from_iter(logged.iter().filter_map(place));
    let known_anywhere = HashSet::from_iter(known.iter().map(|(_, method, path)| (method, path)));
    let mut halves = Vec::new();
    for (index, error) in errors.iter_mut().enumerate() {
        let Some((method, answer)) = call(&error.text()) else {
            continue;
        };
        let key = format!("error {index}");
        let call = if error.call.is_empty() {
            key.clone()
        } else {
            error.call.clone()
        };
        let answer = Half {
            origin: error.origin.clone(),
            key: key.clone(),
            call: call.clone(),
            ..answer
        };
        let request = Half {
            start: Start::Method(method),
            key,
            ..answer.missing_request()
        };
        let is_logged = |own: (usize, String, String)| {
            known.contains(&own) || (error.is_pasted && known_anywhere.contains(&(&own.1, &own.2)))
        };
        if !place(&request).is_some_and(is_logged) {
            error.call = call;
            halves.extend([request, answer]);
        }
    }
    halves
}

/// The method, and the answer with its URL.
fn call(said: &str) -> Option<(String, Half)> {
    if let Some([method, url, cause]) = connections::client_error(said) {
        let start = Start::Error(cause.trim().to_owned());
        return Some((
            method.to_ascii_uppercase(),
            Half {
                start,
                url: url.into(),
                ..Half::default()
            },
        ));
    }
    let request = REQUEST.captures(said)?;
    let (before, after) = (
        &said[..request.get_match().start()],
        &said[request.get_match().end()..],
    );
    let (status, rest) = match STATUS.captures(after) {
        Some(found) => found
            .get(1)
            .or(found.get(2))
            .map(|own| (own.as_str().parse().ok(), &after[own.end()..]))?,
        None => (status_in(before), after),
    };
    let document = after
        .match_indices('{')
        .take(4)
        .find_map(|(at, _)| content::leading_document(&after[at..]));
    let words = rest.trim_start_matches(|own: char| !own.is_alphanumeric());
    let answer = Half {
        start: Start::Status(status?, String::new()),
        url: request[2].trim_end_matches([':', ',', '.', ')']).into(),
        body: content::body(&Headers::default(), document.unwrap_or(words), None),
        ..Half::default()
    };
    Some((request[1].to_owned(), answer))
}

/// Of words that come before the request: by its number, or else by its usual phrase.
fn status_in(words: &str) -> Option<u16> {
    let by_number = STATUS
        .captures(words)
        .and_then(|found| found.get(1).or(found.get(2))?.as_str().parse().ok());
    let lower = words.to_ascii_lowercase();
    by_number.or_else(|| {
        PHRASES.into_iter().find(|status| {
            lower.contains(&crate::recording::formats::usual_reason(*status).to_ascii_lowercase())
        })
    })
}
