//! Which format a body is in. Labels are often absent or wrong, so its first bytes count for more.

use super::{Format, kubernetes, without_bom};
use crate::model::exchange::Headers;

/// Headers of a stored object, whose label and bytes are the user's business and not the API's.
const OBJECT_HEADERS: [&str; 8] = [
    "accept-ranges",
    "content-disposition",
    "content-range",
    "x-amz-content-sha256",
    "x-amz-decoded-content-length",
    "x-goog-generation",
    "x-goog-upload-command",
    "x-ms-blob-type",
];

/// The format to try, chosen without parsing the body.
pub fn sniff(headers: &Headers, content: &[u8]) -> Format {
    let start = without_bom(content).trim_ascii_start();
    if content.is_empty() {
        return Format::Empty;
    } else if start.starts_with(b"{\"") && !content.starts_with(b"\n") {
        return Format::Json;
    } else if kubernetes::is_built_in(content) {
        return Format::Kubernetes;
    } else if content.starts_with(kubernetes::MAGIC) {
        return Format::Protobuf;
    } else if content.starts_with(b"\xd9\xd9\xf7") {
        return Format::Cbor;
    }
    let label = labelled(headers);
    match (label, start.first()) {
        (Some(binary @ (Format::Protobuf | Format::Cbor)), _) if !is_json(start) => binary,
        (Some(Format::Yaml), _) if !is_json(start) => Format::Yaml,
        (_, Some(b'{' | b'[')) => Format::Json,
        (_, Some(b'<')) if is_html(start) => unstructured(content),
        (_, Some(b'<')) => Format::Xml,
        (Some(format @ (Format::Json | Format::Multipart)), Some(_)) => format,
        (Some(Format::Form), _) if starts_with_field(start) => Format::Form,
        (None, _) if is_strictly_form(content) => Format::Form,
        _ => unstructured(content),
    }
}

/// Whether the sender says that the body is in this format, so that it is a fault if it is not.
pub(super) fn is_claimed(headers: &Headers, content: &[u8], format: Format) -> bool {
    let claimed = match headers.get("content-type") {
        Some(_) => labelled(headers) == Some(format),
        None => content.starts_with(b"{\""),
    };
    claimed && !OBJECT_HEADERS.iter().any(|h| headers.get(h).is_some())
}

pub(super) fn unstructured(content: &[u8]) -> Format {
    // A body that was cut may end in the middle of a character.
    let is_utf8 = str::from_utf8(content).map_or_else(|e| e.error_len().is_none(), |_| true);
    if is_utf8 && !content.contains(&0) {
        Format::Text
    } else {
        Format::Binary
    }
}

fn labelled(headers: &Headers) -> Option<Format> {
    let label = headers.media_type()?;
    let (family, subtype) = label.split_once('/')?;
    let syntax = subtype.rsplit(['+', '.', '-']).next()?;
    Some(match syntax {
        _ if family == "multipart" => Format::Multipart,
        _ if subtype.starts_with("x-amz-json") => Format::Json,
        _ if subtype.starts_with("x-amz-cbor") => Format::Cbor,
        "json" => Format::Json,
        "urlencoded" => Format::Form,
        "xml" => Format::Xml,
        "cbor" => Format::Cbor,
        "yaml" | "yml" => Format::Yaml,
        "grpc" | "proto" | "protobuf" => Format::Protobuf,
        _ if subtype == "grpc-web" => Format::Protobuf,
        _ => return None,
    })
}

fn is_json(start: &[u8]) -> bool {
    matches!(start.first(), Some(b'{' | b'['))
        && serde_json::from_slice::<serde::de::IgnoredAny>(start).is_ok()
}

fn is_html(start: &[u8]) -> bool {
    let head = start[..start.len().min(256)].to_ascii_lowercase();
    let has = |mark: &str| memchr::memmem::find(&head, mark.as_bytes()).is_some();
    let fragments = ["<head>", "<body>", "<h1>", "<title>", "<a href"];
    ["<!doctype html", "<html>", "<html "].into_iter().any(has)
        || fragments.iter().any(|tag| head.starts_with(tag.as_bytes()))
}

/// Command-line clients label any data as a form.
fn starts_with_field(content: &[u8]) -> bool {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"%+-._[]:/$@*~&".contains(byte);
    let length = content.iter().take_while(is_name).count();
    length > 0 && content.get(length) == Some(&b'=')
}

fn is_strictly_form(content: &[u8]) -> bool {
    starts_with_field(content)
        && (content.contains(&b'&') || content.starts_with(b"Action="))
        && content.iter().all(u8::is_ascii_graphic)
        && content.split(|byte| *byte == b'&').all(starts_with_field)
}
