//! Lengths of time in a cassette, an experiment or a filter.

use std::time::Duration;

/// As Go writes one, such as `1m2.5s`, in any letter case. Every number needs its unit.
pub fn parse(text: &str) -> Option<Duration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let scale = match &*unit.trim().to_ascii_lowercase() {
            "h" => 3600.0,
            "m" | "min" => 60.0,
            "s" => 1.0,
            "ms" => 1e-3,
            "µs" | "us" => 1e-6,
            "ns" => 1e-9,
            _ => return None,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        if tail.is_empty() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_needs_a_known_unit() {
        assert_eq!(parse("1Min 30 s"), Some(Duration::from_secs(90)));
        for text in [
            "",
            "5",
            "s",
            "1m5",
            "-1s",
            "1.2.3s",
            "1d",
            "99999999999999999999h",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
