//! Reports as people paste them.

use serde_json::Value;

use crate::support::Sandbox;

const PREFIX: &str = "2026-03-10T09:00:02.000Z [DEBUG] provider.terraform-provider-acme_v1.0.0:";
const HEDGE: &str = "```hcl\nresource \"acme_hedge\" \"north\" {\n  name   = \"beech\"\n  height = 0\n  shape  = \"round\"\n}\n```\n";

fn dump(request: &str, sent: &str, status: &str, returned: &str) -> String {
    let rule = "-".repeat(53);
    format!(
        "{PREFIX} API Request Details:\n---[ REQUEST ]---\n{request} HTTP/1.1\nHost: api.garden.test\n\n{sent}\n{rule}\n\
         {PREFIX} API Response Details:\n---[ RESPONSE ]---\nHTTP/1.1 {status}\n\n{returned}\n{rule}\n"
    )
}

fn boxed(summary: &str, detail: &str) -> String {
    format!(
        "```\n╷\n│ Error: {summary}\n│ \n│   with acme_hedge.north,\n│   on main.tf line 1, in resource \"acme_hedge\" \"north\":\n│ \n│ {detail}\n╵\n```\n"
    )
}

/// Each error and warning as `rule blame resource attribute: message`, with its help.
fn loud(report: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("issue.md", report);
    let report = sandbox
        .run(&[
            "check",
            "issue.md",
            "--format",
            "json",
            "--fail-on",
            "never",
        ])
        .expect(0)
        .json();
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|own| own["severity"] != "note");
    let line = |own: &Value| {
        let [rule, blame, resource, attribute, message, help] =
            ["rule", "blame", "resource", "attribute", "message", "help"]
                .map(|key| own[key].as_str().unwrap_or("-"));
        format!("{rule} {blame} {resource} {attribute}: {message} | {help}")
    };
    findings.map(line).collect()
}

#[track_caller]
fn assert_only(report: &str, parts: &[&str]) {
    let found = loud(report);
    assert!(
        found.len() == 1 && parts.iter().all(|part| found[0].contains(part)),
        "{found:#?}\nin\n{report}"
    );
}

#[test]
fn a_call_within_an_error_is_a_call() {
    let body = r#"{"code":"H7","message":"no room there"}"#;
    for said in [
        format!(
            "Bad request with: [POST https://api.garden.test/v1/hedges], error message: {body}"
        ),
        format!(
            "Expected HTTP response code [201] when accessing [POST https://api.garden.test/v1/hedges], but got 400 instead: {body}"
        ),
        format!("POST \"https://api.garden.test/v1/hedges\": 400 Bad Request {body}"),
        format!("[POST /v1/hedges][400] postHedgesBadRequest {body}"),
        format!("error sending POST request to /v1/hedges: 400 Bad Request. Response body: {body}"),
        "URL: POST https://api.garden.test/v1/hedges\n│ Code: 400. Errors:\n│ \n│ * no room there"
            .to_owned(),
    ] {
        assert_only(
            &boxed("it went wrong", &said),
            &[
                "api-error",
                "acme_hedge.north",
                "POST /v1/hedges was refused: 400",
                "no room there",
            ],
        );
    }
}

#[test]
fn the_step_that_failed_is_named_only_where_something_shows_it() {
    for (before, summary, step) in [
        ("", "no luck", "the resource failed"),
        ("", "error deleting the hedge", "the delete failed"),
        ("", "error reading the hedge", "the refresh failed"),
        (
            "acme_hedge.north: Modifying... [id=7]\n",
            "no luck",
            "the update failed",
        ),
    ] {
        assert_only(&format!("{before}{}", boxed(summary, "")), &[step]);
    }
}

#[test]
fn an_inconsistent_result_gives_both_values_and_accuses_a_request_only_if_there_is_one() {
    let detail = "When applying changes to acme_hedge.north, provider \"acme\" produced an unexpected new value: .height: was\n│ cty.NumberIntVal(0), but now cty.NumberIntVal(3).";
    let error = boxed("Provider produced inconsistent result after apply", detail);
    assert_only(
        &format!("{HEDGE}{error}"),
        &["perpetual-diff", "height", "planned as 0 and stored as 3"],
    );
    let log = dump(
        "POST /v1/hedges",
        r#"{"name":"beech","shape":"round"}"#,
        "200 OK",
        r#"{"id":"h1","name":"beech","shape":"round","height":3}"#,
    );
    assert_only(
        &format!("{HEDGE}{log}{error}"),
        &["dropped-value provider acme_hedge.north height"],
    );
}

#[test]
fn quoting_the_old_plan_layout_and_a_cut_first_line_change_nothing() {
    let answer = r#"{"id":"h1","name":"beech","height":0,"shape":"ROUND"}"#;
    let log = dump(
        "POST /v1/hedges",
        r#"{"name":"beech","height":0,"shape":"round"}"#,
        "200 OK",
        answer,
    ) + &dump("GET /v1/hedges/h1", "", "200 OK", answer);
    let plan = "```\n  # acme_hedge.north will be updated in-place\n  ~ resource \"acme_hedge\" \"north\" {\n      ~ shape = \"ROUND\" -> \"round\"\n    }\n```\n";
    let clean = format!("{HEDGE}{log}{plan}");
    assert_only(
        &clean,
        &["normalized-value provider acme_hedge.north shape"],
    );
    let quoted = |text: &str| String::from_iter(text.lines().map(|line| format!("> {line}\r\n")));
    for other in [
        quoted(&clean),
        quoted(&quoted(&clean)),
        clean.replace('\n', "\n2026-03-10T09:00:02.1234567Z "),
        clean.replace('\n', "\n[2026-03-10T09:00:02.123Z] "),
        format!(
            "{HEDGE}{log}```\n  ~ acme_hedge.north\n      shape: \"ROUND\" => \"round\"\n```\n"
        ),
        format!("{HEDGE}```\n{}{plan}", log.split_once('\n').unwrap().1),
    ] {
        assert_eq!(loud(&other), loud(&clean), "{other}");
    }
}

#[test]
fn causes_in_plain_sight_are_named() {
    let gap = dump(
        "GET /v1/gardens//hedges",
        "",
        "400 Bad Request",
        r#"{"message":"no garden is called hedges"}"#,
    );
    assert_only(
        &(gap + &boxed("no garden is called hedges", "")),
        &["api-error provider", "empty segment after `gardens`"],
    );
    let page = dump(
        "GET /hedges/h1",
        "",
        "200 OK",
        "<html><title>Sign in</title></html>",
    );
    assert_only(
        &(page + &boxed("invalid character '<' looking for beginning of value", "")),
        &["malformed-body", "HTML, \"Sign in\""],
    );
    let body = r#"{"name":"beech","height":0,"shape":""}"#;
    let blank = dump(
        "POST /v1/hedges",
        body,
        "400 Bad Request",
        r#"{"message":"that must not be blank"}"#,
    );
    assert_only(
        &format!(
            "{HEDGE}{blank}{}",
            boxed("creating: that must not be blank", "")
        ),
        &["altered-value provider acme_hedge.north shape"],
    );
}

#[test]
fn a_value_that_is_not_a_literal_is_unknown_only_to_validation() {
    let report = |address: &str, expression: &str| {
        let error = boxed("bad shape", "")
            .replace("north,", address)
            .replace("│ \n│ \n╵", &format!("│    2:   shape = {expression}\n╵"));
        loud(&format!(
            "resource \"acme_hedge\" \"north\" {{\n  shape = {expression}\n}}\n{error}"
        ))
        .concat()
    };
    assert!(report("north,", "each.value").starts_with("rejected-unknown provider"));
    assert!(report("north[\"a\"],", "each.value").starts_with("unexplained-failure unknown"));
    assert!(report("north,", "var.shape").starts_with("unexplained-failure unknown"));
}

#[test]
fn what_was_not_read_is_said_and_the_end_is_not_no_findings() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.log",
        dump("GET /v1/hedges", "", "200 OK", "[]")
            + &format!("{PREFIX} [DEBUG] calling => POST https://api.garden.test/v1/ponds\n"),
    );
    let said = sandbox.run(&["check", "t.log"]).expect(0).stdout;
    assert!(
        said.contains("were not understood: 1") && !said.contains("no findings"),
        "{said}"
    );
}
