//! A table of hard surroundings. Each row runs alone and under tfwire, on Terraform and on OpenTofu,
//! and must end with the same status, remote state, lock and files.

mod backends;
mod clusters;
mod launchers;
mod own_tls;
mod resources;
mod steering;
mod surroundings;
mod trust;

use std::process::Child;

pub use steering::OTHER_LISTENER;

use crate::lab::{VAULT_TOKEN, Vault, config, lab};
use crate::stack::{Stack, member};
use crate::support::wait_until;

const APPLY: [&str; 3] = ["PROGRAM", "apply", "-auto-approve"];
const PAUSE: &str = "touch started; for n in $(seq 1200); do test -e go && break; sleep 0.05; done";

/// `play` starts the command. Alone, that must end with `status` and both members in the state.
/// `inspect` gets the run under tfwire.
fn row(status: i32, play: impl Fn(&mut Stack) -> Child, inspect: impl Fn(&Stack)) {
    for program in ["terraform", "tofu"] {
        row_on(program, status, &play, &inspect);
    }
}

fn row_on(
    program: &'static str,
    status: i32,
    play: &dyn Fn(&mut Stack) -> Child,
    inspect: &dyn Fn(&Stack),
) {
    let mut stack = Stack::new(program, false);
    let mut child = play(&mut stack);
    let alone = stack.ending(&mut child);
    assert_eq!((alone.status, alone.is_locked), (status, false), "alone");
    assert_eq!(alone.resources[..2], ["acme_member.a", "acme_member.b"]);
    drop(stack);

    let mut stack = Stack::new(program, true);
    let mut child = play(&mut stack);
    assert_eq!(stack.ending(&mut child), alone);
    inspect(&stack);
}

/// As a user who is not root, and has no capability.
fn unprivileged_row(
    program: &'static str,
    status: i32,
    play: &dyn Fn(&mut Stack) -> Child,
    inspect: &dyn Fn(&Stack),
) {
    let as_user = |stack: &mut Stack| {
        let words = ["unshare", "--map-user=1000", "--map-group=1000"];
        stack.runner = words.map(String::from).into();
        play(stack)
    };
    row_on(program, status, &as_user, inspect);
}

/// Two members, and a provisioner that runs `script` between them.
fn around(script: &str) -> String {
    let provisioner = format!(
        "resource \"terraform_data\" \"step\" {{\n depends_on = [acme_member.a]\n provisioner \"local-exec\" {{\n command = {script:?}\n }}\n}}\n"
    );
    member("a", "") + &provisioner + &member("b", "terraform_data.step")
}

fn start(stack: &Stack, resources: &str, command: &[&str]) -> Child {
    stack.configure(resources);
    stack.init();
    stack.spawn(command)
}

/// Applies the two members first, since a provider that cannot connect may fail the whole plan.
fn start_after_members(stack: &Stack, blocks: &str) -> Child {
    let script = "PROGRAM apply -auto-approve -target=acme_member.b && PROGRAM apply -auto-approve";
    start(stack, &(around("true") + blocks), &["sh", "-c", script])
}

fn add_option(stack: &mut Stack, option: String) {
    stack
        .tfwire
        .iter_mut()
        .for_each(|all| all.push(option.clone()));
}

fn is_tapped(stack: &Stack) {
    let calls = stack.outside.records("r.jsonl", "resource");
    assert!(calls.iter().any(|call| call["address"] == "acme_member.b"));
}

fn is_recorded(stack: &Stack, part_of_url: &str) -> bool {
    let requests = stack.outside.records("r.jsonl", "request");
    (requests.iter()).any(|request| request["url"].to_string().contains(part_of_url))
}

fn has_recorded(part_of_url: &str) -> impl Fn(&Stack) {
    move |stack| assert!(is_recorded(stack, part_of_url))
}

fn by_path(stack: &Stack) -> String {
    let folder = stack.program.replace("tofu", "opentofu");
    lab(&format!("{folder}/bin/{}", stack.program))
        .display()
        .to_string()
}

/// For an object on a server that both runs of a row share.
fn unique_name(stack: &Stack) -> String {
    let folder = stack.workspace.path("").display().to_string();
    folder
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "")
}

/// The vault provider at `host`, and a resource that it misspells a field of.
fn vault_typo(stack: &Stack, vault: &Vault, host: &str, settings: &str) -> String {
    require(stack, "vault", "5.9.0");
    let typo = config("vault-typo");
    let resources = &typo[typo.find("resource").unwrap()..];
    let mount = format!("path = \"transit-{}\"", unique_name(stack));
    format!(
        "provider \"vault\" {{\n address = \"https://{host}:{}\"\n token = {VAULT_TOKEN:?}\n {settings}\n}}\n{}",
        vault.port,
        resources.replace("path = \"transit\"", &mount)
    )
}

fn has_found_the_typo(stack: &Stack) {
    let output = stack.output();
    assert!(output.contains("error[misspelled-field]") && !output.contains("not recorded"));
    assert!(!stack.outside.read("r.jsonl").contains(VAULT_TOKEN));
}

fn await_pause(stack: &Stack) {
    wait_until("the apply pauses", || {
        stack.workspace.path("started").exists()
    });
}

/// Adds one of the lab's providers to the configuration.
fn require(stack: &Stack, name: &str, version: &str) {
    let source = format!("registry.terraform.io/hashicorp/{name}");
    let block = format!(
        "terraform {{\n required_providers {{\n {name} = {{ source = {source:?}, version = {version:?} }}\n }}\n}}\n"
    );
    stack.workspace.write(&format!("{name}_override.tf"), block);
}

/// Applies with a provider whose program is a script that runs `first`, and then the real one.
/// `$start` counts its starts: for the schema, to validate, to plan and to apply.
fn start_with_launcher(stack: &Stack, resources: &str, first: &str) -> Child {
    let count = stack.outside.path("starts").display().to_string();
    let real = crate::acme::provider_program(5).display().to_string();
    let script =
        format!("#!/bin/sh\necho >>{count}; start=$(wc -l <{count})\n{first}\nexec {real}\n");
    let (_, package) = real.split_once("/mirror/").unwrap();
    (stack.outside).write_program(&format!("mirror/{package}"), &script);
    install_from(stack, &stack.outside.path("mirror"));
    start(stack, resources, &APPLY)
}

fn install_from(stack: &Stack, mirror: &std::path::Path) {
    let settings =
        format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
    stack.workspace.write("tfrc", settings);
}
