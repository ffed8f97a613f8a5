//! Fitting text into columns of the screen.

use std::borrow::Cow;
use std::time::Duration;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// One line of captured text, with everything that could steer a terminal written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if steers_terminal(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

/// Control characters, and those that reorder or break the text around them.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The length in bytes of the longest start of `text` that fits in `width` columns.
pub fn fitting(text: &str, width: usize) -> usize {
    let mut start = text.bytes().take(width.saturating_add(1));
    if start.all(|byte| byte.is_ascii()) {
        return text.len().min(width);
    }
    bytes_within(text.graphemes(true), width)
}

fn bytes_within<'a>(graphemes: impl Iterator<Item = &'a str>, width: usize) -> usize {
    let mut used = 0;
    let kept = graphemes.take_while(|grapheme| {
        used += grapheme.width();
        used <= width
    });
    kept.map(str::len).sum()
}

/// Captured text, made safe and cut at its end to `width` columns.
pub fn keep_start(text: &str, width: usize) -> String {
    let text = printable(text);
    match width.checked_sub(1) {
        _ if fitting(&text, width) == text.len() => text.into_owned(),
        Some(room) => format!("{}…", &text[..fitting(&text, room)]),
        None => String::new(),
    }
}

/// Captured text, made safe and cut at its start to `width` columns.
pub fn keep_end(text: &str, width: usize) -> String {
    let text = printable(text);
    match width.checked_sub(1) {
        _ if fitting(&text, width) == text.len() => text.into_owned(),
        Some(room) => {
            let kept = bytes_within(text.graphemes(true).rev(), room);
            format!("…{}", &text[text.len() - kept..])
        }
        None => String::new(),
    }
}

/// Adds spaces up to `width` columns.
pub fn pad(mut text: String, width: usize) -> String {
    text.extend(std::iter::repeat_n(' ', width.saturating_sub(text.width())));
    text
}

/// The length in bytes of the first row of `text` wrapped at `width`; never zero for real text.
pub fn first_row(text: &str, width: usize) -> usize {
    match fitting(text, width) {
        0 => text.graphemes(true).next().map_or(0, str::len),
        end if end == text.len() => end,
        end => match text[..end].rfind(' ') {
            Some(space) if space >= end / 2 => space + 1,
            _ => end,
        },
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..999_500 => format!("{:.0} kB", bytes as f64 / 1e3),
        _ => format!("{:.0} MB", bytes as f64 / 1e6),
    }
}

pub fn duration(time: Duration) -> String {
    match time.as_millis() {
        millis @ 0..1000 => format!("{millis} ms"),
        1000..99_950 => format!("{:.1} s", time.as_secs_f64()),
        _ => format!("{} s", time.as_secs()),
    }
}

/// A time after the run's start.
pub fn offset(time: Duration) -> String {
    match time.as_secs() {
        0..100 => format!("+{:.1}s", time.as_secs_f64()),
        seconds @ 100..6000 => format!("+{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("+{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// What follows a request that was made so many times.
pub fn repeats(times: usize) -> String {
    match times {
        0 | 1 => String::new(),
        _ => format!(" ×{times}"),
    }
}

/// Divides `total` so that the modest get all that they want, and the rest equal parts.
pub fn share(total: usize, wanted: &[usize]) -> Vec<usize> {
    let mut order: Vec<_> = (0..wanted.len()).collect();
    order.sort_by_key(|&index| wanted[index]);
    let (mut shares, mut left) = (vec![0; wanted.len()], total);
    for (served, index) in order.into_iter().enumerate() {
        shares[index] = wanted[index].min(left / (wanted.len() - served));
        left -= shares[index];
    }
    shares
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_never_split_or_let_overflow() {
        assert_eq!(keep_start("日本語の鍵", 6), "日本…");
        assert_eq!(keep_end("/v1/日本語", 6), "…本語");
        assert_eq!(keep_start("e\u{301}e\u{301}", 2), "e\u{301}e\u{301}");
        assert_eq!(keep_end("abc", 0), "");
        assert_eq!(first_row("日本", 1), 3);
    }

    #[test]
    fn room_that_one_column_leaves_goes_to_the_others() {
        assert_eq!(share(60, &[100, 4, 30, 0]), [28, 4, 28, 0]);
        assert_eq!(share(60, &[10, 20]), [10, 20]);
    }

    #[test]
    fn rows_break_after_a_space_unless_that_wastes_half_of_one() {
        assert_eq!(first_row("one two three", 10), 8);
        assert_eq!(first_row("a 0123456789", 10), 10);
    }
}
