//! Providers with TLS settings of their own.

use std::sync::atomic::Ordering::SeqCst;

use super::*;
use crate::pki::Pki;

#[test]
fn vault_skips_verification() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let blocks = vault_typo(stack, &vault, "vault.lab.test", "skip_tls_verify = true");
        start(stack, &(around("true") + &blocks), &APPLY)
    };
    unprivileged_row("terraform", 0, &play, &has_found_the_typo);
}

#[test]
fn an_alias_that_verifies_still_refuses_the_server() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let lenient = vault_typo(stack, &vault, "vault.lab.test", "skip_tls_verify = true");
        let strict = format!(
            r##"provider "vault" {{
                 alias       = "strict"
                 address     = "https://vault.lab.test:{}"
                 token       = {VAULT_TOKEN:?}
                 max_retries = 0
               }}
               resource "vault_policy" "strict" {{
                 provider   = vault.strict
                 name       = "strict"
                 policy     = "# none"
                 depends_on = [vault_transit_secret_backend_key.orders, acme_member.b]
               }}
            "##,
            vault.port
        );
        start(stack, &(around("true") + &lenient + &strict), &APPLY)
    };
    unprivileged_row("tofu", 1, &play, &|stack| {
        assert!(is_recorded(stack, "/keys/orders") && !is_recorded(stack, "/acl/strict"));
        assert!(stack.output().contains("x509"));
    });
}

/// The provider has no such setting, though the variable's name looks like one.
#[test]
fn a_provider_that_only_seems_to_skip_verification_still_refuses_the_server() {
    let play = |stack: &mut Stack| {
        let (port, own) = (stack.backend.secure.address.port(), stack.provider(5));
        let block = own[own.find("provider \"acme\"").unwrap()..]
            .replace(
                &format!("api.acme.test:{}", stack.acme.port),
                &format!("api.test:{port}"),
            )
            .replace("client_id ", "alias = \"other\"\n client_id ");
        let other = member("c", "").replace(" role", " provider = acme.other\n role");
        stack.variables.push(("ACME_INSECURE", "true".into()));
        start_after_members(stack, &(block + &other))
    };
    unprivileged_row("terraform", 1, &play, &|stack| {
        assert_eq!(stack.backend.secure.requests.load(SeqCst), 0);
        assert!(stack.output().contains("x509") && !stack.output().contains("tfwire ca trust"));
    });
}

#[test]
fn vault_has_the_servers_ca() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let settings = format!("ca_cert_file = {:?}", vault.ca());
        let blocks = vault_typo(stack, &vault, "vault.lab.test", &settings);
        start(stack, &(around("true") + &blocks), &APPLY)
    };
    unprivileged_row("tofu", 0, &play, &has_found_the_typo);
}

#[test]
fn vault_has_another_ca_and_still_refuses_a_server_that_the_system_trusts() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        stack.install_root(&std::fs::read_to_string(vault.ca()).unwrap());
        stack.outside.write("roots/other.pem", Pki::new().pem());
        let folder = stack.outside.path("roots");
        let settings = format!("ca_cert_dir = {folder:?}\n max_retries = 0");
        start_after_members(
            stack,
            &vault_typo(stack, &vault, "vault.lab.test", &settings),
        )
    };
    unprivileged_row("terraform", 1, &play, &|stack| {
        assert!(stack.output().contains("x509") && !is_recorded(stack, "/v1/auth"));
    });
}

#[test]
fn a_ca_in_a_variable_vouches_only_to_the_provider_that_reads_it() {
    let vault = Vault::start();
    let play = |stack: &mut Stack| {
        let own = stack.provider(5);
        let block = own[own.find("provider \"acme\"").unwrap()..]
            .replace(
                &format!("api.acme.test:{}", stack.acme.port),
                &format!("vault.lab.test:{}", vault.port),
            )
            .replace("client_id ", "alias = \"other\"\n client_id ");
        let other = member("c", "").replace(" role", " provider = acme.other\n role");
        stack.variables.push(("VAULT_CACERT", vault.ca().into()));
        start_after_members(stack, &(block + &other))
    };
    unprivileged_row("terraform", 1, &play, &|stack| {
        assert!(stack.output().contains("x509") && !stack.output().contains("tfwire ca trust"));
    });
}
