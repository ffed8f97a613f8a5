//! Plays `planted.yaml`: the test provider with each of its bugs, and with none, on both protocols.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::acme::{Acme, CLIENT_SECRET, provider_blocks};
use crate::lab::{APPLY, Workspace};
use crate::support::{Ran, Sandbox};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    correct: bool,
    /// Each step finds the recordings of the earlier ones in `.tfwire/`.
    #[serde(default)]
    remembers: bool,
    /// The verdict rests on a character of the text, which a mask hides.
    #[serde(default)]
    needs_plain_text: bool,
    summary: String,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    name: String,
    config: Option<String>,
    correct: bool,
    secret: Option<String>,
    console: Option<(String, String, String)>,
    ends: BTreeMap<u8, (i32, String)>,
    api: Option<(String, String)>,
    findings: Vec<Expected>,
    tolerated: Vec<String>,
}

/// What is left out may be anything.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    rule: Value,
    blame: Value,
    resource: String,
    field: Option<String>,
    says: String,
    missed_on: Option<u8>,
}

impl Expected {
    fn is(&self, finding: &Value) -> bool {
        let allows = |wanted: &Value, key: &str| match wanted {
            Value::Null => true,
            Value::Array(any) => any.contains(&finding[key]),
            one => *one == finding[key],
        };
        let text = |key: &str| finding[key].as_str().unwrap_or_default();
        let place = format!("{}/{}", text("attribute"), text("pointer"));
        let is_at = |field: &String| place.split(['.', '/', '[', '"']).any(|part| part == field);
        allows(&self.rule, "rule")
            && allows(&self.blame, "blame")
            && text("resource").starts_with(&self.resource)
            && self.field.as_ref().is_none_or(is_at)
            && finding.to_string().contains(&self.says)
    }
}

impl Step {
    fn command(&self) -> &[&str] {
        match &*self.name {
            "plan" => &["terraform", "plan", "-detailed-exitcode", "-no-color"],
            "destroy" => &["terraform", "destroy", "-auto-approve", "-no-color"],
            "destroy-unrefreshed" => &[
                "terraform",
                "destroy",
                "-refresh=false",
                "-auto-approve",
                "-no-color",
            ],
            "import" => &["terraform", "import", "-no-color", "acme_alias.www", "www"],
            _ => &APPLY,
        }
    }

    /// The expected findings that are missing, and the errors and warnings that are not expected.
    fn disagreements(&self, report: &Value, protocol: u8) -> Vec<String> {
        let all = report["findings"].as_array().unwrap().iter();
        let loud = Vec::from_iter(all.filter(|finding| finding["severity"] != "note"));
        let missed = self.findings.iter().filter(|expected| {
            loud.iter().any(|f| expected.is(f)) == (expected.missed_on == Some(protocol))
        });
        // A second finding of an expected rule is about another attribute that the bug touched.
        let found = Vec::from_iter(
            loud.iter()
                .filter(|f| self.findings.iter().any(|e| e.is(f))),
        );
        let surplus = loud.iter().filter(|finding| {
            !found.iter().any(|f| f["rule"] == finding["rule"])
                && !self
                    .tolerated
                    .iter()
                    .any(|resource| finding["resource"] == **resource)
        });
        let missed = missed.map(|expected| format!("missed {expected:?}"));
        missed
            .chain(
                surplus
                    .map(|f| format!("unexpected {} {}: {}", f["rule"], f["blame"], f["message"])),
            )
            .collect()
    }
}

fn cases() -> Vec<Case> {
    serde_saphyr::from_str(include_str!("planted.yaml")).unwrap()
}

/// Returns where tfwire's findings differ from the expected ones.
fn play(case: &Case, protocol: u8, edit: &dyn Fn(&str) -> String) -> Vec<String> {
    play_in(
        &Workspace::new(&provider_blocks(protocol)),
        case,
        protocol,
        edit,
    )
}

/// Each bug, with what records it in `r.jsonl` and stops the API.
/// It is played up to its first step with a finding.
pub fn bugs(protocol: u8) -> impl Iterator<Item = (String, impl FnOnce() -> Workspace)> {
    cases().into_iter().filter_map(move |mut case| {
        let shows = |step: &Step| {
            step.ends.contains_key(&protocol)
                && step
                    .findings
                    .iter()
                    .any(|own| own.missed_on != Some(protocol))
        };
        let last = case
            .steps
            .iter()
            .position(shows)
            .filter(|_| !case.correct)?;
        case.steps.truncate(last + 1);
        Some((case.name.clone(), move || {
            let workspace = Workspace::new(&provider_blocks(protocol));
            play_in(&workspace, &case, protocol, &str::to_owned);
            workspace
        }))
    })
}

fn play_in(
    workspace: &Workspace,
    case: &Case,
    protocol: u8,
    edit: &dyn Fn(&str) -> String,
) -> Vec<String> {
    let api = Acme::start();
    let with_id = |path: &str| {
        let id = &workspace.state()[0]["instances"][0]["attributes"]["id"];
        path.replace("{id}", id.as_str().unwrap_or_default())
    };
    let mut disagreements = Vec::new();
    // Terraform has other words for a sensitive value.
    let is_edited = case
        .steps
        .iter()
        .flat_map(|step| &step.config)
        .any(|own| edit(own) != *own);
    for (number, step) in case.steps.iter().enumerate() {
        if let Some(config) = &step.config {
            let secret = step.secret.as_deref().unwrap_or(CLIENT_SECRET);
            let blocks = provider_blocks(protocol).replace(CLIENT_SECRET, secret);
            workspace.write("main.tf", format!("{blocks}\n{}", edit(config)));
        }
        let Some((status, words)) = step.ends.get(&protocol) else {
            continue;
        };
        if let Some((method, path, body)) = &step.console {
            api.console(method, &with_id(path), body);
        }
        let place = format!("{} {} ({})", case.name, step.name, case.summary);
        let run = ["run", "--record", "r.jsonl", "--overwrite"];
        let mut command = workspace.through(&run, &api.routing(), step.command());
        let ran = Ran::of(command.env(
            "ACME_BUG",
            if case.correct || step.correct {
                ""
            } else {
                &case.name
            },
        ));
        // Terraform wraps and aligns its output.
        let output = format!("{} {}", ran.stdout, ran.stderr);
        let output = Vec::from_iter(output.split_whitespace()).join(" ");
        assert!(
            ran.status == Some(*status) && (output.contains(words) || is_edited),
            "{place} should end in {status}, {words}: {ran:#?}"
        );
        if let Some((path, text)) = &step.api {
            let answer = api.console("GET", &with_id(path), "");
            assert!(answer.contains(text), "{place}: {answer}");
        }
        assert_tapped(workspace, &place, step);
        let report = workspace
            .run(&["check", "r.jsonl", "--format", "json"])
            .json();
        if case.remembers {
            workspace.write(
                &format!(".tfwire/{number}.jsonl"),
                workspace.read("r.jsonl"),
            );
        }
        let found = step.disagreements(&report, protocol).into_iter();
        disagreements.extend(found.map(|what| format!("{} {}: {what}", case.name, step.name)));
    }
    disagreements
}

/// Every request is tied to a provider process, and its calls are decoded, with no secret.
fn assert_tapped(workspace: &Sandbox, place: &str, step: &Step) {
    let requests = workspace.records("r.jsonl", "request");
    assert!(
        requests
            .iter()
            .all(|request| request["instance"].is_string()),
        "{place}"
    );
    let text = workspace.read("r.jsonl");
    assert!(
        !text.contains(step.secret.as_deref().unwrap_or(CLIENT_SECRET)),
        "{place}"
    );
    // After a refused login, no resource is called.
    if step.secret.is_none() {
        let calls = workspace.records("r.jsonl", "resource");
        let has_name = |call: &Value, step: &str| {
            let value = &call[step]["value"];
            ["name", "email", "only", "host", "id"]
                .iter()
                .any(|key| value[key].is_string())
        };
        let is_decoded = |call: &Value| has_name(call, "configured") || has_name(call, "prior");
        // A state that cannot be upgraded has no values.
        let is_upgrade = |call: &Value| call["phase"] == "other";
        assert!(
            calls
                .iter()
                .any(|call| is_decoded(call) || is_upgrade(call)),
            "{place}: {text}"
        );
    }
}

fn play_all(protocol: u8) {
    let disagreements = Vec::from_iter(
        cases()
            .iter()
            .flat_map(|case| play(case, protocol, &str::to_owned)),
    );
    assert_eq!(disagreements, Vec::<String>::new());
}

#[test]
fn every_case_plays_out_on_protocol_5() {
    play_all(5);
}

#[test]
fn every_case_plays_out_on_protocol_6() {
    play_all(6);
}

/// Plays the cases that are about a text, with that text sensitive, and the healthy one with every text.
fn play_sensitive(protocol: u8) {
    let mut played = 0;
    let mut disagreements = Vec::new();
    for case in cases() {
        let expected = case.steps.iter().flat_map(|step| &step.findings);
        let fields = Vec::from_iter(expected.filter_map(|own| own.field.as_deref())).join("|");
        let with_sensitive = |names: &str| {
            let text = Regex::new(&format!(r#"(?m)^( *(?:{names}) *= )(\[?".*)$"#)).unwrap();
            move |config: &str| text.replace_all(config, "${1}sensitive($2)").into_owned()
        };
        let mut configs = case.steps.iter().flat_map(|step| &step.config);
        if !case.needs_plain_text && configs.any(|own| with_sensitive(&fields)(own) != *own) {
            played += 1;
            disagreements.extend(play(&case, protocol, &with_sensitive(&fields)));
        }
        if case.name == "healthy" {
            disagreements.extend(play(&case, protocol, &with_sensitive(r"\w+")));
        }
    }
    assert!(played >= 9, "{played}");
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

#[test]
fn a_sensitive_text_changes_no_verdict_on_protocol_5() {
    play_sensitive(5);
}

#[test]
fn a_sensitive_text_changes_no_verdict_on_protocol_6() {
    play_sensitive(6);
}

#[test]
fn every_bug_has_a_case() {
    let declarations = include_str!("../provider/bug/bug.go")
        .split("= on(\"")
        .skip(1);
    let mut bugs = Vec::from_iter(declarations.map(|rest| rest.split('"').next().unwrap()));
    let mut played = Vec::from_iter(cases().into_iter().filter(|c| !c.correct).map(|c| c.name));
    bugs.sort();
    played.sort();
    assert_eq!(played, bugs);
}

#[test]
fn a_sensitive_value_in_a_nested_block_or_attribute_is_masked() {
    let fields = "label = \"data\"\nsize_gb = 40\nunlock = \"fake-disk-phrase\"\n";
    for (protocol, name, disks) in [
        (5, "disk", format!("disk {{\n{fields}}}")),
        (6, "disks", format!("disks = [{{\n{fields}}}]")),
    ] {
        let server = format!(
            "resource \"acme_server\" \"db\" {{\nname = \"db\"\nsize = \"small\"\n{disks}\n}}\n"
        );
        let (api, workspace) = (
            Acme::start(),
            Workspace::new(&(provider_blocks(protocol) + &server)),
        );
        Ran::of(&mut workspace.through(&["run", "--record", "r.jsonl"], &api.routing(), &APPLY))
            .expect(0);
        let calls = workspace.records("r.jsonl", "resource");
        let applied = calls.iter().find(|call| call["phase"] == "apply").unwrap();
        assert_eq!(applied["new"]["value"][name][0]["size_gb"], 40);
        assert!(!workspace.read("r.jsonl").contains("fake-disk-phrase"));
    }
}

#[test]
fn a_provider_started_with_debug_serves_terraform() {
    for protocol in [5, 6] {
        let workspace = Workspace::new(&provider_blocks(protocol));
        let files = walkdir::WalkDir::new(workspace.path(".terraform")).follow_links(true);
        let binary = files
            .into_iter()
            .flatten()
            .find(|entry| entry.file_type().is_file());
        let mut command = workspace.command(binary.unwrap().path().to_str().unwrap());
        let mut provider = command
            .arg("-debug")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(provider.stdout.as_mut().unwrap()).lines();
        let address = lines
            .map_while(Result::ok)
            .find_map(|line| Some(line.split('\'').nth(1)?.to_owned()));
        // Without the installed copy, only the running one can answer.
        std::fs::remove_dir_all(workspace.path(".terraform")).unwrap();
        std::fs::remove_file(workspace.path(".terraform.lock.hcl")).unwrap();
        let mut validate = workspace.command("terraform");
        validate
            .arg("validate")
            .env("TF_REATTACH_PROVIDERS", address.unwrap_or_default());
        let validated = Ran::of(&mut validate);
        crate::support::signal("INT", &provider.id().to_string());
        provider.wait().unwrap();
        validated.expect(0);
    }
}

#[test]
fn a_run_remembers_the_last_apply_and_check_says_the_same_anywhere() {
    let server = "resource \"acme_server\" \"web\" {\nname = \"web\"\nsize = \"small\"\nbackups = false\n}\n";
    let (api, workspace) = (
        Acme::start(),
        Workspace::new(&(provider_blocks(5) + server)),
    );
    let run = |options: &[&str], command: &[&str]| {
        let mut command = workspace.through(&[&["run"], options].concat(), &api.routing(), command);
        Ran::of(command.env("ACME_BUG", "omitempty"))
            .expect(0)
            .stderr
    };
    run(&[], &APPLY);
    let printed = run(&["--record", "plan.jsonl"], &["terraform", "plan"]);
    let verdict = "error[dropped-value]: the provider never sent `backups = false`";
    assert!(
        printed.contains(verdict) && !printed.contains("own edit"),
        "{printed}"
    );

    let elsewhere = Sandbox::new();
    elsewhere.write("plan.jsonl", workspace.read("plan.jsonl"));
    elsewhere
        .run(&[
            "export",
            "plan.jsonl",
            "--format",
            "jsonl",
            "--output",
            "copy.jsonl",
        ])
        .expect(0);
    for file in ["plan.jsonl", "copy.jsonl"] {
        assert!(
            elsewhere
                .run(&["check", file])
                .expect(1)
                .stdout
                .starts_with(verdict)
        );
    }

    std::fs::remove_dir_all(workspace.path(".tfwire")).unwrap();
    assert!(run(&[], &["terraform", "plan"]).contains("looks like your own edit"));
}
