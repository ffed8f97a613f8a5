//! Whether one field name is a slip for another.

use super::name::{letters, words};

/// Whether `sent` differs from `known` by letter case, separators, or one mistyped letter.
///
/// Two edits would be too many: they turn `min` into `max`, and `encrypt` into `decrypt`.
pub fn is_near_miss(sent: &str, known: &str) -> bool {
    // Separators aside, the lengths differ by one at most; this spares huge keys the comparison.
    if sent == known || sent.len() > 2 * known.len() + 1 {
        return false;
    }
    let (a, b) = (letters(sent), letters(known));
    if a == b {
        // A sigil, as in `$filter` or `@type`, makes another name.
        let sigil = |name: &str| name.chars().next().filter(|c| "$@#".contains(*c));
        return !a.is_empty() && sigil(sent) == sigil(known);
    }
    let digits = |name: &str| name.replace(|c: char| !c.is_ascii_digit(), "");
    // In a short name, another letter makes another word: `port` and `sort`.
    let shortest = if a.len() == b.len() && !has_same_letters(sent, known) {
        6
    } else {
        4
    };
    a.len().max(b.len()) >= shortest
        && a.len().abs_diff(b.len()) <= 1
        && digits(&a) == digits(&b)
        && strsim::osa_distance(&a, &b) == 1
}

/// As `encrypted_volume` from `encryption_volume`: one word differs, after the same first six letters.
pub fn differs_in_one_ending(a: &str, b: &str) -> bool {
    let (a, b) = (words(a), words(b));
    let mut differing = a.iter().zip(&b).filter(|(a, b)| a != b);
    let has_stem = differing
        .next()
        .is_some_and(|(a, b)| a.get(..6).is_some_and(|stem| b.starts_with(stem)));
    a.len() == b.len() && has_stem && differing.next().is_none()
}

/// Whether the names differ at most in case, separators and the order of their letters. Such a near
/// miss cannot be a new field that happens to resemble an old one, as a plural can.
pub fn has_same_letters(a: &str, b: &str) -> bool {
    let sorted = |name| {
        let mut bytes = letters(name).into_bytes();
        bytes.sort_unstable();
        bytes
    };
    sorted(a) == sorted(b)
}

/// The known word that a user most likely meant to type.
pub fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.map(|word| (strsim::jaro_winkler(typed, word), word));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness > 0.8)
        .map(|(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_separators_and_one_typo_are_near_misses() {
        for (sent, known) in [
            ("apiversion", "apiVersion"),
            ("disk_size", "diskSize"),
            ("ID", "id"),
            ("nmae", "name"),
            ("descripton", "description"),
            ("retension", "retention"),
        ] {
            assert!(is_near_miss(sent, known), "{sent}");
        }
    }

    #[test]
    fn other_words_are_not() {
        for (sent, known) in [
            ("min_size", "max_size"),
            ("encryption", "decryption"),
            ("ipv4_prefix", "ipv6_prefix"),
            ("address2", "address"),
            ("port", "sort"),
            ("ip", "id"),
            ("@type", "type"),
        ] {
            assert!(!is_near_miss(sent, known), "{sent}");
        }
    }
}
