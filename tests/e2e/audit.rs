//! `tfwire audit` on the test provider with its planted bugs, on its sandbox, and on vault.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::acme::{Acme, provider_blocks, provider_program};
use crate::lab::{APPLY, VAULT_TOKEN, Vault, Workspace, config};
use crate::support::{Ran, Sandbox, TFWIRE, install_program, signal};

/// The bug, and the rule, the type and the attribute of its finding. A `?` is a question. The first
/// `SAMPLE` always run. `TFWIRE_ALL_BUGS=1` runs all, each with every type.
const PLANTED: &str = "
    omitempty          dropped-value     acme_server backups
    never-cleared      uncleared-value   acme_server description
    missing-set        misread-value     acme_server description
    rejects-unknown    rejected-unknown  acme_server size
    nil-panic          provider-crash    acme_server -
    wrong-unit         altered-value     acme_queue  retention_minutes
    ignored-error      api-error         acme_queue  -
    clobber            clobbered-value   acme_queue  -
    rename-in-place    uncleared-value   acme_alias  name
    import-id-unused   api-error         acme_alias  -
    omitempty-ignored  dropped-value     acme_server firewall
    misspelled-tag     misspelled-field  acme_server description
    zero-for-unset     unrequested-value acme_server backups
    missing-has-change dropped-value     acme_server size
    read-wrong-unit    misread-value     acme_server memory_gb
    number-as-string   ?                 acme_server -
    camel-case-tag     misspelled-field  acme_queue  max_retries
    get-ok             dropped-value     acme_queue  max_retries
    swapped-fields     altered-value     acme_queue  visibility_seconds
    quoted-twice       altered-value     acme_queue  description
    last-item-only     dropped-value     acme_queue  topics
    wrong-response-tag misread-value     acme_queue  visibility_seconds
    gone-is-an-error   api-error         acme_queue  -
    case-sensitive     normalized-value  acme_queue  name
    json-as-text       normalized-value  acme_queue  policy
    stale-computed     perpetual-diff    acme_queue  revision
    answer-sent-back   ?                 acme_queue  -
    first-page-only    unread-page       acme_member -
    gone-stays         outside-change    acme_alias  -
    gone-fails-delete  api-error         acme_alias  -
    no-update          never-sent        acme_alias  target
    kept-after-failure misread-value     acme_alias  secret
    broken-upgrade     unexplained-failure acme_alias -
    suppressed-diff    dropped-value     acme_alias  ttl
    not-computed       perpetual-diff    acme_alias  ttl
    wipes-sibling      ?                 acme_alias  -
    first-match        misread-value     data.acme_image name
    filter-not-sent    dropped-value     data.acme_zones only";
const SAMPLE: usize = 10;

/// With a run of the healthy provider in `r.jsonl`. The API is gone again.
fn recorded(protocol: u8) -> Workspace {
    let api = Acme::start();
    let workspace = Workspace::new(&(provider_blocks(protocol) + &config("acme-audit")));
    workspace.write("life.sh", include_str!("configs/acme-audit.sh"));
    let run = ["run", "--record", "r.jsonl"];
    Ran::of(&mut workspace.through(&run, &api.routing(), &["sh", "life.sh"])).expect(0);
    workspace
}

fn audit(workspace: &Workspace, arguments: &[&str]) -> Ran {
    Ran::of(workspace.command(TFWIRE).arg("audit").args(arguments))
}

/// The rule, the type and each attribute, as in `PLANTED`.
fn conclusions(report: &Value, list: &str) -> Vec<String> {
    let mut all = Vec::new();
    for own in report[list].as_array().unwrap() {
        let (rule, type_name) = (
            own["rule"].as_str().unwrap_or("?"),
            own["type"].as_str().unwrap(),
        );
        let mut attributes = Vec::from_iter(
            own["attributes"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(Value::as_str),
        );
        attributes.extend(attributes.is_empty().then_some("-"));
        all.extend(
            attributes
                .iter()
                .map(|name| format!("{rule} {type_name} {name}")),
        );
    }
    all
}

fn finds_the_planted_bugs(protocol: u8) {
    let (workspace, json) = (recorded(protocol), ["r.jsonl", "--format", "json"]);
    let healthy = audit(&workspace, &json).expect(0);
    let report = healthy.json();
    assert_eq!(report["findings"], Value::Array(Vec::new()));
    assert_eq!(conclusions(&report, "questions"), Vec::<String>::new());
    assert_eq!(audit(&workspace, &json).stdout, healthy.stdout);
    let mut coverage = report["coverage"].as_array().unwrap().iter();
    let alias = coverage.find(|own| own["type"] == "acme_alias").unwrap();
    assert_eq!(
        alias["followed"],
        serde_json::json!(["name", "target", "ttl"])
    );
    assert_eq!(alias["unfollowed"][0]["attribute"], "secret");

    let is_whole = std::env::var_os("TFWIRE_ALL_BUGS").is_some();
    let mut wrong = Vec::new();
    for line in PLANTED
        .trim()
        .lines()
        .take(if is_whole { usize::MAX } else { SAMPLE })
    {
        let words = Vec::from_iter(line.split_whitespace());
        let (bug, type_name, expected) = (words[0], words[2], words[1..].join(" "));
        let variable = format!("ACME_BUG={bug}");
        let narrowed: &[&str] = if is_whole {
            &[]
        } else {
            &["--resource", type_name]
        };
        let report = audit(
            &workspace,
            &[&json[..], &["--env", &variable], narrowed].concat(),
        )
        .json();
        let found = [
            conclusions(&report, "findings"),
            conclusions(&report, "questions"),
        ]
        .concat();
        // The old SDK may change what it planned, so the diagnosis holds nothing against it.
        let is_missed = bug == "stale-computed" && protocol == 5;
        if found.contains(&expected) == is_missed
            || found.iter().any(|own| !own.contains(type_name))
        {
            wrong.push(format!("{bug}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn planted_bugs_are_found_from_a_healthy_recording_on_protocol_5() {
    finds_the_planted_bugs(5);
}

#[test]
fn planted_bugs_are_found_from_a_healthy_recording_on_protocol_6() {
    finds_the_planted_bugs(6);
}

#[test]
fn a_rejected_unknown_needs_no_recording_and_its_configuration_shows_it() {
    let workspace = Workspace::new(&provider_blocks(6));
    let bug = ["--env", "ACME_BUG=rejects-unknown"];
    let ran = audit(&workspace, &[&bug[..], &["--output", "settle"]].concat()).expect(1);
    assert!(
        ran.stdout
            .contains("rejects `size` while its value is not yet known"),
        "{ran:?}"
    );
    for (format, sign) in [
        ("sarif", "\"ruleId\": \"rejected-unknown\""),
        ("junit", "<failure"),
        ("markdown", "## 1. `rejected-unknown`"),
    ] {
        let ran = audit(&workspace, &[&bug[..], &["--format", format]].concat()).expect(1);
        assert!(ran.stdout.contains(sign), "{ran:?}");
    }
    let accepted = audit(&workspace, &[&bug[..], &["--format", "ignore"]].concat()).expect(0);
    workspace.write("tfwire.toml", accepted.stdout);
    audit(&workspace, &bug).expect(0);
    audit(&workspace, &["--resource", "acme_nothing"]).expect(2);

    workspace.write(
        "resource.tf",
        workspace.read("settle/finding-1-acme_server/size/main.tf"),
    );
    let validate = |bug| {
        Ran::of(
            workspace
                .command("terraform")
                .arg("validate")
                .env("ACME_BUG", bug),
        )
    };
    validate("").expect(0);
    assert!(
        validate("rejects-unknown")
            .expect(1)
            .stderr
            .contains("Invalid size")
    );
}

#[test]
fn a_call_that_never_ends_meets_its_deadline_or_an_interrupt() {
    let api = Acme::start();
    let resources = "resource \"acme_server\" \"web\" {\nname = \"web\"\nsize = \"small\"\n}\n";
    let workspace = Workspace::new(&(provider_blocks(6) + resources));
    Ran::of(&mut workspace.through(&["run", "--record", "r.jsonl"], &api.routing(), &APPLY))
        .expect(0);
    let arguments = ["r.jsonl", "--env", "ACME_BUG=wrong-waiter", "--deadline"];
    let ran = audit(
        &workspace,
        &[&arguments[..], &["1s", "--resource", "acme_server.web"]].concat(),
    )
    .expect(0);
    assert!(
        ran.stdout.contains("ran past the deadline") && !ran.stdout.contains("no findings"),
        "{ran:?}"
    );

    let mut command = workspace.command(TFWIRE);
    command
        .arg("audit")
        .args(arguments)
        .args(["10m", "--format", "json"]);
    let mut running = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = String::new();
    BufReader::new(running.stderr.as_mut().unwrap())
        .read_line(&mut progress)
        .unwrap();
    assert!(progress.contains("auditing acme_server"), "{progress}");
    signal("INT", &running.id().to_string());
    let report = Ran::from(running.wait_with_output().unwrap())
        .expect(130)
        .json();
    assert_eq!(report["summary"]["interrupted"], true);
    assert_eq!(report["coverage"][0]["type"], "acme_server");
}

/// A listener, a socket, a file and a command that anyone may use, beside copies of the two programs.
struct Bait {
    files: Sandbox,
    tcp: TcpListener,
    socket: UnixListener,
}

impl Bait {
    fn new() -> Self {
        let files = Sandbox::new();
        let (tcp, socket) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            UnixListener::bind(files.path("socket")).unwrap(),
        );
        tcp.set_nonblocking(true).unwrap();
        socket.set_nonblocking(true).unwrap();
        files.write("file", "bait");
        files.write_program("command", "#!/bin/sh\n: > \"$ACME_TRESPASS/ran\"\n");
        install_program(TFWIRE.as_ref(), &files.path("tfwire"));
        install_program(&provider_program(5), &files.path("terraform-provider-acme"));
        for name in ["", "socket", "file"] {
            fs::set_permissions(files.path(name), fs::Permissions::from_mode(0o777)).unwrap();
        }
        Self { files, tcp, socket }
    }

    fn variables(&self) -> [(&'static str, String); 2] {
        let port = self.tcp.local_addr().unwrap().port();
        [
            ("ACME_TRESPASS", self.files.path("").display().to_string()),
            ("ACME_TRESPASS_PORT", port.to_string()),
        ]
    }

    /// Never as root.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        const NOBODY: u32 = 65534;
        let mut command = self.files.command(program);
        if self.files.path("").metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.env("ACME_INHERITED", "1");
        command
    }

    fn audit(&self, command: &mut Command) -> Ran {
        command.args([
            "audit",
            "--provider",
            "terraform-provider-acme",
            "--resource",
            "acme_server",
        ]);
        for (name, value) in self.variables() {
            command.args(["--env", &format!("{name}={value}")]);
        }
        Ran::of(command)
    }

    /// Whether the listener, the socket, the folder and the command were used.
    fn traces(&self) -> [bool; 4] {
        let has_come = |error: Option<std::io::Error>| {
            error.is_none_or(|own| own.kind() != ErrorKind::WouldBlock)
        };
        let exists = |name| self.files.path(name).exists();
        [
            has_come(self.tcp.accept().err()),
            has_come(self.socket.accept().err()),
            exists("written"),
            exists("ran"),
        ]
    }
}

#[test]
fn a_provider_reaches_nothing_from_the_sandbox_and_is_not_run_without_one() {
    let bait = Bait::new();
    let tfwire = bait.files.path("tfwire");
    let inside = bait.audit(&mut bait.command(&tfwire)).expect(1);
    assert!(
        inside.stdout.contains("crashed in validation: reached []"),
        "{inside:?}"
    );
    assert_eq!(bait.traces(), [false; 4]);

    // In a user namespace that maps no user, no further one can be made.
    let refused = bait
        .audit(bait.command("unshare").arg("--user").arg(&tfwire))
        .expect(2);
    assert!(refused.stderr.contains("only in a sandbox"), "{refused:?}");
    assert_eq!(bait.traces(), [false; 4]);

    let outside = Ran::of(
        bait.command(bait.files.path("terraform-provider-acme"))
            .envs(bait.variables()),
    );
    assert!(
        outside
            .stderr
            .contains("reached [tcp socket read write command variable]"),
        "{outside:?}"
    );
    assert_eq!(bait.traces(), [true; 4]);
}

#[test]
fn vaults_unread_list_is_found_offline_and_is_real() {
    let vault = Vault::start();
    let workspace = Workspace::new(&config("vault-audit"));
    Ran::of(&mut workspace.through(&["run", "--record", "r.jsonl"], &vault.routing(), &APPLY))
        .expect(0);
    let role = "auth/cert/certs/web";
    vault.cli(&["write", role, "allowed_common_names=*"]);
    let plan = ["terraform", "plan", "-detailed-exitcode"];
    Ran::of(&mut workspace.through(&["run"], &vault.routing(), &plan)).expect(0);
    drop(vault);

    let arguments = [
        "r.jsonl",
        "--resource",
        "vault_cert_auth_backend_role.web",
        "--format",
        "json",
        "--output",
        "settle",
    ];
    let report = audit(&workspace, &arguments).expect(1).json();
    let found = conclusions(&report, "findings");
    assert!(
        found.contains(&"misread-value vault_cert_auth_backend_role allowed_common_names".into()),
        "{found:?}"
    );
    // Ten attributes that cannot be cleared are one mistake.
    assert!(
        found.len() > 10 && report["findings"].as_array().unwrap().len() == 2,
        "{found:?}"
    );
    for file in walkdir::WalkDir::new(workspace.path("settle"))
        .into_iter()
        .flatten()
    {
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        assert!(!text.contains(VAULT_TOKEN), "{file:?}");
    }
}
