//! Traffic that tfwire changed, or that a log only guesses at, is no evidence against anyone.

use serde_json::{Value, json};

use super::{Run, rules};
use crate::diagnosis::finding::Blame;
use crate::model::exchange::{Alteration, Change, Response};

/// The pool is configured with `is_public = false`, sent `sent`, and the API has `held`.
fn run(sent: bool, held: bool) -> Run {
    let pool =
        |is_public| json!({"id": "pool-1", "name": "web", "is_public": is_public, "size": 3});
    let resource = json!({
        "address": "acme_pool.web", "unknown": ["/id"], "state": pool(held),
        "configured": {"name": "web", "is_public": false, "size": 3},
    });
    let calls: Vec<Value> = vec![
        json!({"request": "POST https://api.test/pools", "body": {"name": "web", "is_public": sent, "size": 3}, "response": {"id": "pool-1"}}),
        json!({"request": "GET https://api.test/pools/pool-1", "response": pool(held)}),
    ];
    Run::scripted(vec![resource], calls).tapped()
}

fn edited(mut run: Run, pointer: &str) -> Run {
    let changes = vec![Change::Set {
        pointer: pointer.into(),
    }];
    run.exchanges[0].request.experiment = Some(Box::new(Alteration {
        changes,
        original: None,
    }));
    run
}

#[test]
fn only_the_field_that_an_experiment_set_is_provoked() {
    for (pointer, provoked, blame) in [
        ("/is_public", true, Blame::Unknown),
        ("/size", false, Blame::Provider),
    ] {
        let finding = edited(run(true, true), pointer).report().findings.remove(0);
        assert_eq!((finding.provoked, finding.blame), (provoked, blame));
    }
}

#[test]
fn the_verdict_confirms_only_a_configured_value_that_the_api_took() {
    for (sent, held, verdict) in [
        (
            false,
            false,
            "the API has false: the provider's fault is confirmed.",
        ),
        (
            false,
            true,
            "the API ignores it all the same: it has true, not false.",
        ),
        (true, true, "the API has true."),
    ] {
        let remarks = edited(run(sent, held), "/is_public")
            .report()
            .coverage
            .remarks;
        assert_eq!(
            remarks,
            [format!("experiment: with `is_public` sent, {verdict}")]
        );
    }
}

#[test]
fn the_api_is_not_blamed_for_an_answer_that_was_recorded_for_another_request() {
    let mut run = run(false, true);
    assert_eq!(rules(&run.report()), ["ignored-value"]);
    let headers = &mut run.exchanges[0].response.as_mut().unwrap().headers;
    headers
        .0
        .push((Response::REPLAY_HEADER.into(), Response::SUBSTITUTED.into()));
    assert_eq!(run.report().findings, []);
}

#[test]
fn the_api_is_not_blamed_for_an_answer_that_a_log_may_have_paired_wrongly() {
    let mut run = run(false, true);
    run.exchanges[1].response.as_mut().unwrap().guessed = true;
    assert!(
        run.report()
            .findings
            .iter()
            .all(|finding| finding.blame != Blame::Api)
    );
}
