//! How two lists of scalars compare.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Comparison, Respelling, compare, text, text_fingerprint};

/// Once the items that are written alike are set aside, each that is left is compared with each.
/// Past this many comparisons the outcome is unknown.
const COMPARISON_LIMIT: usize = 40_000;

/// A list with one more item is another list. One that repeats an item less is in another order.
pub fn compare_items(earlier: &[Value], later: &[Value]) -> Comparison {
    const REORDERED: Comparison = Comparison::Respelled(Respelling::Order);
    let in_place = earlier.iter().zip(later).map(|(a, b)| compare(a, b));
    let in_place = match earlier.len() == later.len() {
        true => in_place.max().unwrap_or(Comparison::Same),
        false => Comparison::Different,
    };
    if in_place.is_same() {
        return in_place;
    }
    let (Some(lost), Some(gained)) = (unmatched(earlier, later), unmatched(later, earlier)) else {
        return Comparison::Unknown;
    };
    let [a, b] = [earlier, later].map(|items| HashSet::from_iter(items.iter().map(text)));
    if a == b {
        REORDERED
    } else if lost.is_empty() && gained.is_empty() && a.len() == b.len() {
        let mut sorted = [earlier, later].map(Vec::from_iter);
        for items in &mut sorted {
            items.sort_by_cached_key(|item| text(item).to_lowercase());
        }
        let respelled = sorted[0].iter().zip(&sorted[1]).map(|(a, b)| compare(a, b));
        let respelled = respelled.filter(|own| !own.is_different()).max();
        respelled.map_or(REORDERED, |own| own.max(REORDERED))
    } else {
        Comparison::Different
    }
}

/// The items of `earlier` that are different from all of `later`. `None` past the limit.
pub fn unmatched<'a>(earlier: &'a [Value], later: &[Value]) -> Option<Vec<&'a Value>> {
    let spelling = |item: &Value| text_fingerprint(&text(item));
    let mut is_matched = HashMap::from_iter(later.iter().map(|item| (spelling(item), false)));
    let mut open = Vec::new();
    for item in earlier {
        match is_matched.get_mut(&spelling(item)) {
            Some(is_matched) => *is_matched = true,
            None => open.push(item),
        }
    }
    let spare = Vec::from_iter(later.iter().filter(|item| !is_matched[&spelling(item)]));
    if open.len() * spare.len() > COMPARISON_LIMIT {
        return None;
    }
    open.retain(|a| spare.iter().all(|b| compare(a, b).is_different()));
    Some(open)
}

/// The items of a text such as `a,b` or `a b`.
pub fn joined_items(joined: &str) -> Vec<Value> {
    let separator = [',', ';', '\n']
        .into_iter()
        .find(|own| joined.contains(*own));
    let items = joined.split(separator.unwrap_or(' ')).map(str::trim);
    items
        .filter(|item| !item.is_empty())
        .map(Value::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Comparison::*;
    use super::*;

    #[test]
    fn lists_differ_by_order_by_spelling_or_by_their_items() {
        for (earlier, later, expected) in [
            (json!(["a", "b"]), json!(["a", "b"]), Same),
            (
                json!(["b", "a"]),
                json!(["a", "b"]),
                Respelled(Respelling::Order),
            ),
            (
                json!(["a", "a", "b"]),
                json!(["a", "b"]),
                Respelled(Respelling::Order),
            ),
            (
                json!(["B", "a"]),
                json!(["a", "b"]),
                Respelled(Respelling::Case),
            ),
            (json!(["a"]), json!(["a", "b"]), Different),
            (json!(["a", "b"]), json!(["a", "c"]), Different),
        ] {
            let [a, b] = [&earlier, &later].map(|list| list.as_array().unwrap());
            assert_eq!(compare_items(a, b), expected, "{earlier} {later}");
        }
    }

    #[test]
    fn a_long_list_is_compared_whole_or_its_outcome_is_unknown() {
        let list = |count: u32, form: fn(u32) -> String| {
            Vec::from_iter((0..count).map(form).map(Value::from))
        };
        let sent = list(150, |n| format!("Host-{n}"));
        assert!(compare_items(&sent, &list(150, |n| format!("host-{}.", 149 - n))).is_same());
        assert_eq!(
            compare_items(&sent, &list(149, |n| format!("host-{n}."))),
            Different
        );
        let [many, others] = [
            list(300, |n| format!("a{n}")),
            list(300, |n| format!("b{n}")),
        ];
        assert_eq!(compare_items(&many, &others), Unknown);
    }
}
