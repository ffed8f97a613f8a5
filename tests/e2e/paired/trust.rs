//! Clients that would not accept tfwire's certificate. The system trusts every server's CA, as in a
//! company, so tfwire's own handshake with the server gives no warning of that.

use super::*;
use crate::pki::Pki;
use crate::stack::tfwire;
use crate::support::Ran;

/// The URL of a file, on a server whose CA the system trusts.
fn serve_file(stack: &Stack) -> String {
    stack.backend.files.write("file", "{}");
    stack.install_root(&stack.backend.secure.ca);
    let port = stack.backend.secure.address.port();
    format!("https://api.test:{port}/file")
}

fn is_left_alone(stack: &Stack) {
    assert!(is_recorded(stack, "/members") && !is_recorded(stack, "/file"));
    assert!(!stack.output().contains("none of the traffic"));
}

/// The user is told how to see inside before the apply is over, and is not told "no findings".
fn was_tunnelled_for(cause: &str) -> impl Fn(&Stack) {
    move |stack| {
        let output = stack.output();
        let (during, after) = output.split_once("Apply complete!").unwrap();
        let mut notices = during.lines().filter(|line| line.contains("tunnelled"));
        assert!(notices.any(|line| line.contains(cause) && line.contains("To see inside")));
        assert!(!after.contains("no findings"));
    }
}

fn read_certificate(stack: &Stack) -> String {
    require(stack, "tls", "4.3.0");
    let url = serve_file(stack);
    format!(
        r#"data "tls_certificate" "issuer" {{
             url = {url:?}
             lifecycle {{
               postcondition {{
                 condition     = self.certificates[0].issuer == "CN=test CA"
                 error_message = "This is not the server's certificate."
               }}
             }}
           }}
        "#
    )
}

#[test]
fn the_tls_provider_reads_the_servers_own_certificate() {
    for option in ["--notes", "--all-traffic", "--no-tap"] {
        let play = |stack: &mut Stack| {
            add_option(stack, option.into());
            start(stack, &(around("true") + &read_certificate(stack)), &APPLY)
        };
        row(0, play, is_left_alone);
    }
}

#[test]
fn the_external_provider_runs_wget() {
    let play = |stack: &mut Stack| {
        require(stack, "external", "2.4.0");
        let url = serve_file(stack);
        let data =
            format!("data \"external\" \"x\" {{\n program = [\"wget\", \"-qO-\", {url:?}]\n}}\n");
        start(stack, &(around("true") + &data), &APPLY)
    };
    row(0, play, is_left_alone);
}

#[test]
fn a_provisioner_runs_wget_and_curl() {
    let play = |stack: &mut Stack| {
        let (url, port) = (serve_file(stack), stack.backend.secure.address.port());
        let own_ca = stack.outside.write("ca.pem", &stack.backend.secure.ca);
        let script = format!(
            "wget --no-hsts -qO- {url} && curl -f --cacert {} {url} && curl -f --resolve nowhere.test:{port}:127.0.0.1 -k https://nowhere.test:{port}/file",
            own_ca.display()
        );
        start(stack, &around(&script), &APPLY)
    };
    row(0, play, is_left_alone);
}

#[test]
fn a_providers_credential_helper_runs_wget() {
    let play = |stack: &mut Stack| {
        // As a child of the provider's process, once that is configured.
        let helper = format!(
            "(until test -e started; do sleep 0.05; done; wget --no-hsts -qO- {} && touch fetched; touch go) >/dev/null 2>&1 &",
            serve_file(stack)
        );
        let script = format!("{PAUSE}; test -e fetched");
        start_with_launcher(
            stack,
            &around(&script),
            &format!("test $start = 4 && {helper}"),
        )
    };
    row(0, play, is_left_alone);
}

#[test]
fn a_data_source_has_its_own_roots() {
    let play = |stack: &mut Stack| {
        require(stack, "http", "3.6.0");
        let (url, ca) = (serve_file(stack), &stack.backend.secure.ca);
        let data = format!("data \"http\" \"x\" {{\n url = {url:?}\n ca_cert_pem = {ca:?}\n}}\n");
        start(stack, &(around("true") + &data), &APPLY)
    };
    row(0, play, was_tunnelled_for("`ca_cert_pem`"));
}

/// As a program built with Go 1.26 does on macOS and Windows.
#[test]
fn a_provider_does_not_read_ssl_cert_file() {
    let play =
        |stack: &mut Stack| start_with_launcher(stack, &around("true"), "unset SSL_CERT_FILE");
    row(0, play, was_tunnelled_for("tfwire ca trust"));
}

fn with_vault(stack: &Stack, vault: &Vault, settings: &str) -> Child {
    require(stack, "vault", "5.9.0");
    stack.install_root(&std::fs::read_to_string(vault.ca()).unwrap());
    let blocks = format!(
        r##"provider "vault" {{
             address = "https://vault.lab.test:{}"
             token   = {VAULT_TOKEN:?}
             {settings}
           }}
           resource "vault_policy" "p" {{
             name   = "p"
             policy = "# none"
           }}
        "##,
        vault.port
    );
    start(stack, &(around("true") + &blocks), &APPLY)
}

#[test]
fn vault_has_its_own_roots() {
    let vault = Vault::start();
    let settings = format!("ca_cert_file = {:?}", vault.ca());
    let play = |stack: &mut Stack| with_vault(stack, &vault, &settings);
    row(0, play, has_recorded("/sys/policies/acl/p"));
}

/// A copy of that file would put the key on disk.
#[test]
fn vaults_own_roots_are_in_one_file_with_a_key() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let text = std::fs::read_to_string(vault.ca()).unwrap() + &Pki::new().issue(&["me"]).key;
        let file = stack.outside.write("roots.pem", text);
        with_vault(stack, &vault, &format!("ca_cert_file = {file:?}"))
    };
    row_on("tofu", 0, &play, &was_tunnelled_for("`ca_cert_file`"));
}

#[test]
fn vaults_own_roots_include_tfwires_as_the_notice_advises() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let mut ask = stack.outside.command(tfwire());
        Ran::of(ask.args(["ca", "path", "--ca-dir", "ca"])).expect(0);
        let own = std::fs::read_to_string(vault.ca()).unwrap();
        let both = own + &stack.outside.read("ca/ca.pem");
        let both = stack.outside.write("both.pem", both);
        with_vault(stack, &vault, &format!("ca_cert_file = {both:?}"))
    };
    row(0, play, has_recorded("/sys/policies/acl/p"));
}

/// Vault asks every client for a certificate, and does without.
#[test]
fn vault_has_a_client_certificate() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let issued = Pki::new().issue(&["me"]);
        for (name, text) in [
            ("VAULT_CLIENT_CERT", issued.certificate),
            ("VAULT_CLIENT_KEY", issued.key),
        ] {
            let file = stack.outside.write(name, text).display().to_string();
            stack.variables.push((name, file));
        }
        with_vault(stack, &vault, "")
    };
    row(0, play, has_recorded("/sys/policies/acl/p"));
}

/// This server asks for no client certificate, like one behind a load balancer.
#[test]
fn the_kubernetes_block_names_the_clusters_ca() {
    for version in ["2.38.0", "3.1.0"] {
        let play = |stack: &mut Stack| {
            require(stack, "kubernetes", version);
            let (host, ca) = (
                serve_file(stack).replace("/file", ""),
                &stack.backend.secure.ca,
            );
            let answer = r#"{"major": "1", "gitVersion": "v1.34.3"}"#;
            stack.backend.files.write("version", answer);
            let blocks = format!(
                "provider \"kubernetes\" {{\n host = {host:?}\n token = \"fake-token\"\n cluster_ca_certificate = {ca:?}\n}}\ndata \"kubernetes_server_version\" \"v\" {{}}\n"
            );
            start(stack, &(around("true") + &blocks), &APPLY)
        };
        row(0, play, has_recorded("/version"));
    }
}
