//! The filter language of the TUI and of `--filter`, described in `docs/tui.md`.
//!
//! A filter is terms that must all hold. A term is free text or `field:value`, where the value may
//! list alternatives with commas. A leading `-` or `!` negates it, and quotes keep text whole.

use std::ops::RangeInclusive;
use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};

use crate::diagnosis::finding::Rule;
use crate::diagnosis::rules;
use crate::model::exchange::{Exchange, ExchangeId, Flaw, Side};
use crate::model::traffic::{Summary, Traffic};
use crate::wire::body;
use crate::wire::duration;

/// The default filter matches everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Those that load bodies come last.
    terms: Vec<Term>,
}

/// What the checks say of one exchange.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// The rules of the findings that cite it.
    pub rules: &'a [Rule],
    pub resource: Option<&'a str>,
}

/// A resource or a finding, as a filter sees it.
pub struct FilterGroup<'a> {
    /// What free text is looked for in, beside `resources`.
    pub text: String,
    pub resources: Vec<&'a str>,
    pub rules: Vec<Rule>,
    /// If it has none, `time:` goes by its exchanges.
    pub took: Option<Duration>,
    pub exchanges: &'a [ExchangeId],
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "no field `{0}:`. Use method, host, path, status, time, body, rule or resource, or put the text in quotes"
    )]
    UnknownField(String),
    #[error("`{0}` needs a value after it")]
    MissingValue(String),
    #[error("`{0}` is not a status. Use a code (404), a class (4xx), failed or pending")]
    Status(String),
    #[error("`{0}` is not a time. Use > or <, a number and ms, s or m, as in time:>1s")]
    Time(String),
    #[error("no rule `{0}`. `tfwire explain` lists them")]
    Rule(String),
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("a term is too long to search for")]
    TooLong,
}

#[derive(Clone, Debug)]
struct Term {
    negated: bool,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Text(Regex),
    Method(Vec<String>),
    Host(Regex),
    Path(Regex),
    Status(Vec<Status>),
    Time(Vec<RangeInclusive<Duration>>),
    Body(Regex),
    Rule(Vec<Rule>),
    Resource(Regex),
}

#[derive(Clone, Debug)]
enum Status {
    Codes(RangeInclusive<u16>),
    Failed,
    Pending,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let terms = words(text)?.into_iter().map(Term::parse);
        let mut terms = terms.collect::<Result<Vec<_>, _>>()?;
        terms.sort_by_key(|term| matches!(term.test, Test::Body(_)));
        Ok(Self { terms })
    }

    /// The exchanges of exactly this resource, where `resource:` would take longer names too.
    pub fn resource(label: &str) -> Result<Self, Error> {
        let pattern = Regex::new(&format!("^{}$", regex::escape(label)));
        let terms = vec![Term {
            negated: false,
            test: Test::Resource(pattern.map_err(|_| Error::TooLong)?),
        }];
        Ok(Self { terms })
    }

    /// Whether `matches` looks at its `Context`, which takes a run of the checks to fill in.
    pub fn needs_report(&self) -> bool {
        let mut tests = self.terms.iter().map(|term| &term.test);
        tests.any(|test| matches!(test, Test::Rule(_) | Test::Resource(_)))
    }

    pub fn needs_duration(&self) -> bool {
        (self.terms.iter()).any(|term| matches!(term.test, Test::Time(_)))
    }

    pub fn needs_status(&self) -> bool {
        (self.terms.iter()).any(|term| matches!(term.test, Test::Status(_)))
    }

    pub fn reads_bodies(&self) -> bool {
        (self.terms.iter()).any(|term| matches!(term.test, Test::Body(_)))
    }

    pub fn matches(&self, summary: &Summary, traffic: &dyn Traffic, context: Context) -> bool {
        let mut in_exchange = body_search(summary.id, traffic);
        let mut terms = self.terms.iter();
        terms.all(|term| term.test.holds(summary, context, &mut in_exchange) != term.negated)
    }

    /// A term about exchanges holds if it does for any of the group's.
    pub fn matches_group(&self, group: &FilterGroup, traffic: &dyn Traffic) -> bool {
        self.terms.iter().all(|term| {
            let is_named = |pattern| group.resources.iter().any(|name| found(pattern, name));
            let holds = match (&term.test, group.took) {
                (Test::Text(pattern), _) => found(pattern, &group.text) || is_named(pattern),
                (Test::Resource(pattern), _) => is_named(pattern),
                (Test::Rule(rules), _) => group.rules.iter().any(|rule| rules.contains(rule)),
                (Test::Time(ranges), Some(took)) => ranges.iter().any(|r| r.contains(&took)),
                (test, _) => (group.exchanges.iter())
                    .filter_map(|id| traffic.summary(*id))
                    .any(|summary| {
                        test.holds(
                            summary,
                            Context::default(),
                            &mut body_search(summary.id, traffic),
                        )
                    }),
            };
            holds != term.negated
        })
    }

    /// As `matches`, for an exchange in flight, of which the sides up to `last` count. `None` while
    /// the answer depends on what is still to come.
    pub fn judge(&self, exchange: &Exchange, last: Side) -> Option<bool> {
        let (request, summary) = (&exchange.request, Summary::of(exchange));
        let is_pending = |side| {
            let message = exchange.message(side);
            side <= last && message.is_none_or(|(_, body)| body.flaw == Some(Flaw::Pending))
        };
        let may_get_name =
            request.operation.is_none() && request.method == "POST" && is_pending(Side::Request);
        let mut verdict = Some(true);
        for Term { test, negated } in &self.terms {
            let mut in_exchange = |pattern: &Regex| in_bodies(pattern, exchange);
            let holds = test.holds(&summary, Context::default(), &mut in_exchange);
            let may_yet_hold = match test {
                Test::Body(_) => is_pending(Side::Request) || is_pending(Side::Response),
                Test::Status(_) => last == Side::Response && exchange.response.is_none(),
                // The body may name the operation, and such a name has no slash.
                Test::Text(pattern) | Test::Path(pattern) => {
                    may_get_name && pattern.as_str().split('|').any(|text| !text.contains('/'))
                }
                _ => false,
            };
            if !holds && may_yet_hold {
                verdict = None;
            } else if holds == *negated {
                return Some(false);
            }
        }
        verdict
    }
}

impl Test {
    fn holds(
        &self,
        summary: &Summary,
        context: Context,
        in_bodies: &mut impl FnMut(&Regex) -> bool,
    ) -> bool {
        let operation = summary.operation.as_deref().unwrap_or_default();
        match self {
            Self::Text(pattern) => {
                let status = summary.status.map(|s| s.to_string()).unwrap_or_default();
                let texts = [&summary.method, summary.url.as_str(), operation, &status];
                texts.iter().any(|text| found(pattern, text))
            }
            Self::Method(methods) => methods
                .iter()
                .any(|method| method.eq_ignore_ascii_case(&summary.method)),
            Self::Host(pattern) => found(pattern, summary.url.authority()),
            Self::Path(pattern) => {
                found(pattern, summary.url.target()) || found(pattern, operation)
            }
            Self::Status(statuses) => statuses.iter().any(|status| status.covers(summary)),
            Self::Time(ranges) => summary
                .duration()
                .is_some_and(|took| ranges.iter().any(|range| range.contains(&took))),
            Self::Rule(rules) => context.rules.iter().any(|rule| rules.contains(rule)),
            Self::Resource(pattern) => context.resource.is_some_and(|r| found(pattern, r)),
            Self::Body(pattern) => in_bodies(pattern),
        }
    }
}

/// Loads the exchange once, when a term first asks.
fn body_search(id: ExchangeId, traffic: &dyn Traffic) -> impl FnMut(&Regex) -> bool {
    let mut exchange = None;
    move |pattern| {
        let loaded = exchange.get_or_insert_with(|| traffic.exchange(id));
        (loaded.as_ref()).is_some_and(|exchange| in_bodies(pattern, exchange))
    }
}

fn found(pattern: &Regex, text: &str) -> bool {
    pattern.is_match(text.as_bytes())
}

fn in_bodies(pattern: &Regex, exchange: &Exchange) -> bool {
    let sides = [Side::Request, Side::Response].into_iter();
    let mut messages = sides.filter_map(|side| exchange.message(side));
    messages.any(|(headers, payload)| {
        let content = &payload.content;
        // Decoding is slow, and plain JSON reads the same either way.
        let plain = matches!(content.first(), Some(b'{' | b'[')) && !content.contains(&b'\\');
        let decoded = || body::decode(headers, payload).value;
        pattern.is_match(content)
            || !plain && decoded().is_some_and(|v| pattern.is_match(v.to_string().as_bytes()))
    })
}

/// One term as typed, without its quotes.
#[derive(Default)]
struct Word {
    negated: bool,
    field: Option<String>,
    /// What unquoted commas separate, in a field's value.
    values: Vec<String>,
}

fn words(text: &str) -> Result<Vec<Word>, Error> {
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let mut word = Word::default();
        if let Some(after) = rest.strip_prefix(['-', '!']) {
            (word.negated, rest) = (true, after);
        }
        if let Some((field, after)) = rest.split_once(':')
            && !field.is_empty()
            && field.chars().all(|c| c.is_ascii_alphabetic())
            && !after.starts_with("//")
        {
            (word.field, rest) = (Some(field.to_ascii_lowercase()), after);
        }
        loop {
            let (value, after) = value(rest, word.field.is_some())?;
            word.values.push(value.to_owned());
            rest = after.strip_prefix(',').unwrap_or(after);
            if !after.starts_with(',') || word.field.is_none() {
                break;
            }
        }
        words.push(word);
        rest = rest.trim_start();
    }
    Ok(words)
}

/// The value at the start of `text`, and what follows. Only a leading quote quotes, so that an
/// address like `a.b["key"]` can be pasted as it is.
fn value(text: &str, listed: bool) -> Result<(&str, &str), Error> {
    for quote in ['"', '\''] {
        if let Some(quoted) = text.strip_prefix(quote) {
            return quoted.split_once(quote).ok_or(Error::OpenQuote);
        }
    }
    let end = text.find(|c: char| c.is_whitespace() || listed && c == ',');
    Ok(text.split_at(end.unwrap_or(text.len())))
}

impl Term {
    fn parse(word: Word) -> Result<Self, Error> {
        let values: Vec<_> = word.values.into_iter().filter(|v| !v.is_empty()).collect();
        let empty = values.is_empty();
        let test = match word.field.as_deref() {
            None => Test::Text(any_of(&values)?),
            Some("method") => Test::Method(values),
            Some("host") => Test::Host(any_of(&values)?),
            Some("path") => Test::Path(any_of(&values)?),
            Some("body") => Test::Body(any_of(&values)?),
            Some("resource") => Test::Resource(any_of(&values)?),
            Some("status") => Test::Status(
                values
                    .into_iter()
                    .map(Status::parse)
                    .collect::<Result<_, _>>()?,
            ),
            Some("time") => Test::Time(values.into_iter().map(times).collect::<Result<_, _>>()?),
            Some("rule") => Test::Rule(rules(values)?),
            Some(other) => return Err(Error::UnknownField(other.into())),
        };
        match word.field {
            Some(field) if empty => Err(Error::MissingValue(format!("{field}:"))),
            None if empty && word.negated => Err(Error::MissingValue("-".into())),
            _ => Ok(Self {
                negated: word.negated,
                test,
            }),
        }
    }
}

/// Finds any of the texts, whatever their letter case; `*` stands for any run of characters.
fn any_of(texts: &[String]) -> Result<Regex, Error> {
    let alternatives = texts.iter().map(|t| regex::escape(t).replace(r"\*", ".*"));
    RegexBuilder::new(&alternatives.collect::<Vec<_>>().join("|"))
        .case_insensitive(true)
        .build()
        .map_err(|_| Error::TooLong)
}

/// The rules whose names hold one of `parts`.
fn rules(parts: Vec<String>) -> Result<Vec<Rule>, Error> {
    let mut rules = Vec::new();
    for part in parts {
        let (pattern, before) = (any_of(std::slice::from_ref(&part))?, rules.len());
        let named = |rule: &Rule| pattern.is_match(rule.name().as_bytes());
        rules.extend(rules::ALL.iter().map(|known| known.rule()).filter(named));
        if rules.len() == before {
            return Err(Error::Rule(part));
        }
    }
    Ok(rules)
}

/// The durations that `>1s` or `<=250ms` stands for.
fn times(text: String) -> Result<RangeInclusive<Duration>, Error> {
    let quantity = text.trim_start_matches(['<', '>', '=']);
    let limit = duration::parse(quantity);
    let least = Duration::from_nanos(1);
    match (&text[..text.len() - quantity.len()], limit) {
        (">", Some(limit)) => Ok(limit.saturating_add(least)..=Duration::MAX),
        (">=", Some(limit)) => Ok(limit..=Duration::MAX),
        ("<", Some(limit)) => Ok(Duration::ZERO..=limit.saturating_sub(least)),
        ("<=", Some(limit)) => Ok(Duration::ZERO..=limit),
        _ => Err(Error::Time(text)),
    }
}

impl Status {
    fn parse(text: String) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        let digits = lower.trim_end_matches('x');
        let bound = |fill| lower.replace('x', fill).parse().ok();
        match (&*lower, bound("0"), bound("9")) {
            ("failed", ..) => Ok(Self::Failed),
            ("pending", ..) => Ok(Self::Pending),
            (_, Some(low @ 100..), Some(high)) if lower.len() == 3 && !digits.contains('x') => {
                Ok(Self::Codes(low..=high))
            }
            _ => Err(Error::Status(text)),
        }
    }

    fn covers(&self, summary: &Summary) -> bool {
        match self {
            Self::Codes(codes) => summary.status.is_some_and(|code| codes.contains(&code)),
            Self::Failed => summary.failed,
            Self::Pending => summary.ended.is_none(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::traffic::Transcript;

    fn matching(filter: &str) -> Vec<u64> {
        let traffic = Transcript::default()
            .call("POST https://a.test/v1/keys", r#"{"n":"x, y"}"#, 201, "{}")
            .call("GET https://a.test/v1/keys/1?q=2", "", 404, "No Such Key")
            .call("PUT https://b.test/roles", r#"{"n":"caf\u00e9"}"#, 503, "");
        let filter = Filter::parse(filter).unwrap();
        let third = Context {
            rules: &[Rule("wrong-type")],
            resource: Some(r#"vault_role.app["a"]"#),
        };
        let context = |id| if id == 3 { third } else { Context::default() };
        let summaries = traffic.summaries().iter();
        let kept = summaries.filter(|s| filter.matches(s, &traffic, context(s.id.0)));
        kept.map(|summary| summary.id.0).collect()
    }

    #[test]
    fn each_kind_of_term_selects_its_exchanges() {
        let cases: &[(&str, &[u64])] = &[
            ("", &[1, 2, 3]),
            ("KEYS", &[1, 2]),
            ("https://b.test", &[3]),
            ("404", &[2]),
            ("method:post,put", &[1, 3]),
            ("Host:a.* status:4XX", &[2]),
            ("path:/keys/*?q", &[2]),
            ("status:201,5xx", &[1, 3]),
            ("status:pending,failed", &[]),
            ("-status:2xx !host:b.test", &[2]),
            ("time:>19.5ms time:<=0.02S", &[1, 2, 3]),
            ("time:>20ms,<20ms", &[]),
            ("time:>=20ms -time:>1m", &[1, 2, 3]),
            ("body:'no such'", &[2]),
            (r#"body:"x, y""#, &[1]),
            ("body:café", &[3]),
            ("rule:wrong-type", &[3]),
            ("-rule:*", &[1, 2]),
            (r#"resource:app["a"]"#, &[3]),
            ("'arn:aws'", &[]),
        ];
        for (filter, expected) in cases {
            assert_eq!(matching(filter), *expected, "{filter}");
        }
    }

    #[test]
    fn bad_filters_say_why() {
        let error = |text| Filter::parse(text).unwrap_err();
        assert_eq!(error("stat:200"), Error::UnknownField("stat".into()));
        assert_eq!(error("host: a"), Error::MissingValue("host:".into()));
        assert_eq!(error("a -"), Error::MissingValue("-".into()));
        assert_eq!(error("rule:nope"), Error::Rule("nope".into()));
        assert_eq!(error("body:\"a b"), Error::OpenQuote);
        for time in ["1s", ">1", ">s", ">-1s", "=>1s", ">1e99s", ">1é"] {
            let text = format!("time:{time}");
            assert_eq!(Filter::parse(&text).unwrap_err(), Error::Time(time.into()));
        }
        for status in ["4x4", "40", "xxx", "+20", "2000"] {
            let text = format!("status:{status}");
            assert_eq!(
                Filter::parse(&text).unwrap_err(),
                Error::Status(status.into())
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128,
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_term_and_its_negation_split_the_traffic(
            term in r#"(body:|path:|host:|status:)?[a-z0-9é*"',:\\/.]{1,6}"#
        ) {
            if words(&term).is_ok_and(|words| words.len() == 1)
                && Filter::parse(&format!("-{term}")).is_ok()
            {
                let mut both = [matching(&term), matching(&format!("-{term}"))].concat();
                both.sort_unstable();
                prop_assert_eq!(both, [1, 2, 3]);
            }
        }
    }
}
