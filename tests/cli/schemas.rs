//! OpenAPI and JSON Schema.

use serde_json::{Value, json};

use crate::har::{Har, NONE, findings};
use crate::support::Sandbox;

fn against(schema: Value, body: Value) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", schema.to_string());
    findings(&sandbox.check(
        &Har::default().call("POST https://api.test/a", body, 200, ""),
        &["--schema", "s.json"],
    ))
}

#[test]
fn a_keyword_that_checks_nothing_is_pointed_out() {
    let sandbox = Sandbox::new();
    let har = Har::default().call("POST https://api.test/a", "{}", 200, "");
    sandbox.write("t.har", har.text());
    for (schema, remark) in [
        (json!({"required": "name"}), "`required` takes a list"),
        (
            json!({"properties": {"a": {"type": "strng"}}}),
            "`strng` is no JSON type",
        ),
        (
            json!({"items": {"maxlength": 1}}),
            "`maxlength` is no keyword",
        ),
        (
            json!({"items": {"minimum": "1"}}),
            "`minimum` takes a number",
        ),
        (json!({"oneOf": [{}, {}]}), "fits several branches"),
        (json!({"items": {"pattern": "("}}), "the pattern `(`"),
        (
            json!({"items": {"format": "hostname"}}),
            "the format `hostname`",
        ),
        (
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#", "minItems": 1}}),
            "`minItems` beside `$ref`",
        ),
    ] {
        sandbox.write("s.json", schema.to_string());
        let stdout = sandbox
            .run(&["check", "t.har", "--schema", "s.json"])
            .expect(0)
            .stdout;
        assert!(stdout.contains(remark), "{stdout}");
    }
}

#[test]
fn each_rule_fires_and_stays_silent() {
    let schema = json!({"required": ["name", "id"], "properties": {
        "id": {"readOnly": true}, "name": {"type": "string"}, "size": {"type": "integer", "maximum": 9},
        "zone_name": {"type": "string", "nullable": true}, "code": {"pattern": "(", "type": "string"},
    }});
    for (body, expected) in [
        (
            json!({"name": "a", "size": 9, "zone_name": null, "code": "x"}),
            &[][..],
        ),
        (json!({}), &["warning missing-field /name"]),
        (
            json!({"name": "a", "size": "1", "code": 1}),
            &["warning wrong-type /size", "warning wrong-type /code"],
        ),
        (
            json!({"name": "a", "size": null}),
            &["note wrong-type /size"],
        ),
        (
            json!({"name": "a", "size": 10}),
            &["warning invalid-value /size"],
        ),
        (
            json!({"name": "a", "colour": 1}),
            &["note unknown-field /colour"],
        ),
        (
            json!({"name": "a", "zoneName": "x"}),
            &["warning misspelled-field /zoneName"],
        ),
        (json!({"nmae": "a"}), &["warning misspelled-field /nmae"]),
        (
            json!({"name": "a", "id": 4}),
            &["warning read-only-field /id"],
        ),
    ] {
        assert_eq!(against(schema.clone(), body.clone()), expected, "{body}");
    }
}

#[test]
fn a_field_that_another_depends_on_is_no_slip() {
    let schema = json!({"dependentRequired": {"subnet": ["zone"], "region": ["subnets"]}});
    assert_eq!(against(schema, json!({"subnet": 1, "zone": 1})), NONE);
}

#[test]
fn all_of_is_one_object_and_a_failed_one_of_is_one_finding() {
    let branch = |kind, field: &str| json!({"required": ["kind", field], "properties": {"kind": {"const": kind}, field: {"type": "integer"}}});
    let schema = json!({"allOf": [{"properties": {"name": {}}}, {"oneOf": [branch("disk", "size"), branch("port", "number")]}]});
    assert_eq!(
        against(
            schema.clone(),
            json!({"name": "a", "kind": "port", "number": 1})
        ),
        NONE
    );
    assert_eq!(
        against(schema, json!({"kind": "port", "number": "1"})),
        ["warning wrong-type /number"]
    );
}

/// A report on these calls, against a document of this version with these paths.
fn described(version: &str, paths: Value, har: &Har) -> Value {
    let sandbox = Sandbox::new();
    let thing = json!({"schema": {"required": ["name"]}});
    let document =
        json!({"openapi": version, "paths": paths, "components": {"mediaTypes": {"Thing": thing}}});
    sandbox.write("s.json", document.to_string());
    sandbox.check(har, &["--schema", "s.json"])
}

fn taking(media_type: &str, schema: Value) -> Value {
    json!({"requestBody": {"content": {media_type: {"schema": schema}}}})
}

#[test]
fn a_list_in_a_query_is_split_only_if_it_does_not_explode() {
    let check = |explode: Value, query: &str| {
        let schema = json!({"type": "array", "maxItems": 1});
        let tags = json!({"name": "tags", "in": "query", "explode": explode, "schema": schema});
        let har = Har::default().call(&format!("GET https://api.test/a?{query}"), "", 200, "");
        findings(&described(
            "3.0.3",
            json!({"/a": {"get": {"parameters": [tags]}}}),
            &har,
        ))
        .len()
    };
    assert_eq!(check(Value::Null, "tags=a%2Cb"), 0);
    assert_eq!(check(Value::Null, "tags=a&tags=b"), 1);
    assert_eq!(check(false.into(), "tags=a,b"), 1);
}

#[test]
fn a_document_is_one_string_if_its_schema_says_so() {
    let paths = json!({"/a": {"put": taking("application/xml", json!({"type": "string"}))}});
    let har = Har::default().call("PUT https://api.test/a", "<a><b>1</b></a>", 200, "");
    let har = har.header("Content-Type", "application/xml");
    assert_eq!(findings(&described("3.0.3", paths, &har)), NONE);
}

#[test]
fn a_description_extends_a_closed_object_with_all_of_and_a_bare_schema_does_not() {
    let schema = json!({"allOf": [{"properties": {"a": {}}, "additionalProperties": false}, {"properties": {"b": {}}}]});
    let body = json!({"a": 1, "b": 1});
    let har = Har::default().call("PUT https://api.test/a", &body, 200, "");
    let paths = json!({"/a": {"put": taking("application/json", schema.clone())}});
    assert_eq!(findings(&described("3.0.3", paths, &har)), NONE);
    assert_eq!(against(schema, body), ["warning unknown-field /b"]);
}

#[test]
fn a_breach_that_the_api_accepts_is_one_finding_for_all_operations() {
    let operation = taking(
        "application/json",
        json!({"properties": {"size": {"type": "integer"}}}),
    );
    let paths = json!({"/a": {"put": operation, "post": operation}});
    let call = |har: Har, method| {
        har.call(
            &format!("{method} https://api.test/a"),
            json!({"size": "1"}),
            200,
            "",
        )
    };
    let report = described(
        "3.0.3",
        paths,
        &["POST", "PUT"].into_iter().fold(Har::default(), call),
    );
    assert_eq!(findings(&report), ["warning wrong-type /size"]);
    assert_eq!(report["findings"][0]["exchanges"], json!([1, 2]));
}

#[test]
fn version_3_2_is_checked_and_what_is_not_is_named() {
    let operation = json!({
        "parameters": [{"name": "all", "in": "querystring"}],
        "requestBody": {"content": {"application/json": {"$ref": "#/components/mediaTypes/Thing"}}},
    });
    let paths = json!({"/a": {"query": operation, "additionalOperations": {"COPY": operation}}});
    for method in ["QUERY", "COPY"] {
        let har = Har::default().call(&format!("{method} https://api.test/a?b=1"), "{}", 200, "");
        let report = described("3.2.0", paths.clone(), &har);
        assert_eq!(findings(&report), ["warning missing-field /name"]);
        assert!(
            report.to_string().contains("`all` is the whole query"),
            "{report:#}"
        );
        let newer = described("3.3.0", paths.clone(), &har);
        assert!(
            newer.to_string().contains("beyond 3.2 is not checked"),
            "{newer:#}"
        );
    }
}

#[test]
fn a_body_that_cannot_be_read_does_not_count_as_checked() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", r#"{"required": ["name"]}"#);
    let call = || Har::default().call("POST https://api.test/a", "words", 200, "");
    let protobuf = call()
        .binary(b"\x08\x01")
        .header("Content-Type", "application/x-protobuf");
    for har in [call(), protobuf] {
        let report = sandbox.check(&har, &["--schema", "s.json"]);
        assert_eq!(report["summary"]["checked"], 0, "{report:#}");
    }
}

const DOCUMENT: &str = r#"
openapi: 3.0.3
servers: [{url: "https://api.test/client/v4"}]
paths:
  /nodes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    put:
      parameters: [{name: zone, in: query, required: true, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {$ref: "parts/node.yaml"}}}}
      responses: {"200": {content: {application/json: {schema: {$ref: "parts/node.yaml"}}}}}
"#;

#[test]
fn a_document_is_followed_across_files_and_cycles_below_its_base_path() {
    let sandbox = Sandbox::new();
    sandbox.write("api/main.yaml", DOCUMENT);
    sandbox.write(
        "api/parts/node.yaml",
        "properties: {size: {type: integer}, next: {$ref: node.yaml}}",
    );
    let har = Har::default()
        .call(
            "PUT https://api.test/client/v4/nodes/1?zone=a",
            r#"{"next": {"next": {"size": "x"}}}"#,
            400,
            "",
        )
        .call(
            "PUT https://api.test/client/v4/nodes/one",
            "{}",
            200,
            r#"{"size": true}"#,
        )
        .call("GET https://api.test/client/v4/other", "", 200, "")
        .call("GET https://else.test/", "", 200, "");
    for path in ["api/main.yaml", "api"] {
        let report = sandbox.check(&har, &["--schema", path]);
        let expected = [
            "error wrong-type /next/next/size",
            "warning missing-field /zone",
            "warning wrong-type /id",
            "note wrong-type /size",
        ];
        assert_eq!(findings(&report), expected);
        assert_eq!(
            (
                &report["findings"][3]["blame"],
                &report["summary"]["checked"]
            ),
            (&"api".into(), &2.into())
        );
        assert_eq!(report["unchecked"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_swagger_form_is_judged_by_what_its_text_can_be_and_a_retry_is_one_finding() {
    let sandbox = Sandbox::new();
    let field = |name, kind| json!({"name": name, "in": "formData", "type": kind});
    let operation = json!({"parameters": [field("cores", "integer"), field("boot", "boolean")]});
    sandbox.write(
        "s.json",
        json!({"swagger": "2.0", "paths": {"/vms": {"post": operation}}}).to_string(),
    );
    let call = |har: Har, body| har.call("POST https://api.test/v1/vms", body, 200, "");
    let report = sandbox.check(
        &[
            "cores=4&boot=true",
            "cores=many&boot=0",
            "cores=many&boot=0",
        ]
        .into_iter()
        .fold(Har::default(), call),
        &["--schema", "s.json"],
    );
    assert_eq!(findings(&report), ["warning wrong-type /cores"]);
    assert_eq!(report["findings"][0]["exchanges"], json!([2, 3]));
}

#[test]
fn a_scope_limits_a_bare_schema_and_fail_on_sets_the_status() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", r#"{"required": ["name"]}"#);
    let har = Har::default()
        .call("POST https://api.test/a", "{}", 200, "")
        .call("POST https://api.test/b", "{}", 200, "");
    let report = sandbox.check(&har, &["--schema", "POST *.test/b=s.json"]);
    assert_eq!(report["findings"][0]["exchanges"], json!([2]));
    sandbox
        .run(&["check", "t.har", "--schema", "s.json"])
        .expect(1);
    sandbox
        .run(&["check", "t.har", "--schema", "s.json", "--fail-on", "error"])
        .expect(0);
}

#[test]
fn an_inferred_document_has_no_values_and_catches_what_an_upgrade_changed() {
    let run = |id: &str, body: Value| {
        let created =
            Har::default().call("POST https://api.test/disks", body, 201, json!({"id": id}));
        created.call(&format!("DELETE https://api.test/disks/{id}"), "", 204, "")
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "good.har",
        run(
            "first",
            json!({"name": "private-name", "size": 1, "zone": "a"}),
        )
        .text(),
    );
    sandbox
        .run(&["infer", "good.har", "--output", "api.yaml"])
        .expect(0);
    assert!(
        sandbox.read("api.yaml").contains("/disks/{id}")
            && !sandbox.read("api.yaml").contains("private-name")
    );
    let same = sandbox.check(
        &run("second", json!({"name": "b", "size": 2, "zone": "b"})),
        &["--schema", "api.yaml"],
    );
    assert_eq!(
        (findings(&same).len(), &same["summary"]["checked"]),
        (0, &2.into())
    );
    let upgraded = sandbox.check(
        &run("third", json!({"name": "b", "size": "2"})),
        &["--schema", "api.yaml"],
    );
    assert_eq!(
        findings(&upgraded),
        ["warning missing-field /zone", "warning wrong-type /size"]
    );
    assert!(
        sandbox
            .run(&["infer", "good.har", "--output", "api.yaml"])
            .expect(2)
            .stderr
            .contains("--overwrite")
    );
}
