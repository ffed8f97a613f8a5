//! Shells, launchers, temporary folders and the settings of other tools.

use std::fs;
use std::process::Child;

use super::*;
use crate::support::{Ran, signal};

const IN_A_SHELL: [&str; 3] = ["bash", "-c", "PROGRAM apply -auto-approve; true"];

/// Terraform goes on only when the process that the user started has ended.
fn orphan_terraform(stack: &Stack, name: &str) -> Child {
    let mut child = start(stack, &around(PAUSE), &IN_A_SHELL);
    await_pause(stack);
    signal(name, &child.id().to_string());
    stack.status(&mut child);
    stack.workspace.write("go", "");
    child
}

#[test]
fn the_shell_around_terraform_is_terminated() {
    row(
        143,
        |stack| orphan_terraform(stack, "TERM"),
        |stack| assert!(stack.output().contains("left a process running")),
    );
}

#[test]
fn the_process_that_the_user_started_is_killed() {
    row(137, |stack| orphan_terraform(stack, "KILL"), is_tapped);
}

#[test]
fn a_provisioner_runs_terraform_by_its_path_and_the_user_insists_on_the_tap() {
    let play = |stack: &mut Stack| {
        add_option(stack, "--force-tap".into());
        let inner = "resource \"terraform_data\" \"inner\" {}";
        stack.workspace.write("inner/main.tf", inner);
        let script = format!("cd inner; {} apply -auto-approve", by_path(stack));
        start(stack, &around(&script), &APPLY)
    };
    row(0, play, is_tapped);
}

#[test]
fn a_provisioner_runs_terraform_with_another_version_of_the_provider() {
    let play = |stack: &mut Stack| {
        let inner = stack.provider(6) + &member("inner", "");
        stack.workspace.write("inner/main.tf", inner);
        let script = format!(
            "cd inner; {0} init && {0} apply -auto-approve",
            by_path(stack)
        );
        start(stack, &around(&script), &APPLY)
    };
    row(0, play, |stack| {
        let output = stack.output();
        assert!(output.find("--force-tap").unwrap() < output.find("Creating...").unwrap());
    });
}

#[test]
fn a_shim_looks_for_the_next_program_on_path() {
    let shim = "#!/bin/sh\nIFS=:\nfor folder in $PATH; do\n next=$folder/${0##*/}\n test -x $next -a $next != $0 && exec $next \"$@\"\ndone\n";
    let play = |stack: &mut Stack| {
        let name = format!("shims/{}", stack.program);
        stack.outside.write_program(&name, shim);
        let folders = [
            stack.outside.path("shims"),
            lab("terraform/bin"),
            lab("opentofu/bin"),
            "/usr/bin".into(),
        ];
        let path = std::env::join_paths(folders).unwrap();
        stack.variables.push(("PATH", path.into_string().unwrap()));
        start(stack, &around("true"), &APPLY)
    };
    row(0, play, is_tapped);
}

#[test]
fn a_provisioner_needs_the_space_in_tmpdir() {
    let script = "test $(du -skx $TMPDIR | cut -f1) -lt 64";
    let more = "resource \"terraform_data\" \"more\" {\n count = 30\n}\n";
    row(0, |s| start(s, &(around(script) + more), &APPLY), is_tapped);
}

#[test]
fn tmpdir_leaves_just_enough_room_for_a_providers_socket() {
    let play = |stack: &mut Stack| {
        let parent = stack.outside.path("tmp/").display().to_string();
        let folder = format!("{parent:x<TMPDIR_LENGTH$}");
        fs::create_dir(&folder).unwrap();
        stack.variables.push(("TMPDIR", folder));
        start(stack, &around("true"), &APPLY)
    };
    row(0, play, is_tapped);
}

/// A socket's name has up to ten digits, and only about a quarter are shorter.
const TMPDIR_LENGTH: usize = 78;

#[test]
fn ssl_cert_dir_is_set_and_a_provisioner_needs_the_systems_roots() {
    let system = "/etc/ssl/certs/ca-certificates.crt";
    let script = format!("grep -qF -- \"$(sed -n 2p {system})\" $${{SSL_CERT_FILE:-{system}}}");
    let play = |stack: &mut Stack| {
        stack.outside.write("roots/acme.pem", stack.acme.ca());
        let folder = stack.outside.path("roots").display().to_string();
        stack.variables.push(("SSL_CERT_DIR", folder));
        start(stack, &around(&script), &APPLY)
    };
    row(0, play, has_recorded("/members"));
}

#[test]
fn a_module_is_on_a_server_whose_ca_is_in_gits_settings() {
    let play = |stack: &mut Stack| {
        let (files, server) = (&stack.backend.files, &stack.backend.secure);
        files.write("module/main.tf", "resource \"terraform_data\" \"m\" {}");
        let script = "cd module; git init -q; git add .; git -c user.name=t -c user.email=t@test commit -qm t; git update-server-info";
        Ran::of(files.command("sh").args(["-ec", script])).expect(0);
        let ca = stack.outside.write("git-ca.pem", &server.ca);
        let settings = format!("[http]\nsslCAInfo = {}\n", ca.display());
        stack.workspace.write(".gitconfig", settings);
        let source = format!("git::https://{}/module/.git", server.address);
        let module = format!("module \"m\" {{\n source = {source:?}\n}}\n");
        stack.configure(&(around("true") + &module));
        stack.spawn(&["sh", "-c", "PROGRAM init && PROGRAM apply -auto-approve"])
    };
    row(0, play, is_tapped);
}

#[test]
fn the_aws_profile_names_a_ca_bundle() {
    let play = |stack: &mut Stack| {
        let (files, server) = (&stack.backend.files, &stack.backend.secure);
        files.write("bucket/other", r#"{"version": 4, "outputs": {}}"#);
        let ca = stack.outside.write("aws-ca.pem", &server.ca);
        let profile = format!("[default]\nca_bundle = {}\n", ca.display());
        stack.workspace.write(".aws/config", profile);
        let host = format!("api.test:{}", server.address.port());
        let state = format!(
            r#"data "terraform_remote_state" "other" {{
                 backend = "s3"
                 config = {{
                   bucket = "bucket", key = "other", region = "us-east-1", access_key = "fake", secret_key = "fake"
                   endpoints = {{ s3 = "https://{host}" }}, use_path_style = true, max_retries = 1
                   skip_credentials_validation = true, skip_requesting_account_id = true
                 }}
               }}
            "#
        );
        add_option(stack, "--all-traffic".into());
        start(stack, &(around("true") + &state), &APPLY)
    };
    row(0, play, has_recorded("/bucket/other"));
}
