//! The tap wherever people run providers: development builds, debuggers, tests and version managers.

use std::fs;

use crate::acme::{Acme, development_overrides, provider_blocks, provider_program};
use crate::lab::{APPLY, Workspace, lab, loud};
use crate::support::Ran;

const SERVER: &str =
    "resource \"acme_server\" \"web\" {\n name = \"web\"\n size = \"small\"\n backups = false\n}\n";
const FOUND: [&str; 1] = ["error dropped-value provider acme_server.web backups"];
const RUN: [&str; 4] = ["run", "--record", "r.jsonl", "--overwrite"];

fn findings(workspace: &Workspace) -> Vec<String> {
    loud(
        &workspace
            .run(&["check", "r.jsonl", "--format", "json"])
            .json(),
    )
}

fn with_bug(workspace: &Workspace, acme: &Acme, command: &[&str]) -> std::process::Command {
    let mut command = workspace.through(&RUN, &acme.routing(), command);
    command.env("ACME_BUG", "omitempty");
    command
}

#[test]
fn a_development_override_needs_no_init() {
    for program in ["terraform", "tofu"] {
        let (acme, workspace) = (Acme::start(), Workspace::empty());
        workspace.write("main.tf", provider_blocks(5) + SERVER);
        workspace.write("tfrc", development_overrides(5));
        let ran = Ran::of(&mut with_bug(
            &workspace,
            &acme,
            &[program, "apply", "-auto-approve"],
        ))
        .expect(0);
        assert!(ran.stdout.contains("development overrides"), "{ran:?}");
        assert_eq!(findings(&workspace), FOUND);
    }
}

#[test]
fn a_provider_in_debug_mode_is_tapped_and_one_without_the_proxy_is_named() {
    let (acme, workspace) = (Acme::start(), Workspace::empty());
    workspace.write("main.tf", provider_blocks(5) + SERVER);
    let script = |start: &str, command: &str| {
        format!(
            r#"rm -f offer; {start} {} -debug >offer 2>/dev/null & provider=$!
            for n in $(seq 600); do grep -qs REATTACH_PROVIDERS= offer && break; sleep 0.1; done
            eval "export $(grep REATTACH_PROVIDERS= offer)"
            terraform {command}; status=$?; kill $provider; exit $status"#,
            provider_program(5).display()
        )
    };
    let inside = script("", "apply -auto-approve");
    let ran = Ran::of(&mut with_bug(&workspace, &acme, &["sh", "-c", &inside])).expect(0);
    assert!(!ran.stderr.contains("is not recorded"), "{ran:?}");
    assert_eq!(findings(&workspace), FOUND);

    let outside = script("env -i", "validate");
    let ran = Ran::of(&mut with_bug(&workspace, &acme, &["sh", "-c", &outside])).expect(0);
    assert!(ran.stderr.contains("the provider's own process"), "{ran:?}");
}

/// Terraform keeps the provider of the first file for all its runs, and OpenTofu does not.
#[test]
fn a_test_run_passes_as_it_does_alone() {
    for program in ["terraform", "tofu"] {
        let acme = Acme::start();
        let workspace = Workspace::for_program(program, &(provider_blocks(5) + SERVER));
        let provider = "provider \"acme\" {\n client_id = \"terraform\"\n client_secret = \"fake-client-secret\"\n}\n";
        let runs = "run \"create\" {}\nrun \"again\" {\n command = plan\n}\n";
        workspace.write("tests/a.tftest.hcl", format!("{provider}{runs}"));
        workspace.write("tests/b.tftest.hcl", runs);
        let ran = Ran::of(&mut with_bug(&workspace, &acme, &[program, "test"])).expect(0);
        assert!(ran.stdout.contains("4 passed"), "{ran:?}");
        assert_eq!(findings(&workspace), FOUND);
    }
}

/// Each stand-in answers the questions that tfwire asks of the real manager.
#[test]
fn behind_a_version_managers_shim_the_provider_gets_the_managers_environment() {
    let real = lab("terraform/bin/terraform");
    let manager = |launch: &str| {
        format!(
            "#!/bin/sh\nexport ACME_BUG=omitempty\ncase \"$*\" in\n 'which terraform') echo {0};;\n '{launch} '*) shift 2; exec \"$@\";;\n *) exit 9;;\nesac\n",
            real.display()
        )
    };
    let acme = Acme::start();
    let workspace = Workspace::new(&(provider_blocks(5) + SERVER));
    workspace.write_program("mise/mise", &manager("exec --"));
    std::os::unix::fs::symlink("mise", workspace.path("mise/terraform")).unwrap();
    workspace.write_program("asdf/asdf", &manager("env terraform"));
    workspace.write_program(
        "asdf/terraform",
        "#!/usr/bin/env bash\n# asdf-plugin: terraform 1.15.5\nexec asdf exec \"terraform\" \"$@\"",
    );
    workspace.write_program(
        "tfenv/bin/tfenv",
        "#!/bin/sh\ntest $1 = version-name && echo 1.15.5\n",
    );
    workspace.write_program("tfenv/bin/terraform", "#!/bin/sh\ntfenv-exec \"$@\"\n");
    fs::create_dir(workspace.path("tfenv/versions")).unwrap();
    std::os::unix::fs::symlink(
        lab("terraform/bin"),
        workspace.path("tfenv/versions/1.15.5"),
    )
    .unwrap();

    for folder in ["mise", "asdf", "tfenv/bin"] {
        let mut command = workspace.through(&RUN, &acme.routing(), &APPLY);
        command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", workspace.path(folder).display()),
        );
        command.envs((folder == "tfenv/bin").then_some(("ACME_BUG", "omitempty")));
        Ran::of(&mut command).expect(0);
        assert_eq!(findings(&workspace), FOUND, "{folder}");
        workspace.forget_state();
    }
}

/// The manual's recipe, with the test compiled beforehand.
#[test]
fn an_acceptance_test_is_diagnosed_and_replayed() {
    let (acme, workspace) = (Acme::start(), Workspace::empty());
    let test = lab("acme/bin/acceptance.test");
    let test = [test.to_str().unwrap(), "-test.run", "TestAccServer_basic"];
    Ran::of(with_bug(&workspace, &acme, &test).env("TF_ACC", "1")).expect(1);
    assert_eq!(findings(&workspace), FOUND);

    Ran::of(
        workspace
            .through(&RUN, &acme.routing(), &test)
            .env("TF_ACC", "1"),
    )
    .expect(0);
    assert_eq!(findings(&workspace), [""; 0]);
    drop(acme);
    let replay = ["replay", "r.jsonl", "--skip-polls"];
    let ran = Ran::of(workspace.through(&replay, &[], &test).env("TF_ACC", "1")).expect(0);
    assert!(ran.stdout.contains("PASS"), "{ran:?}");
}
