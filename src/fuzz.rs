//! What the targets in `fuzz/` call. Each takes any bytes, and must not panic.

use crate::cli::settings::Settings;
use crate::diagnosis::check::Checker;
use crate::diagnosis::conformance::Conformance;
use crate::mask::Redactor;
use crate::model::event::Event;
use crate::model::exchange::{Exchange, Payload, Request};
use crate::model::traffic::Traffic;
use crate::recording;
use crate::recording::filter::Filter;
use crate::rerun::replay::{Player, ReplayOptions, runs};
use crate::show::document;
use crate::show::overview::Overview;
use crate::show::report;
use crate::spec::load::catalog_from;
use crate::terraform::plans::{self, NamedFile};
use crate::terraform::protocol;
use crate::wire::body;
use crate::wire::decoded::DecodedExchange;

const LABELS: [&str; 8] = [
    "application/json",
    "application/x-www-form-urlencoded",
    "text/xml",
    "application/cbor",
    "application/yaml",
    "application/grpc",
    "multipart/form-data; boundary=b",
    "application/x-protobuf",
];
const CODINGS: [&str; 6] = ["identity", "gzip", "deflate", "br", "zstd", "aws-chunked"];

/// The first byte chooses a format and a coding; the rest is decoded and masked.
pub fn body(input: &[u8]) {
    let Some((&choice, content)) = input.split_first() else {
        return;
    };
    let (label, coding) = (
        LABELS[usize::from(choice) % 8],
        CODINGS[usize::from(choice) / 8 % 6],
    );
    let headers = [("Content-Type", label), ("Content-Encoding", coding)]
        .into_iter()
        .collect();
    let body = body::capture(&headers, content.to_vec().into(), content.len() as u64);
    body::decode(&headers, &body);
    Redactor::default().mask(&mut Event::Request(Request {
        headers,
        body,
        ..Request::default()
    }));
}

/// A recording, a HAR file or a log, and after a zero byte a plan: checked, shown, replayed and compared.
pub fn file(input: &[u8]) {
    let (traffic, plan) = halves(input);
    let facts = plans::read(
        Some(NamedFile {
            name: "plan",
            bytes: plan,
        }),
        None,
    )
    .unwrap_or_default();
    let Ok(file) = tempfile::NamedTempFile::new() else {
        return;
    };
    let opened = std::fs::write(file.path(), traffic)
        .map(|()| recording::open(file.path(), Some(&mut Redactor::default())));
    let Ok(Ok(recording)) = opened else { return };
    let found = Checker::new(
        Conformance::new(Default::default(), Default::default()),
        facts.changes,
    )
    .report(&recording, true);
    let _ = report::text::write(&mut std::io::sink(), &found, &recording, true);
    let run = document::CheckedRun {
        traffic: &recording,
        report: &found,
        overview: &Overview::new(&found, &recording, None),
    };
    report::bug_report::write(&Vec::from_iter(&found.findings), run, &facts.providers);
    let _ = runs::compare(&recording, &recording, [&|_| None, &|_| None], &[], true);
    let exchanges: Vec<_> = recording.exchanges().collect();
    if let Ok(mut player) = Player::new(recording, &ReplayOptions::default()) {
        for exchange in exchanges {
            document::timing(&exchange);
            player.answer(&exchange.request);
        }
    }
}

/// A schema, and after a zero byte a body to hold against it. The first is also tried as settings and as a filter.
pub fn schema(input: &[u8]) {
    let (schema, content) = halves(input);
    let text = String::from_utf8_lossy(schema);
    let _ = (Settings::parse(&text), Filter::parse(&text));
    if let Ok(catalog) = catalog_from("schema", schema) {
        let body = Payload::whole(content.to_vec());
        let request = Request {
            method: "POST".into(),
            url: "https://api.test/a".into(),
            body,
            ..Request::default()
        };
        Conformance::new(catalog, Default::default()).observe(&DecodedExchange::new(Exchange {
            request,
            ..Exchange::default()
        }));
    }
}

/// The plugin protocol, as frames and as the messages of a call, which is then masked.
pub fn plugin(input: &[u8]) {
    protocol::fuzz::frames(input);
    if let Some(call) = protocol::fuzz::messages(input) {
        Redactor::default().mask(&mut Event::Resource(call.into()));
    }
}

fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(0, input).map_or((input, &[]), |at| (&input[..at], &input[at + 1..]))
}
