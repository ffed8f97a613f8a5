//! Ties each error in a log to the exchanges of the call that failed.

use std::time::Duration;

use foldhash::HashMap;
use serde_json::Value;

use super::errors::LoggedError;
use super::exchanges::Logged;
use super::runs::LoggedRuns;
use crate::model::exchange::Exchange;
use crate::model::resource::Action;
use crate::model::resource::Source;
use crate::model::resource::{Mode, Phase};
use crate::model::traffic::UNKNOWN_METHOD;
use crate::wire::body::{self, outline};
use crate::wire::operation::{self, Effect};

/// So many exchanges before an error are searched for its cause.
const LOOK_BACK: usize = 200;
/// Of those that went well, only the latest are: the end of a wait is the last that a provider asks.
const SUCCESSES: usize = 20;
/// A provider that gives up on a refusal does so within this time.
const AT_ONCE: Duration = Duration::from_secs(2);
/// A shorter text could be in an error by chance.
const QUOTE_LENGTH: usize = 12;
/// A body is decoded anew for each error, and one that gives a reason is seldom larger.
const BODY_LIMIT: usize = 64 << 10;

/// Fills in the `exchanges` of each error, and marks the refusals that led to none as tolerated.
pub fn tie(errors: &mut [LoggedError], exchanges: &mut [Logged], runs: &LoggedRuns) {
    let mut by_call = HashMap::<_, Vec<_>>::default();
    for (index, logged) in exchanges
        .iter()
        .enumerate()
        .filter(|(_, logged)| !logged.call.is_empty())
    {
        by_call.entry(&logged.call).or_default().push(index);
    }
    let mut by_end: Vec<_> = (0..exchanges.len()).collect();
    by_end.sort_by_key(|&index| exchanges[index].origin.line);

    let mut is_tied = vec![false; exchanges.len()];
    let is_one_wait = errors.iter().filter(|error| gave_up(error)).count() == 1;
    let mut unexplained = HashMap::<_, Vec<_>>::default();
    for error in errors {
        let end = by_end.partition_point(|&index| {
            error.is_pasted || exchanges[index].origin.line <= error.origin.line
        });
        let before = by_end[..end].iter().rev().take(LOOK_BACK).copied();
        let free: Vec<_> = before
            .filter(|&index| !is_tied[index] && can_cause(&exchanges[index], error))
            .collect();
        let own = match by_call.get(&error.call) {
            Some(own) => own.clone(),
            None => cause(error, &free, exchanges)
                .map(|cause| same_object(cause, &free, exchanges))
                .or_else(|| {
                    Some(same_object(*free.first()?, &free, exchanges))
                        .filter(|polls| is_one_wait && gave_up(error) && polls.len() > 2)
                })
                .unwrap_or_else(|| Vec::from_iter(look_up(error, &free, exchanges))),
        };
        if own.is_empty() {
            error.change.source = Source::Log(Vec::new());
            unexplained
                .entry(error.origin.run)
                .or_default()
                .push(&*error);
            continue;
        }
        own.iter().for_each(|&index| is_tied[index] = true);
        let mut ids = Vec::from_iter(own.iter().map(|&index| exchanges[index].exchange.id()));
        ids.sort_unstable();
        error.change.source = Source::Log(ids);
        name_step_by_write(error, own.iter().map(|&index| &exchanges[index].exchange));
    }
    for (logged, is_tied) in exchanges.iter_mut().zip(is_tied) {
        let mut errors = unexplained
            .get(&logged.origin.run)
            .into_iter()
            .flatten()
            .take(LOOK_BACK);
        let is_harmless = !is_tied
            && runs.show_the_outcome_of(logged)
            && !errors.any(|error| can_cause(logged, error));
        if let Some(response) = &mut logged.exchange.response {
            response.tolerated = is_harmless && response.status >= 400;
        }
    }
}

/// Where the log does not say what Terraform was doing, a write among the call's exchanges does.
fn name_step_by_write<'a>(error: &mut LoggedError, own: impl Iterator<Item = &'a Exchange>) {
    let change = &mut error.change;
    let effects = own
        .filter(|exchange| exchange.request.method != UNKNOWN_METHOD)
        .map(|exchange| operation::identify(&exchange.request, None).effect);
    let mut actions = effects.filter_map(|effect| match effect {
        Effect::Read => None,
        Effect::Create => Some(Action::Create),
        Effect::Delete => Some(Action::Delete),
        _ => Some(Action::Update),
    });
    if change.phase == Phase::Other
        && change.mode == Mode::Managed
        && !change.type_name.is_empty()
        && let Some(action) = actions.next()
    {
        (change.phase, change.action) = (Phase::Apply, action);
    }
}

fn can_cause(logged: &Logged, error: &LoggedError) -> bool {
    let (change, source) = (&error.change, &logged.origin.source);
    let family = change.type_name.split('_').next().unwrap_or_default();
    let is_same_provider = match &*error.origin.source {
        _ if error.is_pasted || !source.starts_with("terraform-provider-") => true,
        "" => source.contains(family),
        own => own == source || !own.starts_with("terraform-provider-"),
    };
    let is_earlier =
        logged.origin.run == error.origin.run && logged.origin.line <= error.origin.line;
    let can_call = change.phase != Phase::Validate && change.mode != Mode::Other;
    can_call && is_same_provider && (is_earlier || error.is_pasted)
}

/// The exchange whose answer the error quotes, or else a refusal right before it. `candidates` has the latest first.
fn cause(error: &LoggedError, candidates: &[usize], exchanges: &[Logged]) -> Option<usize> {
    let said = error.text();
    let went_wrong = |index: &usize| {
        exchanges[*index]
            .exchange
            .status()
            .is_none_or(|status| status >= 400)
    };
    let refused = || candidates.iter().copied().filter(went_wrong);
    let accepted = candidates
        .iter()
        .copied()
        .filter(|index| !went_wrong(index))
        .take(SUCCESSES);
    let is_quoted = |index: &usize| is_quoted(&exchanges[*index].exchange, &said);
    let is_right_before = |index: &usize| {
        let Logged {
            exchange, origin, ..
        } = &exchanges[*index];
        let has_status = exchange
            .status()
            .is_some_and(|status| said.contains(&status.to_string()));
        let is_last = candidates.first() == Some(index) && exchange.status() != Some(404);
        let is_recent = error.is_pasted || error.origin.time.since(origin.time) < AT_ONCE;
        is_recent && (has_status || is_last)
    };
    let last = || candidates.first().copied().filter(|_| error.is_crash());
    let quoted = refused().chain(accepted).find(is_quoted);
    quoted
        .or_else(|| refused().find(is_right_before))
        .or_else(last)
}

/// If only one resource did, the request that was being repeated is its own.
fn gave_up(error: &LoggedError) -> bool {
    let said = error.text().to_ascii_lowercase();
    error.was_interrupted()
        || ["cancel", "timeout", "timed out", "deadline"]
            .iter()
            .any(|word| said.contains(word))
}

/// The read right before an error which says that something exists already.
fn look_up(error: &LoggedError, candidates: &[usize], exchanges: &[Logged]) -> Option<usize> {
    let Logged {
        exchange, origin, ..
    } = &exchanges[*candidates.first()?];
    let is_recent = error.is_pasted || error.origin.time.since(origin.time) < AT_ONCE;
    (is_recent
        && exchange.request.method == "GET"
        && exchange.status() == Some(200)
        && error.text().contains("already"))
    .then(|| candidates[0])
}

fn is_quoted(exchange: &Exchange, said: &str) -> bool {
    let Some(response) = &exchange.response else {
        return exchange
            .failure
            .as_ref()
            .is_some_and(|failure| said.contains(&failure.message));
    };
    if response.body.content.len() > BODY_LIMIT {
        return false;
    }
    let is_in_error = |text: &str| {
        let words: Vec<_> = text.split_whitespace().take(12).collect();
        // An id or a name would be in the error wherever it came from.
        words.len() > 1 && text.len() >= QUOTE_LENGTH && said.contains(&words.join(" "))
    };
    let decoded = body::decode(&response.headers, &response.body);
    let is_in_body = match &decoded.value {
        Some(tree) => outline::lines(tree).iter().any(|line| {
            matches!(line.token, outline::Token::Leaf(Value::String(text)) if is_in_error(text))
        }),
        None => is_in_error(&String::from_utf8_lossy(&response.body.content)),
    };
    // Go's decoder of JSON names the character at which it gave up.
    let is_undecodable = said.contains("invalid character '<'")
        && response.body.content.trim_ascii_start().starts_with(b"<");
    is_in_body || is_undecodable || response.reason.as_deref().is_some_and(is_in_error)
}

/// The cause with the retries and polls before it, and the write that they wait for.
fn same_object(cause: usize, candidates: &[usize], exchanges: &[Logged]) -> Vec<usize> {
    let last = &exchanges[cause].exchange.request;
    let name = last.url.path().rsplit('/').next().unwrap_or_default();
    let has_name = |content: &[u8]| memchr::memmem::find(content, name.as_bytes()).is_some();
    let mut own = vec![cause];
    for &index in candidates.iter().filter(|&&index| index < cause) {
        let Exchange {
            request, response, ..
        } = &exchanges[index].exchange;
        let is_repeat = (&request.method, &request.url) == (&last.method, &last.url)
            && request.body == last.body;
        let is_awaited = || {
            let is_named = request.url.path() == last.url.path()
                || response.iter().any(|own| has_name(&own.body.content));
            last.method == "GET" && request.method != "GET" && name.len() > 2 && is_named
        };
        if is_repeat {
            own.push(index);
        } else if is_awaited() {
            own.push(index);
            break;
        }
    }
    own
}
