//! A finding's file and line, wherever Terraform worked and wherever `check` runs.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::acme::{Acme, provider_blocks};
use crate::lab::Workspace;
use crate::support::{Ran, TFWIRE};

const SERVER: &str =
    "resource \"acme_server\" \"web\" {\n name = \"web\"\n size = \"small\"\n backups = false\n}\n";
const REQUIREMENT: &str =
    "terraform {\n required_providers {\n acme = { source = \"example.com/test/acme\" }\n }\n}\n";

/// Runs the script in a repository, and returns what tfwire printed.
fn apply(repository: &Workspace, script: &str) -> String {
    fs::create_dir_all(repository.path(".git")).unwrap();
    let (api, run) = (Acme::start(), ["run", "--record", "r.jsonl"]);
    let mut command = repository.through(&run, &api.routing(), &["sh", "-ec", script]);
    Ran::of(command.env("ACME_BUG", "omitempty"))
        .expect(0)
        .stderr
}

/// The place in the JSON report and in SARIF, as seen from a folder of the repository.
fn places(repository: &Workspace, folder: &str) -> [String; 2] {
    fs::create_dir_all(repository.path(folder)).unwrap();
    let [json, sarif] = ["json", "sarif"].map(|format| {
        let mut check = repository.command(TFWIRE);
        check
            .args(["check", "--format", format])
            .arg(repository.path("r.jsonl"));
        Ran::of(check.current_dir(repository.path(folder))).json()
    });
    let own = &json["findings"][0]["location"];
    let physical = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    [
        (&own["file"], &own["line"]),
        (
            &physical["artifactLocation"]["uri"],
            &physical["region"]["startLine"],
        ),
    ]
    .map(|(file, line)| format!("{}:{line}", file.as_str().unwrap_or_default()))
}

#[test]
fn under_chdir_from_another_folder_and_in_another_checkout() {
    let repository = Workspace::empty();
    repository.write("infra/provider.tf", provider_blocks(5));
    repository.write("infra/web.tf", SERVER);
    let printed = apply(
        &repository,
        "terraform -chdir=infra init; terraform -chdir=infra apply -auto-approve",
    );
    assert!(
        printed.contains("acme_server.web at infra/web.tf:4"),
        "{printed}"
    );
    assert_eq!(
        places(&repository, "docs"),
        ["../infra/web.tf:4", "infra/web.tf:4"]
    );

    let checkout = Workspace::empty();
    checkout.write("infra/web.tf", format!("\n{SERVER}"));
    checkout.write(".git/HEAD", "");
    checkout.write("r.jsonl", repository.read("r.jsonl"));
    drop(repository);
    assert_eq!(places(&checkout, "."), ["infra/web.tf:5", "infra/web.tf:5"]);
}

#[test]
fn under_terragrunt_it_is_the_file_that_was_copied() {
    let repository = Workspace::empty();
    repository.write("modules/app/provider.tf", provider_blocks(5));
    repository.write("modules/app/web.tf", SERVER);
    repository.write(
        "live/app/terragrunt.hcl",
        "terraform_binary = \"terraform\"\nterraform {\n source = \"../../modules/app\"\n}\n",
    );
    apply(&repository, "cd live/app; terragrunt apply -auto-approve");
    assert_eq!(
        places(&repository, "live"),
        ["../modules/app/web.tf:4", "modules/app/web.tf:4"]
    );
}

#[test]
fn every_call_has_its_unit_also_when_exported() {
    let repository = Workspace::empty();
    for folder in [".", "infra/eu", "modules/app"] {
        let server = SERVER.replace("= \"web\"", &format!("= \"web{}\"", folder.len()));
        repository.write(&format!("{folder}/main.tf"), provider_blocks(5) + &server);
    }
    repository.write(
        "live/app/terragrunt.hcl",
        "terraform_binary = \"terraform\"\nterraform {\n source = \"../../modules//app\"\n}\n",
    );
    apply(
        &repository,
        "terraform init; terraform apply -auto-approve
         cd infra; terraform -chdir=eu init; terraform -chdir=eu apply -auto-approve
         cd ../live/app; terragrunt apply -auto-approve",
    );
    let units = |recording: &str, kind: &str| {
        let records = recording.lines().map(|line| line.parse::<Value>().unwrap());
        let calls = records.filter(|record| record["kind"] == kind);
        let units = calls.map(|call| call["unit"].as_str().unwrap_or("none").to_owned());
        Vec::from_iter(BTreeSet::from_iter(units))
    };
    let export = |more: &[&str]| {
        let arguments = [&["export", "--format", "jsonl", "r.jsonl"], more].concat();
        repository.run(&arguments).expect(0).stdout
    };
    let (recorded, expected) = (repository.read("r.jsonl"), [".", "infra/eu", "live/app"]);
    assert_eq!(units(&recorded, "call"), expected);
    assert_eq!(units(&recorded, "resource"), expected);

    assert_eq!(units(&export(&[]), "resource"), expected);
    let masked = units(&export(&["--redact-pattern", "infra/(eu)"]), "resource");
    assert!(masked[1].starts_with("infra/REDACTED"), "{masked:?}");
}

#[test]
fn in_a_downloaded_module_sarif_has_the_block_that_calls_it() {
    let (origin, repository) = (Workspace::empty(), Workspace::empty());
    origin.write("parts/web/main.tf", format!("{SERVER}{REQUIREMENT}"));
    Ran::of(origin.command("tar").args(["czf", "parts.tgz", "parts"])).expect(0);
    let source = format!("{}//parts/web", origin.path("parts.tgz").display());
    repository.write("provider.tf", provider_blocks(5));
    repository.write(
        "main.tf",
        format!("\nmodule \"web\" {{\n source = \"file::{source}\"\n}}\n"),
    );
    apply(&repository, "terraform init; terraform apply -auto-approve");
    assert_eq!(
        places(&repository, "."),
        [".terraform/modules/web/parts/web/main.tf:4", "main.tf:2"]
    );
}

#[test]
fn of_four_units_with_one_address_each_dirty_one_is_named() {
    let (api, repository) = (Acme::start(), Workspace::empty());
    let configure = |unit: &str, backups: bool| {
        let server = SERVER.replace("false", &backups.to_string());
        repository.write(&format!("{unit}/main.tf"), provider_blocks(5) + &server);
        repository.write(
            &format!("{unit}/terragrunt.hcl"),
            "terraform_binary = \"terraform\"\n",
        );
    };
    for (unit, backups) in [("a", true), ("b", false), ("c", true), ("d", false)] {
        configure(unit, backups);
    }
    let dirty_units = |arguments: &[&str]| {
        let command = [
            &["terragrunt", "run", "--all", "--non-interactive"],
            arguments,
        ]
        .concat();
        let mut run = repository.through(&["run"], &api.routing(), &command);
        Ran::of(run.env("ACME_BUG", "omitempty")).expect(0);
        let report = repository.run(&["check", "--format", "json"]).json();
        let findings = report["findings"].as_array().unwrap().iter();
        BTreeSet::from_iter(findings.map(|own| format!("{} {}", own["unit"], own["attribute"])))
    };
    let expected = BTreeSet::from([r#""b" "backups""#, r#""d" "backups""#].map(String::from));
    assert_eq!(dirty_units(&["apply"]), expected);
    // The units race each other, so a longer trial asks for more rounds.
    for _ in 0..std::env::var("TFWIRE_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap()) {
        assert_eq!(dirty_units(&["plan"]), expected);
    }
}

#[test]
fn a_data_source_that_fails_in_a_check_block_is_a_warning() {
    let repository = Workspace::empty();
    let check = r#"check "image" {
        data "acme_image" "os" { name = "plan-9" }
        assert {
          condition     = data.acme_image.os.id != ""
          error_message = "It is gone."
        }
    }"#;
    repository.write("main.tf", provider_blocks(5) + check);
    let printed = apply(&repository, "terraform init; terraform apply -auto-approve");
    assert!(
        printed.contains("warning[") && !printed.contains("error["),
        "{printed}"
    );
}
