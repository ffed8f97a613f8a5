//! Times in requests. One that follows the client's clock differs in every run; one that was
//! configured, such as an expiry date, is a value like any other.

use serde_json::Value;
use time::format_description::well_known::{Iso8601, Rfc2822};
use time::{OffsetDateTime, PrimitiveDateTime};

use super::call::{listed, squeezed};
use crate::model::exchange::Timestamp;

/// How far, in microseconds, a client's "now" may be from the moment that its request arrives.
const TOLERANCE: u64 = 15 * 60 * 1_000_000;

/// Fields that say when the request was made. Names are `squeezed`.
const CLOCK_FIELDS: &str = "createdat currenttime generatedat issuedat requestedat requesttime \
    sentat timestamp ts updatedat";

/// A date with a time of day, or seconds or milliseconds since the epoch.
pub fn parse(leaf: &Value) -> Option<Timestamp> {
    let number = match leaf {
        Value::String(text) if !(10..40).contains(&text.len()) => return None,
        Value::String(text) => match text.parse() {
            Ok(number) => number,
            Err(_) => return parse_text(text),
        },
        _ => leaf.as_f64()?,
    };
    let seconds = [number, number / 1e3];
    let seconds = seconds.into_iter().find(|s| (1.5e9..4e9).contains(s))?;
    Some(Timestamp((seconds * 1e6) as i64))
}

fn parse_text(text: &str) -> Option<Timestamp> {
    let time = OffsetDateTime::parse(text, &Iso8601::DEFAULT)
        .or_else(|_| OffsetDateTime::parse(text, &Rfc2822))
        .or_else(|_| PrimitiveDateTime::parse(text, &Iso8601::DEFAULT).map(|t| t.assume_utc()));
    Some(Timestamp(time.ok()?.unix_timestamp() * 1_000_000))
}

pub fn is_now(name: &str, leaf: &Value, now: Timestamp) -> bool {
    parse(leaf).is_some_and(|time| {
        time.0.abs_diff(now.0) <= TOLERANCE || listed(CLOCK_FIELDS, &squeezed(name))
    })
}

/// Whether two times, each with the moment that it was sent, differ only as the clocks did.
pub fn moved_with_clock(name: &str, old: (&Value, Timestamp), new: (&Value, Timestamp)) -> bool {
    let offset = |(leaf, now): (&Value, Timestamp)| Some(parse(leaf)?.0.saturating_sub(now.0));
    offset(old)
        .zip(offset(new))
        .is_some_and(|(then, now)| then.abs_diff(now) <= TOLERANCE || is_now(name, old.0, old.1))
}
