//! Dialects that dump the wire: the SDK's older transport, Vault's copy of it, and Azure's.

use super::calls::{Calls, Half, body, headers};
use super::envelope::Entry;
use super::{Pattern, pattern};
use crate::exchange::{Flaw, Payload};

static MARKER: Pattern =
    pattern!(r"---\[ RE(?:QUEST|SPONSE)|AzureRM (?:Request|Response for (\S+)):|Begin AzureAD Re");
static FIRST_LINE: Pattern =
    pattern!(r"(?m)^(?:([A-Z]{3,8}) (\S+) HTTP/[0-9.]+|HTTP/[0-9.]+ ([0-9]{3}).*?) *$");
/// Vault numbers its exchanges, and AWS's older SDK names them.
static KEY: Pattern = pattern!(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\w+/\w+ Details");
static FOOTER: Pattern = pattern!(r"(?m)^(?:-{20,}|={20,} End)");

pub fn read(entry: &Entry, calls: &mut Calls) -> Option<()> {
    let marker = MARKER.find(&entry.text)?;
    let text = entry.message();
    let first = FIRST_LINE.find(text)?;
    let (heading, rest) = (&text[..first.get(0)?.start()], &text[first.get(0)?.end()..]);
    let rest = FOOTER
        .find(rest)
        .and_then(|footer| footer.get(0))
        .map_or(rest, |footer| &rest[..footer.start()]);
    let (head, content) = rest.split_once("\n\n").unwrap_or((rest, ""));
    let headers = headers(head);
    let is_chunked = headers.get("transfer-encoding") == Some("chunked");
    let content = if is_chunked {
        unchunk(content)
    } else {
        content.to_owned()
    };
    let length = headers
        .get("content-length")
        .and_then(|length| length.parse().ok());
    // Vault logs no bodies unless it is asked to.
    let body = match content.trim() {
        "" if is_chunked => Payload::missing(0, Flaw::Omitted),
        content => body(&headers, content, length),
    };
    let half = Half {
        key: KEY
            .find(heading)
            .map(|key| key[0].to_owned())
            .unwrap_or_default(),
        url: marker.get(1).map(|url| url.as_str().to_owned()),
        headers,
        body,
        ..Half::of(entry)
    };
    match first.get(3) {
        Some(status) => calls.response(status.as_str().parse().ok()?, half),
        None => calls.request(&first[1], &first[2], half),
    }
    Some(())
}

/// The logger indents JSON anew, so the chunks' sizes are wrong and only their lines can be dropped.
fn unchunk(content: &str) -> String {
    let is_size = |line: &&str| {
        (1..=6).contains(&line.len()) && line.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if !content.lines().next().as_ref().is_some_and(is_size) {
        return content.to_owned();
    }
    let lines: Vec<_> = content.lines().collect();
    lines.split(is_size).map(|chunk| chunk.join("\n")).collect()
}
