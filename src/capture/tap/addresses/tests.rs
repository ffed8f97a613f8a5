use serde_json::json;

use super::*;
use crate::model::resource::Diagnostic;

const WRITTEN: &str =
    "NodeAbstractResourceInstance.writeResourceInstanceState: writing state object for";
const REFRESH: &str = "NodeAbstractResourceInstance.refresh for";

fn in_walk(walk: &str) -> Addresses {
    let mut addresses = Addresses::default();
    log(&mut addresses, &[&format!("Starting graph walk: {walk}")]);
    addresses
}

fn log(addresses: &mut Addresses, lines: &[&str]) {
    for line in lines {
        addresses.read(&format!("2026-01-01T00:00:00.000Z [TRACE] {line}\n"));
    }
}

/// With the same state at every step.
fn call(phase: Phase, id: &str) -> ResourceChange {
    let state = Values {
        value: json!({"id": id}),
        ..Values::default()
    };
    ResourceChange {
        type_name: "a_b".into(),
        phase,
        configured: state.clone().into(),
        prior: state.clone().into(),
        new: state.into(),
        ..ResourceChange::default()
    }
}

/// Lets the answer through, after which Terraform logs `lines`.
fn answer(addresses: &mut Addresses, mut call: ResourceChange, lines: &[&str]) -> Option<String> {
    assert!(addresses.watch(&call));
    log(addresses, lines);
    if let Watched::Address(address) = addresses.watched() {
        call.address = Some(address);
    }
    addresses.end_watch(&mut call);
    addresses.learn(&call);
    call.address
}

#[test]
fn a_state_write_names_only_a_step_that_is_open_and_of_the_type() {
    let (mut addresses, key) = (in_walk("walkApply"), r#"module.data.a_b.c["x.y \" z"]"#);
    for address in [key, "a_b.d", "a_c.f"] {
        log(&mut addresses, &[&format!("Starting apply for {address}")]);
    }
    assert_eq!(addresses.claim(&call(Phase::Apply, "1")), None);
    let writes = ["a_b.e", "a_c.f", key, key].map(|address| format!("{WRITTEN} {address}"));
    let writes = writes.each_ref().map(String::as_str);
    assert_eq!(
        answer(&mut addresses, call(Phase::Apply, "1"), &writes).unwrap(),
        key
    );
    assert_eq!(addresses.claim(&call(Phase::Apply, "2")).unwrap(), "a_b.d");
}

#[test]
fn a_state_tells_later_calls_apart_unless_two_resources_share_it() {
    let mut addresses = in_walk("walkPlan");
    for (name, id) in [("x", "1"), ("y", "2"), ("z", "2")] {
        let opened = format!("upgradeResourceStateTransform: address: a_b.{name}");
        log(&mut addresses, &[&opened]);
        let next = [WRITTEN, REFRESH].map(|line| format!("{line} a_b.{name}"));
        answer(
            &mut addresses,
            call(Phase::Other, id),
            &[&next[0], &next[1]],
        )
        .unwrap();
    }
    assert_eq!(addresses.claim(&call(Phase::Read, "2")), None);
    assert_eq!(addresses.claim(&call(Phase::Read, "1")).unwrap(), "a_b.x");
}

#[test]
fn the_plan_of_a_create_or_a_replacement_is_not_taken_for_the_awaited_one() {
    let mut addresses = in_walk("walkPlan");
    for name in ["new", "replaced", "kept"] {
        log(
            &mut addresses,
            &[&format!("Re-validating config for \"a_b.{name}\"")],
        );
    }
    let mut replacement = call(Phase::Plan, "1");
    replacement.forces_replacement.insert("/name".into());
    assert!(!addresses.watch(&replacement));
    let lines = [
        "writeChange: recorded Create change for a_b.new",
        "writeChange: recorded DeleteThenCreate change for a_b.replaced",
        "writeChange: recorded NoOp change for a_b.kept",
    ];
    assert_eq!(
        answer(&mut addresses, call(Phase::Plan, "1"), &lines).unwrap(),
        "a_b.kept"
    );
    assert_eq!(
        addresses.of_replacement(&replacement).unwrap(),
        "a_b.replaced"
    );
}

#[test]
fn resources_that_fail_alike_are_named_in_turn_and_silence_is_waited_for_once() {
    let failure = || ResourceChange {
        diagnostics: vec![Diagnostic::error("Too long", String::new())],
        ..call(Phase::Validate, "1")
    };
    let mut addresses = in_walk("walkValidate");
    let first = r#"vertex "a_b.c[\"k\"]" error: Too long"#;
    assert_eq!(
        answer(&mut addresses, failure(), &[first]).unwrap(),
        r#"a_b.c["k"]"#
    );
    let lines = [
        first,
        r#"vertex "a_b.c (expand)" error: Too long"#,
        r#"vertex "a_b.e" error: Bad name"#,
        r#"vertex "a_b.d (orphan)" error: Too long"#,
    ];
    assert_eq!(answer(&mut addresses, failure(), &lines).unwrap(), "a_b.d");
    assert_eq!(answer(&mut addresses, failure(), &[]), None);
    assert!(!addresses.watch(&failure()));
}

#[test]
fn a_create_is_named_only_beside_an_orphan_and_never_after_a_replacement() {
    let mut addresses = in_walk("walkPlan");
    let create = || ResourceChange {
        prior: Default::default(),
        ..call(Phase::Plan, "x")
    };
    assert!(!addresses.watch(&create()));
    log(
        &mut addresses,
        &["OrphanResourceInstanceTransformer: adding single-instance orphan node for a_b.old"],
    );
    // The log has yet to name the first one.
    assert!(!addresses.watch(&create()));
    log(
        &mut addresses,
        &[
            "writeChange: recorded Create change for a_b.one",
            "writeChange: recorded Create change for a_b.two",
        ],
    );
    assert_eq!(
        answer(
            &mut addresses,
            create(),
            &["writeChange: recorded DeleteThenCreate change for a_b.same"]
        ),
        None
    );
    assert_eq!(
        answer(
            &mut addresses,
            create(),
            &["writeChange: recorded Create change for a_b.new"]
        )
        .as_deref(),
        Some("a_b.new")
    );
}

#[test]
fn a_destroy_discards_the_removals_of_the_plan_before_it() {
    let mut addresses = in_walk("walkPlan");
    log(
        &mut addresses,
        &["writeChange: recorded DeleteThenCreate change for a_b.c"],
    );
    assert_eq!(addresses.take_removals(false), []);
    log(
        &mut addresses,
        &[
            "Starting graph walk: walkPlanDestroy",
            "writeChange: recorded Delete change for a_b.c",
            "writeChange: recorded Delete change for data.a_b.c",
        ],
    );
    assert_eq!(
        addresses.take_removals(true),
        [("a_b.c".into(), RemovalManner::Requested)]
    );
}
