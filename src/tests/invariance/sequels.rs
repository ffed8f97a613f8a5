//! The faults that show in a plan, or only in the light of what came before it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Held::{self, *};
use super::setting::{self, ID, TestedSetting};
use super::{Apply, CREATE, URL, assert_verdict, read_of, resource_with};
use crate::diagnosis::memory;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Action, Diagnostic, Mode, Phase, Source, Values};
use crate::model::traffic::Traffic;
use crate::tests::{Run, moment, verdicts};

/// A refresh from the state `before` that finds the value `now`, and the plan after it.
fn review(setting: &TestedSetting, [before, now, configured, planned]: [Held; 4]) -> Run {
    let refresh = resource_with(
        json!({"phase": "read", "prior": setting.state(before)}),
        Value::Null,
        setting.state(now),
    );
    let plan = resource_with(
        json!({"phase": "plan", "prior": setting.state(now)}),
        setting.values(configured),
        Value::Null,
    );
    let mut run = Run::scripted(vec![refresh, plan], vec![read_of(setting.state(now))]).tapped();
    run.changes[0].action = Action::Read;
    run.changes[1].planned = Values {
        value: setting.state(planned),
        ..Values::default()
    }
    .into();
    setting.dress(run)
}

/// The same run, so many milliseconds later and with its exchanges numbered on from there.
fn later(mut run: Run, by: u64) -> Run {
    let delay = moment(by).since(moment(0));
    for exchange in &mut run.exchanges {
        let id = ExchangeId(exchange.id().0 + by);
        (exchange.request.id, exchange.request.time) = (id, exchange.request.time.plus(delay));
        exchange.response.as_mut().unwrap().id = id;
    }
    for change in &mut run.changes {
        if let Source::Tap(call) = &mut change.source {
            (call.started, call.ended) = (call.started.plus(delay), call.ended.plus(delay));
        }
    }
    Run::new(run.exchanges, run.changes)
}

fn joined(first: Run, second: Run) -> Run {
    let second = later(second, 100);
    Run::new(
        [first.exchanges, second.exchanges].concat(),
        [first.changes, second.changes].concat(),
    )
}

/// The plan as `run` records it after the earlier run.
fn remembering(earlier: &Run, plan: Run) -> Run {
    let mut plan = later(plan, 100);
    for recalled in memory::recall([earlier as &dyn Traffic].into_iter(), &plan) {
        *plan.changes.last_mut().unwrap() = recalled;
    }
    plan
}

/// One call that the API answers so, and that ends in this error if there is one.
fn answered(setting: &TestedSetting, mut resource: Value, call: Value, error: &str) -> Run {
    resource["address"] = "acme_pool.web".into();
    let mut run = Run::scripted(vec![resource], vec![call]).tapped();
    run.changes[0]
        .diagnostics
        .extend((!error.is_empty()).then(|| Diagnostic::error(error, String::new())));
    setting.dress(run)
}

fn gone(method: &str) -> Value {
    json!({"request": format!("{method} {URL}/{ID}"), "status": 404, "response": {"message": "No such pool here"}})
}

fn with_other_value() -> impl Strategy<Value = TestedSetting> {
    setting::any().prop_filter("a zero", TestedSetting::can_be_cleared)
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(28), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_plan_after_a_healthy_apply_is_quiet_with_or_without_an_edit(setting in setting::any()) {
        for value in [Wanted, Other] {
            let plan = review(&setting, [Wanted, Wanted, value, value]);
            assert_eq!(verdicts(&remembering(&CREATE.run(&setting), plan)), [""; 0]);
        }
    }

    #[test]
    fn a_value_that_is_lost_in_the_plan(setting in setting::any().prop_filter("a list", TestedSetting::is_scalar)) {
        assert_verdict(review(&setting, [Other, Other, Wanted, Other]), &setting, "dropped-value provider");
    }

    #[test]
    fn a_remembered_apply_explains_the_next_plan(setting in setting::any()) {
        for (sent, verdict) in [(Nothing, "dropped-value provider"), (Wanted, "ignored-value api")] {
            let apply = Apply { sent, returned: Other, stored: Other, ..CREATE }.run(&setting);
            let plan = || review(&setting, [Other, Other, Wanted, Wanted]);
            assert_verdict(remembering(&apply, plan()), &setting, verdict);
            assert_verdict(joined(apply, plan()), &setting, verdict);
        }
    }

    #[test]
    fn a_value_that_the_api_held_is_changed_outside(setting in setting::any()) {
        let plan = review(&setting, [Wanted, Other, Wanted, Wanted]);
        assert_verdict(remembering(&CREATE.run(&setting), plan), &setting, "outside-change unknown");
    }

    #[test]
    fn a_value_that_the_api_fills_in(setting in with_other_value()) {
        let apply = Apply { configured: Nothing, sent: Nothing, returned: Other, stored: Other, ..CREATE }.run(&setting);
        let plan = || review(&setting, [Other, Other, Nothing, Nothing]);
        assert_verdict(remembering(&apply, plan()), &setting, "perpetual-diff provider");
        assert_verdict(joined(apply, plan()), &setting, "perpetual-diff provider");
    }

    #[test]
    fn a_value_that_an_update_wipes(setting in with_other_value()) {
        let mut update = Apply { prior: Some(Other), configured: Nothing, sent: Nothing, returned: Nothing, stored: Other }.run(&setting);
        update.changes[0].planned = update.changes[0].prior.clone();
        assert_verdict(joined(review(&setting, [Other, Other, Nothing, Other]), update), &setting, "clobbered-value provider");
    }

    #[test]
    fn two_resources_that_write_one_list_at_once(setting in setting::any()) {
        let [own, mut other, mut old] = [(); 3].map(|()| setting.values(Wanted));
        (other["name"], old["name"]) = ("shop-back".into(), "shop-old".into());
        let read = |pools: &[&Value]| json!({"request": format!("GET {URL}"), "response": {"pools": pools}});
        let write = |pool: &Value| json!({"request": format!("PUT {URL}"), "body": {"pools": [old, pool]}, "status": 204});
        for (held, expected) in [(&[&old, &other][..], &["clobbered-value provider name"][..]), (&[&old, &own, &other], &[])] {
            let mut resources = [&own, &other].map(|values| resource_with(json!({}), values.clone(), values.clone()));
            resources[1]["address"] = "acme_pool.back".into();
            let calls = vec![read(&[&old]), read(&[&old]), write(&own), write(&other), read(held)];
            assert_eq!(verdicts(&setting.dress(Run::scripted(resources.into(), calls).tapped())), expected);
        }
    }

    #[test]
    fn an_object_that_is_gone(setting in setting::any()) {
        let (state, error) = (setting.state(Wanted), "No such pool here");
        let refresh = json!({"phase": "read", "prior": state, "state": state});
        assert_eq!(verdicts(&answered(&setting, refresh.clone(), gone("GET"), "")), ["outside-change provider -"]);
        assert_eq!(verdicts(&answered(&setting, refresh, gone("GET"), error)), ["api-error provider -"]);
        assert_eq!(verdicts(&answered(&setting, json!({"prior": state}), gone("DELETE"), error)), ["api-error provider -"]);
    }

    #[test]
    fn an_error_of_a_decoder_or_an_update_that_cannot_be_made(setting in setting::any()) {
        let update = json!({"prior": setting.state(Other), "configured": setting.values(Wanted), "defaults": {"id": ID}, "state": setting.state(Other)});
        for error in ["json: cannot unmarshal string into Go value of type int", "doesn't support update"] {
            let run = answered(&setting, update.clone(), read_of(setting.state(Other)), error);
            let found = verdicts(&run);
            assert!(matches!(&found[..], [only] if only.starts_with("unexplained-failure provider")), "{found:?}");
        }
    }

    #[test]
    fn a_data_source_that_takes_the_wrong_object(setting in setting::any()) {
        let mut other = setting.state(Other);
        (other["id"], other["name"]) = ("pool-9".into(), "shop-front-old".into());
        let list = json!({"request": format!("GET {URL}"), "response": {"pools": [other, setting.state(Wanted)]}});
        for (id, expected) in [(ID, &[][..]), ("pool-9", &["misread-value provider name"])] {
            let look_up = json!({"phase": "read", "configured": {"name": "shop-front"}, "state": {"id": id, "name": "shop-front"}});
            let mut run = answered(&setting, look_up, list.clone(), "");
            (run.changes[0].mode, run.changes[0].phase) = (Mode::Data, Phase::Read);
            assert_eq!(verdicts(&run), expected);
        }
    }
}
