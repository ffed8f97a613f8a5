//! Runs whose marks cannot be had.

use super::*;
use crate::acme::{Acme, CLIENT_SECRET, provider_blocks};
use crate::lab::lab;
use crate::stack::Stack;

const SECRET: &str = "Plum7Otter";
const DERIVED: &str = "rettO7mulP";

/// Returns the recording and the output.
fn apply(
    options: &[&str],
    more: &str,
    command: impl Fn(&Stack) -> Vec<String>,
) -> (String, String) {
    let mut stack = Stack::new("terraform", true);
    stack
        .tfwire
        .iter_mut()
        .for_each(|all| all.extend(options.iter().map(|own| own.to_string())));
    stack.configure(&format!(
        "resource \"acme_server\" \"s\" {{\n name = \"public-name\"\n size = \"small\"\n {more}\n description = strrev(sensitive({SECRET:?}))\n}}\n"
    ));
    stack.init();
    let words = [
        command(&stack),
        vec!["apply".into(), "-auto-approve".into()],
    ]
    .concat();
    stack.status(&mut stack.spawn(&Vec::from_iter(words.iter().map(String::as_str))));
    let (recording, output) = (stack.outside.read("r.jsonl"), stack.output());
    assert!(recording.contains("/v1/servers"), "{output}");
    (recording, output)
}

fn assert_shape_only((recording, output): (String, String)) {
    assert!(
        !recording.contains(DERIVED)
            && !output.contains(DERIVED)
            && !recording.contains("public-name")
    );
    assert!(
        recording.contains("description") && output.contains("--keep-values"),
        "{output}"
    );
}

fn terraform(_: &Stack) -> Vec<String> {
    vec!["terraform".into()]
}

#[test]
fn an_apply_that_fails_without_the_tap_keeps_its_values_only_if_asked() {
    let failing = "lifecycle {\n postcondition {\n condition = self.id == \"\"\n error_message = \"No.\"\n }\n }";
    assert_shape_only(apply(&["--no-tap"], failing, terraform));
    let (recording, _) = apply(&["--no-tap", "--keep-values"], failing, terraform);
    assert!(recording.contains("public-name") && !recording.contains(CLIENT_SECRET));
}

#[test]
fn terraform_is_started_in_a_way_that_cannot_be_followed() {
    assert_shape_only(apply(&[], "", |stack| {
        let script = format!(
            "#!/bin/sh\nnice {} \"$@\"\n",
            lab("terraform/bin/terraform").display()
        );
        stack.outside.write_program("deploy", &script);
        vec![stack.outside.path("deploy").display().to_string()]
    }));
}

#[test]
fn terraform_has_another_name_and_its_state_gives_the_marks() {
    let (recording, _) = apply(&["--no-tap"], "", |stack| {
        let renamed = stack.outside.path("terraform-bin");
        std::os::unix::fs::symlink(lab("terraform/bin/terraform"), &renamed).unwrap();
        vec![renamed.display().to_string()]
    });
    assert!(recording.contains("public-name") && !recording.contains(DERIVED));
}

#[test]
fn a_secret_that_an_answer_hands_out_is_never_in_the_file() {
    let (vault, workspace) = (
        Vault::start(),
        Workspace::new(
            "terraform {\n required_providers {\n vault = { source = \"hashicorp/vault\" }\n }\n}\n",
        ),
    );
    vault.cli(&["secrets", "enable", "-path=old", "kv"]);
    vault.cli(&["kv", "put", "old/seeded", &format!("motto={SECRET}")]);
    workspace.write(
        "data.tf",
        "data \"vault_generic_secret\" \"s\" { path = \"old/seeded\" }",
    );
    // Unlike the copy that takes its name at the end, this is the file as it was written.
    let script = "ln r.jsonl written; terraform plan";
    let mut run = workspace.through(
        &["run", "--record", "r.jsonl"],
        &vault.routing(),
        &["sh", "-c", script],
    );
    Ran::of(
        run.env("VAULT_ADDR", "https://vault.lab.test")
            .env("VAULT_TOKEN", VAULT_TOKEN),
    )
    .expect(0);
    let answers = workspace.records("written", "response");
    let mut own = answers
        .iter()
        .filter(|answer| answer["body"]["text"].to_string().contains("motto"));
    assert_eq!(own.next().unwrap()["body"]["flaw"], "pending");
    assert!(own.next().is_some() && !workspace.read("written").contains(SECRET));
}

#[test]
fn a_marked_value_that_is_read_and_overwritten_without_the_tap_is_not_recorded() {
    let api = Acme::start();
    let workspace = Workspace::new(&format!(
        "{}resource \"acme_server\" \"s\" {{\n name = \"public-name\"\n size = \"small\"\n description = sensitive({SECRET:?})\n}}\n",
        provider_blocks(6)
    ));
    let apply = || {
        let run = ["run", "--no-tap", "--record", "r.jsonl", "--overwrite"];
        let words = ["terraform", "apply", "-auto-approve"];
        Ran::of(&mut workspace.through(&run, &api.routing(), &words)).expect(0)
    };
    apply();
    let id = &workspace.state()[0]["instances"][0]["attributes"]["id"];
    let path = format!("/v1/servers/{}", id.as_str().unwrap());
    api.console("PATCH", &path, &format!("{{\"description\":{DERIVED:?}}}"));
    assert!(apply().stdout.contains("1 changed"));
    let recording = workspace.read("r.jsonl");
    assert!(recording.contains("public-name") && !recording.contains(DERIVED));
}
