//! HTTP messages as they are on the wire, under any heading. Most come from Go's `httputil`. Some
//! loggers put `>` and `<` before the lines, as curl does, and resty labels the parts.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::content::{body, header, leading_document, length};
use super::envelope::Entry;
use super::halves::{Half, Halves, Start};
use crate::model::exchange::{Flaw, Headers, Payload};
use crate::wire::pattern::pattern;

/// Rules out most lines before the patterns that find the parts.
static MAY_START: LazyLock<Regex> =
    pattern!(r"HTTP/[0-9]|(?:GET|HEAD|POST|PUT|PATCH|DELETE) /|^STATUS +: |^< Error: ");
static REQUEST_LINE: LazyLock<Regex> =
    pattern!(r"^(|.*?[ \t>])([A-Z]{3,8}) +((?:/|https?://)[^ ]*) +HTTP/[0-9.]+ *$");
/// Databricks' has no version, and its query is not escaped.
static SHORT_REQUEST_LINE: LazyLock<Regex> =
    pattern!(r"^(|.*? )(GET|HEAD|POST|PUT|PATCH|DELETE) (/.*)$");
static STATUS_LINE: LazyLock<Regex> =
    pattern!(r"^(|.*?[ \t<])(?:HTTP/[0-9.]+|STATUS +:) ([1-5][0-9]{2})(?: +(.*))?$");
/// What may stand before a message on its first line. After other words it is a quotation, as in an error.
static LEAD_IN: LazyLock<Regex> =
    pattern!(r"(?i)(?:^|request|response|dump|result|[0-9:]{8}|\[[a-z]{4,5}\])[ \t:<>=-]*$");
/// The end of a message: a rule, a code fence, or the next message's heading.
static FOOTER: LazyLock<Regex> =
    pattern!(r"^ *(?:-{20,}(?:$|[: ])|={20,}|```|-{3,}\[ RE|-{3,} Re(?:quest|sponse)|~~~)");
/// Vault and AzureAD give an exchange an id, Scaleway numbers it, and AWS's older SDK names it.
static KEY: LazyLock<Regex> = pattern!(
    r"(?:^|[ \[])([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|[A-Za-z0-9]+/([A-Za-z0-9]+) Details|(?:REQUEST|RESPONSE) ([0-9]+ \([0-9a-f]+\))"
);
static URL: LazyLock<Regex> =
    pattern!(r"(?m)(?:Response for|^[A-Z]{3,7}) (https?://[^ \n]+?):? *$");
/// No heading is taller.
const HEADING_LINES: usize = 5;

/// A line with which a message starts.
struct FirstLine {
    index: usize,
    start: Start,
    url: String,
    /// The request is logged only when its answer has come, right before it.
    awaits_answer: bool,
}

pub fn read(entry: &Entry, halves: &mut Halves) -> Option<()> {
    if !MAY_START.is_match(&entry.text) && !entry.text.contains("\nSTATUS ") {
        return None;
    }
    let message = entry.message();
    let lines: Vec<_> = message.lines().collect();
    let firsts = first_lines(&lines);
    let call = entry.fields_after(message.len()).text("tf_req_id");
    let mut request = None;
    for (at, first) in firsts.iter().enumerate() {
        let end = firsts.get(at + 1).map_or(lines.len(), |next| next.index);
        let (headers, body) = parts(first, &lines[first.index + 1..end]);
        let above = at
            .checked_sub(1)
            .map_or(0, |earlier| firsts[earlier].index + 1);
        let heading = heading(&lines[above..first.index], at == 0);
        let key = KEY.captures(&heading);
        let group = |key: &Captures, number| Some(key.get(number)?.as_str().to_owned());
        let half = Half {
            key: key
                .as_ref()
                .and_then(|key| (1..=3).find_map(|n| group(key, n)))
                .unwrap_or_else(|| call.clone()),
            operation: key.and_then(|key| group(&key, 2)),
            call: call.clone(),
            url: match first.start {
                Start::Method(_) => first.url.clone(),
                _ => URL
                    .captures(&heading)
                    .and_then(|url| group(&url, 1))
                    .unwrap_or_default(),
            },
            headers,
            body,
            ..Half::new(entry, first.start.clone())
        };
        match request.take() {
            Some(request) if half.method().is_none() => halves.push_pair(request, half),
            unanswered => {
                unanswered
                    .into_iter()
                    .for_each(|request| halves.push(request));
                match first.awaits_answer {
                    true => request = Some(half),
                    false => halves.push(half),
                }
            }
        }
    }
    request.into_iter().for_each(|request| halves.push(request));
    firsts.first().map(|_| ())
}

fn first_lines(lines: &[&str]) -> Vec<FirstLine> {
    let mut firsts: Vec<FirstLine> = Vec::new();
    // The parts of a batch are HTTP messages too.
    let mut is_in_batch = false;
    for (index, line) in lines.iter().enumerate() {
        let is_last_boundary = line.starts_with("--") && line.ends_with("--");
        is_in_batch &= !(is_last_boundary || FOOTER.is_match(line));
        is_in_batch |= line.eq_ignore_ascii_case("content-type: application/http");
        if is_in_batch || !MAY_START.is_match(line) {
            continue;
        }
        let next = lines.get(index + 1).copied().unwrap_or_default();
        let is_awaited = firsts.last().is_some_and(|last| last.awaits_answer);
        firsts.extend(first_line(index, line, next, is_awaited));
    }
    firsts
}

fn first_line(index: usize, line: &str, next: &str, is_awaited: bool) -> Option<FirstLine> {
    let leads_in = |found: &Captures| LEAD_IN.is_match(&found[1]);
    let first = |start, url: &str, awaits_answer| {
        Some(FirstLine {
            index,
            start,
            url: url.replace(' ', "%20"),
            awaits_answer,
        })
    };
    if let Some(found) = REQUEST_LINE.captures(line).filter(leads_in) {
        return first(
            Start::Method(found[2].to_owned()),
            &found[3],
            next.starts_with("HOST  "),
        );
    }
    if let Some(found) = STATUS_LINE.captures(line).filter(leads_in) {
        let phrase = found.get(3).map_or("", |phrase| phrase.as_str());
        let reason = phrase.split(" (Error: ").next().unwrap_or_default().trim();
        return first(
            Start::Status(found[2].parse().ok()?, reason.to_owned()),
            "",
            false,
        );
    }
    if let Some(error) = line.strip_prefix("< Error: ").filter(|_| is_awaited) {
        return first(Start::Error(error.to_owned()), "", false);
    }
    let has_arrow = next.starts_with("> ") || next.starts_with("< ");
    let found = SHORT_REQUEST_LINE
        .captures(line)
        .filter(|found| has_arrow && leads_in(found))?;
    first(
        Start::Method(found[2].to_owned()),
        found[3].trim_end(),
        true,
    )
}

/// The lines that say what a message is. Unless it `is_first`, they follow the one before it.
fn heading(above: &[&str], is_first: bool) -> String {
    let near = &above[above.len().saturating_sub(HEADING_LINES)..];
    let names_side = |line: &&str| {
        let line = line[..line.floor_char_boundary(120)].to_ascii_lowercase();
        let is_content = line.contains('"') || header(&line).is_some();
        !is_content && (line.contains("request") || line.contains("response"))
    };
    let start = if is_first {
        Some(0)
    } else {
        near.iter().position(names_side)
    };
    near[start.unwrap_or(near.len())..].join("\n")
}

/// The headers and the body in the lines after a message's first.
fn parts(first: &FirstLine, lines: &[&str]) -> (Headers, Payload) {
    let end = lines.iter().position(|line| FOOTER.is_match(line));
    let lines = &lines[..end.unwrap_or(lines.len())];
    if let Some(label) = lines.iter().position(|line| line.starts_with("BODY  ")) {
        return resty_parts(&lines[..label], &lines[label + 1..]);
    }
    let has_arrows = lines
        .first()
        .is_some_and(|line| without_arrow(line).is_some());
    let plain = lines
        .iter()
        .map(|&line| without_arrow(line).filter(|_| has_arrows).unwrap_or(line));
    let lines: Vec<_> = plain.collect();
    let headers: Headers = lines
        .iter()
        .map_while(|line| header(line.trim_start_matches("* ")))
        .collect();
    let mut rest = &lines[headers.0.len()..];
    while let [line, others @ ..] = rest
        && line.trim().is_empty()
    {
        rest = others;
    }

    let is_chunked = headers.get("transfer-encoding") == Some("chunked");
    let text = if is_chunked {
        unchunk(rest)
    } else {
        rest.join("\n")
    };
    let (text, length) = (text.trim(), length(&headers));
    let is_bodiless =
        matches!(&first.start, Start::Method(method) if matches!(&**method, "GET" | "HEAD"));
    let content = match (leading_document(text), length) {
        (Some(document), _) => document,
        (None, Some(0)) => "",
        (None, None) if is_bodiless && !is_chunked => "",
        (None, Some(length)) => within_length(text, length),
        (None, None) => text,
    };
    // Vault logs no bodies unless it is asked to.
    let body = match content {
        "" if is_chunked
            || headers.get("content-type").is_some() && length.is_none() && !is_bodiless =>
        {
            Payload::missing(0, Flaw::Omitted)
        }
        content => body(&headers, content, length),
    };
    (headers, body)
}

fn resty_parts(head: &[&str], content: &[&str]) -> (Headers, Payload) {
    let fields = head
        .iter()
        .filter_map(|line| match line.strip_prefix("HOST   : ") {
            Some(host) => Some(("Host", host)),
            None => header(line).filter(|_| line.starts_with(['\t', ' '])),
        });
    let headers = fields.collect();
    let body = body(&headers, content.join("\n").trim(), None);
    (headers, body)
}

fn without_arrow(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['>', '<'])?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix(' ')
    }
}

/// Without the lines after the body, if its length leads to the end of one.
fn within_length(text: &str, length: u64) -> &str {
    match usize::try_from(length)
        .ok()
        .and_then(|length| text.split_at_checked(length))
    {
        Some((content, rest)) if rest.starts_with('\n') || content.ends_with('\n') => content,
        _ => text,
    }
}

/// The logger indents JSON anew, so the chunks' sizes are wrong and only their lines can be dropped.
fn unchunk(lines: &[&str]) -> String {
    let is_size = |line: &&str| {
        (1..=6).contains(&line.len()) && line.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if !lines.first().is_some_and(is_size) {
        return lines.join("\n");
    }
    let end = lines
        .iter()
        .position(|line| *line == "0")
        .unwrap_or(lines.len());
    lines[..end]
        .split(is_size)
        .map(|chunk| chunk.join("\n"))
        .collect()
}
