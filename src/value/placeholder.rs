//! The text that stands in for a secret.

/// With eight digits after it: safe in a URL, a header, JSON and XML, and valid base64.
const PREFIX: &str = "REDACTED";
/// How base64 that starts with a placeholder begins.
const ENCODED_PREFIX: &str = "UkVEQUNU";
const DIGITS: usize = 8;

pub fn numbered(number: u32) -> String {
    format!("{PREFIX}{number:0DIGITS$}")
}

/// Whether any part of the text was masked.
pub fn has_placeholder(text: &str) -> bool {
    text.contains('D') && text.contains(PREFIX) || text.starts_with(ENCODED_PREFIX)
}

pub fn is_placeholder(text: &str) -> bool {
    text.len() == PREFIX.len() + DIGITS && numbers(text.as_bytes()).next().is_some()
}

/// The number of each placeholder in the bytes.
pub fn numbers(bytes: &[u8]) -> impl Iterator<Item = u32> {
    memchr::memmem::find_iter(bytes, PREFIX).filter_map(|at| {
        let digits = bytes.get(at + PREFIX.len()..)?.get(..DIGITS)?;
        str::from_utf8(digits).ok()?.parse().ok()
    })
}
