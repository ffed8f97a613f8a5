//! The errors in a log that say why a request had no answer.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::envelope::{Entry, LogOrigin};
use super::halves::{Half, Start};
use super::hclog;
use crate::model::exchange::{Side, Url};
use crate::wire::pattern::pattern;

/// How Go's HTTP client words an error. Before Go 1.14 the URL had no quotes.
static CLIENT_ERROR: LazyLock<Regex> = pattern!(
    r#"(Get|Head|Post|Put|Patch|Delete) \\?"?(https?://[^ "\\]+)\\?"?: ((?:[^"\n]|"[^ ])+)"#
);
/// The same from a transport, which does not name the request.
static TRANSPORT_ERROR: LazyLock<Regex> = pattern!(
    r#"(?:dial tcp|read tcp|write tcp|net/http: TLS handshake|tls: failed|x509: )[^"\n]+"#
);
/// Of an error that the client gives for an answer that it had, such as that of a token endpoint.
static NOT_CONNECTION: LazyLock<Regex> =
    pattern!(r"oauth2: |giving up after|[Ss]tatus|[45][0-9]{2} [A-Z]|credentials");
/// So many of the latest requests are compared with an error.
const LOOK_BACK: usize = 32;

/// An error is told several times: by the transport, without its request; by each retry; and with
/// the request's URL in a diagnostic. It must be taken for an answer only once.
#[derive(Default)]
struct Search<'a> {
    found: Vec<Half>,
    /// In the order of the log.
    requests: Vec<&'a Half>,
    /// How many requests await an answer, by run and source.
    in_flight: HashMap<(usize, &'a str), usize>,
    /// The lines of the requests that an error has named.
    named: HashSet<usize>,
}

/// The errors of connections, as answers. `others` are the entries that hold no half.
pub fn errors(halves: &[Half], others: &[&Entry]) -> Vec<Half> {
    let mut search = Search::default();
    let mut halves = halves.iter().peekable();
    for entry in others {
        while let Some(half) = halves.next_if(|half| half.origin.line < entry.origin.line) {
            search.follow(half);
        }
        if let Some([method, url, cause]) = client_error(&entry.text) {
            search.add_named(answer(entry, cause), method, url);
        } else if let Some(error) = TRANSPORT_ERROR.captures(&entry.text) {
            search.add_unnamed(answer(entry, &error[0]));
        }
    }
    search.found
}

/// The method, the URL and the cause, where Go's client says that a request had no answer.
pub fn client_error(text: &str) -> Option<[&str; 3]> {
    let (_, parts @ [.., cause]) = CLIENT_ERROR.captures(text)?.extract::<3>();
    (TRANSPORT_ERROR.is_match(cause) || !NOT_CONNECTION.is_match(cause)).then_some(parts)
}

fn answer(entry: &Entry, cause: &str) -> Half {
    let cause = &cause[..hclog::start_of_fields(cause).unwrap_or(cause.len())];
    Half::new(entry, Start::Error(cause.trim().to_owned()))
}

/// A later telling may put words before the cause.
fn is_same_cause(earlier: &Half, later: &Half) -> bool {
    matches!((&earlier.start, &later.start), (Start::Error(earlier), Start::Error(later)) if later.contains(earlier))
}

impl<'a> Search<'a> {
    fn follow(&mut self, half: &'a Half) {
        let count = self
            .in_flight
            .entry((half.origin.run, &half.origin.source))
            .or_default();
        if half.side() == Side::Request {
            *count += 1;
            self.requests.push(half);
        } else {
            *count = count.saturating_sub(1);
        }
    }

    fn latest_request(&self, run: usize, is_meant: impl Fn(&Half) -> bool) -> Option<&'a Half> {
        let mut recent = self.requests.iter().rev().take(LOOK_BACK).copied();
        recent.find(|request| request.origin.run == run && is_meant(request))
    }

    /// An earlier telling of the error, since the request was sent, that did not name a request.
    fn earlier(&mut self, request: &Half, answer: &Half) -> Option<&mut Half> {
        let recent = self.found.iter_mut().rev().take(LOOK_BACK);
        let mut since = recent.take_while(|known| known.origin.line > request.origin.line);
        since.find(|known| known.url.is_empty() && is_same_cause(known, answer))
    }

    fn add_if_awaited(&mut self, request: &'a Half, mut answer: Half) {
        let LogOrigin { run, source, .. } = &request.origin;
        if let Some(count @ 1..) = self.in_flight.get_mut(&(*run, source)) {
            *count -= 1;
            answer.origin.source.clone_from(source);
            self.found.push(answer);
        }
    }

    fn add_unnamed(&mut self, answer: Half) {
        let LogOrigin { run, source, .. } = &answer.origin;
        if let Some(request) = self.latest_request(*run, |request| {
            source.is_empty() || request.origin.source == *source
        }) && !self.named.contains(&request.origin.line)
            && self.earlier(request, &answer).is_none()
        {
            self.add_if_awaited(request, answer);
        }
    }

    fn add_named(&mut self, answer: Half, method: &str, url: &str) {
        let (run, target) = (answer.origin.run, Url::from(url));
        let is_meant = |request: &Half| {
            request
                .method()
                .is_some_and(|own| own.eq_ignore_ascii_case(method))
                && Url::from(&*request.url).path() == target.path()
        };
        if let Some(request) = self.latest_request(run, is_meant)
            && self.named.insert(request.origin.line)
        {
            let (key, url) = (request.key.clone(), request.url.clone());
            match self.earlier(request, &answer) {
                Some(earlier) => (earlier.key, earlier.url) = (key, url),
                None => self.add_if_awaited(request, Half { key, url, ..answer }),
            }
        }
    }
}
