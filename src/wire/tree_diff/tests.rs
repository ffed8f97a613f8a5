use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn outline(old: &Value, new: &Value) -> Vec<String> {
    let line = |change: TreeChange| format!("{} {}", change.kind().name(), change.pointer);
    compare(old, new).into_iter().map(line).collect()
}

#[test]
fn each_kind_of_change_has_its_pointer() {
    let old = json!({"a/b": 1, "port": 80, "old": {"x": 1}, "same": null});
    let new = json!({"a/b": 2, "port": "80", "same": null, "new": []});
    assert_eq!(
        outline(&old, &new),
        ["changed /a~1b", "retyped /port", "gone /old", "added /new"]
    );
}

#[test]
fn changed_element_is_found_in_a_shuffled_set() {
    let old = json!([{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "c", "v": 3}]);
    let new = json!([{"k": "c", "v": 4}, {"k": "a", "v": 1}]);
    assert_eq!(outline(&old, &new), ["gone /1", "changed /0/v"]);
}

#[test]
fn repeated_elements_are_counted() {
    assert_eq!(outline(&json!([1, 1, 2]), &json!([2, 1])), ["gone /1"]);
}

#[test]
fn numbers_compare_by_value_without_rounding() {
    assert!(compare(&json!([1, 2]), &json!([2.0, 1.0])).is_empty());
    assert_eq!(compare(&json!(u64::MAX), &json!(u64::MAX - 1)).len(), 1);
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![(0..2).prop_map(Value::from), "[ab]".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().rev().map(reversed).collect(),
        Value::Object(fields) => fields.iter().rev().map(|(k, v)| (k, reversed(v))).collect(),
        leaf => leaf.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn order_never_counts(value in values()) {
        prop_assert_eq!(compare(&value, &reversed(&value)), []);
    }

    #[test]
    fn changes_point_at_their_values_and_agree_with_fingerprints(old in values(), new in values()) {
        let changes = compare(&old, &new);
        prop_assert_eq!(changes.is_empty(), fingerprint(&old) == fingerprint(&new));
        for change in changes {
            match &change.new {
                Some(value) => prop_assert_eq!(new.pointer(&change.pointer), Some(value)),
                None => prop_assert_eq!(old.pointer(&change.pointer), change.old.as_ref()),
            }
        }
    }
}
