//! Differences that no translation between a configuration and an API explains.

use serde_json::Value;

use super::{compare, is_words, name, number, quantity, text};

#[derive(PartialEq)]
enum Kind {
    Flag,
    Number,
    /// A duration, a size or a time.
    Amount,
    Address,
    /// As of an enum or a description.
    Words,
    /// Such as `eu-west-1a`, with its signs and a letter or digit for each run of those: `a-a-0a`.
    Code(String),
}

fn kind(value: &Value) -> Option<Kind> {
    let text = text(value);
    if matches!(&*text, "true" | "false") {
        Some(Kind::Flag)
    } else if number(value).is_some() {
        Some(Kind::Number)
    } else if !quantity::amounts(&text).is_empty() {
        Some(Kind::Amount)
    } else if compare::network(&text).is_some() {
        Some(Kind::Address)
    } else {
        value.as_str().map(|text| {
            if is_words(text) {
                Kind::Words
            } else {
                Kind::Code(pattern(text))
            }
        })
    }
}

fn pattern(code: &str) -> String {
    let mut classes = Vec::from_iter(code.chars().map(|own| match own {
        _ if own.is_alphabetic() => 'a',
        _ if own.is_numeric() => '0',
        sign => sign,
    }));
    classes.dedup();
    classes.into_iter().collect()
}

/// Whether two scalars differ, and are of one kind. Values of two kinds can differ honestly, as a
/// name does from its id, and so can 5 minutes from 300 seconds.
pub fn is_plainly_other(a: &Value, b: &Value) -> bool {
    let is_comparable = match (kind(a), kind(b)) {
        (Some(Kind::Number), Some(Kind::Number)) => !number(a)
            .zip(number(b))
            .is_some_and(|(a, b)| quantity::are_scaled(a, b)),
        (Some(Kind::Words), Some(Kind::Words)) => {
            let [a, b] = [a, b].map(|value| name::letters(&text(value)));
            !a.contains(&b) && !b.contains(&a)
        }
        (Some(Kind::Amount), Some(Kind::Number)) | (Some(Kind::Number), Some(Kind::Amount)) => true,
        (a, b) => a.is_some() && a == b,
    };
    is_comparable && compare(a, b).is_different()
}
