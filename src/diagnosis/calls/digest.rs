//! What is kept in memory of an exchange: enough to group it, and to tell how it ended.

use std::mem::discriminant;

use crate::diagnosis::calls::paging::{self, Page};
use crate::diagnosis::calls::problem::{Problem, ProblemSource};
use crate::diagnosis::calls::target::{KEY_LIMIT, RequestTarget, can_identify, segments};
use crate::diagnosis::vocabulary::{LOCATIONS, PER_ATTEMPT};
use crate::model::exchange::{
    Change, Exchange, ExchangeId, Flaw, Request, Response, Side, Timestamp,
};
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::id::{is_generated_id, is_id, tail};
use crate::wire::value::name::{self, Words};
use crate::wire::value::tree::{Scalar, scalars};
use crate::wire::value::{self, Fingerprint, fingerprint, text_fingerprint};

/// So many of a request's values are plenty to tell whose it is.
const CLUE_LIMIT: usize = 256;

#[derive(Debug)]
pub struct Digest {
    pub id: ExchangeId,
    pub started: Timestamp,
    pub effect: Effect,
    /// The values in the request are to be taken away, not set.
    pub removes: bool,
    /// The API answered with a 2xx status.
    pub answered: bool,
    /// The response repeats a part of what was sent, and lacks another field or has it in another type.
    pub partly_echoed: bool,
    /// It carries Terraform's state or its lock, so it is no provider's.
    pub is_backend: bool,
    /// Only the start of the request's body is known, as when the API answered before its end.
    pub is_cut: bool,
    /// A log does not say which of several requests the response answers.
    pub is_guessed: bool,
    /// A log shows that the provider went on after the refusal.
    pub is_tolerated: bool,
    /// It is from a cassette. That test has checked the values itself, and a hook may have replaced some.
    pub is_of_test: bool,
    /// A lenient replay gave it the answer to another request.
    pub is_substituted: bool,
    /// What an experiment did to it.
    pub changes: Box<[(Side, Change)]>,
    pub host: Fingerprint,
    /// The object or collection in the URL; `None` where one URL serves every operation.
    pub place: Option<Fingerprint>,
    /// The place one path segment up.
    pub above: Option<Fingerprint>,
    /// The method, the place and the operation.
    pub route: Fingerprint,
    /// The operation's name without its verb.
    pub noun: Option<Fingerprint>,
    /// The same for a retry, though tokens and signatures in it may differ.
    pub subject: Fingerprint,
    /// The query and the body, which tell one page of a list from the next.
    pub arguments: Fingerprint,
    /// The ids and names by which the request says what it is about, the likeliest first.
    pub asked: Box<[Fingerprint]>,
    /// The ids and names in the response that the request did not have.
    pub given: Box<[Fingerprint]>,
    /// The id that the API gave out in answer to a write.
    pub new_id: Option<Box<str>>,
    /// The answer is a page of a list that goes on.
    pub page: Option<Box<Page>>,
    pub problem: Option<Box<Problem>>,
    /// What the headers of the response warn of.
    pub warnings: Box<[String]>,
    /// Kept only where there are resources to compare with.
    pub clues: Option<Box<Clues>>,
}

#[derive(Debug, Default)]
pub struct Clues {
    pub instance: Option<Fingerprint>,
    /// Each value in the request, alone and with its name.
    pub values: Vec<Fingerprint>,
    /// The words of the host, the path and the operation.
    pub words: Vec<Fingerprint>,
}

impl Digest {
    /// How the warning starts that stands for a `Deprecation` or `Sunset` header.
    pub const DEPRECATED: &str = "this operation is deprecated";

    pub fn new(decoded: &DecodedExchange, with_clues: bool) -> Self {
        let request = &decoded.exchange.request;
        let operation = decoded.operation();
        let is_read = operation.effect == Effect::Read;
        let [sent, returned] = [Some(decoded.sent()), decoded.returned()].map(|body| {
            let mut scalars = scalars(body.and_then(|body| body.value.as_ref()));
            scalars.retain(|scalar| !(scalar.depth == 1 && scalar.key == "id" && decoded.is_rpc()));
            scalars
        });
        let target = RequestTarget::of(request, &operation, &sent);
        let asked = target.asked(&sent, is_read);
        let answered = decoded
            .exchange
            .status()
            .is_some_and(|status| (200..300).contains(&status));
        let response = decoded.exchange.response.as_ref();
        let has_clues = with_clues || request.instance.is_some();
        Self {
            id: request.id,
            started: request.time,
            effect: operation.effect,
            removes: target.removes(&operation, &sent),
            answered,
            partly_echoed: is_partly_echoed(&sent, &returned),
            is_backend: is_backend(decoded, &sent),
            is_cut: request.body.flaw == Some(Flaw::Truncated),
            is_guessed: response.is_some_and(|own| own.guessed),
            is_tolerated: response.is_some_and(|own| own.tolerated),
            is_of_test: response.is_some_and(|own| own.of_test),
            is_substituted: response.is_some_and(|own| {
                own.headers.get(Response::REPLAY_HEADER) == Some(Response::SUBSTITUTED)
            }),
            changes: changes(&decoded.exchange),
            host: target.host,
            place: (!target.is_shared).then(|| target.place(&target.segments)),
            above: target.above(),
            route: fingerprint((
                &request.method,
                target.place(&target.segments),
                &operation.name,
            )),
            noun: operation
                .name
                .as_deref()
                .filter(|_| target.is_shared)
                .map(|name| fingerprint(name::words(name).get(1..))),
            subject: fingerprint((subject(&asked, &sent, request), &request.instance)),
            arguments: fingerprint((&target.query, is_read.then_some(&request.body.content[..]))),
            given: given(decoded, &returned, &sent, &asked).into(),
            asked: asked.into(),
            new_id: (answered && !is_read)
                .then(|| new_id(&returned, &sent))
                .flatten(),
            page: (answered && is_read)
                .then(|| paging::with_more(decoded))
                .flatten()
                .map(Box::new),
            problem: Problem::of(decoded, operation.effect).map(Box::new),
            warnings: response.map(warnings).unwrap_or_default(),
            clues: has_clues.then(|| Box::new(clues(request, operation.name.as_deref(), &sent))),
        }
    }

    pub fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }

    /// The API did what was asked, though a job that it tells of may have failed.
    pub fn succeeded(&self) -> bool {
        self.answered
            && self
                .problem
                .as_ref()
                .is_none_or(|p| p.source == ProblemSource::Outcome)
    }

    /// The same for two reads of one object, whichever provider process made them.
    pub fn object(&self) -> Fingerprint {
        self.place
            .unwrap_or_else(|| fingerprint((self.route, &self.asked)))
    }

    pub fn instance(&self) -> Option<Fingerprint> {
        self.clues.as_ref()?.instance
    }
}

/// A `Warning` is a code, an agent and a quoted text (RFC 7234), though some servers send only words.
fn warnings(response: &Response) -> Box<[String]> {
    let texts = response
        .headers
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case("warning"));
    // The codes below 199 and 214 are a cache's remarks on its own work.
    let texts = texts
        .map(|(_, text)| text)
        .filter(|text| !text.starts_with("11") && !text.starts_with("214 "));
    let texts = texts.map(|text| {
        let quoted = text
            .splitn(3, ' ')
            .nth(2)
            .filter(|rest| rest.starts_with('"'));
        let unquoted = quoted.and_then(|rest| {
            serde_json::Deserializer::from_str(rest)
                .into_iter::<String>()
                .next()?
                .ok()
        });
        unquoted.unwrap_or_else(|| text.to_owned())
    });
    let ending = match (
        response.headers.get("deprecation"),
        response.headers.get("sunset"),
    ) {
        (_, Some(date)) => Some(format!("{}, and ends on {date}", Digest::DEPRECATED)),
        (since, None) => since.map(|_| Digest::DEPRECATED.to_owned()),
    };
    texts.take(KEY_LIMIT).chain(ending).collect()
}

fn changes(exchange: &Exchange) -> Box<[(Side, Change)]> {
    let changes = [Side::Request, Side::Response]
        .into_iter()
        .flat_map(|side| {
            let own = exchange
                .alteration(side)
                .into_iter()
                .flat_map(|alteration| &alteration.changes);
            own.map(move |change| (side, change.clone()))
        });
    changes.collect()
}

/// Stands for the end of a URL's path.
pub fn path_fingerprint(path: &str) -> Fingerprint {
    fingerprint(("path", text_fingerprint(path.trim_matches('/'))))
}

/// A state's body is not recorded, and a lock says who holds it for which operation.
fn is_backend(decoded: &DecodedExchange, sent: &[Scalar]) -> bool {
    let has = |key: &&str| sent.iter().any(|scalar| scalar.key == *key);
    let request = &decoded.exchange.request;
    let is_state = request.body.flaw == Some(Flaw::Omitted) && request.url.path().contains("state");
    request.instance.is_none() && (is_state || ["Operation", "Who", "Created"].iter().all(has))
}

fn subject(asked: &[Fingerprint], sent: &[Scalar], request: &Request) -> Fingerprint {
    let has_name = sent
        .iter()
        .any(|scalar| name::ends_with(scalar.key, Words("name")));
    if has_name || request.method != "POST" {
        return fingerprint(asked);
    }
    let lasting = sent
        .iter()
        .filter(|scalar| !name::ends_with(scalar.key, PER_ATTEMPT));
    fingerprint((
        asked.first(),
        Fingerprint::of_set(lasting.map(Scalar::fingerprint)),
    ))
}

fn given(
    decoded: &DecodedExchange,
    returned: &[Scalar],
    sent: &[Scalar],
    asked: &[Fingerprint],
) -> Vec<Fingerprint> {
    let responses = decoded.exchange.response.iter();
    let headers = responses.flat_map(|response| {
        LOCATIONS
            .iter()
            .filter_map(|name| response.headers.get(name))
    });
    let mut given: Vec<_> = headers.map(|url| text_fingerprint(tail(url))).collect();
    let is_bare = |scalar: &Scalar| returned.len() == 1 && scalar.depth <= 1;
    let ids = returned
        .iter()
        .filter(|s| (is_id(s.key) || is_bare(s)) && can_identify(s));
    for scalar in ids.take(KEY_LIMIT) {
        if !sent.iter().any(|sent| sent.value == scalar.value) {
            given.extend([
                scalar.fingerprint(),
                text_fingerprint(tail(&value::text(scalar.value))),
            ]);
        }
    }
    given.dedup();
    given.retain(|id| !asked.contains(id));
    given.truncate(KEY_LIMIT);
    given
}

/// Of the ids nearest the top, a plain `id` is the object's own, and `vpc_id` another's.
fn new_id(returned: &[Scalar], sent: &[Scalar]) -> Option<Box<str>> {
    let is_new = |scalar: &&Scalar| {
        is_generated_id(scalar.key)
            && can_identify(scalar)
            && !sent.iter().any(|sent| sent.value == scalar.value)
    };
    let ids = returned.iter().filter(is_new).take(KEY_LIMIT);
    let own = ids.min_by_key(|scalar| (scalar.depth, !Words("id uid uuid").has(scalar.key)))?;
    Some(value::text(own.value).into())
}

fn is_partly_echoed<'a>(sent: &[Scalar<'a>], returned: &[Scalar<'a>]) -> bool {
    let namesakes = |key: &'a str| returned.iter().filter(move |b| b.key == key);
    let is_echoed = |a: &Scalar<'a>| namesakes(a.key).any(|b| a.value == b.value);
    let is_there =
        |a: &Scalar<'a>| namesakes(a.key).any(|b| discriminant(a.value) == discriminant(b.value));
    let first = || sent.iter().take(CLUE_LIMIT);
    first().any(is_echoed) && !first().all(is_there)
}

fn clues(request: &Request, operation: Option<&str>, sent: &[Scalar]) -> Clues {
    let url = &request.url;
    let segments = segments(request);
    let mut values: Vec<_> = segments
        .iter()
        .map(|segment| text_fingerprint(segment))
        .collect();
    let endings =
        (2..=segments.len().min(KEY_LIMIT)).map(|count| &segments[segments.len() - count..]);
    values.extend(endings.map(|ending| path_fingerprint(&ending.join("/"))));
    values.extend(url.host().split('.').next().map(text_fingerprint));
    let mut words = name::words(&[url.host(), url.path(), operation.unwrap_or_default()].join(" "));
    for (key, text) in url.query_pairs() {
        if text.is_empty() {
            words.extend(name::words(&key));
        } else {
            let text = text_fingerprint(&text);
            values.extend([text, fingerprint((name::key(&key), text))]);
        }
    }
    for scalar in sent.iter().take(CLUE_LIMIT) {
        values.extend(can_identify(scalar).then(|| scalar.fingerprint()));
        values.push(scalar.named_fingerprint());
    }
    values.sort_unstable();
    values.dedup();
    Clues {
        instance: request.instance.as_ref().map(fingerprint),
        values,
        words: words.iter().take(32).map(fingerprint).collect(),
    }
}
