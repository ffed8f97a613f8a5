//! Holds the walk to the `jsonschema` crate, on generated schemas and values.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};

use super::{Compiler, Documents, Flavor, Reading, Validator, ViolationKind};
use crate::model::exchange::Side;

/// Few and unlike each other, so that schemas and values meet, and none is a slip for another.
const NAMES: [&str; 3] = ["a", "b", "c"];
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

/// Whether nothing is reported but fields that the schema merely does not list.
fn is_valid(schema: &Value, value: &Value) -> bool {
    let (mut documents, path) = (Documents::default(), Path::new("schema.json"));
    documents.insert(path, schema.clone());
    let mut compiler = Compiler::new(&documents);
    let root = compiler.compile(documents.root(path).unwrap(), Flavor::Standard);
    let reading = Reading {
        side: Side::Request,
        untyped: false,
        partial: false,
        null_is_unset: false,
        literal: true,
        proto_json: false,
        is_masked: |text| text == "MASKED",
    };
    let violations = Validator::default().check(&compiler.schemas, root, value, reading);
    (violations.iter()).all(|found| found.problem == ViolationKind::Unknown { forbidden: false })
}

fn oracle(schema: &Value) -> jsonschema::Validator {
    let options = jsonschema::options().should_validate_formats(true);
    options.build(schema).unwrap()
}

fn named(values: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((select(&NAMES), values), 0..3).prop_map(Value::from_iter)
}

fn values() -> BoxedStrategy<Value> {
    let scalars = json!([
        null, true, false, 0, 1, 1.0, 2, 3, 1.5, -1, 0.3, "", "a", "ab", "é1", "NaN"
    ]);
    let leaves = select(scalars.as_array().unwrap().clone());
    let nested = leaves.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            named(inner)
        ]
    });
    nested.boxed()
}

/// One of these keywords, with one of these values.
fn keyword(
    keywords: &'static str,
    values: impl Strategy<Value = Value> + 'static,
) -> BoxedStrategy<(&'static str, Value)> {
    (select(Vec::from_iter(keywords.split(' '))), values).boxed()
}

fn assertions() -> BoxedStrategy<(&'static str, Value)> {
    let among = |values: Value| select(values.as_array().unwrap().clone());
    let names = || subsequence(&NAMES, 0..3).prop_map(Value::from);
    let counts =
        "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains";
    prop_oneof![
        3 => keyword("type", subsequence(&TYPES, 1..4).prop_map(Value::from)),
        2 => keyword("required", names()),
        2 => keyword(counts, among(json!([0, 1, 2]))),
        1 => keyword("enum", prop::collection::vec(values(), 0..3).prop_map(Value::from)),
        1 => keyword("const", values()),
        1 => keyword("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf", among(json!([0.1, 1, 1.5, 2]))),
        1 => keyword("pattern", among(json!(["^a", r"^\w+$", r"\d", "^(?!ab)"]))),
        1 => keyword("uniqueItems", any::<bool>().prop_map(Value::from)),
        1 => keyword("dependentRequired", named(names().boxed())),
    ]
    .boxed()
}

/// `unions` are the keywords that take a list of schemas.
fn schemas(unions: &'static str) -> BoxedStrategy<Value> {
    let object = |keywords: BoxedStrategy<_>| {
        prop::collection::vec(keywords, 1..4).prop_map(Value::from_iter)
    };
    let leaves = prop_oneof![1 => any::<bool>().prop_map(Value::from), 3 => object(assertions())];
    let nested = leaves.clone().prop_recursive(3, 24, 3, move |inner| {
        let single = "not if if then else items contains propertyNames additionalProperties";
        let by_pattern = inner.clone().prop_map(|schema| json!({"^[ab]": schema}));
        object(prop_oneof![
            1 => assertions(),
            4 => keyword(single, inner.clone()),
            2 => keyword("unevaluatedProperties unevaluatedItems", leaves.clone()),
            3 => keyword(unions, prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from)),
            3 => keyword("properties properties dependentSchemas", named(inner)),
            1 => keyword("patternProperties", by_pattern),
        ].boxed())
    });
    nested.boxed()
}

/// A schema that also refers to a definition, and to itself for one field.
fn documents(unions: &'static str) -> impl Strategy<Value = Value> {
    (schemas(unions), schemas(unions), 0..4).prop_map(|(root, definition, form)| {
        let mut root = root.as_object().cloned().unwrap_or_else(Map::new);
        let reference = match form {
            0 => "#/$defs/part",
            1 => "other.json#name",
            _ => return root.into(),
        };
        let other = json!({"$id": "other.json", "$anchor": "name", "$ref": "root.json#/$defs/part",
            "properties": {"c": {"$ref": "root.json"}}});
        root.insert("$id".into(), "https://example.test/root.json".into());
        root.insert("$defs".into(), json!({"part": definition, "other": other}));
        root.insert("$ref".into(), reference.into());
        root.into()
    })
}

fn samples() -> impl Strategy<Value = Vec<Value>> {
    prop::collection::vec(values(), 12)
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn verdicts_agree_with_the_jsonschema_crate(schema in documents("allOf anyOf prefixItems"), values in samples()) {
        let oracle = oracle(&schema);
        for value in &values {
            prop_assert_eq!(is_valid(&schema, value), oracle.is_valid(value), "{} on {}", schema, value);
        }
    }

    #[test]
    fn one_of_never_reports_a_valid_value_and_is_exact_within_a_test(schema in schemas("allOf anyOf oneOf oneOf prefixItems"), values in samples()) {
        let (oracle, negated) = (oracle(&schema), json!({"not": schema}));
        for value in &values {
            prop_assert!(is_valid(&schema, value) || !oracle.is_valid(value), "{} on {}", schema, value);
            prop_assert_eq!(is_valid(&negated, value), !oracle.is_valid(value), "{} on {}", negated, value);
        }
    }
}

#[test]
fn formats_agree_with_the_jsonschema_crate() {
    let texts = "2024-02-29T10:00:00.5+01:00|2024-02-29t10:00:00z|2024-02-29 10:00:00Z|2024-02-29T10:00:00|\
        2024-02-29|2023-02-29|2024-2-9|10.0.0.1|10.0.0.256|010.0.0.1|::1|1::2::3|a@b.test|a@|https://a.test/b?c#d|/b|\
        http://a b|123e4567-e89b-12d3-a456-426614174000|123e4567e89b12d3a456426614174000|";
    for format in ["date-time", "date", "uuid", "ipv4", "ipv6", "email", "uri"] {
        let schema = json!({"format": format});
        let oracle = oracle(&schema);
        for value in texts.split('|').map(Value::from) {
            assert_eq!(
                is_valid(&schema, &value),
                oracle.is_valid(&value),
                "{format} on {value}"
            );
        }
    }
}

#[test]
fn a_dynamic_reference_leads_to_the_outermost_anchor_on_its_way() {
    let list_of = |id, kind| json!({"$id": id, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", "type": kind}}});
    let schema = json!({
        "$id": "https://example.test/root",
        "properties": {"a": list_of("names", "string"), "b": list_of("sizes", "integer")},
        "$defs": {"list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}}},
    });
    assert!(is_valid(&schema, &json!({"a": ["x"], "b": [1]})));
    assert!(!is_valid(&schema, &json!({"a": [1]})));
    assert!(!is_valid(&schema, &json!({"b": ["x"]})));
}

#[test]
fn what_stands_beside_a_reference_counts_from_2019_on() {
    for (draft, is_ignored) in [("draft-07/schema#", true), ("draft/2020-12/schema", false)] {
        let schema = json!({
            "$schema": format!("https://json-schema.org/{draft}"),
            "$ref": "#/definitions/any", "maximum": 1, "definitions": {"any": {}},
        });
        assert_eq!(is_valid(&schema, &json!(2)), is_ignored, "{draft}");
    }
}

#[test]
fn what_cannot_be_judged_is_no_fit_for_a_test() {
    for (test, value) in [
        (json!({"$ref": "missing.json"}), "a"),
        (json!({"pattern": "("}), "a"),
        (json!({"enum": ["a"]}), "MASKED"),
        (json!({"minLength": 3}), "MASKED"),
        (json!({"$ref": "#"}), "a"),
    ] {
        assert!(is_valid(&json!({"not": test}), &value.into()), "{test}");
        assert!(
            is_valid(
                &json!({"if": test, "then": false, "else": false}),
                &value.into()
            ),
            "{test}"
        );
    }
}

#[test]
fn large_integers_are_compared_exactly() {
    let schema = json!({"maximum": 9_007_199_254_740_992_u64});
    assert!(!is_valid(&schema, &json!(9_007_199_254_740_993_u64)));
}
