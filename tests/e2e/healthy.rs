//! A whole life of ordinary resources draws no error or warning, and hardly a note.

use serde_json::Value;

use crate::consul::Consul;
use crate::kubernetes::Cluster;
use crate::lab::{Moto, Vault, loud};
use crate::project::Project;
use crate::support::{Ran, Sandbox};

/// `check` would mask a recording that says that it has secrets, so this one says that it has none.
fn unmasked_report(project: &Project) -> Value {
    let (elsewhere, text) = (Sandbox::new(), project.workspace.read("r.jsonl"));
    elsewhere.write(
        "r.jsonl",
        text.replacen(r#""redacted":false"#, r#""redacted":true"#, 1),
    );
    elsewhere
        .run(&["check", "r.jsonl", "--format", "json"])
        .json()
}

fn messages(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["message"].to_string())
        .collect()
}

fn edit(project: &Project, from: &str, to: &str) {
    let main = project.workspace.read("main.tf");
    assert!(main.contains(from), "{from}");
    project.workspace.write("main.tf", main.replace(from, to));
}

/// Creates, updates with each text replaced by another, and destroys.
fn live(project: &Project, resources: usize, edits: &[(&str, &str)]) {
    let mut notes = Vec::new();
    for (command, edits, outcome) in [
        ("apply", &[][..], format!("{resources} added")),
        ("apply", edits, "Modifications complete".into()),
        ("destroy", &[], format!("{resources} destroyed")),
    ] {
        edits.iter().for_each(|(from, to)| edit(project, from, to));
        let ran =
            Ran::of(&mut project.command(&["--no-redact"], &[command, "-auto-approve"])).expect(0);
        assert!(ran.stdout.contains(&outcome), "{ran:?}");
        let report = project
            .workspace
            .run(&["check", "r.jsonl", "--format", "json"])
            .json();
        assert_eq!(loud(&report), [""; 0], "{}", ran.stderr);
        assert_eq!(messages(&report), messages(&unmasked_report(project)));
        notes.extend(messages(&report));
    }
    assert!(notes.len() * 5 <= resources, "{notes:#?}");
}

#[test]
fn with_vault() {
    let vault = Vault::start();
    let project = Project::new("terraform", "vault", vault.routing());
    // The provider really sends the unset lists of this block as `[""]`.
    let tune = "tune {\n    default_lease_ttl  = \"1h\"\n    listing_visibility = \"unauth\"\n  }";
    edit(&project, tune, "");
    live(
        &project,
        16,
        &[
            ("application secrets", "shop secrets"),
            ("max_versions = 3", "max_versions = 4"),
        ],
    );
}

#[test]
fn with_consul() {
    let consul = Consul::start();
    let project = Project::new("terraform", "consul", consul.routing());
    live(&project, 7, &[("default = false", "default = true")]);
}

#[test]
fn with_kubernetes() {
    let cluster = Cluster::start();
    let mut project = Project::new("terraform", "kubernetes", cluster.decrypted_routing());
    project.variables = cluster.credentials();
    live(
        &project,
        10,
        &[
            ("replicas               = 3", "replicas = 2"),
            ("\"important\"", "\"urgent\""),
        ],
    );
}

#[test]
fn with_aws() {
    let moto = Moto::start();
    let project = Project::new("terraform", "aws", moto.routing());
    project.workspace.write("archive.bin", "first");
    live(
        &project,
        7,
        &[
            ("\"Alerts\"", "\"Pages\""),
            ("Signs receipts", "Signs orders"),
        ],
    );
}
