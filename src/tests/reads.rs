//! What a refresh or an import should have stored, and what a plan remembers of secrets.

use serde_json::{Value, json};

use super::{Run, moment, verdicts};
use crate::diagnosis::memory;
use crate::model::resource::{Action, Phase, Source};
use crate::model::traffic::Traffic;

/// A refresh that gets this answer and goes from `before` to `after`, and the plan that follows.
fn review([before, after, configured]: [&Value; 3], answer: Value) -> Run {
    let refresh =
        json!({"address": "acme_pool.web", "phase": "read", "prior": before, "state": after});
    let plan = json!({"address": "acme_pool.web", "phase": "plan", "prior": after, "configured": configured});
    let read = json!({"request": "GET https://api.test/pools/web", "response": answer});
    let mut run = Run::scripted(vec![refresh, plan], vec![read]).tapped();
    run.changes[0].action = Action::Read;
    run.changes[1].planned = run.changes[1].configured.clone();
    for change in &mut run.changes {
        if let Source::Tap(call) = &mut change.source {
            (call.started, call.ended) = (moment(100), moment(102));
        }
    }
    run.exchanges[0].request.time = moment(101);
    Run::new(run.exchanges, run.changes)
}

#[test]
fn an_object_with_no_id_in_its_answer_is_held_against_it() {
    let state = json!({"id": "global", "algorithm": "binpack", "allows_overcommit": true});
    let answer = |flag| json!({"Algorithm": "binpack", "AllowsOvercommit": flag});
    assert_eq!(
        verdicts(&review([&state; 3], answer(false))),
        ["misread-value provider allows_overcommit"]
    );
    assert_eq!(verdicts(&review([&state; 3], answer(true))), [""; 0]);
}

#[test]
fn a_number_may_come_from_a_field_with_a_longer_name() {
    let state = json!({"id": "web", "edit_number": 50});
    let answer = |own| json!({"id": "web", "EditNumber": 59, "PoolEditNumber": own});
    assert_eq!(verdicts(&review([&state; 3], answer(50))), [""; 0]);
    assert_eq!(
        verdicts(&review([&state; 3], answer(51))),
        ["misread-value provider edit_number"]
    );
}

#[test]
fn a_field_of_another_attribute_does_not_account_for_an_unread_one() {
    let state =
        json!({"id": "web", "wanted": [{"rack": "rack-1"}], "actual": [{"rack": "rack-1"}]});
    let answer =
        json!({"id": "web", "wanted": [{"rack": "rack-7"}], "actual": [{"rack": "rack-1"}]});
    assert_eq!(
        verdicts(&review([&state; 3], answer)),
        ["misread-value provider wanted.0.rack"]
    );
}

#[test]
fn an_import_that_lacks_a_value_is_a_warning_if_that_replaces_the_object() {
    let (state, configured) = (
        json!({"id": "web", "image": null}),
        json!({"id": "web", "image": "debian"}),
    );
    for (forcing, expected) in [
        (
            Some("/image".to_owned()),
            &["misread-value provider image"][..],
        ),
        (None, &[]),
    ] {
        let mut run = review([&state, &state, &configured], json!({"id": "web"}));
        run.changes[1].forces_replacement.extend(forcing);
        let mut import = run.changes[0].clone();
        import.phase = Phase::Import;
        run.changes.insert(0, import);
        assert_eq!(verdicts(&run), expected);
    }
}

#[test]
fn an_item_that_stays_beside_a_new_one_is_remembered_though_it_is_secret() {
    let users = |numbers: &[u8]| json!({"id": "web", "users": Vec::from_iter(numbers.iter().map(|own| format!("REDACTED0000000{own}")))});
    let update = json!({"address": "acme_pool.web", "prior": users(&[1, 2]), "configured": users(&[1, 3]), "state": users(&[1, 3])});
    let calls = vec![
        json!({"request": "PUT https://api.test/pools/web", "body": users(&[1, 2, 3]), "status": 204}),
        json!({"request": "GET https://api.test/pools/web", "response": users(&[1, 2, 3])}),
    ];
    let apply = Run::scripted(vec![update], calls).tapped();
    assert_eq!(verdicts(&apply), ["uncleared-value provider users"]);

    let (wanted, held) = (users(&[4, 6]), users(&[4, 5, 6]));
    let mut plan = review([&wanted, &held, &wanted], held.clone());
    plan.changes[1] = memory::recall([&apply as &dyn Traffic].into_iter(), &plan).remove(0);
    assert_eq!(verdicts(&plan), ["uncleared-value provider users"]);
}

#[test]
fn an_update_that_is_planned_though_nothing_changed_since_the_apply_is_the_providers() {
    let pool = |size| json!({"id": "web", "size": size, "revision": 1});
    let create = json!({"address": "acme_pool.web", "configured": {"size": 2}, "state": pool(2)});
    let post =
        json!({"request": "POST https://api.test/pools", "body": {"size": 2}, "response": pool(2)});
    let apply = Run::scripted(vec![create], vec![post]).tapped();

    let mut plan = review([&pool(2), &pool(2), &json!({"size": 2})], pool(2));
    plan.changes[1].planned.value = json!({"id": "web", "size": 2, "revision": null});
    plan.changes[1].planned.unknown.insert("/revision".into());
    assert_eq!(verdicts(&plan), [""; 0], "a first plan may follow an edit");
    plan.changes[1] = memory::recall([&apply as &dyn Traffic].into_iter(), &plan).remove(0);
    assert_eq!(verdicts(&plan), ["perpetual-diff provider revision"]);
}

#[test]
fn a_plan_against_the_configuration_is_named_unless_the_sdk_is_excused() {
    let state = json!({"id": "web", "image": "debian"});
    let planning = |image: &str, strict| {
        let mut run = review([&state, &state, &json!({"image": "alpine"})], state.clone());
        let plan = &mut run.changes[1];
        plan.schema =
            serde_json::from_value(json!([{"path": "image", "type": "string", "optional": true}]))
                .unwrap();
        (plan.planned.value, plan.strict) = (json!({"id": "web", "image": image}), strict);
        verdicts(&run)
    };
    assert_eq!(
        planning("fedora", true),
        ["unexplained-failure provider image"]
    );
    assert_eq!(planning("Alpine", true), planning("fedora", true));
    assert_eq!(planning("alpine", true), [""; 0]);
    assert!(!planning("fedora", false).contains(&"unexplained-failure provider image".to_owned()));
}
