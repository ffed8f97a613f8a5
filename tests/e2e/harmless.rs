//! The same configurations with and without tfwire must end alike.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::lab::{APPLY, Vault, Workspace};
use crate::support::{Ran, signal, wait_until};

const POLICY: &str = "resource \"vault_policy\" \"a\" {\n name = \"a\"\n policy = \"# a\"\n}\n";
/// Keeps the apply busy from when `started` exists until `go` does.
const PAUSE: &str = "resource \"terraform_data\" \"pause\" {\n provisioner \"local-exec\" {\n command = \"touch started; for n in $(seq 600); do test -e go && break; sleep 0.1; done\"\n }\n}\n";
const LATER: &str = "resource \"vault_policy\" \"later\" {\n name = \"later\"\n policy = \"# b\"\n depends_on = [terraform_data.pause]\n}\n";

#[derive(Debug, PartialEq)]
struct Ending {
    status: Option<i32>,
    /// Sorted, since resources run in parallel, and without durations and ids.
    stdout: Vec<String>,
    errors: Vec<String>,
    resources: Vec<Value>,
}

/// Runs `command` twice, each time on a new Vault, and returns the run with tfwire.
fn compare(
    resources: &str,
    command: &[&str],
    prepare: impl Fn(&Workspace),
    drive: impl Fn(&Workspace, &mut Command) -> Ran,
) -> (Ran, Workspace) {
    let [(plain, ..), (tapped, ran, workspace)] = [false, true].map(|with_tfwire| {
        let vault = Vault::start();
        let workspace = Workspace::new(&format!("provider \"vault\" {{}}\n{resources}"));
        prepare(&workspace);
        let mut process = match with_tfwire {
            true => workspace.through(&["run", "--record", "r.jsonl"], &[], command),
            false => workspace.command(command[0]),
        };
        process.args(&command[if with_tfwire { command.len() } else { 1 }..]);
        process
            .env("VAULT_ADDR", format!("https://127.0.0.1:{}", vault.port))
            .env("VAULT_CACERT", vault.ca());
        let ran = drive(
            &workspace,
            process
                .env("VAULT_TOKEN", crate::lab::VAULT_TOKEN)
                .env("MARK", workspace.path("")),
        );
        assert_eq!(
            providers_of(&workspace),
            Vec::<String>::new(),
            "a provider outlived the run"
        );
        (ending(&ran, &workspace), ran, workspace)
    });
    assert_eq!(tapped, plain, "{}", ran.stderr);
    (ran, workspace)
}

fn ending(ran: &Ran, workspace: &Workspace) -> Ending {
    let varying = regex::Regex::new(r"after \d+s|\[id=[0-9a-f-]{36}\]|.*Still creating.*").unwrap();
    let mut stdout: Vec<_> = ran
        .stdout
        .lines()
        .map(|line| varying.replace_all(line, "").into_owned())
        .filter(|line| !line.is_empty())
        .collect();
    stdout.sort();
    let errors = ran
        .stderr
        .lines()
        .filter(|line| line.starts_with("Error: "))
        // Terraform has two wordings for a dead provider, by whether it is the one that started it.
        .map(|line| line.replace("Request cancelled", "Plugin did not respond"))
        .collect();
    let state = workspace.state();
    let resources = state
        .as_array()
        .into_iter()
        .flatten()
        .filter(|resource| resource["type"] != "terraform_data");
    Ending {
        status: ran.status,
        stdout,
        errors,
        resources: resources.cloned().collect(),
    }
}

/// The pids of the provider processes that a run in this workspace started.
fn providers_of(workspace: &Workspace) -> Vec<String> {
    let mark = format!("MARK={}", workspace.path("").display());
    let processes = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(|process| {
            let read = |name| {
                String::from_utf8_lossy(
                    &std::fs::read(process.path().join(name)).unwrap_or_default(),
                )
                .into_owned()
            };
            read("cmdline").contains("terraform-provider-") && read("environ").contains(&mark)
        });
    processes
        .map(|process| process.file_name().to_string_lossy().into_owned())
        .collect()
}

fn to_the_end(_: &Workspace, command: &mut Command) -> Ran {
    Ran::of(command)
}

/// Does `act`, which is given the process group, in the middle of the apply.
fn in_mid_apply(act: impl Fn(&Workspace, u32)) -> impl Fn(&Workspace, &mut Command) -> Ran {
    move |workspace, command| {
        let child = command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the apply pauses", || workspace.path("started").exists());
        act(workspace, child.id());
        child.wait_with_output().unwrap().into()
    }
}

fn pause_after_policy() -> String {
    format!(
        "{POLICY}{}{LATER}",
        PAUSE.replacen("{\n", "{\n depends_on = [vault_policy.a]\n", 1)
    )
}

fn tapped(workspace: &Workspace) -> Vec<Value> {
    let applied = workspace
        .records("r.jsonl", "resource")
        .into_iter()
        .filter(|change| change["phase"] == "apply");
    applied.map(|change| change["address"].clone()).collect()
}

#[test]
fn an_apply_that_is_approved_at_the_prompt() {
    let (ran, workspace) = compare(
        POLICY,
        &["terraform", "apply", "-no-color"],
        |_| {},
        |workspace, command| {
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(std::fs::File::create(workspace.path("stdout")).unwrap())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            wait_until("no provider waits at the prompt", || {
                workspace.read("stdout").contains("Enter a value")
                    && providers_of(workspace).is_empty()
            });
            child.stdin.take().unwrap().write_all(b"yes\n").unwrap();
            let ran = Ran::from(child.wait_with_output().unwrap());
            Ran {
                stdout: workspace.read("stdout"),
                ..ran
            }
        },
    );
    ran.expect(0);
    assert_eq!(tapped(&workspace), ["vault_policy.a"]);
}

#[test]
fn an_apply_that_the_api_refuses() {
    let (ran, _) = compare(
        &POLICY.replace("# a", "not a policy {"),
        &APPLY,
        |_| {},
        to_the_end,
    );
    assert!(
        ran.expect(1)
            .stderr
            .contains("error[api-error]: PUT /v1/sys/policies/acl/a was refused")
    );
}

#[test]
fn ctrl_c_in_mid_apply() {
    let interrupt = in_mid_apply(|_, group| signal("INT", &format!("-{group}")));
    // A provisioner that died of the signal could end the apply before Terraform has heeded it.
    let resources = pause_after_policy().replace(
        "command = \"",
        "interpreter = [\"sh\", \"-c\"]\n command = \"trap '' INT; ",
    );
    let (ran, workspace) = compare(&resources, &APPLY, |_| {}, interrupt);
    assert!(ran.expect(1).stdout.contains("Gracefully shutting down"));
    assert_eq!(tapped(&workspace), ["vault_policy.a"]);
}

#[test]
fn a_killed_provider_is_not_replaced() {
    let kill = in_mid_apply(|workspace, _| {
        providers_of(workspace)
            .iter()
            .for_each(|pid| signal("KILL", pid));
        wait_until("the provider has gone", || {
            providers_of(workspace).is_empty()
        });
        workspace.write("go", "");
    });
    let (ran, workspace) = compare(&pause_after_policy(), &APPLY, |_| {}, kill);
    assert!(ran.expect(1).stderr.contains("Plugin did not respond"));
    assert!(!workspace.read("r.jsonl").contains("acl/later"));
}

fn with_provider_that_first_runs(first: &str) -> Workspace {
    let workspace = Workspace::new(POLICY);
    let package = ".terraform/providers/registry.terraform.io/hashicorp/vault/5.9.0/linux_amd64";
    let real = std::fs::canonicalize(workspace.path(package))
        .unwrap()
        .join("terraform-provider-vault_v5.9.0");
    std::fs::remove_file(workspace.path(package)).unwrap();
    let script = format!("#!/bin/sh\n{first}\nexec {}\n", real.display());
    workspace.write_program(&format!("{package}/terraform-provider-vault"), &script);
    workspace.write(
        ".terraform.lock.hcl",
        "provider \"registry.terraform.io/hashicorp/vault\" {\n version = \"5.9.0\"\n}\n",
    );
    workspace
}

#[test]
fn the_sdks_log_is_turned_off_only_when_no_log_is_asked_for() {
    let workspace = with_provider_that_first_runs("echo \"${TF_LOG_SDK-unset}\" >level");
    for (name, value, level) in [
        ("TF_LOG", "", "off"),
        ("TF_LOG", "ERROR", "unset"),
        ("TF_LOG_PROVIDER", "ERROR", "unset"),
        ("TF_LOG_SDK", "WARN", "WARN"),
    ] {
        let mut command = workspace.through(&["run"], &[], &["terraform", "validate"]);
        Ran::of(command.env(name, value)).expect(0);
        assert_eq!(workspace.read("level").trim(), level, "{name}={value}");
    }
}

#[test]
fn a_providers_panic_trace_and_log_reach_the_user() {
    let (vault, workspace) = (
        Vault::start(),
        Workspace::new(&crate::lab::config("vault-typo")),
    );
    let mut command = workspace.through(&["run"], &vault.routing(), &APPLY);
    Ran::of(command.env("TF_LOG", "DEBUG").env("TF_LOG_PATH", "tf.log")).expect(0);
    assert!(
        workspace
            .run(&["show", "tf.log"])
            .expect(0)
            .stdout
            .contains("/v1/transit/keys/orders/config")
    );

    let workspace = with_provider_that_first_runs("echo 'panic: on purpose' >&2");
    let ran = Ran::of(&mut workspace.through(&["run"], &[], &["terraform", "validate"])).expect(0);
    assert!(
        ran.stderr
            .contains("Stack trace from the terraform-provider-vault plugin:\n\npanic: on purpose"),
        "{ran:?}"
    );
}

#[test]
fn two_aliases_keep_their_own_credentials() {
    let second = "provider \"vault\" {\n alias = \"other\"\n token = \"wrong-token\"\n}\nresource \"vault_policy\" \"b\" {\n provider = vault.other\n name = \"b\"\n policy = \"# b\"\n}\n";
    let (ran, workspace) = compare(&format!("{POLICY}{second}"), &APPLY, |_| {}, to_the_end);
    assert!(ran.expect(1).stderr.contains("was refused: 403"));
    let names: Vec<_> = workspace
        .state()
        .as_array()
        .unwrap()
        .iter()
        .map(|resource| resource["name"].clone())
        .collect();
    assert_eq!(names, ["a"]);
}

#[test]
fn a_script_that_exports_its_token_installs_providers_and_applies_a_saved_plan() {
    let script = "unset VAULT_TOKEN; mkdir stack; mv main.tf stack; export VAULT_TOKEN=fake-root-token
        terraform -chdir=stack init >/dev/null && terraform -chdir=stack plan -no-color -out=saved &&
        terraform -chdir=stack apply -no-color saved && cp stack/terraform.tfstate .";
    let (ran, workspace) = compare(
        POLICY,
        &["sh", "-c", script],
        |_| {},
        |workspace, command| Ran::of(command.env("VAULT_TOKEN", workspace.path("no-token"))),
    );
    ran.expect(0);
    assert_eq!(tapped(&workspace), ["vault_policy.a"]);
}

#[test]
fn terragrunt() {
    let command = [
        "terragrunt",
        "run",
        "--log-disable",
        "--tf-forward-stdout",
        "--tf-path",
        "terraform",
        "--",
        "apply",
        "-auto-approve",
        "-no-color",
    ];
    let (ran, workspace) = compare(
        POLICY,
        &command,
        |workspace| drop(workspace.write("terragrunt.hcl", "")),
        to_the_end,
    );
    ran.expect(0);
    assert_eq!(tapped(&workspace), ["vault_policy.a"]);
}

#[test]
fn a_wrong_checksum_is_still_refused() {
    let spoil = |workspace: &Workspace| {
        drop(
            workspace.write(
                ".terraform.lock.hcl",
                workspace
                    .read(".terraform.lock.hcl")
                    .replace("\"h1:", "\"h1:AAAA"),
            ),
        )
    };
    let (ran, _) = compare(POLICY, &APPLY, spoil, to_the_end);
    assert!(
        ran.expect(1)
            .stderr
            .contains("does not match any of the checksums")
    );
}

#[test]
fn a_development_override() {
    let add_override = |workspace: &Workspace| {
        let package =
            crate::lab::lab("mirror/registry.terraform.io/hashicorp/vault/5.9.0/linux_amd64");
        workspace.write("tfrc", format!("provider_installation {{\n dev_overrides {{\n \"hashicorp/vault\" = {package:?}\n }}\n}}\n"));
    };
    let (ran, workspace) = compare(POLICY, &APPLY, add_override, to_the_end);
    ran.expect(0);
    assert!(!tapped(&workspace).is_empty());
}
