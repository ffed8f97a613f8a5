use crate::lab::{APPLY, VAULT_TOKEN, Vault, Workspace, config, route_to};
use crate::support::{Ran, Sandbox};

#[test]
fn real_provider_typo_is_found_with_vaults_own_document() {
    let vault = Vault::start();
    let workspace = Workspace::new(&config("vault-typo"));
    // Vault describes only the engines that are mounted.
    vault.cli(&["secrets", "enable", "transit"]);
    workspace.write(
        "openapi.json",
        vault.cli(&["read", "-format=raw", "sys/internal/specs/openapi"]),
    );
    vault.cli(&["secrets", "disable", "transit"]);

    let run = ["run", "--schema", "openapi.json", "--record", "r.jsonl"];
    let ran = Ran::of(&mut workspace.through(&run, &vault.routing(), &APPLY)).expect(0);
    assert!(
        ran.stdout.contains("Apply complete! Resources: 2 added"),
        "{ran:?}"
    );
    assert!(!workspace.read("r.jsonl").contains(VAULT_TOKEN));

    let check = ["check", "r.jsonl", "--schema", "openapi.json"];
    let report = workspace
        .run(&[&check[..], &["--format", "json"]].concat())
        .expect(1)
        .json();
    let findings = report["findings"].as_array().unwrap();
    let loud: Vec<_> = findings
        .iter()
        .filter(|f| f["severity"] != "note")
        .collect();
    assert_eq!(loud.len(), 1, "{report:#}");
    assert_eq!(loud[0]["rule"], "misspelled-field");
    assert_eq!(loud[0]["pointer"], "/min_encryption_versoin");
    assert!(
        report["summary"]["checked"].as_u64().unwrap() >= 4,
        "{report:#}"
    );

    let checked = workspace.run(&check).expect(1);
    assert!(
        ran.stderr.contains(&checked.stdout),
        "{}\n{}",
        ran.stderr,
        checked.stdout
    );
}

#[test]
fn inherited_vault_cacert_is_extended_and_trusted_upstream() {
    let vault = Vault::start();
    let workspace = Workspace::new(&config("vault-typo"));
    let mut command = workspace.through(
        &["run", "--record", "r.jsonl"],
        &route_to(vault.port, &[]),
        &APPLY,
    );
    Ran::of(command.env("VAULT_CACERT", vault.ca())).expect(0);
    assert!(workspace.read("r.jsonl").contains("min_encryption_versoin"));
}

#[test]
fn vault_cacert_vouches_to_no_untapped_client_that_does_not_read_it() {
    let (vault, workspace) = (Vault::start(), Sandbox::new());
    let url = format!("https://vault.lab.test:{}/v1/sys/health", vault.port);
    for (options, status) in [("", 60), ("--cacert $VAULT_CACERT", 0)] {
        let mut command = workspace.tfwire(&["run", "--record", "r.jsonl", "--overwrite"]);
        command
            .args(route_to(vault.port, &[]))
            .env("VAULT_CACERT", vault.ca());
        Ran::of(command.args(["--", "sh", "-c", &format!("curl {options} {url}")])).expect(status);
        assert_eq!(
            workspace.read("r.jsonl").contains("/sys/health"),
            status == 0
        );
    }
}

#[test]
fn an_untapped_run_that_goes_round_the_proxy_is_not_called_clean() {
    let vault = Vault::start();
    let address = format!("localhost:{}", vault.port);
    let workspace = Workspace::new(&config("vault-typo").replace("vault.lab.test:18200", &address));
    let mut command = workspace.through(&["run", "--no-tap"], &[], &APPLY);
    let said = Ran::of(command.env("VAULT_CACERT", vault.ca()))
        .expect(0)
        .stderr;
    assert!(
        said.contains("`localhost.`") && !said.contains("no findings."),
        "{said}"
    );
}

#[test]
fn localhost_is_captured_when_written_with_a_final_dot() {
    let vault = Vault::start();
    let address = format!("localhost.:{}", vault.port);
    let workspace = Workspace::new(&config("vault-typo").replace("vault.lab.test:18200", &address));
    let run = ["run", "--record", "r.jsonl", "--upstream-ca", &vault.ca()];
    Ran::of(&mut workspace.through(&run, &[], &APPLY)).expect(0);
    assert!(workspace.read("r.jsonl").contains("min_encryption_versoin"));
}
