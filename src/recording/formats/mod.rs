//! Other tools' formats, in and out.

pub mod cassette;
pub mod curl;
pub mod har;
pub mod log;

use crate::model::exchange::{Flaw, Headers, Payload, Stage};
use crate::wire::body;

/// Writers remove most content codings but keep the header that names them.
fn without_codings(headers: &Headers, bytes: Vec<u8>) -> Payload {
    let plain = Payload::whole(bytes);
    let decoded = body::capture(headers, plain.content.clone(), plain.size);
    match decoded.flaw {
        Some(Flaw::Truncated) if plain.content.len() > body::CAPTURE_LIMIT => decoded,
        Some(_) => plain,
        None => decoded,
    }
}

fn usual_reason(status: u16) -> &'static str {
    let known = http::StatusCode::from_u16(status).ok();
    known.and_then(|s| s.canonical_reason()).unwrap_or_default()
}

fn unusual_reason(status: u16, reason: &str) -> Option<String> {
    (!reason.is_empty() && reason != usual_reason(status)).then(|| reason.to_owned())
}

/// From the words of Chrome, Firefox, mitmproxy and Go.
fn stage(error: &str) -> Stage {
    let error = error.to_ascii_lowercase();
    let stages: [(&[&str], _); 4] = [
        (
            &[
                "resolv",
                "unknown_host",
                "service not known",
                "no such host",
                ": lookup ",
            ],
            Stage::Dns,
        ),
        (
            &["refused", "connect call", "unreachable", "dial tcp"],
            Stage::Connect,
        ),
        (&["cert", "ssl", "tls"], Stage::Tls),
        (&["aborted", "client", "context canceled"], Stage::Client),
    ];
    let said = |words: &[&str]| words.iter().any(|word| error.contains(word));
    let found = stages.into_iter().find(|(words, _)| said(words));
    found.map_or(Stage::Transfer, |(_, stage)| stage)
}
