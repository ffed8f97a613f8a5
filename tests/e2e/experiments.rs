//! Findings put to the test with the experiment that tfwire exports, and faults under a replay.

use crate::acme::{Acme, provider_blocks};
use crate::lab::{APPLY, Vault, Workspace, config};
use crate::support::Ran;

const RUN: [&str; 4] = ["run", "--record", "r.jsonl", "--overwrite"];
const EXPORT: [&str; 6] = [
    "export",
    "r.jsonl",
    "--format",
    "experiment",
    "--output",
    "fix.toml",
];

#[test]
fn the_experiment_for_vaults_typo_makes_the_next_plan_clean() {
    let (vault, workspace) = (Vault::start(), Workspace::new(&config("vault-typo")));
    let run = |options: &[&str], command: &[&str]| {
        Ran::of(&mut workspace.through(&[&RUN, options].concat(), &vault.routing(), command))
    };
    let found = run(&[], &APPLY).expect(0).stderr;
    assert!(
        found.contains("tfwire export --format experiment"),
        "{found}"
    );
    workspace.run(&EXPORT).expect(0);

    // Only the provider's create has the typo.
    let again = [
        &APPLY[..],
        &["-replace=vault_transit_secret_backend_key.orders"],
    ]
    .concat();
    let tested = run(
        &["--experiment", "fix.toml", "--fail-on", "warning"],
        &again,
    )
    .expect(0)
    .stderr;
    let verdict =
        "with `min_encryption_version` sent, the API has 1: the provider's fault is confirmed";
    assert!(
        tested.contains(verdict) && tested.contains("applied once"),
        "{tested}"
    );
    let stored = [
        "read",
        "-field=min_encryption_version",
        "transit/keys/orders",
    ];
    assert_eq!(vault.cli(&stored).trim(), "1");
    run(&[], &["terraform", "plan", "-detailed-exitcode"]).expect(0);
}

#[test]
fn one_dropped_value_is_the_providers_fault_and_another_is_ignored_anyway() {
    for (bug, field, verdict) in [
        (
            "omitempty",
            "backups",
            "with `backups` sent, the API has false: the provider's fault is confirmed",
        ),
        (
            "omitempty-ignored",
            "firewall",
            "with `firewall` sent, the API ignores it all the same",
        ),
    ] {
        let server = |name: &str, setting: &str| {
            format!(
                "resource \"acme_server\" \"{name}\" {{\n name = \"{name}\"\n size = \"small\"\n {setting}\n}}\n"
            )
        };
        let main =
            provider_blocks(5) + &server("web", &format!("{field} = false")) + &server("other", "");
        let workspace = Workspace::new(&main);
        let apply = |options: &[&str]| {
            let api = Acme::start();
            let mut command = workspace.through(&[&RUN, options].concat(), &api.routing(), &APPLY);
            Ran::of(command.env("ACME_BUG", bug)).expect(0).stderr
        };
        apply(&[]);
        workspace.run(&EXPORT).expect(0);
        workspace.forget_state();
        let tested = apply(&["--experiment", "fix.toml"]);
        // The other server's create goes to the same URL.
        assert!(
            tested.contains(verdict) && tested.contains("applied once"),
            "{tested}"
        );
        assert!(
            !tested.contains("blame: api") && !tested.contains("blame: provider"),
            "{tested}"
        );
    }
}

#[test]
fn an_injected_fault_gives_its_finding_marked_as_provoked() {
    let queue = "resource \"acme_queue\" \"orders\" {\n name = \"orders\"\n}\n";
    let workspace = Workspace::new(&(provider_blocks(5) + queue));
    Ran::of(&mut workspace.through(&RUN, &Acme::start().routing(), &APPLY)).expect(0);
    for (fault, bug, status, rule) in [
        (
            "match = 'method:GET path:/queues/'\nstatus = 404",
            "no-retry-on-404",
            1,
            "read-after-write",
        ),
        (
            "match = 'method:POST path:/queues'\nstatus = 429",
            "no-retry-on-429",
            1,
            "throttled",
        ),
        (
            "match = 'method:POST path:/queues'\nstatus = 429",
            "",
            0,
            "throttled",
        ),
    ] {
        workspace.forget_state();
        workspace.write("faults.toml", format!("[[fault]]\n{fault}\ntimes = 1"));
        let replay = [
            "replay",
            "r.jsonl",
            "--experiment=faults.toml",
            "--record=f.jsonl",
            "--overwrite",
        ];
        Ran::of(workspace.through(&replay, &[], &APPLY).env("ACME_BUG", bug)).expect(status);
        let report = workspace
            .run(&["check", "f.jsonl", "--format", "json"])
            .json();
        let finding = &report["findings"][0];
        assert!(
            finding["rule"] == rule && finding["provoked"] == true && finding["blame"] == "unknown",
            "{report:#}"
        );
        assert_eq!(finding["severity"] == "error", status == 1, "{report:#}");
    }
}
