//! What a plain run finds through the plugin protocol, on Terraform and on OpenTofu.

use crate::lab::{VAULT_TOKEN, Vault, Workspace, config, loud};
use crate::support::Ran;

const PROGRAMS: [&str; 2] = ["terraform", "tofu"];

fn apply(
    workspace: &Workspace,
    program: &str,
    routing: &[String],
    status: i32,
) -> (Ran, Vec<String>) {
    let command = [program, "apply", "-auto-approve", "-no-color"];
    let ran = Ran::of(&mut workspace.through(
        &["run", "--record", "r.jsonl", "--overwrite"],
        routing,
        &command,
    ))
    .expect(status);
    let findings = loud(
        &workspace
            .run(&["check", "r.jsonl", "--format", "json"])
            .json(),
    );
    (ran, findings)
}

#[test]
fn the_vault_typo_is_found_with_its_address_and_its_line() {
    for program in PROGRAMS {
        let (vault, workspace) = (
            Vault::start(),
            Workspace::for_program(program, &config("vault-typo")),
        );
        let (ran, findings) = apply(&workspace, program, &vault.routing(), 0);
        assert_eq!(
            findings,
            [
                "error misspelled-field provider vault_transit_secret_backend_key.orders min_encryption_version"
            ]
        );
        assert!(
            ran.stderr
                .contains("vault_transit_secret_backend_key.orders at main.tf:21"),
            "{}",
            ran.stderr
        );
        assert!(!workspace.read("r.jsonl").contains(VAULT_TOKEN));
        let report = workspace
            .run(&["export", "r.jsonl", "--format", "markdown"])
            .expect(0)
            .stdout;
        assert!(
            report.contains("hashicorp/vault 5.9.0")
                && report.contains("deletion_allowed        true"),
            "{report}"
        );
    }
}

#[test]
fn a_zero_that_an_update_drops_is_found() {
    for program in PROGRAMS {
        let (vault, workspace) = (
            Vault::start(),
            Workspace::for_program(program, &config("vault")),
        );
        apply(&workspace, program, &vault.routing(), 0);
        workspace.write(
            "main.tf",
            Workspace::with_full_sources(&config("vault-update")),
        );
        let (_, mut findings) = apply(&workspace, program, &vault.routing(), 0);
        // The provider really sends that resource's unset lists as `[""]`.
        findings
            .retain(|finding| !finding.contains("unrequested-value provider vault_auth_backend"));
        assert_eq!(
            findings,
            ["error dropped-value provider vault_kv_secret_v2.db custom_metadata.0.max_versions"]
        );
    }
}

#[test]
fn failures_before_any_request_are_explained() {
    let header = config("vault-typo")
        .split("resource")
        .next()
        .unwrap()
        .to_owned();
    let cases = [
        (
            "resource \"vault_kmip_secret_ca_imported\" \"x\" {\n for_each = { a = { scope = \"s\" } }\n path = \"kmip\"\n name = \"n\"\n ca_pem = \"pem\"\n scope_name = each.value.scope\n role_name = \"r\"\n}",
            "error rejected-unknown provider vault_kmip_secret_ca_imported.x scope_name",
        ),
        (
            "resource \"vault_github_auth_backend\" \"x\" {\n organization = \"o\"\n accessor = \"a\"\n}",
            "error unsettable-attribute config vault_github_auth_backend.x accessor",
        ),
        (
            "resource \"random_string\" \"x\" {\n length = -1\n}",
            "error never-sent config random_string.x length",
        ),
    ];
    for program in PROGRAMS {
        for (resource, expected) in cases {
            let header = header.replace(
                "vault = {",
                "random = { source = \"hashicorp/random\" }\n vault = {",
            );
            let workspace = Workspace::for_program(program, &format!("{header}{resource}"));
            let (ran, findings) = apply(&workspace, program, &crate::lab::route_to(1, &[]), 1);
            assert_eq!(findings, [expected], "{program}: {}", ran.stderr);
            assert!(ran.stderr.contains("The API was never asked."));
        }
    }
}

#[test]
fn each_of_many_parallel_instances_gets_its_own_address_and_exchanges() {
    let header = config("vault-typo")
        .split("resource")
        .next()
        .unwrap()
        .to_owned();
    let policies = "resource \"vault_policy\" \"p\" {\n for_each = toset([for n in range(30) : \"team-${n}\"])\n name = each.key\n policy = \"# none\"\n}";
    for program in PROGRAMS {
        let (vault, workspace) = (
            Vault::start(),
            Workspace::for_program(program, &format!("{header}{policies}")),
        );
        apply(&workspace, program, &vault.routing(), 0);
        let listed = workspace
            .run(&[
                "show",
                "r.jsonl",
                "--filter",
                "path:team-",
                "--format",
                "json",
            ])
            .json();
        assert_eq!(listed.as_array().unwrap().len(), 60);
        for exchange in listed.as_array().unwrap() {
            let name = exchange["url"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap();
            assert_eq!(
                exchange["resource"],
                format!("vault_policy.p[\"{name}\"]"),
                "{program}"
            );
        }
    }
}
