//! A blame, a command and a piece of advice each need evidence.

use serde_json::{Value, json};

use super::{Run, loud, moment, verdicts};
use crate::diagnosis::finding::{Blame, Finding};
use crate::model::resource::{Action, Diagnostic, Phase, Source};

/// A create of a pool, which makes these calls and fails.
fn failing(calls: Vec<Value>, error: Diagnostic) -> Run {
    let configured = json!({"name": "web", "max_size": 900, "team": "shop-team"});
    let resource = json!({"address": "acme_pool.web", "configured": configured, "defaults": {"note": null}, "unknown": ["/id"]});
    let mut run = Run::scripted(vec![resource], calls).tapped();
    run.changes[0].diagnostics.push(error);
    run
}

fn error(summary: &str) -> Diagnostic {
    Diagnostic::error(summary, String::new())
}

fn post(status: u16, response: Value) -> Value {
    let body = json!({"name": "web", "max_size": 900, "team": "shop-team", "note": ""});
    json!({"request": "POST https://api.test/pools", "body": body, "status": status, "response": response})
}

fn only_finding(run: &Run) -> Finding {
    let report = run.report();
    let [only] = loud(&report)[..] else {
        panic!("{:#?}", report.findings)
    };
    only.clone()
}

#[test]
fn a_refusal_is_blamed_by_its_message_whatever_its_status() {
    for (status, message, blame, help) in [
        (
            500,
            "max_size is out of range",
            Blame::Config,
            "objects to `max_size`",
        ),
        (500, "Something went wrong", Blame::Api, "Try again"),
        (
            403,
            "The security token has expired",
            Blame::Config,
            "renew",
        ),
        (
            403,
            "Not authorized to perform: pool:Create with an explicit deny in a policy",
            Blame::Config,
            "no added permission",
        ),
        (
            400,
            "The account has reached its quota for this month",
            Blame::Config,
            "A quota is used up",
        ),
    ] {
        let finding = only_finding(&failing(
            vec![post(status, json!({"message": message}))],
            error(message),
        ));
        assert_eq!(
            (finding.rule.name(), finding.blame),
            ("api-error", blame),
            "{message}"
        );
        assert!(
            finding.help.as_ref().unwrap().contains(help),
            "{finding:#?}"
        );
    }
}

#[test]
fn a_gateways_page_does_not_blame_the_credentials() {
    let mut run = failing(
        vec![post(403, json!("<title>Access blocked</title>"))],
        error("403"),
    );
    let headers = &mut run.exchanges[0].response.as_mut().unwrap().headers;
    headers
        .0
        .push(("content-type".into(), "text/html; charset=utf-8".into()));
    assert_eq!(only_finding(&run).blame, Blame::Unknown);
}

#[test]
fn a_value_that_was_not_in_the_request_is_not_called_sent() {
    let call = json!({"request": "POST https://api.test/pools", "body": {"name": "web"}, "status": 404, "response": {"message": "Choose a team first"}});
    let finding = only_finding(&failing(vec![call], error("Choose a team first")));
    assert!(
        !format!("{finding:?}").contains("sent as configured"),
        "{finding:#?}"
    );
}

#[test]
fn a_job_that_is_running_has_not_ended() {
    let poll = json!({"request": "GET https://api.test/jobs/job-1", "response": {"id": "job-1", "status": "RUNNING"}});
    let calls = [vec![post(202, json!({"job_id": "job-1"}))], vec![poll; 4]].concat();
    let mut run = failing(calls, error("timeout while waiting"));
    run.changes[0].new = run.changes[0].configured.clone();
    let finding = only_finding(&run);
    assert_eq!(
        (finding.rule.name(), finding.blame),
        ("stuck-polling", Blame::Api)
    );
}

#[test]
fn an_empty_id_or_url_that_the_server_ignores_is_no_fault() {
    let state = json!({"id": "pool-1", "name": "web", "url": "https://api.test/pools/pool-1"});
    let resource = json!({"address": "acme_pool.web", "prior": state, "configured": {"name": "web"}, "defaults": state, "state": state});
    let calls = vec![
        json!({"request": "GET https://api.test/pools/pool-1", "response": state}),
        json!({"request": "PUT https://api.test/pools/pool-1", "body": {"id": "", "name": "web", "url": ""}, "status": 204}),
    ];
    assert_eq!(
        Run::scripted(vec![resource], calls)
            .tapped()
            .report()
            .findings,
        []
    );
}

#[test]
fn an_import_is_offered_only_for_an_object_that_goes_by_its_id() {
    for (answer, is_offered) in [
        (json!({"id": "pool-1"}), true),
        (json!({"metadata": {"uid": "7d1c-44"}}), false),
    ] {
        let finding = only_finding(&failing(
            vec![post(201, answer)],
            error("unexpected status 201"),
        ));
        assert_eq!(
            finding
                .notes
                .concat()
                .contains("terraform import acme_pool.web"),
            is_offered,
            "{finding:#?}"
        );
    }
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let [sent, kept] = ["ends well", "ends badly"]
        .map(|end| json!({"name": "web", "motto": format!("{} {end}", "words ".repeat(40))}));
    let resource = json!({"address": "acme_pool.web", "configured": sent, "state": kept});
    let call = json!({"request": "POST https://api.test/pools", "body": sent, "response": kept});
    let message = only_finding(&Run::scripted(vec![resource], vec![call])).message;
    assert!(
        message.contains("ends well\"") && message.contains("ends badly\""),
        "{message}"
    );
}

#[test]
fn a_grpc_error_is_no_death_and_an_upgrade_is_no_read() {
    let finding = only_finding(&failing(
        Vec::new(),
        Diagnostic::error(Diagnostic::UNANSWERED, "cannot convert".into()),
    ));
    assert_eq!(
        (finding.rule.name(), finding.blame),
        ("unexplained-failure", Blame::Provider)
    );

    let mut run = failing(Vec::new(), error("missing expected {"));
    run.changes[0].phase = Phase::Other;
    assert!(
        only_finding(&run)
            .message
            .contains("the upgrade of the state")
    );
}

#[test]
fn a_crash_names_nulls_only_if_it_is_about_one() {
    for (panic, names_it) in [
        ("nil pointer dereference", true),
        ("lists must have one type", false),
    ] {
        let crash = Diagnostic::error(Diagnostic::CRASHED, format!("panic: {panic}"));
        let finding = only_finding(&failing(
            vec![post(201, json!({"id": "pool-1", "owner": null}))],
            crash,
        ));
        assert_eq!(
            finding.trail[0].text.contains("`owner`"),
            names_it,
            "{finding:#?}"
        );
    }
}

fn create(configured: Value, state: Value, calls: Vec<Value>) -> Run {
    let resource = json!({"address": "acme_pool.web", "configured": configured, "state": state});
    Run::scripted(vec![resource], calls).tapped()
}

#[test]
fn a_field_from_a_configured_text_is_the_users() {
    let refused = json!({"request": "PUT https://api.test/pools", "status": 400,
        "body": {"Pool": {"ID": "web", "Priority": 900}}, "response": {"message": "pool priority is out of range"}});
    for (spec, blame) in [
        ("pool {\n  priority = 900\n}", Blame::Config),
        ("pool {\n}", Blame::Provider),
    ] {
        let mut run = create(
            json!({"id": "web", "spec": spec}),
            Value::Null,
            vec![refused.clone()],
        );
        run.changes[0]
            .diagnostics
            .push(error("pool priority is out of range"));
        let finding = only_finding(&run);
        assert_eq!(
            (finding.blame, finding.pointer.as_deref()),
            (blame, Some("/Pool/Priority"))
        );
    }
}

#[test]
fn a_body_that_cannot_be_decoded_is_the_providers_unless_the_user_shaped_it() {
    let refused = json!({"request": "POST https://api.test/pools", "status": 400,
        "body": {"name": "web", "limit": [5]}, "response": {"message": "Cannot parse the JSON"}});
    for (configured, blame) in [
        (json!({"name": "web", "limit": [5]}), Blame::Provider),
        (
            json!({"name": "web", "body": r#"{"limit": [5]}"#}),
            Blame::Unknown,
        ),
    ] {
        let mut run = create(configured, Value::Null, vec![refused.clone()]);
        run.changes[0]
            .diagnostics
            .push(error("Cannot parse the JSON"));
        assert_eq!(only_finding(&run).blame, blame);
    }
}

#[test]
fn a_read_in_another_namespace_and_a_create_with_no_result_are_the_providers() {
    let made =
        json!({"request": "PUT https://api.test/pools?namespace=ci", "body": {"name": "web"}});
    let missed = json!({"request": "GET https://api.test/pool/web?namespace=shop", "status": 404});
    for (calls, expected) in [
        (vec![made, missed], "read-after-write provider -"),
        (
            vec![json!({"request": "GET https://api.test/me"})],
            "unexplained-failure provider -",
        ),
    ] {
        assert_eq!(
            verdicts(&create(json!({"name": "web"}), Value::Null, calls)),
            [expected]
        );
    }
}

#[test]
fn a_swallowed_not_found_and_a_null_lose_a_configured_value() {
    let values = json!({"id": "web", "users": ["ana", "dora"]});
    for (users, status, expected) in [
        (json!(["ana", "dora"]), 404, "api-error provider users"),
        (Value::Null, 204, "dropped-value provider users"),
    ] {
        let write = json!({"request": "PUT https://api.test/pools/web", "body": {"id": "web", "users": users},
            "status": status, "response": {"message": "No such user: dora"}});
        let mut run = create(values.clone(), values.clone(), vec![write]);
        run.changes[0].action = Action::Update;
        assert_eq!(verdicts(&run), [expected]);
    }
}

#[test]
fn an_update_that_fails_before_any_write_must_not_keep_a_value_that_is_never_read() {
    let pool = |version| json!({"id": "web", "version": version});
    let keeping = |stored| {
        let refresh = json!({"address": "acme_pool.web", "phase": "read", "prior": pool("1.2"), "state": pool("1.2")});
        let update = json!({"address": "acme_pool.web", "prior": pool("1.2"), "configured": {"version": "9.9"}, "state": pool(stored)});
        let read = json!({"request": "GET https://api.test/pools/web", "response": {"id": "web"}});
        let mut run = Run::scripted(vec![refresh, update], vec![read]).tapped();
        run.changes[0].action = Action::Read;
        if let Source::Tap(call) = &mut run.changes[1].source {
            (call.started, call.ended) = (moment(5), moment(6));
        }
        run.changes[1].diagnostics.push(error("no such release"));
        verdicts(&run).contains(&"misread-value provider version".to_owned())
    };
    assert!(keeping("9.9"));
    assert!(!keeping("1.2"));
}
