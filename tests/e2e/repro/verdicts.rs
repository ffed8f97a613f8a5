//! What a replay says of another build than the recorded one.

use super::*;

fn exported(bug: &str, resources: &str) -> Reproduction {
    let reporter = Reporter::new(5);
    reporter
        .configure(resources)
        .run(bug, "apply -auto-approve");
    Reproduction::export(reporter.user, &[], CLIENT_SECRET)
}

#[test]
fn another_failure_is_not_the_same_finding() {
    let mut reproduction = exported(
        "missed-match",
        "data \"acme_image\" \"os\" {\n name = \"centos-6\"\n}\n",
    );
    let replay = |own: &Reproduction| own.replay_with_a_build(5, &[], "missed-match").stderr;
    assert!(replay(&reproduction).contains(": 1 still there."));
    // As if the reporter's build had failed for another reason.
    reproduction.0[2] = reproduction.0[2].replace("not found", "the catalogue is locked");
    let shown = replay(&reproduction);
    assert!(
        !shown.contains("still there") && shown.contains("1 new"),
        "{shown}"
    );
}

#[test]
fn a_fix_that_makes_one_more_call_gets_a_verdict() {
    let queue = "resource \"acme_queue\" \"q\" {\n name = \"orders\"\n}\n";
    let member =
        "resource \"acme_member\" \"ada\" {\n email = \"ada@example.com\"\n role = \"editor\"\n}\n";
    for (bug, resource, change) in [
        (
            "wrong-status",
            queue,
            "is a new call, and got the answer of",
        ),
        (
            "first-page-only",
            member,
            "is a new call, and got an empty answer",
        ),
        ("no-retry-on-429", member, "is now tried again"),
    ] {
        let reproduction = exported(bug, resource);
        let replay = |bug| {
            reproduction
                .replay_with_a_build(5, &["--lenient"], bug)
                .stderr
        };
        let (shown, fixed) = (replay(bug), replay(""));
        assert!(shown.contains(": 1 still there."), "{shown}");
        assert!(
            fixed.contains(": 1 gone.") && fixed.contains(change),
            "{fixed}"
        );
    }
}

#[test]
fn a_fix_that_changes_an_attributes_type_gets_a_verdict() {
    let mut reproduction = exported("omitempty", &server("size = \"small\"\n backups = false"));
    // As if the reporter's build had taken the flag for a text.
    reproduction.0[0] = reproduction.0[0].replace("= false", "= \"false\"");
    let retyped = reproduction.0[2].replace("\"backups\":false", "\"backups\":\"false\"");
    assert_ne!(
        std::mem::replace(&mut reproduction.0[2], retyped),
        reproduction.0[2]
    );
    let fixed = reproduction
        .replay_with_a_build(5, &["--lenient"], "")
        .stderr;
    assert!(fixed.contains(": 1 gone."), "{fixed}");
}

#[test]
fn another_wrong_value_is_not_the_same_finding() {
    let queue =
        "resource \"acme_queue\" \"q\" {\n name = \"orders\"\n retention_minutes = 120\n}\n";
    let mut reproduction = exported("wrong-unit", queue);
    // As if the reporter's build had been wrong by another factor.
    let recorded = reproduction.0[2].replace("_seconds\\\":120", "_seconds\\\":720");
    assert_ne!(
        std::mem::replace(&mut reproduction.0[2], recorded),
        reproduction.0[2]
    );
    let shown = reproduction
        .replay_with_a_build(5, &["--lenient"], "wrong-unit")
        .stderr;
    assert!(shown.contains(": 1 gone, 1 new."), "{shown}");
}
