use crate::lab::{APPLY, Vault, Workspace, config};
use crate::support::Ran;

const DESTROY: [&str; 4] = ["terraform", "destroy", "-auto-approve", "-no-color"];
const STEPS: [(&str, &str, [&str; 4]); 3] = [
    ("create.jsonl", "vault", APPLY),
    ("update.jsonl", "vault-update", APPLY),
    ("destroy.jsonl", "vault-update", DESTROY),
];

/// Records each step against a Vault that is then stopped, and returns the states.
fn record(workspace: &Workspace, flags: &[&str]) -> Vec<serde_json::Value> {
    let vault = Vault::start();
    let states = STEPS.map(|(file, name, command)| {
        workspace.write("main.tf", config(name));
        let run = [&["run", "--record", file], flags].concat();
        Ran::of(&mut workspace.through(&run, &vault.routing(), &command)).expect(0);
        workspace.state()
    });
    workspace.forget_state();
    states.into()
}

fn replay(workspace: &Workspace) -> Vec<serde_json::Value> {
    let states = STEPS.map(|(file, name, command)| {
        workspace.write("main.tf", config(name));
        let ran = Ran::of(&mut workspace.through(&["replay", file], &[], &command)).expect(0);
        assert!(!ran.stderr.contains("never came"), "{}", ran.stderr);
        workspace.state()
    });
    states.into()
}

#[test]
fn create_update_and_destroy_replay_into_identical_states() {
    let workspace = Workspace::new(&config("vault"));
    let recorded = record(&workspace, &["--no-redact"]);
    assert_eq!(recorded[0].as_array().unwrap().len(), 16);
    assert_eq!(replay(&workspace), recorded);
}

#[test]
fn a_masked_recording_replays_and_a_changed_value_is_named() {
    let workspace = Workspace::new(&config("vault"));
    record(&workspace, &[]);
    assert!(!workspace.read("create.jsonl").contains("fake-db-password"));
    assert_eq!(replay(&workspace)[0].as_array().unwrap().len(), 16);

    workspace.forget_state();
    workspace.write(
        "main.tf",
        config("vault").replace("max_versions = 3", "max_versions = 4"),
    );
    let ran = Ran::of(&mut workspace.through(&["replay", "create.jsonl"], &[], &APPLY)).expect(1);
    assert!(
        ran.stderr.contains("body /max_versions  3 → 4"),
        "{}",
        ran.stderr
    );
}
