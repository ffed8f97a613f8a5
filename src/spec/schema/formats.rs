//! The values of `format` that mean the same to every API.

use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::EmailAddress;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// JSON Schema defines these too. It also has `duration`, by which APIs mean many things.
const LEFT_OUT: &str = "hostname idn-email idn-hostname iri iri-reference json-pointer regex \
    relative-json-pointer time uri-reference uri-template";

/// The test for a format.
pub fn named(name: &str) -> Option<fn(&str) -> bool> {
    Some(match name {
        "date-time" => is_date_time,
        "date" => |text| is_date_time(&format!("{text}T00:00:00Z")),
        "uuid" => is_uuid,
        "ipv4" => |text| text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "email" => EmailAddress::is_valid,
        "uri" => |text| fluent_uri::Uri::parse(text).is_ok(),
        _ => return None,
    })
}

pub fn is_left_out(name: &str) -> bool {
    LEFT_OUT.split(' ').any(|known| known == name)
}

fn is_date_time(text: &str) -> bool {
    // The parser takes any separator.
    matches!(text.as_bytes().get(10), Some(b'T' | b't'))
        && OffsetDateTime::parse(text, &Rfc3339).is_ok()
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
}
