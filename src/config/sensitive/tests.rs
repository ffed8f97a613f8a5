use std::fs;

use serde_json::json;

use super::*;

fn sensitive_in(files: &[(&str, &str)], command: &str, environment: &[(&str, &str)]) -> Sensitive {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let environment = environment.iter().map(|&(n, v)| (n.into(), v.into()));
    let arguments = shlex::split(command).unwrap();
    read(folder.path(), &arguments, &environment.collect())
}

const VARIABLE: &str = "variable \"a\" {\n sensitive = true\n}\nvariable \"open\" {}\n";

#[test]
fn every_source_of_a_value_is_read_in_terraforms_order() {
    let found = sensitive_in(
        &[
            ("infra/main.tf", VARIABLE),
            ("infra/terraform.tfvars", "a = \"2\"\nopen = \"no\""),
            ("infra/terraform.tfvars.json", r#"{"a": "3"}"#),
            ("infra/a.auto.tfvars", "\u{feff}a = \"4\"\r\n"),
            ("infra/unused.tfvars", "a = \"no\""),
            ("x.json", r#"{"a": "7"}"#),
        ],
        "-chdir=infra plan -var a=6 -var-file ../x.json --var=a=8=8 -var open=no",
        &[("TF_VAR_a", "1"), ("TF_CLI_ARGS_plan", "-var 'a=5'")],
    );
    assert_eq!(found.values, ["1", "2", "3", "4", "5", "6", "7", "8=8"]);
}

#[test]
fn text_is_an_expression_only_for_a_variable_of_a_complex_type() {
    let typed = "variable \"b\" {\n type = map(string)\n ephemeral = true\n}";
    let found = sensitive_in(
        &[("a.tf", VARIABLE), ("b.tofu", typed)],
        "plan",
        &[("TF_VAR_a", "[1]"), ("TF_VAR_b", "{ k = \"v\" }")],
    );
    assert_eq!(found.values, [json!("[1]"), json!({"k": "v"})]);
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
    let manifest = r#"{"Modules": [{"Key": "m", "Dir": "data/m"}]}"#;
    let found = sensitive_in(
        &[
            ("main.tf", root),
            ("key", "k"),
            ("data/m/main.tf.json", child),
            ("data/modules/modules.json", manifest),
        ],
        "plan",
        &[("TF_DATA_DIR", "data")],
    );
    assert_eq!(found.values, ["w-1", "j", "k"]);
}

#[test]
fn attributes_are_listed_where_a_search_would_miss_the_value() {
    let resource = r#"
        variable "asked" { sensitive = true }
        locals { both = { secret = var.asked, plain = "x" } }
        resource "t" "r" {
          name     = "first"
          found    = "is ${var.a}"
          shouted  = upper(var.a)
          released = nonsensitive(var.asked)
          plain    = local.both.plain
          chosen   = lookup(local.both, "plain", "")
          sorted   = sort(var.asked)
          short    = sensitive(42)
          rule { tags = merge(var.open, local.both) }
        }
        output "o" {
          value     = t.r[0].endpoint
          sensitive = true
        }"#;
    let files = [("a.tf", VARIABLE), ("b.tf", resource)];
    let found = sensitive_in(&files, "plan -var a=Zk3pQ9vTb27L", &[]).attributes;
    let paths: Vec<_> = found.iter().map(|found| found.path.join(".")).collect();
    assert_eq!(
        paths,
        ["endpoint", "shouted", "sorted", "short", "rule.tags.secret"]
    );
    assert_eq!(found[3].value.as_deref(), Some("42"));
    assert_eq!(found[3].literals, [("name".into(), "first".into())]);
}

#[test]
fn what_cannot_be_read_is_named_and_never_quoted() {
    let files = [("a.tf", VARIABLE), ("b.tf", "x = sensitive(\"hush")];
    let warnings = sensitive_in(&files, "plan -var-file=/dev/null -var a=1", &[]).warnings;
    assert!(warnings[0].ends_with("b.tf may not be masked: line 1 is not valid HCL"));
    assert!(warnings[1].contains("/dev/null may not be masked"));
}

#[test]
fn a_local_that_refers_to_itself_ends() {
    let text = "locals {\n a = local.a\n b = sensitive([local.a, \"x\"])\n}";
    assert_eq!(
        sensitive_in(&[("a.tf", text)], "", &[]).values,
        [json!([null, "x"])]
    );
}
