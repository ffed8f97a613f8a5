//! Plans that never come clean, with real providers and servers, each explained from the plan alone.

use serde_json::Value;

use crate::consul::Consul;
use crate::kubernetes::Cluster;
use crate::lab::{Moto, Vault, Workspace, config, loud};
use crate::project::Project;
use crate::support::Ran;

const PROGRAMS: [&str; 2] = ["terraform", "tofu"];

/// Each expectation is a rule, a resource, and a text that the finding has.
fn assert_explained(report: &Value, expected: &[(&str, &str, &str)]) {
    let all = report["findings"].as_array().unwrap().iter();
    let findings = Vec::from_iter(all.filter(|finding| finding["severity"] != "note"));
    let fits = |finding: &Value, (rule, resource, _): &(&str, &str, &str)| {
        finding["rule"] == *rule && finding["resource"] == *resource
    };
    for own in expected {
        let is_it = |finding: &&Value| fits(finding, own) && finding.to_string().contains(own.2);
        assert!(findings.iter().any(is_it), "{own:?}: {:#?}", loud(report));
    }
    for finding in findings {
        assert!(expected.iter().any(|own| fits(finding, own)), "{finding:#}");
    }
}

#[test]
fn vault_respells_values_and_two_resources_write_one() {
    for program in PROGRAMS {
        let vault = Vault::start();
        let project = Project::new(program, "vault-dirty", vault.routing());
        project.apply();
        let mut expected = vec![
            (
                "normalized-value",
                "vault_pki_secret_backend_role.web",
                r#"Write `ttl = \"86400\"`"#,
            ),
            (
                "normalized-value",
                "vault_generic_endpoint.tune",
                "audit_non_hmac_request_keys",
            ),
            (
                "contested-value",
                "vault_identity_group.ops",
                "vault_identity_group_policies.ops",
            ),
        ];
        let (printed, report) = project.plan();
        assert_explained(&report, &expected);
        assert!(!printed.contains("common_name"), "{printed}");
        assert!(
            printed.contains("3 resources will change: 3 for the reasons above."),
            "{printed}"
        );

        vault.cli(&["policy", "delete", "read"]);
        expected.push(("outside-change", "vault_policy.read", ""));
        assert_explained(&project.plan().1, &expected);
    }
}

#[test]
fn kubernetes_respells_quantities_and_two_resources_write_one_label() {
    for program in PROGRAMS {
        let cluster = Cluster::start();
        let workspace = Workspace::empty();
        workspace.write(
            "main.tf",
            Workspace::with_full_sources(&config("kubernetes-dirty")),
        );
        let requirement = "terraform {\n required_providers {\n kubernetes = { source = \"hashicorp/kubernetes\" }\n }\n}\n";
        let module = config("kubernetes-app") + requirement;
        workspace.write("app/main.tf", Workspace::with_full_sources(&module));
        Ran::of(workspace.command(program).arg("init")).expect(0);
        let project = Project {
            workspace,
            program,
            routing: cluster.decrypted_routing(),
            variables: cluster.credentials(),
        };
        project.apply();
        let expected = [
            (
                "normalized-value",
                "kubernetes_limit_range_v1.defaults",
                "1000m",
            ),
            (
                "normalized-value",
                "kubernetes_limit_range_v1.defaults",
                "1Gi",
            ),
            (
                "normalized-value",
                "kubernetes_horizontal_pod_autoscaler_v2.web",
                "average_value",
            ),
            (
                "contested-value",
                "kubernetes_config_map_v1.settings",
                "kubernetes_labels.settings",
            ),
        ];
        assert_explained(&project.plan().1, &expected);
    }
}

#[test]
fn a_clean_plan_and_a_plan_of_edits_pass_the_gate() {
    let consul = Consul::start();
    let project = Project::new("terraform", "consul", consul.routing());
    project.apply();
    let gated = |arguments: &[&str]| {
        Ran::of(&mut project.command(&["--fail-on", "warning"], arguments)).expect(0)
    };
    assert!(gated(&["plan"]).stderr.contains("no findings"));
    let edited = gated(&["plan", "-var=updated=true"]).stderr;
    assert!(edited.contains("6 look like your own edits"), "{edited}");
}

#[test]
fn drift_in_vault() {
    let vault = Vault::start();
    let project = Project::new("terraform", "vault-drift", vault.routing());
    project.apply();
    project
        .workspace
        .write("apply.jsonl", project.workspace.read("r.jsonl"));
    vault.cli(&["secrets", "tune", "-description=Do not use", "notes"]);
    vault.cli(&[
        "kv",
        "put",
        "notes/database",
        "user=shop",
        "password=fake-second-password",
    ]);
    let (printed, report) = project.plan();
    assert!(!printed.contains("-password"), "{printed}");
    let expected = [
        ("outside-change", "vault_mount.notes", "Do not use"),
        ("outside-change", "vault_kv_secret.database", "password"),
        (
            "normalized-value",
            "vault_token_auth_backend_role.deploy",
            "deployer",
        ),
        (
            "perpetual-diff",
            "vault_identity_entity.stamped",
            "timestamp()",
        ),
        (
            "contested-value",
            "vault_identity_entity.bob",
            "vault_identity_entity_policies.bob",
        ),
        (
            "contested-value",
            "vault_policy.first",
            "vault_policy.second",
        ),
    ];
    assert_explained(&report, &expected);

    // To a plan alone, a value that the API does not keep looks like an edit. With the apply, it does not.
    assert!(printed.contains("1 looks like your own edit"), "{printed}");
    let both = ["check", "apply.jsonl", "r.jsonl", "--format", "json"];
    let found = loud(&project.workspace.run(&both).json());
    assert!(
        found.contains(&"error ignored-value api vault_ssh_secret_backend_role.otp ttl".into()),
        "{found:?}"
    );
}

#[test]
fn drift_in_consul() {
    let consul = Consul::start();
    let project = Project::new("terraform", "consul-drift", consul.routing());
    project.apply();
    for (path, body) in [
        ("kv/shop/mode", "slow"),
        ("catalog/deregister", r#"{"Node": "gone"}"#),
    ] {
        let url = format!("http://127.0.0.1:{}/v1/{path}", consul.port);
        Ran::of(
            project
                .workspace
                .command("curl")
                .args(["-sSf", "-XPUT", "-d", body, &url]),
        )
        .expect(0);
    }
    let expected = [
        ("outside-change", "consul_keys.mode", "slow"),
        (
            "contested-value",
            "consul_key_prefix.billing",
            "consul_keys.billing",
        ),
        ("outside-change", "consul_node.gone", ""),
        ("normalized-value", "consul_config_entry.web", "Protocol"),
        ("perpetual-diff", "consul_service.search", "uuid()"),
    ];
    assert_explained(&project.plan().1, &expected);
}

#[test]
fn drift_in_aws() {
    let moto = Moto::start();
    let project = Project::new("terraform", "aws-drift", moto.routing());
    project.apply();
    moto.console(
        "client('logs').put_retention_policy(logGroupName='app', retentionInDays=30)\n\
         client('ssm').put_parameter(Name='/shop/mode', Value='slow-lane', Type='String', Overwrite=True)\n\
         client('sns').delete_topic(TopicArn='arn:aws:sns:us-east-1:123456789012:gone')\n\
         client('iam').tag_user(UserName='ci', Tags=[{'Key': 'CostCenter', 'Value': 'cc-41'}])",
    );
    let expected = [
        ("contested-value", "aws_vpc.main", "aws_ec2_tag.owner"),
        (
            "contested-value",
            "aws_security_group.web",
            "aws_security_group_rule.ssh",
        ),
        (
            "outside-change",
            "aws_cloudwatch_log_group.app",
            "retention_in_days",
        ),
        ("outside-change", "aws_ssm_parameter.mode", "(sensitive)"),
        ("outside-change", "aws_sns_topic.gone", ""),
        ("perpetual-diff", "aws_sns_topic.stamped", "timestamp()"),
        ("outside-change", "aws_iam_user.ci", "CostCenter"),
    ];
    assert_explained(&project.plan().1, &expected);
}
