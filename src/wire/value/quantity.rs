//! Durations, sizes and times that are written in more than one way.

use super::{Comparison, Respelling};
use crate::model::exchange::Timestamp;

/// The steps between common units of time and size, and between shares and per cent.
const FACTORS: &[f64] = &[
    7.0,
    8.0,
    24.0,
    60.0,
    100.0,
    1e3,
    1024.0,
    1440.0,
    3600.0,
    6e4,
    86_400.0,
    1e6,
    1_048_576.0,
    3.6e6,
    8.64e7,
    1e9,
    1_073_741_824.0,
];

/// Whether one number is the other in another unit.
pub fn are_scaled(a: f64, b: f64) -> bool {
    let mut factors = FACTORS.iter();
    a != 0.0 && factors.any(|factor| are_close(a * factor, b) || are_close(b * factor, a))
}

/// How two amounts compare, of which at least one states its unit. `None` for other texts.
///
/// A stated unit is believed, so `1h` is not 86400. A bare number is the same amount in seconds or
/// bytes, or in their thousandths. Whether it is in a larger unit, as 60 for `1h`, is unknown.
pub fn compare(a: &str, b: &str) -> Option<Comparison> {
    const SAME: Comparison = Comparison::Respelled(Respelling::Unit);
    const SMALLER_UNITS: [f64; 4] = [1.0, 1e3, 1e6, 1e9];
    let (of_a, of_b) = (amounts(a), amounts(b));
    let is_among = |amounts: &[f64], wanted: f64| amounts.iter().any(|&own| are_close(own, wanted));
    if !of_a.is_empty() && !of_b.is_empty() {
        let is_same = of_a.iter().any(|&amount| is_among(&of_b, amount));
        return Some(if is_same { SAME } else { Comparison::Different });
    }
    let (amounts, bare) = if of_a.is_empty() {
        (of_b, a)
    } else {
        (of_a, b)
    };
    let bare = bare.parse::<f64>().ok()?;
    // A time is compared to the second.
    let is_time = [a, b].iter().any(|text| Timestamp::parse(text).is_some());
    let in_unit = |unit: f64| {
        if is_time {
            (bare / unit).floor()
        } else {
            bare / unit
        }
    };
    if amounts.is_empty() {
        None
    } else if SMALLER_UNITS
        .iter()
        .any(|unit| is_among(&amounts, in_unit(*unit)))
    {
        Some(SAME)
    } else if FACTORS.iter().any(|unit| is_among(&amounts, bare * unit)) {
        Some(Comparison::Unknown)
    } else {
        Some(Comparison::Different)
    }
}

fn are_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= a.abs() * 1e-12
}

/// What a text with a unit may amount to in seconds or bytes: `5m` is minutes or thousandths.
pub(super) fn amounts(text: &str) -> Vec<f64> {
    if text.len() > 40 || !text.starts_with(|c: char| c.is_ascii_digit() || "Pp".contains(c)) {
        return Vec::new();
    }
    let time = Timestamp::parse(&text.to_uppercase()).map(|time| (time.0 / 1_000_000) as f64);
    let amounts = time.into_iter().chain(seconds(&text.to_lowercase()));
    amounts.chain(sizes(text).unwrap_or_default()).collect()
}

/// Go's `1h30m` and ISO 8601's `PT1H30M`, in lower case.
fn seconds(text: &str) -> Option<f64> {
    let mut rest = text.trim_start_matches('p').trim_start_matches('t');
    let mut total = None;
    while !rest.is_empty() {
        let (number, unit, tail) = split_amount(rest)?;
        let scale = match unit {
            "ms" => 0.001,
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "dt" | "day" | "days" => 86_400.0,
            "w" | "week" | "weeks" => 604_800.0,
            _ => return None,
        };
        total = Some(total.unwrap_or(0.0) + number * scale);
        rest = tail;
    }
    total
}

/// `1Gi` is binary. `1G` is decimal, and `1GB` is written for both.
fn sizes(text: &str) -> Option<Vec<f64>> {
    let (number, unit, "") = split_amount(text)? else {
        return None;
    };
    if unit == "m" {
        return Some(vec![number / 1e3]);
    }
    let unit = unit.to_lowercase();
    let prefix = unit.trim_end_matches('b').trim_end_matches('i');
    let (power, _) = (1..)
        .zip(["k", "m", "g", "t"])
        .find(|(_, own)| *own == prefix)?;
    let [binary, decimal] = [1024f64, 1e3].map(|base| number * base.powi(power));
    Some(match &unit[prefix.len()..] {
        "" => vec![decimal],
        "b" => vec![binary, decimal],
        _ => vec![binary],
    })
}

fn split_amount(text: &str) -> Option<(f64, &str, &str)> {
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let (unit, tail) = rest.split_at(
        rest.find(|c: char| c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    Some((number.parse().ok()?, unit.trim(), tail))
}
