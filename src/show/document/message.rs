//! One side of an exchange: its first line, its headers and its body.

use super::numbers::WrittenNumbers;
use super::tone::status_tone;
use super::{Document, Tone, text, tree};
use crate::diagnosis::finding::{Finding, Place, Severity};
use crate::model::exchange::{Exchange, ExchangeId, Flaw, Headers, Payload, Side};
use crate::wire::body::{self, Format};

/// The most of a binary body that is shown.
const HEX_BYTES: usize = 64 << 10;

/// What a finding says of one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    pub place: Place,
    pub severity: Severity,
    pub label: String,
}

pub fn annotations<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    id: ExchangeId,
) -> Vec<Annotation> {
    let mut annotations = Vec::new();
    for finding in findings {
        let marks = finding.marks.iter().filter(|mark| mark.exchange == id);
        let mut labelled = Vec::from_iter(marks.map(|mark| (&mark.place, &*mark.label)));
        for entry in finding.trail.iter().filter(|own| own.exchange == Some(id)) {
            if let Some(place) = &entry.place
                && labelled.iter().all(|(marked, _)| *marked != place)
            {
                labelled.push((place, "as the finding quotes it"));
            }
        }
        annotations.extend(labelled.into_iter().map(|(place, label)| Annotation {
            place: place.clone(),
            severity: finding.severity,
            label: label.to_owned(),
        }));
    }
    annotations
}

impl Annotation {
    /// Marks the document's current line.
    pub(super) fn write(&self, document: &mut Document) {
        document
            .mark(self.severity)
            .add(Tone::Finding(self.severity), format!("  ← {}", self.label));
        document
            .anchors
            .push((self.place.clone(), document.last_line()));
    }
}

pub fn message(exchange: &Exchange, side: Side, annotations: &[Annotation], raw: bool) -> Document {
    let mut document = Document::default();
    let (request, response) = (&exchange.request, exchange.response.as_ref());
    if side == Side::Request {
        document
            .line(0)
            .add(Tone::Strong, &request.method)
            .add(Tone::Plain, " ")
            .hang()
            .add(Tone::Plain, request.url.as_str());
        for annotation in annotations {
            if let Place::Parameter(name) = &annotation.place {
                let in_query = request
                    .url
                    .query_pairs()
                    .find(|(key, _)| key == name)
                    .map(|(_, value)| value);
                let value = in_query
                    .as_deref()
                    .or(request.headers.get(name))
                    .or((name == "URL").then(|| request.url.as_str()))
                    .unwrap_or_default();
                annotation.write(
                    document
                        .line(2)
                        .add(Tone::Key, name)
                        .add(Tone::Plain, format!(" = {value}")),
                );
            }
        }
    } else if let Some(response) = response {
        let usual = http::StatusCode::from_u16(response.status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let reason = response.reason.as_deref().or(usual).unwrap_or_default();
        document.line(0).add(
            status_tone(response.status),
            format!("{} {reason}", response.status),
        );
    } else if exchange.failure.is_none() {
        document.line(0).add(Tone::Caution, "No answer yet.");
    }
    if let Some(failure) = exchange.failure.as_ref().filter(|_| side == Side::Response) {
        document.paragraph(Tone::Bad, &failure.message);
    }
    let alteration = exchange.alteration(side);
    // A fault is noted on the request, and shows in the response.
    let of_request = exchange.alteration(Side::Request).into_iter();
    let faults = of_request
        .flat_map(|a| &a.changes)
        .filter(|c| c.pointer().is_none());
    let edits = alteration
        .into_iter()
        .flat_map(|a| &a.changes)
        .filter(|c| c.pointer().is_some());
    for change in faults.chain(edits) {
        document.paragraph(Tone::Caution, &format!("Experiment: {change}"));
    }
    if let Some((headers, payload)) = exchange.message(side) {
        add_fields(&mut document, "header", headers);
        let in_body = annotations
            .iter()
            .filter(|a| matches!(&a.place, Place::Body(own, _) if *own == side));
        add_body(
            &mut document,
            headers,
            payload,
            &in_body.collect::<Vec<_>>(),
            raw,
        );
        let trailers = response
            .filter(|_| side == Side::Response)
            .map_or(&request.trailers, |r| &r.trailers);
        add_fields(&mut document, "trailer", trailers);
        if let Some(original) = alteration.and_then(|a| a.original.as_ref()) {
            document.paragraph(Tone::Caution, "Before the experiment:");
            add_body(&mut document, headers, original, &[], raw);
        }
    }
    document
        .anchors
        .sort_by_key(|(place, _)| annotations.iter().position(|a| a.place == *place));
    document
}

/// Folded, since the body is what matters.
fn add_fields(document: &mut Document, noun: &str, fields: &Headers) {
    if fields.is_empty() {
        return;
    }
    let heading = document
        .line(0)
        .add(Tone::Faint, text::count(fields.0.len(), noun))
        .last_line();
    for (name, value) in fields.iter() {
        document
            .line(2)
            .add(Tone::Key, name)
            .add(Tone::Plain, ": ")
            .hang()
            .add(Tone::Plain, value);
    }
    document.nest_under(heading);
    document.folded.insert(heading);
}

fn add_body(
    document: &mut Document,
    headers: &Headers,
    payload: &Payload,
    annotations: &[&Annotation],
    raw: bool,
) {
    let decoded = body::decode(headers, payload);
    let tree = decoded.value.as_ref().filter(|_| !raw);
    let flaw = payload.flaw.map(|flaw| match flaw {
        Flaw::Pending => "still arriving",
        Flaw::Truncated => "only its start is kept",
        Flaw::Undecodable => "its content coding is damaged or unknown",
        Flaw::Altered => "a logger replaced some of its values",
        Flaw::Omitted => "not recorded",
    });
    let cautions = [
        flaw,
        decoded.error.as_deref(),
        decoded.refusal.as_deref(),
        payload
            .unvouched
            .then_some("masking could not see its fields"),
    ];
    let heading = match decoded.format {
        _ if payload.is_absent() => "no body".to_owned(),
        Format::Empty => text::size(payload.size),
        format if tree.is_some() && format != Format::Json => {
            format!("{}, {}, decoded", format.name(), text::size(payload.size))
        }
        format => format!("{}, {}", format.name(), text::size(payload.size)),
    };
    document.line(0).add(Tone::Faint, heading);
    for caution in cautions.into_iter().flatten() {
        document.add(Tone::Caution, format!("; {caution}"));
    }
    if let Some(tree) = tree {
        let json = if decoded.format == Format::Json {
            &*payload.content
        } else {
            &[]
        };
        return tree::write(document, tree, annotations, WrittenNumbers::of(json));
    }
    annotations
        .iter()
        .for_each(|annotation| annotation.write(document));
    add_raw(document, payload, decoded.format);
}

/// A body as it was on the wire. `None` if `message` shows it so already.
pub fn raw_body(exchange: &Exchange, side: Side) -> Option<Document> {
    let (headers, payload) = exchange.message(side)?;
    let decoded = body::decode(headers, payload);
    decoded.value.as_ref()?;
    let mut document = Document::default();
    add_raw(&mut document, payload, decoded.format);
    Some(document)
}

fn add_raw(document: &mut Document, payload: &Payload, format: Format) {
    if format.is_binary() {
        add_hex(document, &payload.content);
    } else {
        document.paragraph(Tone::Plain, &String::from_utf8_lossy(&payload.content));
    }
}

fn add_hex(document: &mut Document, content: &[u8]) {
    for (row, bytes) in content[..content.len().min(HEX_BYTES)]
        .chunks(16)
        .enumerate()
    {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
        let letters: String = bytes
            .iter()
            .map(|&byte| {
                if matches!(byte, b' '..=b'~') {
                    char::from(byte)
                } else {
                    '.'
                }
            })
            .collect();
        document
            .line(0)
            .add(Tone::Faint, format!("{:06x} ", row * 16))
            .add(Tone::Plain, format!("{hex:48}"))
            .add(Tone::Text, letters);
    }
    if let Some(rest) = content
        .len()
        .checked_sub(HEX_BYTES)
        .filter(|rest| *rest > 0)
    {
        document
            .line(0)
            .add(Tone::Faint, format!("and {} more", text::size(rest as u64)));
    }
}
