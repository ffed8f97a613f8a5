//! The providers for Kubernetes, against a cluster whose CA the system does not trust.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::*;
use crate::kubernetes::{ADMIN_TOKEN, Cluster};
use crate::pki::Pki;

fn kubeconfig(cluster: &Cluster, host: &str, trust: Value) -> String {
    let mut settings = trust;
    settings["server"] = format!("https://{host}:{}", cluster.port).into();
    let whole = json!({
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me"}}],
        "users": [{"name": "me", "user": {
            "client-certificate-data": BASE64_STANDARD.encode(&cluster.admin.certificate),
            "client-key-data": BASE64_STANDARD.encode(&cluster.admin.key),
        }}],
        "clusters": [{"name": "lab", "cluster": settings}],
    });
    whole.to_string()
}

fn with_ca(ca: &str) -> Value {
    json!({"certificate-authority-data": BASE64_STANDARD.encode(ca)})
}

/// A config map from each of these providers, which all get `settings`, after the two members.
fn config_maps(stack: &Stack, providers: &[&str], settings: &str) -> String {
    // While the providers run, nothing of tfwire's has a credential.
    let own = [stack.outside.path("tmp"), stack.outside.path("r.jsonl")];
    let [tmp, recording] = own.map(|path| path.display().to_string());
    let search = format!("! grep -rsqE 'PRIVATE KEY|client-key|{ADMIN_TOKEN}' {tmp} {recording}");
    let mut blocks = around(&search);
    for provider in providers {
        let name = format!("{provider}-{}", unique_name(stack));
        let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        let (version, settings, resource) = match *provider {
            "kubernetes" => (
                "3.1.0",
                settings.to_owned(),
                format!("\"kubernetes_config_map_v1\" \"c\" {{\n metadata {{ name = {name:?} }}"),
            ),
            "helm" => {
                let chart = "apiVersion: v2\nname: map\nversion: 1.0.0\n";
                stack.workspace.write("map/Chart.yaml", chart);
                (stack.workspace).write("map/templates/map.yaml", manifest.to_string());
                (
                    "3.1.2",
                    format!("kubernetes = {{\n{settings}\n}}"),
                    format!(
                        "\"helm_release\" \"c\" {{\n name = {name:?}\n chart = \"./map\"\n values = [\"ca: none\"]"
                    ),
                )
            }
            _ => (
                "2.1.3",
                format!(
                    "{settings}\nload_config_file = {}",
                    !settings.contains("host =")
                ),
                format!(
                    "\"kubectl_manifest\" \"c\" {{\n yaml_body = {:?}",
                    manifest.to_string()
                ),
            ),
        };
        require(stack, provider, version);
        blocks += &format!(
            "provider {provider:?} {{\n{settings}\n}}\nresource {resource}\n depends_on = [acme_member.b]\n}}\n"
        );
    }
    blocks
}

fn has_recorded_each(providers: &[&str]) -> impl Fn(&Stack) {
    move |stack| {
        let mut writes = stack.outside.records("r.jsonl", "request");
        writes
            .retain(|own| own["method"] != "GET" && own["url"].to_string().contains("/configmaps"));
        let instances = BTreeSet::from_iter(writes.iter().map(|own| own["instance"].as_str()));
        assert_eq!(instances.len(), providers.len());
        assert!(!stack.output().contains("not recorded"));
    }
}

const ALL: [&str; 3] = ["kubernetes", "helm", "kubectl"];

fn in_block(cluster: &Cluster, host: &str, ca: &str, credentials: &str) -> String {
    let port = cluster.port;
    format!("host = \"https://{host}:{port}\"\ncluster_ca_certificate = {ca:?}\n{credentials}")
}

fn certificate(issued: &crate::pki::Issued) -> String {
    format!(
        "client_certificate = {:?}\nclient_key = {:?}",
        issued.certificate, issued.key
    )
}

#[test]
fn the_block_has_the_ca_and_a_token_or_a_client_certificate() {
    let cluster = Cluster::start();
    for (program, host, credentials) in [
        (
            "terraform",
            "k8s.lab.test",
            format!("token = {ADMIN_TOKEN:?}"),
        ),
        ("tofu", "127.0.0.1", certificate(&cluster.admin)),
    ] {
        let settings = in_block(&cluster, host, &cluster.ca(), &credentials);
        let play = |stack: &mut Stack| start(stack, &config_maps(stack, &ALL, &settings), &APPLY);
        unprivileged_row(program, 0, &play, &has_recorded_each(&ALL));
    }
}

#[test]
fn the_block_or_the_environment_names_a_kubeconfig() {
    let cluster = Cluster::start();
    let lenient = json!({"insecure-skip-tls-verify": true});
    for (program, host, trust, is_in_block) in [
        ("terraform", "127.0.0.1", with_ca(&cluster.ca()), true),
        ("tofu", "k8s.lab.test", lenient, false),
    ] {
        let play = |stack: &mut Stack| {
            let text = kubeconfig(&cluster, host, trust.clone());
            let file = stack
                .outside
                .write("kubeconfig", text)
                .display()
                .to_string();
            let mut settings = format!("config_path = {file:?}");
            if !is_in_block {
                stack.variables.push(("KUBE_CONFIG_PATH", file));
                settings.clear();
            }
            start(stack, &config_maps(stack, &ALL, &settings), &APPLY)
        };
        unprivileged_row(program, 0, &play, &has_recorded_each(&ALL));
    }
}

/// As when a cluster is made anew in the apply. Helm reads the file only when it needs it.
#[test]
fn a_kubeconfig_is_written_anew_after_the_provider_has_its_block() {
    let cluster = Cluster::start();
    let play = |stack: &mut Stack| {
        let [old, new] = [("old", Pki::new().pem()), ("new", cluster.ca())].map(|(name, ca)| {
            let text = kubeconfig(&cluster, "k8s.lab.test", with_ca(&ca));
            stack.outside.write(name, text)
        });
        let blocks = config_maps(stack, &["helm"], &format!("config_path = {old:?}"));
        let renew = format!("sleep 1; cp {} {}; ! grep", new.display(), old.display());
        start(stack, &blocks.replace("! grep", &renew), &APPLY)
    };
    unprivileged_row("terraform", 0, &play, &has_recorded_each(&["helm"]));
}

#[test]
fn the_wrong_ca_and_a_strangers_certificate_are_still_refused() {
    let (cluster, stranger) = (Cluster::start(), Pki::new());
    let block = |ca: &str, issued| in_block(&cluster, "k8s.lab.test", ca, &certificate(issued));
    let strangers = stranger.issue(&["admin"]);
    for (program, settings, error) in [
        ("terraform", block(&stranger.pem(), &cluster.admin), "x509"),
        ("tofu", block(&cluster.ca(), &strangers), "Unauthorized"),
    ] {
        let play = |stack: &mut Stack| {
            stack.install_root(&cluster.ca());
            start(
                stack,
                &config_maps(stack, &["kubernetes"], &settings),
                &APPLY,
            )
        };
        unprivileged_row(program, 1, &play, &|stack| {
            assert!(stack.output().contains(error))
        });
    }
}

#[test]
fn each_version_of_the_provider_merges_kubeconfigs_in_its_own_way() {
    let cluster = Cluster::start();
    let in_file = json!({"certificate-authority": "cluster-ca.pem"});
    let inline = with_ca(&cluster.ca());
    for (program, version, trust) in [
        ("terraform", "2.38.0", &in_file),
        ("tofu", "2.38.0", &inline),
        ("terraform", "3.1.0", &inline),
        ("tofu", "3.1.0", &in_file),
    ] {
        let play = |stack: &mut Stack| {
            let blocks = config_maps(stack, &["kubernetes"], "");
            require(stack, "kubernetes", version);
            stack.outside.write("cluster-ca.pem", cluster.ca());
            let text = kubeconfig(&cluster, "k8s.lab.test", trust.clone());
            let file = stack.outside.write("kubeconfig", text);
            (stack.variables).push(("KUBE_CONFIG_PATH", file.display().to_string()));
            start(stack, &blocks, &APPLY)
        };
        unprivileged_row(program, 0, &play, &has_recorded("/configmaps"));
    }
}
