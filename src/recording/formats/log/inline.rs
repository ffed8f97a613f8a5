//! The dialect that has a body on the line of its method or status, and may repeat the request after
//! the answer: `400 Bad Request {...} <- POST /path`.

use std::sync::LazyLock;

use regex::Regex;

use super::content::{body, leading_document};
use super::envelope::Entry;
use super::halves::{Half, Halves, Start};
use crate::model::exchange::{Headers, Side};
use crate::wire::pattern::pattern;

static REQUEST: LazyLock<Regex> = pattern!(
    r"\A(?:[0-9/: ]{20})?(?:\[[A-Z]+\] )?(POST|PUT|PATCH|DELETE) ((?:/|https?://)[^ \n]*) +[{\[]"
);
static STATUS: LazyLock<Regex> =
    pattern!(r"\A(?:[0-9/: ]{20})?(?:\[[A-Z]+\] )?([1-5][0-9]{2}) ([A-Za-z ]*)");
static ANSWERED: LazyLock<Regex> = pattern!(r"\A([A-Z]{3,7}) ((?:/|https?://)[^ \n]*)");

pub fn read(entry: &Entry, halves: &mut Halves) -> Option<()> {
    if let Some(found) = REQUEST.captures(&entry.text) {
        let content = entry.message().get(found.get_match().end() - 1..)?;
        halves.push(half(
            entry,
            Start::Method(found[1].into()),
            &found[1],
            &found[2],
            content,
        ));
        return Some(());
    }
    let status = STATUS.captures(&entry.text)?;
    let rest = entry.message().get(status.get_match().end()..)?;
    let last_request = halves.all.last().filter(|last| {
        last.method().is_some() && last.key.contains(' ') && leading_document(rest).is_some()
    });
    let last_request = last_request.map(|last| last.key.clone());
    let (content, request) = rest
        .rsplit_once("<- ")
        .or(last_request.as_deref().map(|request| (rest, request)))?;
    let (_, [method, url]) = ANSWERED.captures(request)?.extract();
    let answer = half(
        entry,
        Start::Status(status[1].parse().ok()?, status[2].trim().into()),
        method,
        url,
        content,
    );
    if matches!(method, "GET" | "HEAD")
        || halves
            .awaiting(Side::Request, entry, &answer.key, |_| true)
            .is_empty()
    {
        halves.push_pair(
            Half {
                start: Start::Method(method.into()),
                ..answer.missing_request()
            },
            answer,
        );
    } else {
        halves.push(answer);
    }
    Some(())
}

fn half(entry: &Entry, start: Start, method: &str, url: &str, content: &str) -> Half {
    let content = content.trim();
    Half {
        key: format!("{method} {url}"),
        url: url.to_owned(),
        body: body(
            &Headers::default(),
            leading_document(content).unwrap_or(content),
            None,
        ),
        ..Half::new(entry, start)
    }
}
