//! Plants fake secrets in a real apply, and looks for them in all that tfwire writes.

mod differential;
mod forms;
mod lists;
mod states;
mod unmarked;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use regex::bytes::Regex;
use serde_json::{Value, json};

use crate::acme::{Acme, provider_blocks};
use crate::consul::Consul;
use crate::lab::{APPLY, VAULT_TOKEN, Vault, Workspace, config};
use crate::support::Ran;
use lists::{BESIDE, CALLS, MARKED, ORDINARY, UNMARKED, UNRECOGNISED};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Terraform hides it.
    Marked,
    Unmarked,
    Unrecognised,
}

#[derive(Default)]
struct Fakes {
    state: u64,
    /// Each with the text that it was planted in.
    planted: Vec<(String, Kind, String)>,
}

impl Fakes {
    fn draw(&mut self, alphabet: &str, length: usize) -> String {
        let mut next = || {
            self.state = (self.state.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
            char::from(alphabet.as_bytes()[(self.state >> 33) as usize % alphabet.len()])
        };
        (0..length).map(|_| next()).collect()
    }

    fn plant(&mut self, kind: Kind, template: &str) -> String {
        const MIXED: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
        let pieces = template.chars().map(|character| {
            let fake = match character {
                '§' => self.draw(MIXED, 32),
                '¶' => self.draw(MIXED, 10),
                '¤' => self.draw(&MIXED[..26], 16),
                other => return other.to_string(),
            };
            self.planted.push((fake.clone(), kind, template.into()));
            fake
        });
        pieces.collect()
    }

    /// The planted ones that are in the bytes, in any letter case.
    fn found_in(&self, bytes: &[u8]) -> Vec<&(String, Kind, String)> {
        let text = String::from_utf8_lossy(&unfolded(bytes, 3)).to_lowercase();
        let all = self.planted.iter();
        all.filter(|(fake, ..)| text.contains(&fake.to_lowercase()))
            .collect()
    }
}

/// The bytes, followed by all that base64 and gzip hide in them.
fn unfolded(bytes: &[u8], depth: usize) -> Vec<u8> {
    let mut hidden = Vec::new();
    let runs = Regex::new("[A-Za-z0-9+/]{12,}").unwrap();
    for run in BTreeSet::from_iter(runs.find_iter(bytes).map(|run| run.as_bytes())) {
        for rest in (0..4).map(|skipped| &run[skipped..]) {
            let whole = BASE64_STANDARD_NO_PAD.decode(rest);
            let decoded = whole.or_else(|_| BASE64_STANDARD.decode(&rest[..rest.len() / 4 * 4]));
            let decoded = decoded.unwrap();
            if decoded.starts_with(&[0x1f, 0x8b]) {
                let _ = flate2::read::GzDecoder::new(&decoded[..]).read_to_end(&mut hidden);
            }
            hidden.extend(decoded);
            hidden.push(b'\n');
        }
    }
    if depth > 1 {
        hidden = unfolded(&hidden, depth - 1);
    }
    [bytes, &hidden].concat()
}

/// Gives each answer to one connection, in order.
fn serve(answers: Vec<String>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for (answer, stream) in answers.iter().zip(listener.incoming().flatten()) {
            let mut reader = BufReader::new(&stream);
            let lines = (&mut reader).lines().map(Result::unwrap);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let length = head.iter().find_map(|line| {
                let line = line.to_lowercase();
                line.strip_prefix("content-length: ")?.parse().ok()
            });
            reader.read_exact(&mut vec![0; length.unwrap()]).unwrap();
            let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
            write!(&stream, "{head}\r\n\r\n{answer}").unwrap();
        }
    });
    port
}

fn files_in(folder: &Path) -> impl Iterator<Item = Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| fs::read(entry.path()).ok())
}

/// Also returns every line that was seen in the temporary folder meanwhile.
fn run_watching(command: &mut Command, temporary: &Path) -> (Ran, Vec<u8>) {
    fs::create_dir_all(temporary).unwrap();
    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut seen = BTreeSet::new();
            while !has_ended.load(SeqCst) {
                for file in files_in(temporary) {
                    seen.extend(file.split_inclusive(|b| *b == b'\n').map(<[u8]>::to_vec));
                }
                thread::sleep(Duration::from_millis(100));
            }
            seen.into_iter().flatten().collect()
        });
        let ran = Ran::of(command.env("TMPDIR", temporary));
        has_ended.store(true, SeqCst);
        (ran, watcher.join().unwrap())
    })
}

/// A resource that sends each expression to Vault under its name, and reads it back.
fn entity(name: &str, fields: &[(&str, String)]) -> String {
    let fields = fields
        .iter()
        .map(|(key, value)| format!("{key:?} = {value}\n"));
    let fields = String::from_iter(fields);
    format!(
        "resource \"vault_identity_entity\" {name:?} {{\nname = {name:?}\nmetadata = {{\n{fields}}}\n}}\n"
    )
}

fn write_configuration(workspace: &Workspace, fakes: &mut Fakes) {
    let mut main = String::new();
    for line in config("secrets").split_inclusive('\n') {
        main += &fakes.plant(Kind::Marked, line);
    }
    for (index, expression) in MARKED.iter().enumerate() {
        let value = fakes.plant(Kind::Marked, expression);
        main += &entity(&format!("marked{index}"), &[("a", value)]);
    }
    for (kind, list) in [
        (Kind::Unmarked, UNMARKED),
        (Kind::Unrecognised, UNRECOGNISED),
    ] {
        for (index, (name, text)) in list.iter().enumerate() {
            let value = json!(fakes.plant(kind, text)).to_string();
            main += &entity(&format!("{kind:?}{index}"), &[(name, value)]);
        }
    }
    let mut document = Value::from_iter(BESIDE.iter().copied());
    document["password"] = fakes.plant(Kind::Marked, "¶").into();
    let document = json!(document.to_string());
    main += &format!(
        "resource \"vault_kv_secret\" \"db\" {{\npath = \"old/db\"\ndata_json = {document}\n}}\n"
    );
    let readable = readable();
    let fields = readable
        .iter()
        .map(|(name, text)| (&**name, json!(text).to_string()));
    main += &entity("readable", &Vec::from_iter(fields));
    workspace.write("infra/main.tf", main);

    let child = "variable \"inner\" { sensitive = true }\noutput \"passed\" { value = var.inner }";
    let collections = "map = { first = \"¶\", second = \"§\" }\nlist = [\"¶\"]\nobject = { inner = { word = \"¶\" } }";
    for (name, text) in [
        ("child/main.tf", child),
        ("key.txt", "§\n"),
        ("named.tfvars", "from_named_file = \"¶\"\npassing = \"§\""),
        (
            "terraform.tfvars",
            "from_tfvars = \"§\"\nin_finding = \"¶\"",
        ),
        ("a.auto.tfvars", "from_auto_file = \"¶\""),
        ("b.auto.tfvars.json", "{\"from_json_file\": \"§\"}"),
        ("c.auto.tfvars", collections),
    ] {
        workspace.write(&format!("infra/{name}"), fakes.plant(Kind::Marked, text));
    }
}

/// The ordinary values, with the names that they are sent under.
fn readable() -> Vec<(String, &'static str)> {
    let beside = BESIDE.iter().enumerate();
    let beside = beside.map(|(index, (_, text))| (format!("field{index}"), *text));
    let ordinary = ORDINARY
        .iter()
        .map(|(name, text)| (name.to_string(), *text));
    beside.chain(ordinary).collect()
}

/// Everything that can be made of the recording, on a machine without the configuration.
fn outputs(recording: &str) -> Vec<(String, Vec<u8>)> {
    let elsewhere = Workspace::empty();
    elsewhere.write("r.jsonl", recording);
    let checks = ["text", "json", "markdown", "sarif", "junit"].map(|format| ("check", format));
    let exports = ["har", "curl", "markdown", "html", "jsonl"].map(|format| ("export", format));
    let outputs = checks.into_iter().chain(exports).map(|(command, format)| {
        let ran = elsewhere.run(&[command, "r.jsonl", "--format", format]);
        assert!(ran.status != Some(2) && !ran.stdout.is_empty(), "{ran:?}");
        (
            format!("{command} {format}"),
            (ran.stdout + &ran.stderr).into_bytes(),
        )
    });
    outputs.collect()
}

#[test]
fn planted_secrets_are_in_no_output_and_ordinary_values_stay() {
    let mut fakes = Fakes::default();
    let management = fakes.plant(Kind::Unmarked, "§");
    let acl = json!({"enabled": true, "tokens": {"master": management}});
    let (vault, acme, consul) = (Vault::start(), Acme::start(), Consul::with_acl(acl));
    vault.cli(&["secrets", "enable", "-path=old", "kv"]);
    for path in ["old/seeded", "secret/seeded"] {
        vault.cli(&["kv", "put", path, &fakes.plant(Kind::Marked, "one=§")]);
    }
    let workspace = Workspace::empty();
    write_configuration(&workspace, &mut fakes);
    Ran::of(
        workspace
            .command("terraform")
            .args(["-chdir=infra", "init"]),
    )
    .expect(0);

    let mut script = fakes.plant(
        Kind::Marked,
        "export TF_VAR_from_environment=§ TF_CLI_ARGS_apply='-var from_cli_args=¶'\n\
         terraform -chdir=infra apply -auto-approve -var from_option=§ -var-file=named.tfvars\n",
    );
    let mut answers = Vec::new();
    for call in CALLS {
        let [path, header, body, answer] = call.map(|text| fakes.plant(Kind::Unmarked, text));
        script +=
            &format!("curl -sSfo /dev/null -H '{header}' -d '{body}' 'http://other.test{path}'\n");
        answers.push(answer);
    }
    workspace.write(
        "both.pem",
        fs::read_to_string(vault.ca()).unwrap() + &acme.ca(),
    );
    let mut routing = vec!["--upstream-ca=both.pem".to_owned()];
    for (host, port) in [
        ("vault.lab.test", vault.port),
        ("api.acme.test", acme.port),
        ("consul.lab.test", consul.port),
        ("*", serve(answers)),
    ] {
        routing.push(format!("--connect-to={host}=127.0.0.1:{port}"));
    }
    workspace.write("apply.sh", script);
    let run = ["run", "--record", "r.jsonl"];
    let mut command = workspace.through(&run, &routing, &["sh", "-e", "apply.sh"]);
    command
        .env("VAULT_TOKEN", VAULT_TOKEN)
        .env("ACME_BUG", "misspelled-tag");
    let (ran, temporary) = run_watching(
        command.env("CONSUL_HTTP_TOKEN", &management),
        &workspace.path("t"),
    );
    let ran = ran.expect(0);
    assert!(ran.stderr.contains("misspelled-field"), "{}", ran.stderr);

    let state: Value = serde_json::from_str(&workspace.read("infra/terraform.tfstate")).unwrap();
    let mut resources = state["resources"].as_array().unwrap().iter();
    let token = resources.find(|r| r["type"] == "consul_acl_token").unwrap();
    let accessor = token["instances"][0]["attributes"]["id"].as_str().unwrap();
    let url = format!("http://127.0.0.1:{}/v1/acl/token/{accessor}", consul.port);
    let issued =
        Ran::of(
            workspace
                .command("curl")
                .args(["-sSf", "--oauth2-bearer", &management, &url]),
        );
    let issued = issued.json()["SecretID"].as_str().unwrap().to_owned();
    fakes
        .planted
        .push((issued, Kind::Unmarked, "SecretID".into()));
    assert!(fakes.planted.len() >= 100);

    let recording = workspace.read("r.jsonl");
    let mut places = outputs(&recording);
    places.push(("stderr".into(), ran.stderr.into()));
    places.push(("the temporary folder".into(), temporary));
    let mut leaks = BTreeSet::new();
    for (place, bytes) in &places {
        let found = fakes.found_in(bytes).into_iter();
        let found = found.filter(|(_, kind, _)| *kind != Kind::Unrecognised);
        leaks.extend(found.map(|(fake, _, text)| format!("{fake} of {text:?} in {place}")));
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
    let left = fakes.found_in(recording.as_bytes());
    assert_eq!(left.len(), UNRECOGNISED.len(), "{left:#?}");
    let (_, har) = places
        .iter()
        .find(|(place, _)| place == "export har")
        .unwrap();
    assert!(String::from_utf8_lossy(har).contains("--redact-field seed"));

    let requests = workspace.records("r.jsonl", "request");
    let bodies = requests
        .iter()
        .filter_map(|request| request["body"]["text"].as_str());
    let mut bodies = bodies.filter_map(|text| serde_json::from_str::<Value>(text).ok());
    let sent = bodies.find(|body| body["name"] == "readable").unwrap();
    assert!(readable().len() >= 50);
    let lost = Vec::from_iter(
        readable()
            .into_iter()
            .filter(|(name, text)| sent["metadata"][name] != *text),
    );
    assert_eq!(lost, []);
    eprintln!("{} planted, {} left", fakes.planted.len(), left.len());
}

#[test]
fn a_variable_stays_hidden_under_terragrunt_in_a_saved_plan_and_without_masking() {
    const WORD: &str = "Plum7Otter";
    let server = "variable \"word\" { sensitive = true }\n\
        resource \"acme_server\" \"s\" {\n name = \"s\"\n size = \"small\"\n description = \"for ${var.word}\"\n}\n";
    let workspace = Workspace::new(&(provider_blocks(5) + server));
    workspace.write(
        "terragrunt.hcl",
        format!("terraform_binary = \"terraform\"\ninputs = {{ word = {WORD:?} }}"),
    );
    let option = format!("-var=word={WORD}");
    for (flag, command) in [
        ("--overwrite", &["terragrunt", "apply", "-auto-approve"][..]),
        ("--overwrite", &["terraform", "apply", "saved.tfplan"]),
        ("--no-redact", &[&APPLY[..], &[&option]].concat()),
    ] {
        let api = Acme::start();
        for name in ["r.jsonl", "terraform.tfstate"] {
            let _ = fs::remove_file(workspace.path(name));
        }
        if command.contains(&"saved.tfplan") {
            let plan = ["terraform", "plan", "-out=saved.tfplan", &option];
            Ran::of(&mut workspace.through(&["run"], &api.routing(), &plan)).expect(0);
        }
        let mut run = workspace.through(
            &["run", "--record", "r.jsonl", flag],
            &api.routing(),
            command,
        );
        let ran = Ran::of(run.env("ACME_BUG", "misspelled-tag")).expect(0);
        let checked = workspace
            .run(&["export", "r.jsonl", "--format", "jsonl"])
            .expect(0);
        assert!(checked.stdout.contains("/v1/servers"));
        for report in [&ran.stderr, &checked.stdout] {
            assert!(!report.contains(WORD), "{command:?}: {report}");
        }
        assert_eq!(
            workspace.read("r.jsonl").contains(WORD),
            flag == "--no-redact"
        );
    }
}

#[test]
fn a_plan_that_reads_a_password_back_replays_clean() {
    let (vault, workspace) = (Vault::start(), Workspace::new(&config("vault-secrets")));
    Ran::of(&mut workspace.through(&["run"], &vault.routing(), &APPLY)).expect(0);
    let plan = ["terraform", "plan", "-detailed-exitcode", "-no-color"];
    let run = ["run", "--record", "r.jsonl"];
    Ran::of(&mut workspace.through(&run, &vault.routing(), &plan)).expect(0);
    drop(vault);
    assert!(!workspace.read("r.jsonl").contains("fake-db-password"));
    Ran::of(&mut workspace.through(&["replay", "r.jsonl"], &[], &plan)).expect(0);

    let untapped = ["replay", "--no-tap", "r.jsonl"];
    let ran = Ran::of(&mut workspace.through(&untapped, &[], &plan)).expect(2);
    assert!(
        ran.stderr.contains("Masking is the cause"),
        "{}",
        ran.stderr
    );
}
