//! Every scenario, played through the real proxy. `demo` fails unless the findings are the expected ones.

use std::collections::BTreeSet;
use std::fs;

use crate::support::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn folders(parent: &str) -> Vec<String> {
    let entries = fs::read_dir(format!("{ROOT}/{parent}"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .filter(|path| path.is_dir())
        .map(|path| path.display().to_string())
        .collect()
}

#[test]
fn each_built_in_scenario_prints_what_would_have_settled_its_report() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["demo", "--list"]).expect(0).stdout;
    assert_eq!(listed.lines().count(), folders("scenarios").len());
    for name in listed.lines().map(|line| line.split(' ').next().unwrap()) {
        let stdout = sandbox.run(&["demo", name]).expect(0).stdout;
        insta::assert_snapshot!(name, stdout.split_once("The API is scripted.").unwrap().1);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
fn each_case_gives_its_findings_and_no_others() {
    let (sandbox, cases) = (Sandbox::new(), folders("tests/cases"));
    assert!(cases.len() > 30);
    let failures: BTreeSet<_> = cases
        .iter()
        .map(|case| (case, sandbox.run(&["demo", case])))
        .filter(|(_, ran)| ran.status != Some(0))
        .map(|(case, ran)| format!("{case}: {}", ran.stderr))
        .collect();
    assert_eq!(failures, BTreeSet::new());
}

#[test]
fn a_scenario_whose_findings_differ_fails_and_a_bad_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mine/scenario.yaml",
        "title: t\nfindings: [{rule: throttled}]",
    );
    assert!(
        sandbox
            .run(&["demo", "mine"])
            .expect(1)
            .stderr
            .contains("expects a throttled finding")
    );
    sandbox.write("mine/scenario.yaml", "title: t\ncals: []");
    assert!(
        sandbox
            .run(&["demo", "mine"])
            .expect(2)
            .stderr
            .contains("mine/scenario.yaml: unknown field `cals`")
    );
    assert!(
        sandbox
            .run(&["demo", "none"])
            .expect(2)
            .stderr
            .contains("--list")
    );
}
