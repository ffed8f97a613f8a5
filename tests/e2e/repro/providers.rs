//! Reproductions under real providers.

use std::net::TcpListener;

use super::*;
use crate::kubernetes::Cluster;
use crate::lab::{Moto, lab};

/// With the provider in `dev_overrides`, which saves hashing its package for each command.
fn workspace_with(provider: &str, version: &str) -> Workspace {
    let platforms = lab(&format!(
        "mirror/registry.terraform.io/hashicorp/{provider}/{version}"
    ));
    let folder = platforms
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let workspace = Workspace::empty();
    workspace.write(
        "tfrc",
        format!("provider_installation {{\n dev_overrides {{\n \"hashicorp/{provider}\" = {folder:?}\n }}\n}}\n"),
    );
    workspace
}

const AWS: &str = r#"
provider "aws" {
  retry_mode = "standard"
  default_tags {
    tags = { Team = lower("PLATFORM") }
  }
  endpoints {
    sqs = "https://queues.intranet.test"
  }
}
"#;

#[test]
fn a_resource_in_an_aws_module_replays_with_default_tags_and_without_its_neighbours() {
    let (moto, user) = (Moto::start(), workspace_with("aws", "6.46.0"));
    let run = |command: &[&str]| {
        let mut command = user.through(&RUN, &moto.routing(), command);
        command
            .env("AWS_REGION", "eu-west-1")
            .env("AWS_ACCESS_KEY_ID", "fake-access-key");
        Ran::of(command.env("AWS_SECRET_ACCESS_KEY", "fake-secret-key")).expect(0);
    };
    let export = |address| {
        Reproduction::export_and_try(&user, &["--resource", address], "", "fake-secret-key")
    };
    let call = "module \"shop\" {\n source = \"./shop\"\n for_each = toset([\"north\", \"south\"])\n name = each.key\n}\n";
    user.write("main.tf", format!("{AWS}{call}"));
    user.write("shop/main.tf", config("aws-module"));
    Ran::of(user.command("terraform").arg("get")).expect(0);
    run(&APPLY);
    assert!(!user.read("r.jsonl").contains("intranet"));

    let (role, said) = export("module.shop[\"north\"].aws_iam_role.this[0]");
    assert_eq!(said, SUCCEEDED);
    assert!(
        role.0[0].contains("\"Team\" = \"platform\"") && role.0[3].contains("AWS_REGION=eu-west-1")
    );
    assert!(!role.0.concat().contains("south") && !role.0.concat().contains("events-"));

    let policy = "module.shop[\"north\"].aws_sns_topic_policy.this[0]";
    let cut = user.run(&[
        "export",
        "r.jsonl",
        "--format",
        "jsonl",
        "--resource",
        policy,
    ]);
    let cut = cut.expect(0).stdout;
    assert!(cut.contains("SetTopicAttributes") && cut.contains("GetCallerIdentity"));
    for foreign in ["south", "CreateTopic", "app-north", "files-", "platform"] {
        assert!(!cut.contains(foreign), "{foreign}: {cut}");
    }

    user.forget_state();
    let role = "resource \"aws_iam_role\" \"app\" {\n name = \"app-north\"\n assume_role_policy = \"{}\"\n}\n";
    let import = "import {\n to = aws_iam_role.app\n identity = { name = \"app-north\" }\n}\n";
    user.write("main.tf", format!("{AWS}{role}{import}"));
    run(&["terraform", "plan"]);
    let (imported, said) = export("aws_iam_role.app");
    assert!(imported.0[0].contains("identity = {"), "{}", imported.0[0]);
    assert!(
        said == SUCCEEDED || said.contains("reproduced") && !said.contains("NOT"),
        "{said}"
    );
}

#[test]
fn a_dynamic_attribute_has_its_type_in_the_state() {
    let (cluster, user) = (Cluster::start(), workspace_with("kubernetes", "3.1.0"));
    for value in ["1", "2"] {
        let manifest = format!(
            "provider \"kubernetes\" {{\n host = \"https://k8s.lab.test\"\n}}\n\
             resource \"kubernetes_manifest\" \"m\" {{\n manifest = {{ apiVersion = \"v1\", kind = \"ConfigMap\", \
             metadata = {{ name = \"web\", namespace = \"default\" }}, data = {{ n = \"{value}\" }} }}\n}}\n"
        );
        user.write("main.tf", manifest);
        let _ = fs::remove_file(user.path("r.jsonl"));
        cluster.apply(&user, &[]);
    }
    let key = cluster.admin.key.lines().nth(1).unwrap().to_owned();
    drop(cluster);
    let (reproduction, said) =
        Reproduction::export_and_try(&user, &["--resource", "kubernetes_manifest.m"], "", &key);
    assert_eq!(said, SUCCEEDED);
    let state: serde_json::Value = serde_json::from_str(&reproduction.0[1]).unwrap();
    let manifest = &state["resources"][0]["instances"][0]["attributes"]["manifest"];
    assert_eq!(
        [&manifest["type"][0], &manifest["value"]["data"]["n"]],
        ["object", "1"]
    );
}

#[test]
fn a_vault_on_loopback_keeps_its_name_and_is_not_reached_under_any() {
    let (vault, user) = (Vault::start(), workspace_with("vault", "5.9.0"));
    let address = format!("https://localhost.:{}", vault.port);
    user.write(
        "main.tf",
        config("vault-typo").replace("https://vault.lab.test:18200", &address),
    );
    Ran::of(&mut user.through(&RUN, &vault.routing(), &APPLY)).expect(0);
    let port = vault.port;
    drop(vault);
    let server = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let (mut reproduction, said) = Reproduction::export_and_try(&user, &[], "", VAULT_TOKEN);
    assert!(
        said.starts_with("was replayed, and reproduces 1 of 1"),
        "{said}"
    );
    assert!(
        reproduction.0[0].contains(&address),
        "{}",
        reproduction.0[0]
    );

    reproduction.0[0] = reproduction.0[0].replace("localhost.", "localhost");
    let stranger = reproduction.unpack();
    stranger.write("tfrc", user.read("tfrc"));
    let shown = reproduction.replay(&stranger, &[], "").stderr;
    assert!(shown.contains(": 1 still there."), "{shown}");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}
