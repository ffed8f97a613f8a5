//! Opens any FILE argument. What is not a plain recording is converted into an unnamed temporary
//! one, so that there is one reader and memory holds only its index.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::index::{LINE_LIMIT, Recording, cause, damaged, unknown_kind};
use super::line::{self, FORMAT_VERSION, Header};
use super::pasted;
use crate::mask::Redactor;
use crate::model::event::Event;
use crate::model::exchange::Timestamp;
use crate::recording::formats::cassette;
use crate::recording::formats::har;
use crate::terraform::plans;
use crate::wire::operation;

/// A HAR file, cassette or log is read whole, so a larger one is refused.
const IMPORT_LIMIT: u64 = 1 << 30;

/// The error for a file of some other kind, as opposed to a damaged one.
#[derive(Debug)]
pub struct NotTraffic(String);

impl std::fmt::Display for NotTraffic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NotTraffic {}

/// Opens a recording, a HAR file, a cassette or a Terraform log, gzipped or not. Imported traffic is masked
/// by `redactor`, and a recording is left as it is.
pub fn open(path: &Path, redactor: Option<&mut Redactor>) -> anyhow::Result<Recording> {
    let name = path.display().to_string();
    let unreadable = || format!("cannot read {name}");
    let file = File::open(path).with_context(unreadable)?;
    let seekable = file.metadata().with_context(unreadable)?.is_file();
    let mut raw = BufReader::new(&file);
    let start = raw.fill_buf().with_context(unreadable)?;
    let plain = seekable && start.starts_with(b"{\"");
    let is_gzip = start.starts_with(&[0x1f, 0x8b]);
    let bytes: Box<dyn Read> = if is_gzip {
        Box::new(MultiGzDecoder::new(raw))
    } else {
        Box::new(raw)
    };
    let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
    let mut text = BufReader::new(decoder);

    let mut first = Vec::new();
    while first.trim_ascii().is_empty() && first.len() < 4096 {
        let read = (&mut text).take(4096).read_until(b'\n', &mut first);
        ensure!(read.with_context(unreadable)? > 0, "{name} is empty");
    }
    let (header, file) = match serde_json::from_slice::<Header>(&first) {
        Ok(header) => {
            ensure!(
                header.format_version <= FORMAT_VERSION,
                "{name} is in recording format {}, and this tfwire reads up to {FORMAT_VERSION}. Upgrade tfwire",
                header.format_version
            );
            if plain {
                drop(text);
                (header, file)
            } else {
                let copy = convert(&header, recorded_events(&name, text), None)?;
                (header, copy)
            }
        }
        Err(error) if first.trim_ascii_start().starts_with(br#"{"tfwire""#) => {
            let cause = cause(&error);
            bail!(
                r#"{name}:1: damaged first line: {cause}. It must be a line of its own, such as {{"tfwire":{FORMAT_VERSION}}}"#
            )
        }
        Err(_) => {
            let too_large = || {
                format!(
                    "{name} holds more than 1 GiB of text. Cut it down to the part that matters"
                )
            };
            if seekable {
                let size = text_size(path, is_gzip).with_context(unreadable)?;
                ensure!(size <= IMPORT_LIMIT, too_large());
            }
            text.take(IMPORT_LIMIT)
                .read_to_end(&mut first)
                .with_context(unreadable)?;
            ensure!(first.len() as u64 <= IMPORT_LIMIT, too_large());
            if !first.contains(&b'\n') {
                // Its lines may end in a bare carriage return.
                first
                    .iter_mut()
                    .filter(|byte| **byte == b'\r')
                    .for_each(|byte| *byte = b'\n');
            }
            let mut events = imported_events(&name, &String::from_utf8_lossy(&first))?;
            drop(first);
            let mut redactor = redactor;
            // Masking twice also covers a secret that shows up before the field that gives it away.
            if let Some(redactor) = &mut redactor {
                events.iter_mut().for_each(|event| redactor.mask(event));
            }
            let header = Header::new(Timestamp::default(), redactor.is_some());
            let copy = convert(&header, events.into_iter().map(Ok), redactor)?;
            (header, copy)
        }
    };
    let mut recording = Recording::new(name, header, Arc::new(file));
    recording.refresh()?;
    Ok(recording)
}

/// Measured without keeping the text, and no further than just past the limit.
fn text_size(path: &Path, is_gzip: bool) -> io::Result<u64> {
    let file = File::open(path)?;
    if !is_gzip {
        return Ok(file.metadata()?.len());
    }
    let text = MultiGzDecoder::new(BufReader::new(file));
    io::copy(&mut text.take(IMPORT_LIMIT + 1), &mut io::sink())
}

/// A temporary copy of a recording, masked by `redactor`.
pub fn remask(recording: &Recording, redactor: &mut Redactor) -> anyhow::Result<Recording> {
    for line in recording.text().split(b'\n') {
        redactor.count_past(&line?);
    }
    let events = || {
        let mut text = recording.text();
        text.skip_until(b'\n')
            .map(|_| recorded_events(recording.name(), text))
    };
    // The first pass learns the secrets that show up before the field that gives them away.
    events()?.try_for_each(|event| event.map(|mut event| redactor.mask(&mut event)))?;
    let header = Header {
        redacted: true,
        ..recording.header().clone()
    };
    let copy = convert(&header, events()?, Some(redactor))?;
    let mut masked = Recording::new(recording.name().to_owned(), header, Arc::new(copy));
    masked.refresh()?;
    Ok(masked)
}

fn imported_events(name: &str, text: &str) -> anyhow::Result<Vec<Event>> {
    let mut events = match har::read(text) {
        Ok(events) => events,
        Err(_) if cassette::is_cassette(text) => {
            cassette::read(text).with_context(|| format!("cannot read {name} as a cassette"))?
        }
        Err(_) if let Some(flag) = plans::flag_for(text) => bail!(NotTraffic(format!(
            "{name} is a Terraform {flag}, and holds no traffic. Give it beside a recording: tfwire check FILE --{flag} {name}"
        ))),
        Err(error) => match pasted::read(name, text)? {
            Some(events) => events,
            None if text.trim_start().starts_with('{') => {
                let message =
                    format!("{name} is not a tfwire recording, and not valid as HAR: {error}");
                return Err(if text.contains("\"entries\"") {
                    anyhow::anyhow!(message)
                } else {
                    NotTraffic(message).into()
                });
            }
            None => bail!(NotTraffic(format!(
                "{name} is not a tfwire recording, a HAR file, a cassette or a TF_LOG log"
            ))),
        },
    };
    for event in &mut events {
        if let Event::Request(request) = event {
            request.operation = request
                .operation
                .take()
                .or_else(|| operation::name(request));
        }
    }
    Ok(events)
}

/// The events after a recording's first line.
pub(super) fn recorded_events(
    name: &str,
    text: impl BufRead,
) -> impl Iterator<Item = anyhow::Result<Event>> {
    edited_events(name, text, |_| {})
}

/// As `recorded_events`, with each line shown to `edit` before it is parsed.
pub(super) fn edited_events(
    name: &str,
    mut text: impl BufRead,
    edit: impl Fn(&mut [u8]),
) -> impl Iterator<Item = anyhow::Result<Event>> {
    let (mut line, mut number) = (Vec::new(), 1);
    let mut has_unknown_kind = false;
    std::iter::from_fn(move || {
        loop {
            line.clear();
            number += 1;
            match (&mut text).take(LINE_LIMIT).read_until(b'\n', &mut line) {
                Ok(0) => return None,
                Ok(_) if line.trim_ascii().is_empty() => continue,
                Ok(_) => edit(&mut line),
                Err(error) => return Some(Err(error).context(format!("cannot read {name}"))),
            }
            match line::parse_event(&line) {
                Ok(None) if has_unknown_kind => {}
                Ok(None) => {
                    has_unknown_kind = true;
                    return Some(Ok(Event::Notice(unknown_kind(number))));
                }
                Ok(Some(event)) => return Some(Ok(event)),
                Err(_) if !line.ends_with(b"\n") && (line.len() as u64) < LINE_LIMIT => {
                    return None;
                }
                Err(error) => return Some(Err(damaged(name, number, &error))),
            }
        }
    })
}

pub(super) fn convert(
    header: &Header,
    events: impl Iterator<Item = anyhow::Result<Event>>,
    redactor: Option<&mut Redactor>,
) -> anyhow::Result<File> {
    let mut file = tempfile::tempfile().context("cannot create a temporary file; set TMPDIR")?;
    write_all(&file, header, events, redactor)?;
    file.rewind()?;
    Ok(file)
}

pub(super) fn write_all(
    file: &File,
    header: &Header,
    events: impl Iterator<Item = anyhow::Result<Event>>,
    mut redactor: Option<&mut Redactor>,
) -> anyhow::Result<()> {
    let unwritable = |error: io::Error| anyhow::anyhow!("cannot write a temporary file: {error}");
    let mut out = BufWriter::new(file);
    line::write_header(&mut out, header).map_err(unwritable)?;
    for event in events {
        let mut event = event?;
        if let Some(redactor) = &mut redactor {
            redactor.mask(&mut event);
        }
        line::write_event(&mut out, &event).map_err(unwritable)?;
    }
    out.flush().map_err(unwritable)
}
