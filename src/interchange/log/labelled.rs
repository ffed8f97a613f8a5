//! Dialects that log each part under a label: huaweicloud's and OpenStack's.

use super::calls::{Calls, Half, body, headers};
use super::envelope::Entry;
use super::{Pattern, pattern};
use crate::exchange::Side;

static LABEL: Pattern = pattern!(
    r"\A.*?(?:\[([0-9]+-[0-9]+)\] )?(?:\w+ )?(Request|Response) (URL|Headers|Body|Code):[ \n]*"
);

pub fn read(entry: &Entry, calls: &mut Calls) -> Option<()> {
    let text = entry.message();
    let label = LABEL.find(text)?;
    let rest = &text[label[0].len()..];
    // Huawei's second client numbers a request and its response differently.
    let key = label
        .get(1)
        .map(|id| id.as_str())
        .filter(|id| !id.ends_with("-0"))
        .unwrap_or_default();
    let half = Half {
        key: key.to_owned(),
        ..Half::of(entry)
    };
    let side = if &label[2] == "Request" {
        Side::Request
    } else {
        Side::Response
    };
    let mut words = rest.split_whitespace();
    match &label[3] {
        "URL" => calls.request(words.next()?, words.next()?, half.awaiting_body()),
        "Code" => calls.response(words.next()?.parse().ok()?, half.awaiting_body()),
        "Headers" => calls.amend(side, &half, |own, _| *own = headers(rest)),
        _ => calls.amend(side, &half, |headers, own| {
            *own = body(headers, first_document(rest), None)
        }),
    }
    Some(())
}

/// A pasted fragment may go on with other text.
fn first_document(text: &str) -> &str {
    let mut documents =
        serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    match documents.next() {
        Some(Ok(_)) if text.starts_with(['{', '[']) => &text[..documents.byte_offset()],
        _ => text.trim(),
    }
}
