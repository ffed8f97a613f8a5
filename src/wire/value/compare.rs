//! How a later value stands to an earlier one.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::placeholder::{self, Placeholder, SHORTEST_SEARCHED};
use super::{
    document, is_blank, is_hash, is_hidden, is_masked, is_zero, name, number, quantity, text, truth,
};

/// Two values are the same, perhaps respelled, or different, or that cannot be told. The variants
/// go from the closest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    Same,
    /// It means the same, and Terraform would still see a change.
    Respelled(Respelling),
    /// One is hidden, lacks its unit, or is a document whose fields are compared one by one.
    Unknown,
    Different,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Respelling {
    /// `5` and `"5"`, or one value and a list of it.
    Type,
    /// Null and `""`.
    Emptiness,
    Order,
    Case,
    Spacing,
    Punctuation,
    Quotes,
    /// `24h` and `86400`.
    Unit,
    /// `10.0.0.7/32` and `10.0.0.7`.
    Address,
    /// The same JSON or YAML, written out differently.
    Layout,
    /// One is made from the other: base64, a name and its ARN, `true` and `"on"`.
    Conversion,
}

impl Comparison {
    pub const CONVERTED: Self = Self::Respelled(Respelling::Conversion);

    /// In any spelling. Unknown is not the same.
    pub fn is_same(self) -> bool {
        matches!(self, Self::Same | Self::Respelled(_))
    }

    pub fn is_different(self) -> bool {
        self == Self::Different
    }
}

/// Of two scalars. `compare_items` does lists.
pub fn compare(earlier: &Value, later: &Value) -> Comparison {
    if earlier == later {
        return Comparison::Same;
    }
    if is_hidden(earlier) || is_hidden(later) {
        return compare_masked(earlier, later);
    }
    compare_plain(earlier, later)
}

/// A placeholder is compared as its secret would be, as far as its digits tell.
fn compare_masked(earlier: &Value, later: &Value) -> Comparison {
    let [a, b] = [earlier, later].map(|value| {
        let found = placeholder::all_in(value.as_str().unwrap_or_default().as_bytes());
        Vec::from_iter(found.map(|(_, own)| own))
    });
    // A short secret is masked only under its own name, so it may be the other value.
    let says_nothing = |value: &Value, own: &[Placeholder]| {
        let is_telling = is_blank(value)
            || value
                .as_str()
                .is_some_and(|text| text.len() >= SHORTEST_SEARCHED);
        own.is_empty() && (is_masked(value) || !is_telling)
    };
    let (all, series) = (
        a.iter().chain(&b),
        a.first().or(b.first()).map(|own| own.series),
    );
    if says_nothing(earlier, &a)
        || says_nothing(later, &b)
        || all.clone().any(|own| Some(own.series) != series)
    {
        return Comparison::Unknown;
    }
    let respelled = all.filter(|own| !a.contains(own) || !b.contains(own));
    let relation = respelled
        .map(|own| own.relation())
        .max()
        .unwrap_or(Comparison::Same);
    if relation == Comparison::Unknown && !is_blank(earlier) && !is_blank(later) {
        return relation;
    }
    let [earlier, later] = [earlier, later].map(|own| {
        own.as_str().map_or(own.clone(), |text| {
            placeholder::without_variants(text).into()
        })
    });
    match earlier == later {
        true => relation,
        false => compare_plain(&earlier, &later).max(relation),
    }
}

fn compare_plain(earlier: &Value, later: &Value) -> Comparison {
    use Comparison::*;

    if is_zero(earlier) && is_zero(later) {
        return Respelled(Respelling::Emptiness);
    }
    if is_blank(earlier) || is_blank(later) {
        return Different;
    }
    let (a, b) = (text(earlier), text(later));
    if a == b {
        return if earlier.is_number() && later.is_number() {
            Same
        } else {
            Respelled(Respelling::Type)
        };
    }
    if is_octal_of(&a, &b) || is_octal_of(&b, &a) {
        return Comparison::CONVERTED;
    }
    if let (Some(x), Some(y)) = (number(earlier), number(later)) {
        // Past 2^53 a float cannot tell neighbours apart, and `1e+06` is no way to write an id.
        let is_equal = x == y && x.abs() < 9e15 && !b.contains("e+");
        return if is_equal {
            Respelled(Respelling::Unit)
        } else {
            Different
        };
    }
    if let Some(respelling) = respelling(&a, &b) {
        return Respelled(respelling);
    }
    if let Some(comparison) = quantity::compare(&a, &b) {
        return comparison;
    }
    if let (Some(x), Some(y)) = (truth(earlier), truth(later)) {
        return if x == y {
            Comparison::CONVERTED
        } else {
            Different
        };
    }
    if damage(&a, &b).is_some() {
        return Different;
    }
    match (document::parse(&a), document::parse(&b)) {
        (Some(x), Some(y)) if x == y => Respelled(Respelling::Layout),
        (Some(_), Some(_)) if document::json(&a).is_some() && document::json(&b).is_some() => {
            Unknown
        }
        (_, Some(_)) => Different,
        _ if is_conversion(&a, &b) => Comparison::CONVERTED,
        _ if is_hash(later) && !is_hash(earlier) => Unknown,
        _ => Different,
    }
}

fn respelling(a: &str, b: &str) -> Option<Respelling> {
    let (lower_a, lower_b) = (a.to_lowercase(), b.to_lowercase());
    let unspaced = |text: &str| text.split_whitespace().collect::<String>();
    if lower_a == lower_b {
        Some(Respelling::Case)
    } else if unspaced(&lower_a) == unspaced(&lower_b) {
        Some(if document::json(a).is_some() {
            Respelling::Layout
        } else {
            Respelling::Spacing
        })
    } else if let (Some(x), Some(y)) = (network(a), network(b)) {
        (x == y).then_some(Respelling::Address)
    } else if a.len() == b.len()
        && a.contains(SEPARATORS)
        && document::json(a).is_none()
        && sorted_items(a) == sorted_items(b)
    {
        Some(Respelling::Order)
    } else if b.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) == Some(a) {
        Some(Respelling::Quotes)
    } else {
        // `-` and `_` may stand for each other, and a name or a path may be closed with `.` or `/`.
        // Other signs mean something: `a/*` is not `a/`, nor `>=5` the same as `<=5`.
        let plain = |text: &str| unspaced(text.trim_matches(['.', '/'])).replace(['-', '_'], "");
        let numbers = |text: &str| {
            text.split(|c: char| !c.is_numeric())
                .filter(|n| !n.is_empty())
                .count()
        };
        let is_same = plain(&lower_a) == plain(&lower_b) && numbers(a) == numbers(b);
        (is_same && !name::letters(a).is_empty()).then_some(Respelling::Punctuation)
    }
}

/// A file's mode is written `0640`, and sent as 416.
fn is_octal_of(octal: &str, decimal: &str) -> bool {
    let digits = octal.strip_prefix('0').filter(|digits| digits.len() >= 3);
    digits
        .and_then(|digits| u32::from_str_radix(digits, 8).ok())
        .is_some_and(|mode| decimal.parse() == Ok(mode))
}

/// What providers and APIs join the items of a list with.
const SEPARATORS: [char; 4] = [',', ';', '|', '#'];

fn sorted_items(text: &str) -> Vec<&str> {
    let mut items = Vec::from_iter(text.split(SEPARATORS).map(str::trim));
    items.sort_unstable();
    items
}

/// An address with its prefix length, which for a lone address is all of it.
pub(super) fn network(text: &str) -> Option<ipnet::IpNet> {
    let lone = || text.parse::<IpAddr>().ok().map(Into::into);
    text.parse().ok().or_else(lone)
}

fn is_conversion(a: &str, b: &str) -> bool {
    let (lower_a, lower_b) = (a.to_lowercase(), b.to_lowercase());
    let is_address = network(a).is_some() && network(b).is_some();
    // A comma or a space sets off another item or word, where a dot or a slash qualifies a name.
    let is_qualified = contains_word(&lower_b, &lower_a)
        && !lower_b.replacen(&lower_a, "", 1).contains([',', ';', ' ']);
    (!is_address && (is_qualified || is_short_form(&lower_b, &lower_a)))
        || is_enum_form(a, b)
        || encodes(a, b)
        || encodes(b, a)
}

/// Whether `part` stands in `whole` as a word of its own. `public-read-write` is one word.
pub fn contains_word(whole: &str, part: &str) -> bool {
    let joins = |edge: Option<char>, beside: Option<char>| {
        edge.is_some_and(char::is_alphanumeric)
            && beside.is_some_and(|c| c.is_alphanumeric() || c == '-' || c == '_')
    };
    !part.is_empty()
        && whole.match_indices(part).any(|(start, _)| {
            !joins(part.chars().next(), whole[..start].chars().next_back())
                && !joins(
                    part.chars().next_back(),
                    whole[start + part.len()..].chars().next(),
                )
        })
}

/// Whether the text quotes some JSON that has this key, with its quotes escaped or not.
pub fn is_json_key_in(text: &str, key: &str) -> bool {
    text.replace('\\', "").contains(&format!("\"{key}\":"))
}

/// The name at the end of a path or an ARN.
fn is_short_form(short: &str, long: &str) -> bool {
    let head = long.strip_suffix(short);
    head.is_some_and(|head| head.ends_with(['/', ':']) && !head.contains([',', ';']))
}

/// Protobuf's enums carry their type's name: `basic` is `TIER_BASIC`.
fn is_enum_form(short: &str, long: &str) -> bool {
    let head = long.strip_suffix(&short.to_uppercase());
    head.is_some_and(|head| head.ends_with('_') && !head.contains(char::is_lowercase))
}

fn encodes(plain: &str, encoded: &str) -> bool {
    from_base64(encoded).is_some_and(|decoded| decoded.trim() == plain.trim())
        || percent_decode_str(encoded).decode_utf8_lossy() == plain
}

fn from_base64(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

/// How `after` was spoiled, if it bears the mark of a known slip in handling `before`.
pub fn damage(before: &str, after: &str) -> Option<&'static str> {
    let escapes = |text: &str| text.matches('\\').count();
    let unescaped = |text: &str| {
        text.replace("\\n", "\n")
            .replace("\\t", "\t")
            .replace('\\', "")
    };
    let unquoted = after
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    if before == after {
        None
    } else if unquoted.is_some_and(|inner| unescaped(inner) == unescaped(before)) {
        Some("wrapped in an extra pair of quotes")
    } else if escapes(after) > escapes(before) && unescaped(after) == unescaped(before) {
        document::json(after)
            .is_none()
            .then_some("escaped once too often")
    } else if ["<nil>", "<null>", "<unknown>", "%!"]
        .iter()
        .any(|mark| after.starts_with(mark))
    {
        Some("replaced by Go's rendering of a missing value")
    } else if before.len() >= 16
        && from_base64(before).is_some()
        && from_base64(after).as_deref() == Some(before)
    {
        Some("encoded in base64 a second time")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Comparison::*;
    use super::Respelling::*;
    use super::*;

    #[test]
    fn each_pair_is_told_for_what_it_is() {
        for (earlier, later, expected) in [
            (json!(5), json!(5.0), Same),
            (json!(5), json!("5"), Respelled(Type)),
            (json!("Web"), json!("web"), Respelled(Case)),
            (json!("b,a"), json!("a,b"), Respelled(Order)),
            (json!("0640"), json!(416), Respelled(Conversion)),
            (
                json!("West Europe"),
                json!("westeurope"),
                Respelled(Spacing),
            ),
            (
                json!("shop.test"),
                json!("shop.test."),
                Respelled(Punctuation),
            ),
            (json!("a b"), json!("\"a b\""), Respelled(Quotes)),
            (json!("2m"), json!(120_000), Respelled(Unit)),
            (json!(12600), json!("3h30m0s"), Respelled(Unit)),
            (json!("P1DT12H"), json!("36h"), Respelled(Unit)),
            (json!("0.5"), json!("500m"), Respelled(Unit)),
            (json!("1024Mi"), json!("1Gi"), Respelled(Unit)),
            (json!("4000m"), json!("4"), Respelled(Unit)),
            (
                json!(1798216012.266),
                json!("2026-12-25T16:26:52Z"),
                Respelled(Unit),
            ),
            (
                json!("2026-01-02T03:04:05Z"),
                json!("2026-01-02T04:04:05.000+01:00"),
                Respelled(Unit),
            ),
            (json!("10.0.0.7/32"), json!("10.0.0.7"), Respelled(Address)),
            (
                json!("2001:db8:0::1"),
                json!("2001:db8::1"),
                Respelled(Address),
            ),
            (
                json!(r#"{"a":1,"b":2}"#),
                json!("b: 2\na: 1\n"),
                Respelled(Layout),
            ),
            (json!(true), json!("Enabled"), Respelled(Conversion)),
            (
                json!("events"),
                json!("projects/p/topics/events"),
                Respelled(Conversion),
            ),
            (
                json!("arn:aws:iam::1:role/app"),
                json!("app"),
                Respelled(Conversion),
            ),
            (json!("basic"), json!("TIER_BASIC"), Respelled(Conversion)),
            (
                json!("echo hi\n"),
                json!("ZWNobyBoaQo="),
                Respelled(Conversion),
            ),
            (json!("hunter2"), json!("********"), Unknown),
            (json!("hunter2"), json!("<hidden>"), Unknown),
            (json!("2h"), json!(120), Unknown),
        ] {
            assert_eq!(compare(&earlier, &later), expected, "{earlier} {later}");
        }
    }

    #[test]
    fn lost_meaning_is_a_difference() {
        for (earlier, later) in [
            (json!(0.5), json!(0)),
            (json!(0.1), json!(0.100_000_001_490_116_12)),
            (
                json!(9_007_199_254_740_993_u64),
                json!(9_007_199_254_740_992_u64),
            ),
            (json!("1.1.11"), json!("1.11.1.0")),
            (json!("2m"), json!("2h")),
            (json!("say \"hi\""), json!("say \\\"hi\\\"")),
            (json!("a long text"), json!("a long")),
            (json!("web"), json!("")),
            (json!("public-read"), json!("public-read-write")),
            (json!("standard"), json!("standard-ia")),
            (json!("10.0.0.1"), json!("10.0.0.1/8")),
            (json!("apps/*"), json!("apps/")),
            (json!("1h"), json!(86400)),
            (json!("1Gi"), json!("1G")),
            (json!("reader"), json!("reader,admin")),
            (json!("ops,audit"), json!("ops")),
            (json!("web"), json!("web server")),
            (json!("hidden"), json!("public")),
        ] {
            assert_eq!(compare(&earlier, &later), Different, "{earlier} {later}");
        }
    }
}
