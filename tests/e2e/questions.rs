//! An operator's everyday questions, each with a real provider.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::kubernetes::{ADMIN_TOKEN, Cluster};
use crate::lab::{APPLY, Moto, VAULT_TOKEN, Vault, Workspace, loud, route_to};
use crate::peers::{self, Api};
use crate::support::{Ran, wait_until};

const PLAN: [&str; 3] = ["terraform", "plan", "-no-color"];
const RUN: [&str; 4] = ["run", "--record", "r.jsonl", "--overwrite"];

fn requirement(provider: &str, version: &str) -> String {
    format!(
        "terraform {{\n required_providers {{\n {provider} = {{ source = \"registry.terraform.io/hashicorp/{provider}\", version = {version:?} }}\n }}\n}}\n"
    )
}

fn vault_provider() -> String {
    requirement("vault", "5.9.0")
        + &format!(
            "provider \"vault\" {{\n address = \"https://vault.lab.test\"\n token = {VAULT_TOKEN:?}\n skip_child_token = true\n}}\n"
        )
}

fn report(workspace: &Workspace) -> Value {
    workspace
        .run(&["check", "r.jsonl", "--format", "json"])
        .json()
}

/// It takes over 30 s, since that is when tfwire speaks.
#[test]
fn why_is_it_still_creating() {
    static HAS_ROOM: AtomicBool = AtomicBool::new(false);
    let api = Api::start(|head, stream| {
        peers::read_body(head, stream);
        let (status, body) = match head.starts_with("PUT") && !HAS_ROOM.load(Ordering::SeqCst) {
            true => (503, r#"{"errors": ["no room on the disk"]}"#),
            false => (200, r#"{"data": {"policy": "read"}}"#),
        };
        peers::send(
            stream,
            format!(
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            ),
        );
    });
    let patient = vault_provider().replace(
        "skip_child",
        "max_retries = 40\n skip_get_vault_version = true\n skip_child",
    );
    let workspace = Workspace::new(
        &(patient
            + "resource \"vault_policy\" \"a\" {\n name = \"readers\"\n policy = \"read\"\n}\n"),
    );
    let routing = [
        "--insecure".to_owned(),
        format!("--connect-to={}", api.route()),
    ];
    let mut command = workspace.through(&RUN, &routing, &APPLY);
    let command = command.stdout(File::create(workspace.path("out")).unwrap());
    let mut child = command
        .stderr(File::create(workspace.path("log")).unwrap())
        .spawn()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_secs(30));
    wait_until("tfwire says why", || {
        workspace.read("log").contains("keeps trying")
    });
    HAS_ROOM.store(true, Ordering::SeqCst);
    assert!(child.wait().unwrap().success());
    let log = workspace.read("log");
    let [line] = Vec::from_iter(log.lines().filter(|line| line.contains("keeps trying")))[..]
    else {
        panic!("{log}")
    };
    assert!(
        line.starts_with("tfwire: vault_policy.a: PUT /v1/sys/policies/acl/readers was refused"),
        "{line}"
    );
    assert!(line.ends_with("503: no room on the disk"), "{line}");
}

#[test]
fn who_am_i_and_which_of_my_lines() {
    let moto = Moto::start();
    let provider = |settings: &str| {
        requirement("aws", "6.46.0")
            + &format!(
                "provider \"aws\" {{\n region = \"eu-west-1\"\n access_key = \"fake\"\n secret_key = \"fake-secret-key\"\n{settings}\n}}\n"
            )
    };
    let tagged = |team: &str| {
        provider(&format!(
            "default_tags {{\n tags = {{ Team = {team:?} }}\n}}"
        ))
    };
    let workspace = Workspace::new(&tagged("platform"));
    workspace.write("groups.tf", "resource \"aws_cloudwatch_log_group\" \"a\" { name = \"app\" }\nresource \"aws_iam_group\" \"b\" { name = \"ops\" }\n");
    let run = |command: &[&str]| {
        Ran::of(&mut workspace.through(&RUN, &moto.routing(), command))
            .expect(0)
            .stderr
    };
    let printed = run(&APPLY);
    assert!(
        printed.contains("aws works in account 123456789012, region eu-west-1, as user/moto."),
        "{printed}"
    );

    workspace.write("main.tf", tagged("core"));
    run(&PLAN);
    let findings = report(&workspace)["findings"].clone();
    assert_eq!(
        (&findings[0]["set_at"], &findings[1]),
        (&json!({"file": "main.tf", "line": 11}), &Value::Null),
        "{findings:#}"
    );

    workspace.write(
        "main.tf",
        provider("assume_role { role_arn = \"arn:aws:iam::999999999999:role/deploy\" }"),
    );
    let printed = run(&PLAN);
    assert!(
        printed.contains("aws works in account 999999999999, region eu-west-1, as role/deploy."),
        "{printed}"
    );
    let report = report(&workspace);
    assert_eq!(
        (loud(&report).len(), &report["findings"][0]["rule"]),
        (1, &json!("wrong-account")),
        "{printed}"
    );
}

#[test]
fn why_is_this_destroyed_or_replaced() {
    let resources = |name: &str, teams: &str, path: &str| {
        let policy = |label: &str, name: &str| {
            format!(
                "resource \"vault_policy\" \"{label}\" {{\n name = {name}\n policy = \"# none\"\n"
            )
        };
        [
            policy(&format!("{name}_1"), "\"readers\"") + "}",
            policy(&format!("{name}_2"), "\"writers\"") + "}",
            policy("tainted", "\"spoilt\"") + "}",
            policy("team", &format!("{teams}[count.index]"))
                + &format!("count = length({teams})\n}}"),
            format!(
                "resource \"vault_auth_backend\" \"a\" {{\n type = {path:?}\n path = \"login\"\n}}"
            ),
            policy("linked", "vault_auth_backend.a.accessor") + "}",
        ]
        .join("\n")
    };
    for program in ["terraform", "tofu"] {
        let (vault, workspace) = (
            Vault::start(),
            Workspace::for_program(program, &vault_provider()),
        );
        let run = |words: &[&str]| {
            let options = [&RUN[..], &["--fail-on", "warning"]].concat();
            Ran::of(&mut workspace.through(
                &options,
                &vault.routing(),
                &[&[program], words].concat(),
            ))
            .expect(0)
            .stderr
        };
        workspace.write(
            "r.tf",
            resources("old", r#"["red", "green", "blue"]"#, "userpass"),
        );
        run(&["apply", "-auto-approve"]);
        Ran::of(
            workspace
                .command(program)
                .args(["taint", "vault_policy.tainted"]),
        )
        .expect(0);
        workspace.write("r.tf", resources("new", r#"["red", "blue"]"#, "approle"));
        let printed = run(&["plan"]);
        for line in [
            "7 resources will be destroyed or replaced:",
            "vault_policy.old_1  was renamed. Keep it with a `moved` block with from = vault_policy.old_1 and to = vault_policy.new_1",
            "vault_policy.team[1], [2]  an item was removed from the list",
            "vault_policy.tainted  is tainted",
            "vault_auth_backend.a  `type` changes from \"userpass\" to \"approle\"",
            "vault_policy.linked  `name` is not known until apply, because vault_auth_backend.a is replaced",
        ] {
            assert!(printed.contains(line), "{program}: {line}\n{printed}");
        }
        let blocks =
            &printed[printed.find("  moved {").unwrap()..printed.rfind("  }").unwrap() + 3];
        workspace.write("moved.tf", blocks);
        assert!(run(&["plan"]).contains("5 resources will be destroyed"));
        assert!(run(&["plan", "-destroy"]).contains("the command destroys everything"));
    }
}

#[test]
fn which_of_my_lines_who_makes_the_calls_and_what_is_new() {
    let (vault, workspace) = (Vault::start(), Workspace::empty());
    let role = "resource \"vault_pki_secret_backend_role\" \"r\" {\n backend = var.backend\n name = var.name\n ttl = local.ttl\n}\n";
    let inputs = "variable \"backend\" {}\nvariable \"name\" {}\nvariable \"lifetime\" {}\nlocals { ttl = var.lifetime }\n";
    workspace.write(
        "role/main.tf",
        requirement("vault", "5.9.0") + inputs + role,
    );
    workspace.write(
        "provider.tf",
        vault_provider()
            + "resource \"vault_mount\" \"m\" {\n path = \"pki\"\n type = \"pki\"\n}\n",
    );
    let call = |name: &str, lifetime: &str| {
        format!(
            "module {name:?} {{\n source = \"./role\"\n backend = vault_mount.m.path\n name = {name:?}\n lifetime = {lifetime}\n}}\n"
        )
    };
    workspace.write(
        "main.tf",
        call("web", "\"24h\"") + &call("mail", "var.long") + "variable \"long\" {}\n",
    );
    workspace.write("terraform.tfvars", "\nlong = \"48h\"\n");
    Ran::of(workspace.command("terraform").arg("init")).expect(0);
    let run = |command: &[&str]| {
        Ran::of(&mut workspace.through(&RUN, &vault.routing(), command))
            .expect(0)
            .stderr
    };
    run(&APPLY);
    let printed = run(&PLAN);
    for place in ["main.tf:5", "terraform.tfvars:2"] {
        assert!(
            printed.contains(&format!("set at {place} and used at role/main.tf:13")),
            "{printed}"
        );
    }

    let totals = workspace
        .run(&["show", "r.jsonl", "--totals", "--format", "json"])
        .json();
    let operations = totals["operations"].as_array().unwrap();
    let roles = operations
        .iter()
        .find(|own| own["operation"] == "GET /v1/pki/roles/{id}")
        .expect("no such operation");
    assert_eq!(
        [&roles["calls"], &roles["repeats"], &roles["resource_types"]],
        [
            &json!(2),
            &json!(0),
            &json!(["vault_pki_secret_backend_role"])
        ]
    );
    let calls: u64 = operations
        .iter()
        .map(|own| own["calls"].as_u64().unwrap())
        .sum();
    assert_eq!(report(&workspace)["summary"]["exchanges"], calls);

    workspace.write(
        "tfwire.toml",
        workspace
            .run(&["check", "r.jsonl", "--format", "ignore"])
            .expect(0)
            .stdout,
    );
    workspace.run(&["check", "r.jsonl"]).expect(0);
    workspace.write("more.tf", call("chat", "\"12h\""));
    Ran::of(workspace.command("terraform").arg("init")).expect(0);
    run(&APPLY);
    run(&PLAN);
    assert_eq!(
        loud(&report(&workspace)),
        ["warning normalized-value provider module.chat.vault_pki_secret_backend_role.r ttl"]
    );
}

#[test]
fn what_did_the_api_say_that_terraform_hid() {
    let cluster = Cluster::start();
    let provider = format!(
        "provider \"helm\" {{\n kubernetes = {{\n host = \"https://k8s.lab.test\"\n token = {ADMIN_TOKEN:?}\n cluster_ca_certificate = {:?}\n }}\n}}\n",
        cluster.ca()
    );
    let release = "resource \"helm_release\" \"r\" {\n name = \"shop\"\n chart = \"./chart\"\n disable_openapi_validation = true\n}\n";
    let workspace = Workspace::new(&(requirement("helm", "3.1.2") + &provider + release));
    fs::create_dir_all(workspace.path("chart/templates")).unwrap();
    workspace.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    );
    let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop"}, "dtaa": {"a": "b"}});
    workspace.write("chart/templates/map.yaml", manifest.to_string());
    let ran = Ran::of(&mut workspace.through(&RUN, &route_to(cluster.port, &[]), &APPLY)).expect(0);
    assert!(!ran.stdout.contains("dtaa"), "{ran:?}");
    assert!(
        ran.stderr
            .contains("warning[api-warning]: the API warns: unknown field \"dtaa\""),
        "{ran:?}"
    );
}
