//! A fault keeps its one finding, and a healthy run stays quiet, whatever else is different.

mod bodies;
mod sequels;
mod setting;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Run, verdicts};
use setting::TestedSetting;

/// What the attribute under test is at each step.
#[derive(Clone, Copy)]
enum Held {
    Wanted,
    Other,
    Nothing,
    /// The value of the next block, which gets this one's in turn.
    Crossed,
}

use Held::*;

/// One apply. It is an update if there is a `prior` value, and otherwise a create.
struct Apply {
    prior: Option<Held>,
    configured: Held,
    sent: Held,
    returned: Held,
    stored: Held,
}

const CREATE: Apply = Apply {
    prior: None,
    configured: Wanted,
    sent: Wanted,
    returned: Wanted,
    stored: Wanted,
};
const UPDATE: Apply = Apply {
    prior: Some(Other),
    ..CREATE
};
const URL: &str = "https://api.test/pools";

impl Apply {
    fn run(&self, setting: &TestedSetting) -> Run {
        let (body, object) = (setting.values(self.sent), setting.state(self.returned));
        let (resource, request) = match self.prior {
            None => (json!({"unknown": ["/id"]}), format!("POST {URL}")),
            Some(prior) => (
                json!({"prior": setting.state(prior), "defaults": {"id": setting::ID}}),
                format!("PUT {URL}/{}", setting::ID),
            ),
        };
        let resource = resource_with(
            resource,
            setting.values(self.configured),
            setting.state(self.stored),
        );
        let calls = vec![
            json!({"request": request, "body": body, "response": {"id": setting::ID}}),
            read_of(object),
        ];
        setting.dress(Run::scripted(vec![resource], calls).tapped())
    }
}

fn resource_with(mut resource: Value, configured: Value, state: Value) -> Value {
    resource["address"] = "acme_pool.web".into();
    (resource["configured"], resource["state"]) = (configured, state);
    resource
}

fn read_of(object: Value) -> Value {
    json!({"request": format!("GET {URL}/{}", setting::ID), "response": object})
}

fn assert_verdict(run: Run, setting: &TestedSetting, rule_and_blame: &str) {
    assert_eq!(
        verdicts(&run),
        [format!("{rule_and_blame} {}", setting.path())]
    );
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(27), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_healthy_apply_is_quiet(setting in setting::any()) {
        let cleared = Apply { configured: Nothing, sent: Nothing, returned: Nothing, stored: Nothing, ..UPDATE };
        for apply in [CREATE, UPDATE, cleared] {
            assert_eq!(verdicts(&apply.run(&setting)), [""; 0]);
        }
    }

    #[test]
    fn a_value_that_is_never_sent(setting in setting::any()) {
        for base in [CREATE, UPDATE] {
            let apply = Apply { sent: Nothing, returned: Other, stored: Other, ..base };
            assert_verdict(apply.run(&setting), &setting, "dropped-value provider");
        }
    }

    #[test]
    fn a_value_that_is_sent_as_another(setting in setting::any()) {
        let apply = Apply { sent: Other, returned: Other, stored: Other, ..CREATE };
        assert_verdict(apply.run(&setting), &setting, "altered-value provider");
    }

    #[test]
    fn a_value_that_the_api_ignores(setting in setting::any()) {
        for base in [CREATE, UPDATE] {
            let apply = Apply { returned: Other, stored: Other, ..base };
            assert_verdict(apply.run(&setting), &setting, "ignored-value api");
        }
    }

    #[test]
    fn a_value_that_is_stored_as_another(setting in setting::any()) {
        let apply = Apply { stored: Other, ..CREATE };
        assert_verdict(apply.run(&setting), &setting, "misread-value provider");
    }

    #[test]
    fn a_value_that_is_never_cleared(setting in setting::any().prop_filter("a zero", TestedSetting::can_be_cleared)) {
        let apply = Apply { configured: Nothing, sent: Nothing, returned: Other, stored: Other, ..UPDATE };
        assert_verdict(apply.run(&setting), &setting, "uncleared-value provider");
    }

    #[test]
    fn two_blocks_whose_values_are_crossed(setting in setting::any().prop_filter("one block", TestedSetting::can_be_crossed)) {
        let run = Apply { sent: Crossed, returned: Crossed, stored: Crossed, ..CREATE }.run(&setting);
        let found = Vec::from_iter(verdicts(&run).iter().map(|own| own.replace(char::is_numeric, "")));
        assert_eq!(found, [format!("altered-value provider {}", setting.path().replace(char::is_numeric, ""))]);
    }
}
