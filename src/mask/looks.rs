//! What a value looks like: drawn at random, or written by a person.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::LazyLock;

use crate::wire::pattern::pattern;
use regex::bytes::Regex;

/// Keys and tokens are at least this long.
pub const KEY_LENGTH: usize = 20;
/// So many characters of a random value are in parts that are no words.
const RANDOM_CHARACTERS: usize = 14;

/// Whether the value is one long random word, such as a key, a hash or a UUID.
pub fn is_random(value: &[u8]) -> bool {
    value.len() >= KEY_LENGTH && value.iter().all(is_key_byte) && has_random_part(value)
}

pub fn has_random_part(value: &[u8]) -> bool {
    let parts = value.split(|byte| !byte.is_ascii_alphanumeric());
    let random = parts.filter(|part| !is_readable(part)).map(<[u8]>::len);
    is_uuid(value) || random.sum::<usize>() >= RANDOM_CHARACTERS
}

/// Where the long random words in a text are.
pub fn random_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_break = |byte: &u8| !is_key_byte(byte) || b"/=.".contains(byte);
    pieces(text, is_break).filter(|word| is_random(&text[word.clone()]))
}

/// Where the pieces between breaks are.
pub fn pieces(text: &[u8], is_break: impl Fn(&u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    text.split(is_break).scan(0, |start, piece| {
        let range = *start..*start + piece.len();
        *start = range.end + 1;
        Some(range)
    })
}

/// Whether the value would hardly turn up by chance, as a word, a port, a region or a time would.
pub fn is_distinct(value: &[u8]) -> bool {
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let (digit, upper) = (has(u8::is_ascii_digit), has(u8::is_ascii_uppercase));
    let is_varied = match value.len() {
        ..6 => false,
        6..8 => digit && upper && has(u8::is_ascii_lowercase),
        8..16 => has(u8::is_ascii_alphabetic) && (digit || upper || !is_words(value)),
        _ => true,
    };
    is_varied && !is_word(value) && !is_region_or_time(value)
}

/// The distinct words of a text, and its IPv4 addresses.
pub fn terms(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text
        .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"-_.@".contains(byte));
    let is_address = |word: &[u8]| {
        let address = str::from_utf8(word)
            .ok()
            .and_then(|own| own.parse::<Ipv4Addr>().ok());
        address.is_some_and(|own| !own.is_unspecified() && !own.is_loopback())
    };
    words
        .map(|word| word.strip_suffix(b".").unwrap_or(word))
        .filter(move |word| is_distinct(word) || is_address(word))
}

/// `minutes`, `Production` or `AWS_IAM`.
pub fn is_word(value: &[u8]) -> bool {
    let is_plain = value.len() < 16 && value.iter().all(u8::is_ascii_alphabetic);
    (is_plain && is_readable(value)) || is_constant(value)
}

/// `AWS_IAM` or `NONE`.
pub fn is_constant(value: &[u8]) -> bool {
    let is_shouted = |byte: &u8| byte.is_ascii_uppercase() || *byte == b'_';
    value.len() < 32 && value.iter().all(is_shouted) && is_words(value)
}

/// Words and numbers, with whatever separates them in names and paths.
pub fn is_words(value: &[u8]) -> bool {
    let mut parts = value.split(|byte| b"-_./: @".contains(byte));
    parts.all(|part| part.iter().all(u8::is_ascii_alphanumeric) && is_readable(part))
}

pub fn is_uuid(value: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    value.len() == 36 && value.iter().enumerate().all(fits)
}

/// `us-east-1`, `europe-west4-a`, `westus2` or `2026-01-01T00:00:00Z`.
pub fn is_region_or_time(value: &[u8]) -> bool {
    static SHAPE: LazyLock<Regex> = pattern!(&{
        let side = "(?:north|south|east|west|central)+";
        let region =
            format!("(?:[a-z]+-){{1,2}}{side}-?[0-9]{{1,2}}(?:-?[a-z])?|{side}[a-z]+[0-9]?");
        format!(r"(?-u)^(?:{region}|\d{{4}}-\d\d-\d\d[\dTZ :.+-]*)$")
    });
    value.len() <= 40 && SHAPE.is_match(value)
}

fn is_key_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=_-.~".contains(byte)
}

/// Whether letters and digits could be a number, or words such as `DescribeDBInstances2`.
///
/// Random text switches between digits, capitals and small letters about every second character,
/// and has few vowels.
fn is_readable(part: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| part.iter().filter(|byte| test(byte)).count();
    let letters = count(u8::is_ascii_alphabetic);
    if part.len() <= 4 || letters == 0 {
        return true;
    }
    let runs = part.chunk_by(|a, b| {
        a.is_ascii_digit() == b.is_ascii_digit()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    let numbers = runs.clone().filter(|run| run[0].is_ascii_digit()).count();
    let is_hex = part.len() >= 8 && numbers > 0 && part.iter().all(u8::is_ascii_hexdigit);
    let is_vowel = |byte: &u8| b"aeiouyAEIOUY".contains(byte);
    let consonants = part.split(|byte| is_vowel(byte) || byte.is_ascii_digit());
    let is_spoken = letters <= 5
        || (count(is_vowel) * 5 >= letters && consonants.map(<[u8]>::len).all(|run| run <= 6));
    let runs = runs.count();
    !is_hex
        && is_spoken
        && numbers <= 2
        && (runs <= 2 || part.len() >= 4 * runs)
        && (part.len() < KEY_LENGTH || count(is_vowel) * 10 >= letters * 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_not_random_and_keys_are() {
        for name in [
            "ResourceNotFoundException",
            "AWSServiceRoleForElasticLoadBalancing",
            "ELBSecurityPolicy-TLS13-1-2-2021-06",
            "projects/orders-prod/locations/europe-west4/keyRings/main",
            "terraform-20260101120000000000000001",
            "ECDHE-ECDSA-AES128-GCM-SHA256",
        ] {
            assert!(!is_random(name.as_bytes()), "{name}");
        }
        for key in [
            "Zk3pQ9vTb27LmXw8RcYd",
            "0123456789abcdef0123456789abcdef",
            "qzvhxkwpfjdnrtlbmgcsyauo",
            "aaaaaaaa-1111-4222-8333-444444444444",
        ] {
            assert!(is_random(key.as_bytes()), "{key}");
        }
    }
}
