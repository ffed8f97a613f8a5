//! Traffic that cannot be recorded is named in one line, wherever the run is reported.

use crate::lab::{APPLY, Vault, Workspace, config};
use crate::support::Ran;

fn lines_about<'a>(ran: &'a Ran, provider: &str) -> Vec<&'a str> {
    let lines = ran.stdout.lines();
    lines.filter(|line| line.contains(provider)).collect()
}

fn assert_said_everywhere(workspace: &Workspace, provider: &str, words: &str) {
    let checked = workspace.run(&["check", "r.jsonl"]);
    assert!(
        matches!(lines_about(&checked, provider)[..], [line] if line.contains(words)),
        "{checked:?}"
    );
    assert!(!checked.stdout.contains("no findings") && !checked.stdout.contains("random"));
    for (command, formats) in [
        ("check", "json markdown sarif junit"),
        ("export", "markdown html har curl"),
    ] {
        for format in formats.split(' ') {
            let ran = workspace.run(&[command, "r.jsonl", "--format", format]);
            assert!(ran.stdout.contains(words), "{command} {format}: {ran:?}");
        }
    }
    let exported = workspace.run(&["export", "r.jsonl", "--format", "jsonl"]);
    workspace.write("exported.jsonl", exported.expect(0).stdout);
    assert!(
        workspace
            .run(&["check", "exported.jsonl"])
            .stdout
            .contains(words)
    );
}

#[test]
fn a_provider_that_speaks_sql_is_named_before_it_connects() {
    let workspace = Workspace::new(
        r#"provider "postgresql" { host = "127.0.0.1" }
           resource "postgresql_role" "r" { name = "r" }
        "#,
    );
    let run = ["run", "--record", "r.jsonl"];
    Ran::of(&mut workspace.through(&run, &[], &["terraform", "plan"])).expect(0);
    let words = "is not recorded: it speaks SQL, not HTTP";
    assert_said_everywhere(&workspace, "hashicorp/postgresql", words);
}

#[test]
fn traffic_that_goes_round_the_proxy_is_pointed_out_but_not_for_a_provider_without_any() {
    let vault = Vault::start();
    // In capitals it is no loopback address to Go, so the provider is not steered, and NO_PROXY counts.
    let address = format!("LOCALHOST:{}", vault.port);
    let main = config("vault-typo").replace("vault.lab.test:18200", &address);
    let workspace = Workspace::new(&format!("{main}resource \"random_pet\" \"x\" {{}}"));
    let mut command = workspace.through(&["run", "--record", "r.jsonl"], &[], &APPLY);
    Ran::of(command.env("VAULT_CACERT", vault.ca()).env("NO_PROXY", "*")).expect(0);
    assert_said_everywhere(&workspace, "hashicorp/vault", "without the proxy");

    // As if it had closed each connection at once.
    let recording = workspace.read("r.jsonl");
    let kept = recording.split_inclusive('\n');
    let kept = kept.filter(|line| !line.contains("without the proxy"));
    workspace.write("r.jsonl", kept.collect::<String>());
    let words = "came through tfwire, though it worked on 2 resources";
    assert_said_everywhere(&workspace, "hashicorp/vault", words);
}
