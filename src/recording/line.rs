//! One line of a recording, written and read.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::model::event::Event;
use crate::model::exchange::Timestamp;

pub const FORMAT_VERSION: u32 = 1;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "tfwire")]
    pub format_version: u32,
    #[serde(default)]
    pub tool_version: String,
    #[serde(default)]
    pub time: Timestamp,
    #[serde(default)]
    pub redacted: bool,
    /// A replay, a demo or an experiment: the answers are not simply the API's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub staged: bool,
    /// It was exported with a configuration of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reproduction: bool,
}

impl Header {
    pub fn new(time: Timestamp, redacted: bool) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            time,
            redacted,
            staged: false,
            reproduction: false,
        }
    }
}

/// A whole recording.
pub fn write(
    out: &mut impl Write,
    header: &Header,
    mut events: impl Iterator<Item = Event>,
) -> io::Result<()> {
    write_header(out, header)?;
    events.try_for_each(|event| write_event(out, &event))
}

pub fn write_header(out: &mut impl Write, header: &Header) -> io::Result<()> {
    write_line(out, header)
}

pub fn write_event(out: &mut impl Write, event: &Event) -> io::Result<()> {
    write_line(out, event)
}

fn write_line(out: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}

/// `None` for a kind of record that this version does not know.
pub fn parse_event(line: &[u8]) -> serde_json::Result<Option<Event>> {
    use serde_json::from_slice;

    Ok(Some(match &*kind(line)? {
        "request" => Event::Request(from_slice(line)?),
        "response" => Event::Response(from_slice(line)?),
        "failure" => Event::Failure(from_slice(line)?),
        "provider" => Event::Provider(from_slice(line)?),
        "call" => Event::Call(from_slice(line)?),
        "resource" => Event::Resource(from_slice(line)?),
        "removal" => Event::Removal(from_slice(line)?),
        "notice" => Event::Notice(from_slice(line)?),
        _ => return Ok(None),
    }))
}

pub fn kind(line: &[u8]) -> serde_json::Result<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Tagged<'a> {
        #[serde(borrow)]
        kind: Cow<'a, str>,
    }

    // We write the kind first, which saves a pass over the bodies; `jq -S` moves it.
    let leading = line
        .strip_prefix(br#"{"kind":""#)
        .and_then(|rest| rest.split(|byte| *byte == b'"').next())
        .and_then(|kind| std::str::from_utf8(kind).ok())
        .filter(|kind| matches!(*kind, "request" | "response" | "call" | "resource"));
    match leading {
        Some(kind) => Ok(kind.into()),
        None => Ok(serde_json::from_slice::<Tagged>(line)?.kind),
    }
}
