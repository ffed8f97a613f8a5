//! Durations, sizes and times that are written in more than one way.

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

/// Whether two texts, of which at least one is more than a number, can be the same amount.
pub fn are_equal(a: &str, b: &str) -> bool {
    let plain = |text: &str| text.parse::<f64>().ok();
    let (of_a, of_b) = (readings(a), readings(b));
    let in_some_unit = |readings: &[f64], number: f64| {
        let mut readings = readings.iter();
        readings.any(|&amount| are_close(amount, number) || are_scaled(amount, number))
    };
    match (plain(a), plain(b)) {
        (Some(_), Some(_)) => false,
        (Some(number), None) => in_some_unit(&of_b, number),
        (None, Some(number)) => in_some_unit(&of_a, number),
        (None, None) => of_a.iter().any(|&x| of_b.iter().any(|&y| are_close(x, y))),
    }
}

fn are_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= a.abs() * 1e-12
}

/// What the text may amount to in seconds or bytes: `5m` is minutes, thousandths or millions.
fn readings(text: &str) -> Vec<f64> {
    if text.len() > 40 || !text.starts_with(|c: char| c.is_ascii_digit() || c == 'p') {
        return Vec::new();
    }
    let time = Timestamp::parse(&text.to_uppercase()).map(|time| (time.0 / 1_000_000) as f64);
    let amounts = time.into_iter().chain(seconds(text));
    amounts.chain(sizes(text).into_iter().flatten()).collect()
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

fn sizes(text: &str) -> Option<[f64; 3]> {
    let (number, unit, "") = split_amount(text)? else {
        return None;
    };
    let prefix = unit.trim_end_matches('b').trim_end_matches('i');
    let (power, _) = (1..)
        .zip(["k", "m", "g", "t"])
        .find(|(_, p)| *p == prefix)?;
    let binary = number * 1024f64.powi(power);
    let thousandths = if unit == "m" { number / 1e3 } else { binary };
    Some([binary, number * 1e3f64.powi(power), thousandths])
}

fn split_amount(text: &str) -> Option<(f64, &str, &str)> {
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let (unit, tail) = rest.split_at(
        rest.find(|c: char| c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    Some((number.parse().ok()?, unit.trim(), tail))
}
