//! The big providers' own kinds of description.

use serde_json::{Value, json};

use crate::har::{Har, NONE, findings};
use crate::support::{Ran, Sandbox};

fn model(protocol: &str) -> Value {
    json!({
        "metadata": {"protocol": protocol, "endpointPrefix": "shop", "serviceId": "Shop", "targetPrefix": "Shop_1", "apiVersion": "2026-01-01"},
        "operations": {"CreateBox": {"http": {"method": "POST", "requestUri": "/boxes"}, "input": {"shape": "Box"}}},
        "shapes": {
            "Box": {"type": "structure", "required": ["Name"], "members": {
                "Name": {"shape": "Text"}, "Sizes": {"shape": "Sizes"}, "Tier": {"shape": "Tier"},
            }},
            "Sizes": {"type": "list", "member": {"shape": "Number"}},
            "Tier": {"type": "string", "enum": ["basic"]}, "Text": {"type": "string"}, "Number": {"type": "integer"},
        },
    })
}

/// A `CreateBox` call with one size, and with a name unless that is `None`.
fn create_box(protocol: &str, name: Option<&str>, size: Value) -> Har {
    let text = size.as_str().map_or(size.to_string(), str::to_owned);
    let mut tree = json!({"Sizes": [size]});
    name.into_iter().for_each(|name| tree["Name"] = name.into());
    let form = |key| {
        format!(
            "Action=CreateBox&Version=2026-01-01&{key}={text}{}",
            name.map(|name| format!("&Name={name}")).unwrap_or_default()
        )
    };
    let call = |path: &str, body: String| {
        Har::default().call(
            &format!("POST https://shop.eu-west-1.amazonaws.com{path}"),
            body,
            200,
            "",
        )
    };
    match protocol {
        "json" => call("/", tree.to_string()).header("X-Amz-Target", "Shop_1.CreateBox"),
        "rest-json" => call("/boxes", tree.to_string()),
        "query" => call("/", form("Sizes.member.1")),
        "ec2" => call("/", form("Sizes.1")),
        "rest-xml" => call(
            "/boxes",
            format!(
                "<Box>{}<Sizes><member>{text}</member></Sizes></Box>",
                name.map(|name| format!("<Name>{name}</Name>"))
                    .unwrap_or_default()
            ),
        ),
        _ => {
            let mut content = Vec::new();
            ciborium::into_writer(&tree, &mut content).unwrap();
            let call = call("/service/Shop_1/operation/CreateBox", String::new()).binary(&content);
            call.header("Smithy-Protocol", "rpc-v2-cbor")
                .header("Content-Type", "application/cbor")
        }
    }
}

#[test]
fn a_missing_member_and_a_wrong_type_are_caught_in_each_aws_protocol() {
    for protocol in [
        "json",
        "rest-json",
        "query",
        "ec2",
        "rest-xml",
        "smithy-rpc-v2-cbor",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "data/shop/2026-01-01/service-2.json",
            model(protocol).to_string(),
        );
        sandbox.write(
            "data/other/2026-01-01/service-2.json",
            r#"{"metadata": {"endpointPrefix": "other"}, "never read"#,
        );
        let rules = |name, size| {
            let report = sandbox.check(&create_box(protocol, name, size), &["--schema", "data"]);
            assert_eq!(report["summary"]["checked"], 1, "{protocol}: {report:#}");
            findings(&report)
                .iter()
                .map(|line| line.rsplit_once(' ').unwrap().0.to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(rules(Some("a"), json!(1)), NONE, "{protocol}");
        assert_eq!(
            rules(None, json!(1)),
            ["warning missing-field"],
            "{protocol}"
        );
        assert_eq!(
            rules(Some("a"), json!("big")),
            ["warning wrong-type"],
            "{protocol}"
        );
    }
}

#[test]
fn installed_models_are_found_and_what_is_newer_than_them_is_a_note() {
    let sandbox = Sandbox::new();
    let data = "venv/lib/python3.13/site-packages/botocore/data";
    sandbox.write(
        &format!("{data}/sts/2026-01-01/service-2.json"),
        model("rest-json").to_string(),
    );
    let body = json!({"Name": "a", "Tier": "gold", "Colour": "red"});
    sandbox.write(
        "t.har",
        Har::default()
            .call("POST https://shop.amazonaws.com/boxes", body, 200, "")
            .text(),
    );
    let ran = Ran::of(
        sandbox
            .tfwire(&["check", "t.har"])
            .env_remove("TFWIRE_BOTOCORE")
            .env("VIRTUAL_ENV", sandbox.path("venv")),
    )
    .expect(0);
    assert!(
        ran.stdout.contains(data) && ran.stdout.contains("1 checked against a schema, 2 notes"),
        "{ran:?}"
    );
}

#[test]
fn a_discovery_method_is_found_by_its_flat_path() {
    let method = |flat: &str, schema: &str| json!({"id": schema, "httpMethod": "POST", "path": "v1/{+parent}", "flatPath": flat, "request": {"$ref": schema}});
    let document = json!({
        "discoveryVersion": "v1", "baseUrl": "https://shop.googleapis.com/", "rootUrl": "https://shop.googleapis.com/", "servicePath": "",
        "resources": {"projects": {"methods": {"a": method("v1/projects/{p}/boxes", "Box"), "b": method("v1/projects/{p}:move", "Move")}}},
        "schemas": {"Box": {"properties": {"size": {"type": "string", "format": "int64"}}}, "Move": {"properties": {"size": {"type": "boolean"}}}},
    });
    let sandbox = Sandbox::new();
    sandbox.write("documents/shop.v1.json", document.to_string());
    let call = |har: Har, path| {
        har.call(
            &format!("POST https://shop.googleapis.com/v1/projects/{path}"),
            r#"{"size": 5}"#,
            200,
            "",
        )
    };
    for path in ["documents", "documents/shop.v1.json"] {
        let report = sandbox.check(
            &["a/boxes", "a:move"].into_iter().fold(Har::default(), call),
            &["--schema", path],
        );
        assert_eq!(findings(&report), ["warning wrong-type /size"]);
        assert_eq!(report["findings"][0]["exchanges"], json!([2]));
    }
}

fn discovery(version: &str, method: Value, fields: Value) -> String {
    let document = json!({
        "discoveryVersion": "v1", "version": version, "rootUrl": "https://shop.googleapis.com/", "servicePath": "v1/",
        "methods": {"put": method}, "schemas": {"Box": {"properties": fields}},
    });
    document.to_string()
}

#[test]
fn of_discovery_documents_with_the_same_paths_the_urls_version_counts() {
    let sandbox = Sandbox::new();
    let method = json!({"httpMethod": "PUT", "path": "box", "request": {"$ref": "Box"}});
    for (version, field) in [("preview", "new"), ("v1", "old")] {
        let document = discovery(version, method.clone(), json!({field: {}}));
        sandbox.write(&format!("documents/shop.{version}.json"), document);
    }
    let body = json!({"old": 1, "new": 1});
    let har = Har::default().call("PUT https://shop.googleapis.com/v1/box", body, 200, "");
    let report = sandbox.check(&har, &["--schema", "documents"]);
    assert_eq!(findings(&report), ["note unknown-field /new"]);
}

#[test]
fn google_takes_protobufs_json_and_names_of_many_segments() {
    let sandbox = Sandbox::new();
    let method = json!({
        "httpMethod": "PUT", "path": "{+name}:fill", "flatPath": "boxes/{boxesId}:fill",
        "parameters": {"name": {"location": "path", "pattern": "^boxes/.*$"}}, "request": {"$ref": "Box"},
    });
    let fields = json!({"size": {"type": "integer"}, "tier": {"type": "string", "enum": ["A", "B"]}, "note": {"type": "string"}});
    sandbox.write("shop.json", discovery("v1", method, fields));
    let check = |name, body: Value| {
        let call = format!("PUT https://shop.googleapis.com/v1/{name}:fill");
        let report = sandbox.check(
            &Har::default().call(&call, body, 200, ""),
            &["--schema", "shop.json"],
        );
        (findings(&report), report["summary"]["checked"] == 1)
    };
    assert_eq!(
        check("boxes/a/b", json!({"size": "5", "tier": 1})),
        (vec![], true)
    );
    assert_eq!(check("bags/a", json!({})), (vec![], false));
    assert_eq!(
        check("boxes/a", json!({"size": "five", "note": 1})).0,
        ["warning wrong-type /size", "warning wrong-type /note"]
    );
}

#[test]
fn azures_document_is_chosen_by_api_version_and_its_extensions_count() {
    let sandbox = Sandbox::new();
    for (version, kind) in [("2025-01-01", "string"), ("2026-01-01", "integer")] {
        let schema = json!({"allOf": [{"$ref": "../common/types.json#/definitions/Resource"}], "properties": {
            "size": {"type": kind}, "sku": {"enum": ["a"], "x-ms-enum": {"name": "Sku", "modelAsString": true}},
            "tier": {"enum": ["a"], "x-ms-enum": {"name": "Tier"}},
        }});
        let put = json!({"parameters": [{"name": "api-version", "in": "query"}, {"name": "box", "in": "body", "schema": schema}], "x-ms-examples": {"a": {"$ref": "./none.json"}}});
        let document = json!({"swagger": "2.0", "info": {"version": version}, "host": "management.azure.com", "paths": {"/resourceGroups/{g}/boxes/{n}": {"put": put}}});
        sandbox.write(&format!("specs/{version}/box.json"), document.to_string());
    }
    sandbox.write(
        "specs/common/types.json",
        r#"{"definitions": {"Resource": {"required": ["location"]}}}"#,
    );
    let check = |version, body: Value| {
        let har = Har::default().call(
            &format!(
                "PUT https://management.azure.com/resourcegroups/g/boxes/b?api-version={version}"
            ),
            body,
            200,
            "",
        );
        sandbox.check(&har, &["--schema", "specs"])
    };
    assert_eq!(
        findings(&check(
            "2026-01-01",
            json!({"location": "x", "size": 1, "sku": "new"})
        )),
        NONE
    );
    assert_eq!(
        findings(&check("2025-01-01", json!({"size": 1, "tier": "new"}))),
        [
            "warning missing-field /location",
            "warning wrong-type /size",
            "warning invalid-value /tier"
        ]
    );
    assert!(
        check("2027-01-01", json!({}))["unchecked"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("api-version 2027-01-01")
    );
}

#[test]
fn a_kubernetes_patch_is_not_asked_for_required_fields() {
    let object = json!({"required": ["selector"], "properties": {"replicas": {"type": "integer"}}});
    let patch = json!({"x-kubernetes-action": "patch", "parameters": [{"name": "body", "in": "body", "schema": {}}], "responses": {"200": {"schema": object}}});
    let sandbox = Sandbox::new();
    sandbox.write(
        "k8s.json",
        json!({"swagger": "2.0", "paths": {"/apis/apps/v1/sets/{name}": {"patch": patch}}})
            .to_string(),
    );
    let check = |kind, body: Value| {
        let har = Har::default().call("PATCH https://k8s.test/apis/apps/v1/sets/a", body, 200, "");
        findings(&sandbox.check(
            &har.header("Content-Type", &format!("application/{kind}-patch+json")),
            &["--schema", "k8s.json"],
        ))
    };
    assert_eq!(check("merge", json!({"replicas": 2})), NONE);
    assert_eq!(
        check(
            "json",
            json!([{"op": "replace", "path": "/replicas", "value": 2}])
        ),
        NONE
    );
    assert_eq!(
        check(
            "json",
            json!([{"op": "replace", "path": "/replicas", "value": "2"}])
        ),
        ["warning wrong-type /0/value"]
    );
}
