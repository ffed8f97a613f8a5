//! `TF_LOG` output, in each dialect.

use serde_json::{Value, json};

use crate::har::{NONE, findings};
use crate::support::Sandbox;

pub const HUAWEI: &str = r#"2026-03-10T09:00:01.000-0300 [INFO]  Terraform version: 1.9.0
2026-03-10T09:00:02.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144002000-1] API Request URL: POST https://cce.test/api/v3/clusters
API Request Headers:
Content-Type: application/json
X-Auth-Token: ***: timestamp=2026-03-10T09:00:02.000-0300
2026-03-10T09:00:02.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144002000-1] API Request Body: {
  "metadata": {"name": "shop"},
  "spec": {"flavor": "cce.s1.small", "password": "***"}
}: timestamp=2026-03-10T09:00:02.000-0300
2026-03-10T09:00:02.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144002000-1] API Response Code: 201
API Response Headers:
Content-Type: application/json: timestamp=2026-03-10T09:00:02.000-0300
2026-03-10T09:00:02.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144002000-1] API Response Body: {
  "metadata": {"name": "shop", "uid": "505fb324"}
}: timestamp=2026-03-10T09:00:02.000-0300
2026-03-10T09:00:03.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144003000-0] API Request URL: GET https://cce.test/api/v3/clusters/505fb324: timestamp=2026-03-10T09:00:03.000-0300
2026-03-10T09:00:03.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144003050-0] API Response Code: 200: timestamp=2026-03-10T09:00:03.000-0300
2026-03-10T09:00:03.000-0300 [DEBUG] provider.terraform-provider-huaweicloud_v1.70.0: [1773144003050-0] API Response Body: {
  "metadata": {"name": "shop", "uid": "505fb324"},
  "spec": {"flavor": "cce.s1.small", "supportIstio": true}
}: timestamp=2026-03-10T09:00:03.000-0300
"#;

const PREFIX: &str = "2026-03-10T09:00:02.000Z [DEBUG] provider.terraform-provider-acme_v1.0.0:";
const RULE: &str = "-----------------------------------------------------";

/// The first exchange: method, URL, body, status and answer.
fn first_exchange(log: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("t.log", log);
    let shown = sandbox
        .run(&["show", "t.log", "1", "--format", "json"])
        .expect(0)
        .json();
    json!([
        shown["method"],
        shown["url"],
        shown["request"]["body"],
        shown["status"],
        shown["response"]["body"]
    ])
}

#[test]
fn of_two_requests_in_flight_the_read_gets_the_404() {
    let log = [
        (
            "REQUEST",
            "POST /things HTTP/1.1\r\nHost: api.test\r\n\r\n{}",
        ),
        (
            "REQUEST",
            "GET /others/1 HTTP/1.1\r\nHost: api.test\r\n\r\n",
        ),
        ("RESPONSE", "HTTP/1.1 404 Not Found\r\n\r\n{}"),
        ("RESPONSE", "HTTP/1.1 200 OK\r\n\r\n{}"),
    ]
    .map(|(side, dump)| format!("{PREFIX} Details:\n---[ {side} ]---\n{dump}\n{RULE}\n"));
    assert_eq!(first_exchange(&log.concat())[3], 200);
}

#[test]
fn every_dialect_gives_the_same_exchange() {
    let request = "POST /things HTTP/1.1\r\nHost: api.test\r\n\r\n{\n \"name\": \"a \\\"b\\\"\"\n}";
    let response =
        "HTTP/2.0 201 Created\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{\"id\": 7}\r\n0\r\n";
    let dumps = [
        format!("Acme API Request Details:\n---[ REQUEST ]---\n{request}\n{RULE}"),
        format!("Acme API Response Details:\n---[ RESPONSE ]---\n{response}\n{RULE}"),
    ];
    let records = |messages: &[String]| {
        messages
            .iter()
            .map(|message| format!("{PREFIX} {message}: timestamp=2026-03-10T09:00:02.000Z\n"))
            .collect::<String>()
    };
    let json_record = |mut fields: Value| {
        fields["timestamp"] = "2026-03-10T09:00:02Z".into();
        format!("{fields}\n")
    };
    let body = r#"{"name": "a \"b\""}"#;
    let long = json_record(
        json!({"@message": "HTTP Request Sent", "http.method": "POST", "http.url": "https://api.test/things", "http.request.body": body}),
    );
    let answer = json_record(
        json!({"@message": "HTTP Response Received", "@module": "terraform-provider-acme_v1.0.0", "http.status_code": 201, "http.response.body": "{\"id\": 7}"}),
    );
    let logs = [
        records(&dumps),
        dumps
            .iter()
            .flat_map(|dump| dump.lines())
            .map(|line| format!("{PREFIX} {line}\n"))
            .collect(),
        format!(
            "It fails like this:\n```\n{}\n```\nAny ideas?",
            dumps.join("\n")
        ),
        dumps
            .iter()
            .map(|dump| json_record(json!({"@message": dump})))
            .collect(),
        records(&[
            format!("AzureRM Request: \n{request}"),
            format!("AzureRM Response for https://api.test/things: \n{response}"),
        ]),
        records(&[
            "OpenStack Request URL: POST https://api.test/things".into(),
            format!("OpenStack Request Body: {body}"),
            "OpenStack Response Code: 201".into(),
            "OpenStack Response Body: {\n \"id\": 7\n}".into(),
        ]),
        format!(
            "{PREFIX} Sending HTTP Request: Host=api.test tf_http_req_body=\"{}\" tf_http_req_method=POST tf_http_req_uri=/things tf_http_trans_id=1 timestamp=x\n\
             {PREFIX} Received HTTP Response: tf_http_res_body=\"{{\\\"id\\\": 7}}\" Vary=[a, \"b c\"] tf_http_res_status_code=201 tf_http_trans_id=1 timestamp=x\n",
            body.replace('"', "\\\"")
        ),
        format!(
            "{PREFIX} HTTP Request Sent: http.method=POST\n  http.request.body=\n  | {body}\n  | [truncated...]\n   http.url=https://api.test/things timestamp=x\n\
             {PREFIX} HTTP Response Received:\n  http.response.body=\n  | {{\"id\": 7}}\n   http.status_code=201 timestamp=x\n"
        ),
        format!("{PREFIX} {}\n{PREFIX} {}{answer}", &long[..40], &long[40..]),
        records(&[format!(
            "Live traffic: {}",
            json!({"request": {"method": "POST", "url": "https://api.test/things", "body": body}, "response": {"statusCode": 201, "body": "{\"id\": 7}"}})
        )]),
    ];
    for log in logs {
        assert_eq!(
            first_exchange(&log),
            json!(["POST", "https://api.test/things", {"name": "a \"b\""}, 201, {"id": 7}]),
            "{log}"
        );
    }
}

#[test]
fn a_huaweicloud_log_with_its_plan_shows_the_dropped_value() {
    let sandbox = Sandbox::new();
    sandbox.write("t.log", HUAWEI);
    let change = json!({"actions": ["create"], "after": {"name": "shop", "flavor_id": "cce.s1.small", "support_istio": false}});
    let resource = json!({"address": "huaweicloud_cce_cluster.main", "type": "huaweicloud_cce_cluster", "change": change});
    sandbox.write(
        "plan.json",
        json!({"resource_changes": [resource]}).to_string(),
    );
    let report = sandbox
        .run(&["check", "t.log", "--plan", "plan.json", "--format", "json"])
        .expect(1)
        .json();
    assert_eq!(
        findings(&report),
        ["error dropped-value /spec/supportIstio"]
    );
    assert!(
        sandbox
            .run(&["export", "t.log", "--format", "markdown"])
            .stdout
            .contains("huaweicloud 1.70.0")
    );
}

const CONFIGURATION: &str = r#"resource "huaweicloud_cce_cluster" "main" {
  name          = "shop"
  flavor_id     = "cce.s1.small"
  vpc_id        = huaweicloud_vpc.main.id
  support_istio = false
}
"#;

const PRINTED_PLAN: &str = r#"  # huaweicloud_cce_cluster.main must be replaced
-/+ resource "huaweicloud_cce_cluster" "main" {
      ~ id            = "505fb324" -> (known after apply)
        name          = "shop"
      ~ support_istio = true -> false # forces replacement
        # (2 unchanged attributes hidden)
    }
"#;

/// The rule and attribute of each error and warning.
fn loud(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let report = sandbox
        .run(&[&["check", "--format", "json"], args].concat())
        .json();
    let all = report["findings"].as_array().unwrap().iter();
    let loud = all.filter(|finding| finding["severity"] != "note");
    loud.map(|finding| {
        format!(
            "{} {}",
            finding["rule"].as_str().unwrap(),
            finding["attribute"].as_str().unwrap_or("-")
        )
    })
    .collect()
}

#[test]
fn a_bug_report_with_only_the_create_names_the_value_that_was_never_sent() {
    let create = &HUAWEI[..HUAWEI.find("2026-03-10T09:00:03").unwrap()];
    let one_line = "~ support_istio = true -> false # forces replacement\n";
    let sandbox = Sandbox::new();
    for parts in [
        &[CONFIGURATION, create, PRINTED_PLAN][..],
        &[PRINTED_PLAN, CONFIGURATION, create],
        &[CONFIGURATION, create, one_line],
        &[create, PRINTED_PLAN],
    ] {
        for fence in ["```\n", ""] {
            let sections = parts
                .iter()
                .map(|part| format!("### Next\n\n{fence}{part}{fence}\nAny ideas?\n"));
            let report = sections.collect::<String>();
            sandbox.write("issue.md", &report);
            assert_eq!(
                loud(&sandbox, &["issue.md"]),
                ["dropped-value support_istio"],
                "{report}"
            );
        }
    }
}

#[test]
fn the_literals_in_a_folder_stand_for_a_plan() {
    let sandbox = Sandbox::new();
    sandbox.write("t.log", HUAWEI);
    sandbox.write(
        "infra/main.tf",
        "module \"k8s\" {\n  source = \"./k8s\"\n}\n",
    );
    sandbox.write("infra/k8s/main.tf", CONFIGURATION);
    let args = ["t.log", "--config", "infra"];
    assert_eq!(loud(&sandbox, &args), ["dropped-value support_istio"]);

    sandbox.write("infra/k8s/main.tf", "resource {{");
    let refusal = sandbox
        .run(&[&["check"][..], &args].concat())
        .expect(2)
        .stderr;
    assert!(
        refusal.contains("main.tf: line 1 is not valid HCL"),
        "{refusal}"
    );
}

#[test]
fn a_body_that_was_cut_or_masked_causes_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.json",
        r#"{"required": ["size"], "properties": {"size": {"type": "integer"}}}"#,
    );
    for body in [
        "{\n \"name\": \"a",
        r#"{"size": "***"}"#,
        r#"{"***":"***"}"#,
        "Not logging because it is large",
    ] {
        sandbox.write("t.log", format!("API Request URL: POST https://api.test/a\nAPI Request Headers:\nContent-Type: application/json\nAPI Request Body: {body}"));
        let report = sandbox
            .run(&["check", "t.log", "--schema", "s.json", "--format", "json"])
            .expect(0)
            .json();
        assert_eq!(findings(&report), NONE, "{body}");
        assert!(
            sandbox
                .run(&["show", "t.log", "1", "--format", "json"])
                .json()["request"]["flaw"]
                .is_string()
        );
    }
}

#[test]
fn a_log_without_http_says_what_to_run_instead() {
    let sandbox = Sandbox::new();
    sandbox.write("t.log", HUAWEI.lines().next().unwrap());
    assert!(
        sandbox
            .run(&["check", "t.log"])
            .expect(2)
            .stderr
            .contains("no HTTP calls in it")
    );
}

#[test]
fn a_log_that_was_copied_from_a_web_page_keeps_its_error() {
    let sandbox = Sandbox::new();
    let line =
        "2026-03-10T09:00:02.000Z [ERROR] vertex \"acme_box.one\" error: creating box: no room";
    sandbox.write("web.log", line.replace(' ', "\u{a0}"));
    let stdout = sandbox.run(&["check", "web.log"]).expect(1).stdout;
    assert!(
        stdout.contains("no room") && stdout.contains("acme_box.one"),
        "{stdout}"
    );
}
