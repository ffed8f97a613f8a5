//! `tfwire.toml`.

use serde_json::json;

use crate::har::{Har, findings};
use crate::support::Sandbox;

#[test]
fn the_frozen_version_1_file_states_expectations_redactions_and_ignores() {
    let sandbox = Sandbox::new();
    sandbox.write("tfwire.toml", include_str!("../formats/tfwire-v1.toml"));
    sandbox.write("any.json", r#"{"type": "object"}"#);
    let body = json!({"spec": {"size": "1", "tier": "tin", "disks": [{"kind": "ssd"}, {}]}, "accountId": "acct-1", "for": "cust-77"});
    let har = Har::default()
        .call("POST https://api.test/v1/clusters", &body, 200, "")
        .call("POST https://api.test/v1/others", &body, 200, "");
    let report = sandbox.check(&har, &[]);
    assert_eq!(
        findings(&report),
        [
            "warning missing-field /spec/disks/1/kind",
            "warning wrong-type /spec/size",
            "warning invalid-value /spec/tier"
        ]
    );
    assert_eq!(report["findings"][0]["exchanges"], json!([1]));
    let shown = sandbox.run(&["show", "t.har", "1"]).expect(0).stdout;
    assert!(
        !shown.contains("acct-1") && shown.contains("cust-REDACTED"),
        "{shown}"
    );
    sandbox.run(&["check", "t.har"]).expect(0);
}

#[test]
fn mistakes_and_what_a_cloned_repository_may_not_set_are_refused() {
    for (text, expected) in [
        (
            "\nshema = 'a'",
            "tfwire.toml:2: unknown key `shema`. Did you mean `schema`?",
        ),
        ("[[expect]]\nrequierd = []", "Did you mean `required`?"),
        ("[[expect]]\ntypes.a = 'int'", "is no type"),
        (
            "[[ignore]]\nrule = 'droped-value'",
            "Did you mean `dropped-value`?",
        ),
        ("[[ignore]]", "silence everything"),
        ("insecure = true", "Pass --insecure instead"),
        ("no_redact = true", "Pass --no-redact instead"),
        (
            "connect-to = ['*=127.0.0.1:1']",
            "Pass --connect-to instead",
        ),
        ("record = '../out.jsonl'", "within this folder"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("tfwire.toml", text);
        let ran = sandbox.run(&["run", "--", "true"]).expect(2);
        assert!(ran.stderr.contains(expected), "{ran:?}");
    }
}
