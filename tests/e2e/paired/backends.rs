//! Terraform's own traffic, which does not pass through tfwire unless it is asked to.

use super::*;
use crate::lab::{Moto, lab};
use crate::support::Ran;

fn only_the_provider_is_recorded(stack: &Stack) {
    let requests = stack.outside.records("r.jsonl", "request");
    let is_providers = |url: &serde_json::Value| url.to_string().contains("api.acme.test");
    assert!(!requests.is_empty() && requests.iter().all(|r| is_providers(&r["url"])));
}

#[test]
fn an_http_backend_has_its_own_roots() {
    for command in [&APPLY[..], &["sh", "-c", "PROGRAM apply -auto-approve"]] {
        let play = |stack: &mut Stack| {
            let (ca, port) = (
                stack.backend.secure.ca.clone(),
                stack.backend.secure.address.port(),
            );
            stack.install_root(&ca);
            let url = format!("https://api.test:{port}/state");
            let names = [
                "TF_HTTP_ADDRESS",
                "TF_HTTP_LOCK_ADDRESS",
                "TF_HTTP_UNLOCK_ADDRESS",
            ];
            stack
                .variables
                .extend(names.map(|name| (name, url.clone())));
            stack
                .variables
                .push(("TF_HTTP_CLIENT_CA_CERTIFICATE_PEM", ca));
            stack.variables.push(("TF_HTTP_RETRY_MAX", "0".into()));
            start(stack, &around("true"), command)
        };
        row(0, play, only_the_provider_is_recorded);
    }
}

#[test]
fn all_traffic_includes_the_backends() {
    let play = |stack: &mut Stack| {
        add_option(stack, "--all-traffic".into());
        start(stack, &around("true"), &APPLY)
    };
    row(0, play, has_recorded("state.test"));
}

#[test]
fn an_s3_backend_is_not_recorded() {
    let moto = Moto::start();
    for program in ["terraform", "tofu"] {
        let stack = Stack::new(program, true);
        stack.install_root(&moto.ca());
        let backend = format!("terraform {{\n{}\n}}\n", moto.backend(program));
        let main = backend + &stack.provider(6) + &member("a", "");
        stack.workspace.write("main.tf", main);
        let script = "PROGRAM init && PROGRAM apply -auto-approve";
        assert_eq!(stack.status(&mut stack.spawn(&["sh", "-c", script])), 0);
        only_the_provider_is_recorded(&stack);
        let listed = Ran::of(stack.command(program).args(["state", "list"])).expect(0);
        assert_eq!(listed.stdout, "acme_member.a\n");
    }
}

#[test]
fn terragrunt_and_its_hooks_keep_the_users_settings() {
    let hook = "terraform {\n before_hook \"own\" {\n commands = [\"apply\"]\n execute = [\"sh\", \"-c\", \"test -z $HTTPS_PROXY\"]\n }\n}\n";
    let command = [
        "terragrunt",
        "run",
        "--tf-path",
        "PROGRAM",
        "--",
        "apply",
        "-auto-approve",
    ];
    let play = |stack: &mut Stack| {
        stack.workspace.write("terragrunt.hcl", hook);
        start(stack, &around("true"), &command)
    };
    row(0, play, only_the_provider_is_recorded);
}

#[test]
fn terragrunt_runs_terraform_by_its_path_and_its_traffic_is_still_recorded() {
    let play = |stack: &mut Stack| {
        stack.workspace.write("terragrunt.hcl", "");
        let program = lab("terraform/bin/terraform").display().to_string();
        stack.variables.push(("TG_TF_PATH", program));
        let command = ["terragrunt", "run", "--", "apply", "-auto-approve"];
        start(stack, &around("true"), &command)
    };
    row_on("terraform", 0, &play, &has_recorded("/members"));
}

/// Nothing listens at the user's proxy, and only the script's own setting gets round it.
#[test]
fn a_script_chooses_another_proxy_than_the_one_that_tfwire_chains_through() {
    let play = |stack: &mut Stack| {
        (stack.variables).push(("HTTPS_PROXY", "http://127.0.0.1:1".into()));
        let script = "unset HTTPS_PROXY https_proxy; PROGRAM apply -auto-approve";
        start(stack, &around("true"), &["sh", "-c", script])
    };
    row(0, play, |stack| {
        assert!(stack.output().contains("another proxy than tfwire"));
    });
}

#[test]
fn a_host_that_does_not_exist_is_named_at_once_and_in_gos_words() {
    let stack = Stack::new("terraform", true);
    stack.configure(&member("a", ""));
    let main = stack.workspace.read("main.tf");
    (stack.workspace).write("main.tf", main.replace("api.acme.test", "nowhere.test"));
    stack.init();
    // The command ends well only if the line comes while it runs.
    let script = format!(
        "terraform apply -auto-approve && exit 1; for _ in $(seq 100); do grep -q 'tfwire: dial tcp: lookup nowhere.test: no such host' {} && exit; sleep 0.1; done; exit 1",
        stack.outside.path("output").display()
    );
    assert_eq!(stack.status(&mut stack.spawn(&["sh", "-c", &script])), 0);
    let output = stack.output();
    let (_, error) = output.split_once("Error: logging in").unwrap();
    assert!(
        error
            .lines()
            .next()
            .unwrap()
            .contains("lookup nowhere.test: no such host")
    );
}
