//! Dialects that log each part under a label: huaweicloud's and OpenStack's. Also the body that
//! AWS's older SDK logs after the rest of a response.

use std::sync::LazyLock;

use regex::Regex;

use super::content::{header, length};
use super::envelope::Entry;
use super::halves::{Half, Halves, Start};
use crate::model::exchange::{Flaw, Payload, Side};
use crate::wire::pattern::pattern;

static LABEL: LazyLock<Regex> = pattern!(
    r"(?:\[([0-9]+-[0-9]+)\] )?(?:[A-Za-z0-9]+ )?(Request|Response) (URL|Headers|Body|Code):"
);

pub fn read(entry: &Entry, halves: &mut Halves) -> Option<()> {
    let first_line = entry.first_line();
    let heading = &first_line[..first_line.floor_char_boundary(160)];
    if heading.contains("[aws-sdk-go]") {
        return read_aws_body(entry, halves);
    }
    let label = LABEL.captures(heading)?;
    let rest = entry.message().get(label.get(0)?.end()..)?.trim_start();
    // Huawei's second client numbers a request and its response differently.
    let id = label.get(1).map(|id| id.as_str());
    let key = id.filter(|id| !id.ends_with("-0")).unwrap_or_default();
    let side = match &label[2] {
        "Request" => Side::Request,
        _ => Side::Response,
    };
    // Until an entry with the body comes, it may have been left out.
    let half = |start| Half {
        key: key.to_owned(),
        body: Payload::missing(0, Flaw::Omitted),
        ..Half::new(entry, start)
    };
    let mut words = rest.split_whitespace();
    match &label[3] {
        "URL" => {
            let method = words
                .next()
                .filter(|word| word.bytes().all(|b| b.is_ascii_uppercase()))?;
            let url = words.next()?.to_owned();
            halves.push(Half {
                url,
                ..half(Start::Method(method.to_owned()))
            });
        }
        "Code" => halves.push(half(Start::Status(
            words.next()?.parse().ok()?,
            String::new(),
        ))),
        "Headers" => {
            let bare = halves.awaiting(side, entry, key, |half| half.headers.is_empty());
            halves.all[*bare.first()?].headers = rest.lines().map_while(header).collect();
        }
        _ => match &halves.awaiting(side, entry, key, takes_body)[..] {
            [] if side == Side::Response
                && halves.awaiting(side, entry, "", |_| true).is_empty() =>
            {
                halves.push(half(Start::Status(own_status(rest)?, String::new())));
                halves.add_body(&[halves.all.len() - 1], entry, rest)?;
            }
            candidates => halves.add_body(candidates, entry, rest)?,
        },
    }
    Some(())
}

/// The status that the body of a refusal gives itself, for one that was pasted without its status line.
fn own_status(body: &str) -> Option<u16> {
    static STATUS: LazyLock<Regex> =
        pattern!(r#"(?i)"[a-z_]*(?:code|status)" *: *"?([45][0-9]{2})[^0-9]"#);
    STATUS.captures(body)?[1].parse().ok()
}

fn takes_body(half: &Half) -> bool {
    let has_none = matches!(half.start, Start::Status(204, _))
        || matches!(half.method(), Some("GET" | "HEAD"));
    half.lacks_body() && !has_none && length(&half.headers) != Some(0)
}

fn read_aws_body(entry: &Entry, halves: &mut Halves) -> Option<()> {
    let text = entry.message().split_once("[aws-sdk-go]")?.1.trim();
    if text.starts_with("DEBUG") || text.is_empty() {
        return None;
    }
    let mut candidates = halves.awaiting(Side::Response, entry, "", takes_body);
    // The logger's end of line hides whether the body had one.
    let is_as_long = |index: &usize| {
        length(&halves.all[*index].headers)
            .is_some_and(|length| length.abs_diff(text.len() as u64) <= 1)
    };
    if candidates.iter().any(is_as_long) {
        candidates.retain(is_as_long);
    }
    halves.add_body(&candidates, entry, text)
}
