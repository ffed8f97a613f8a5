//! Dialects that log an exchange as fields: AWS's, the SDK's newer transport, and azapi's.

use serde_json::{Map, Value};

use super::calls::{Calls, Half, body};
use super::envelope::Entry;
use crate::exchange::Headers;

const MESSAGES: [&str; 4] = [
    "HTTP Request Sent",
    "HTTP Response Received",
    "Sending HTTP Request",
    "Received HTTP Response",
];

pub fn read(entry: &Entry, calls: &mut Calls) -> Option<()> {
    let first_line = entry.text.lines().next()?;
    if let Some((_, json)) = entry
        .message()
        .split_once("Live traffic: ")
        .filter(|_| first_line.contains("Live traffic: "))
    {
        return read_azapi(entry, &serde_json::from_str(json).ok()?, calls);
    }
    let (which, at) = MESSAGES
        .iter()
        .enumerate()
        .find_map(|(which, message)| Some((which, first_line.find(message)? + message.len())))?;
    let parsed;
    let fields = if entry.fields.is_empty() {
        parsed = parse(entry.text[at..].trim_start_matches(':'));
        &parsed
    } else {
        &entry.fields
    };
    let text = |key: &str| fields.get(key).map(plain).unwrap_or_default();
    let half = |key, headers: Headers, content: &str, length: &str| Half {
        key,
        body: body(&headers, content, length.parse().ok()),
        headers,
        ..Half::of(entry)
    };
    // AWS's has no id of its own for an exchange.
    let aws_key = || format!("{} {}", text("tf_req_id"), text("rpc.method"));
    match which {
        0 => {
            let headers = prefixed(fields, "http.request.header.");
            let half = half(
                aws_key(),
                headers,
                &text("http.request.body"),
                &text("http.request_content_length"),
            );
            calls.request(&text("http.method"), &text("http.url"), half);
        }
        1 => {
            let headers = prefixed(fields, "http.response.header.");
            let half = half(
                aws_key(),
                headers,
                &text("http.response.body"),
                &text("http.response_content_length"),
            );
            calls.response(text("http.status_code").parse().ok()?, half);
        }
        2 => {
            let half = half(
                text("tf_http_trans_id"),
                bare(fields),
                &text("tf_http_req_body"),
                &text("Content-Length"),
            );
            calls.request(&text("tf_http_req_method"), &text("tf_http_req_uri"), half);
        }
        _ => {
            let half = half(
                text("tf_http_trans_id"),
                bare(fields),
                &text("tf_http_res_body"),
                &text("Content-Length"),
            );
            calls.response(text("tf_http_res_status_code").parse().ok()?, half);
        }
    }
    Some(())
}

fn read_azapi(entry: &Entry, traffic: &Value, calls: &mut Calls) -> Option<()> {
    let (request, response) = (&traffic["request"], &traffic["response"]);
    let half = |side: &Value| {
        let headers = side["headers"]
            .as_object()
            .map(|headers| prefixed(headers, ""))
            .unwrap_or_default();
        Half {
            key: "azapi".into(),
            body: body(&headers, &plain(&side["body"]), None),
            headers,
            ..Half::of(entry)
        }
    };
    calls.request(
        request["method"].as_str()?,
        request["url"].as_str()?,
        half(request),
    );
    calls.response(
        response["statusCode"].as_u64()?.try_into().ok()?,
        half(response),
    );
    Some(())
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn prefixed(fields: &Map<String, Value>, prefix: &str) -> Headers {
    fields
        .iter()
        .filter_map(|(key, value)| {
            Some((key.strip_prefix(prefix)?.replace('_', "-"), plain(value)))
        })
        .collect()
}

/// Headers stand among the logger's own fields, and alone start with a capital.
fn bare(fields: &Map<String, Value>) -> Headers {
    let headers = fields
        .iter()
        .filter(|(key, _)| key.starts_with(char::is_uppercase));
    headers
        .map(|(key, value)| (key.as_str(), plain(value)))
        .collect()
}

/// hclog's `key=value` pairs, where a value is bare, quoted, a list, or a block of `  | ` lines.
fn parse(mut rest: &str) -> Map<String, Value> {
    let mut fields = Map::new();
    while let Some((key, after)) = rest.split_once('=') {
        let (value, after) = if after.starts_with("\n  | ") {
            let lines: Vec<_> = after[1..]
                .split('\n')
                .take_while(|line| line.starts_with("  |"))
                .collect();
            let length: usize = lines.iter().map(|line| line.len() + 1).sum();
            let lines: Vec<_> = lines
                .iter()
                .map(|line| line.get(4..).unwrap_or_default())
                .collect();
            (lines.join("\n"), &after[length..])
        } else if let Some(quoted) = after.strip_prefix('"') {
            // A backslash is not escaped, so only what follows a quote tells whether it closes.
            let closes = |&(at, _): &(usize, &str)| {
                !quoted[..at].ends_with('\\')
                    && quoted[at + 1..]
                        .chars()
                        .next()
                        .is_none_or(char::is_whitespace)
            };
            let end = quoted
                .match_indices('"')
                .find(closes)
                .map_or(quoted.len(), |(at, _)| at);
            (
                quoted[..end].replace("\\\"", "\""),
                quoted.get(end + 1..).unwrap_or_default(),
            )
        } else if let Some((list, after)) = after
            .strip_prefix('[')
            .and_then(|list| list.split_once("] "))
        {
            (list.replace('"', ""), after)
        } else {
            let (value, after) =
                after.split_at(after.find(char::is_whitespace).unwrap_or(after.len()));
            (value.to_owned(), after)
        };
        fields.insert(
            key.split_whitespace()
                .next_back()
                .unwrap_or_default()
                .to_owned(),
            value.into(),
        );
        rest = after;
    }
    fields
}
