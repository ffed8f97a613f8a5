use serde_json::json;

use super::*;
use crate::model::resource::ResourceChange;
use crate::terraform::workspace::folder_with;

const VARIABLE: &str = "variable \"a\" {\n sensitive = true\n}\nvariable \"open\" {}\n";

fn read<T>(
    files: &[(&str, &str)],
    command: &str,
    environment: &[(&str, &str)],
    with: impl Fn(&Workspace, &Arguments, &[(OsString, OsString)]) -> T,
) -> T {
    let folder = folder_with(files);
    let variable = |name: &str| Some(environment.iter().find(|own| own.0 == name)?.1.into());
    let words = Vec::from_iter(
        shlex::split(command)
            .unwrap()
            .into_iter()
            .map(OsString::from),
    );
    let arguments = Arguments::parse(&words, &variable);
    let workspace = Workspace::new(&folder.path().join(&arguments.directory), &variable);
    let environment = Vec::from_iter(environment.iter().map(|&(n, v)| (n.into(), v.into())));
    with(&workspace, &arguments, &environment)
}

fn values(files: &[(&str, &str)], command: &str, environment: &[(&str, &str)]) -> Vec<Value> {
    read(files, command, environment, declared).sensitive.values
}

/// The marks of a call of the type `t` with these attributes. Its schema marks `password`.
fn marks(files: &[(&str, &str)], command: &str, attributes: Value) -> Option<Traced> {
    let schemas = |_, type_name: &str| {
        let step = json!({"value": {"password": null}, "sensitive": ["/password"]});
        (type_name == "t").then(|| Traced::of_values(&serde_json::from_value(step).unwrap()))
    };
    let found = read(files, command, &[], |workspace, arguments, _| {
        blocks(workspace, arguments, &schemas)
    });
    let call = ResourceChange {
        type_name: "t".into(),
        ..ResourceChange::default()
    };
    found.find(&call, &attributes)
}

#[test]
fn every_source_of_a_value_is_read_in_terraforms_order() {
    let found = values(
        &[
            ("infra/main.tf", VARIABLE),
            ("infra/terraform.tfvars", "a = \"2\"\nopen = \"no\""),
            ("infra/terraform.tfvars.json", r#"{"a": "3"}"#),
            ("infra/a.auto.tfvars", "\u{feff}a = \"4\"\r\n"),
            ("infra/unused.tfvars", "a = \"no\""),
            ("x.json", r#"{"a": "7"}"#),
        ],
        "-chdir=infra plan -var a=6 -var-file ../x.json --var=a=8=8 -var open=no -var-file=/dev/null",
        &[("TF_VAR_a", "1"), ("TF_CLI_ARGS_plan", "-var 'a=5'")],
    );
    assert_eq!(found, ["1", "2", "3", "4", "5", "6", "7", "8=8"]);
}

#[test]
fn a_tests_values_are_read_too() {
    let test = "variables {\n a = \"2\"\n}\nrun \"r\" {\n variables {\n a = \"3\"\n open = sensitive(\"4\")\n }\n}";
    let resource = "resource \"t\" \"r\" {\n x = upper(var.open)\n}";
    let files = [
        ("main.tf", VARIABLE),
        ("r.tf", resource),
        ("tests/x.auto.tfvars", "a = \"1\""),
        ("tests/x.tftest.hcl", test),
    ];
    assert_eq!(values(&files, "test", &[]), ["4", "1", "2", "3"]);
    assert!(marks(&files, "test", json!({})).unwrap().has_secret());
    assert!(!marks(&files, "plan", json!({})).unwrap().has_secret());
}

#[test]
fn text_is_an_expression_only_for_a_variable_of_a_complex_type() {
    let typed = "variable \"b\" {\n type = map(string)\n ephemeral = true\n}";
    let found = values(
        &[("a.tf", VARIABLE), ("b.tofu", typed)],
        "plan",
        &[("TF_VAR_a", "[1]"), ("TF_VAR_b", "{ k = \"v\" }")],
    );
    assert_eq!(found, [json!("[1]"), json!({"k": "v"})]);
}

#[test]
fn values_are_followed_into_installed_modules_and_json_files() {
    let root = r#"
        locals { word = "w" }
        module "m" {
          source = "acme/m/any"
          inner  = "${local.word}-1"
        }
        output "o" { value = [for x in [1] : sensitive(file("${path.module}/key"))] }"#;
    let child =
        r#"{"variable": {"inner": {"sensitive": true}}, "locals": {"l": "${sensitive(\"j\")}"}}"#;
    for (setting, folder) in [("data", "data"), ("", ".terraform")] {
        let manifest = json!({"Modules": [{"Key": "m", "Dir": "m"}]}).to_string();
        let manifest_name = format!("{folder}/modules/modules.json");
        let files = [
            ("main.tf", root),
            ("key", "k"),
            ("m/main.tf.json", child),
            (&manifest_name, &manifest),
        ];
        assert_eq!(
            values(&files, "plan", &[("TF_DATA_DIR", setting)]),
            ["k", "j", "w-1"]
        );
    }
}

#[test]
fn an_attribute_is_sensitive_if_it_refers_to_anything_that_is() {
    let around = r#"
        locals {
          both = { secret = var.a, plain = "x" }
          loop = local.loop
        }
        resource "t" "other" {
          count = 2
          name  = "other"
          note  = upper(var.a)
        }
        resource "undescribed" "u" {}
        module "m" {
          source = "./m"
          given  = local.both
          back   = module.m.plain
        }"#;
    let child = "variable \"given\" {}\nvariable \"back\" {}\noutput \"secret\" { value = [var.given.secret, var.back] }\noutput \"plain\" { value = var.given.plain }";
    let is_sensitive = |expression: &str| {
        let resource = format!("resource \"t\" \"r\" {{\n name = \"r\"\n x = {expression}\n}}");
        let files = [
            ("a.tf", VARIABLE),
            ("b.tf", around),
            ("c.tf", &resource),
            ("m/m.tf", child),
        ];
        marks(&files, "plan", json!({"name": "r"}))
            .unwrap()
            .member("x")
            .has_secret()
    };
    for expression in [
        "provider::any::function(var.a)",
        "\"%{if var.open}${local.both.secret}%{endif}\"",
        "local.both[var.open]",
        "t.other[0].note",
        "t.other[*].password",
        "t.other.*.password[0]",
        "[for own in t.other : own.password]",
        "module.m.secret[0]",
        "merge(var.open, local.both).secret",
        "var.a == \"\" ? 1 : 2",
        "undescribed.u.id",
        "local.missing",
        "local.loop",
    ] {
        assert!(is_sensitive(expression), "{expression}");
    }
    for expression in [
        "upper(var.open)",
        "nonsensitive(var.a)",
        "local.both[\"plain\"]",
        "t.other[count.index].id",
        "[for own in t.other : own.name]",
        "module.m.plain",
        "module.m.secret[1]",
        "merge(var.open, local.both).plain",
    ] {
        assert!(!is_sensitive(expression), "{expression}");
    }
}

#[test]
fn a_call_without_an_address_gets_the_marks_of_each_block_that_its_values_fit() {
    let blocks = r#"
        resource "t" "a" {
          name = "a"
          x    = var.a
        }
        resource "t" "b" {
          name = "b-${var.open}"
          y    = var.a
        }
        resource "t" "c" { name = "c" }
        output "o" {
          value     = t.c.z
          sensitive = true
        }"#;
    for (name, expected) in [("a", "x"), ("b-1", "y"), ("c", "z"), ("renamed", "xyz")] {
        let found = marks(
            &[("a.tf", VARIABLE), ("b.tf", blocks)],
            "plan",
            json!({"name": name}),
        )
        .unwrap();
        let marked = ["x", "y", "z"]
            .into_iter()
            .filter(|key| found.member(key).has_secret());
        assert_eq!(String::from_iter(marked), expected);
    }
}

#[test]
fn a_block_in_a_file_that_cannot_be_read_is_not_vouched_for() {
    let broken = ("b.tf", "resource \"t\" \"b\" { x = \"");
    let files = [("a.tf", "resource \"t\" \"a\" {\n name = \"a\"\n}"), broken];
    assert_eq!(
        marks(&files, "plan", json!({"name": "b"})),
        Some(Traced::Secret)
    );
    assert!(read(&files, "plan", &[], declared).has_unstored_secret);
}

#[test]
fn locals_that_double_one_another_or_form_a_long_chain_end() {
    for (step, count) in [
        ("[local.lN, local.lN]", 80),
        ("\"${local.lN}${local.lN}\"", 80),
        ("local.lN", 5000),
    ] {
        let locals =
            (0..count).map(|n| format!("l{} = {}\n", n + 1, step.replace('N', &n.to_string())));
        let text = format!(
            "locals {{\nl0 = \"x\"\n{}}}\nresource \"t\" \"r\" {{\n x = [local.l{count}, sensitive(1)]\n}}",
            String::from_iter(locals)
        );
        assert!(
            marks(&[("a.tf", &text)], "plan", json!({}))
                .unwrap()
                .has_secret()
        );
    }
}

#[test]
fn a_state_is_told_by_its_backends_settings() {
    let main = r#"
        terraform {
          backend "s3" { bucket = "states" }
        }
        data "terraform_remote_state" "other" {
          backend = "consul"
          config  = { path = "teams/other" }
        }"#;
    let found = read(
        &[("a.tf", main)],
        "init -backend-config=key=prod/network",
        &[],
        declared,
    );
    let expected = json!([
        ["states", "prod/network"],
        ["/v1/kv/teams/other"],
        ["/v1/txn", "teams/other"]
    ]);
    assert_eq!(json!(found.sensitive.state_signs), expected);
}
