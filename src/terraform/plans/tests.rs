use serde_json::json;

use super::*;
use crate::model::resource::Action;

const ADDRESS: &str = r#"module.app["a]\"b"].demo_db.main[0]"#;

fn plan() -> String {
    let expressions = json!({
        "size": {"constant_value": 0},
        "zone": {"constant_value": null},
        "password": {"references": ["var.password"]},
        "net_id": {"references": ["demo_net.main.id"]},
        "rule": [{"port": {"constant_value": 443}}, {"port": {"constant_value": 80}, "log": {"constant_value": false}}],
    });
    json!({
        "format_version": "1.2",
        "variables": {"password": {"value": "open sesame"}},
        "resource_changes": [{"address": ADDRESS, "type": "demo_db", "change": {
            "actions": ["delete", "create"],
            "after": {"size": 0, "zone": "a", "tier": "basic", "password": "open sesame",
                      "rule": [{"port": 80, "log": false}, {"port": 443, "log": false}]},
            "after_unknown": {"id": true, "net_id": true},
            "after_sensitive": {"password": true},
        }}],
        "configuration": {"root_module": {
            "variables": {"password": {"sensitive": true}},
            "module_calls": {"app": {"module": {"resources": [{"address": "demo_db.main", "expressions": expressions}]}}},
        }},
    })
    .to_string()
}

fn source(bytes: &[u8]) -> Option<NamedFile<'_>> {
    Some(NamedFile {
        name: "input",
        bytes,
    })
}

fn error(plan: Option<NamedFile>, state: Option<NamedFile>) -> String {
    read(plan, state).err().unwrap().to_string()
}

#[test]
fn defaults_and_computed_values_are_not_configured() {
    let facts = read(source(plan().as_bytes()), None).unwrap();
    let change = &facts.changes[0];
    let rules = json!([{"port": 80, "log": false}, {"port": 443}]);
    let configured = json!({"size": 0, "password": "open sesame", "rule": rules, "net_id": null});
    assert_eq!(change.configured.value, configured);
    assert!(change.configured.is_unknown("/net_id") && !change.configured.is_unknown("/id"));
    assert!(change.planned.is_unknown("/id") && change.planned.is_sensitive("/password"));
    assert_eq!(
        (change.action, facts.secrets),
        (Action::Replace, vec!["open sesame".into()])
    );
}

#[test]
fn a_raw_state_file_joins_the_plan_by_address() {
    let path = json!([{"type": "get_attr", "value": "keys"}, {"type": "index", "value": {"value": 0, "type": "number"}}]);
    let state = json!({"version": 4, "resources": [{
        "module": r#"module.app["a]\"b"]"#, "mode": "managed", "type": "demo_db", "name": "main",
        "instances": [{"index_key": 0, "attributes": {"id": "7", "keys": ["k"]}, "sensitive_attributes": [path]}],
    }]});
    let facts = read(
        source(plan().as_bytes()),
        source(state.to_string().as_bytes()),
    )
    .unwrap();
    assert_eq!(facts.changes.len(), 1);
    assert_eq!(facts.changes[0].new.value["id"], "7");
    assert!(facts.changes[0].new.is_sensitive("/keys/0"));
}

#[test]
fn a_plan_saved_by_powershell_reads_the_same() {
    let text = format!("\u{feff}{}\r\n", plan());
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = read(source(plan().as_bytes()), None).unwrap();
    assert_eq!(read(source(&utf16), None).unwrap().changes, clean.changes);
}

#[test]
fn the_wrong_file_gets_the_next_step() {
    assert!(error(source(b"PK\x03\x04"), None).contains("terraform show -json input > plan.json"));
    assert!(error(None, source(plan().as_bytes())).contains("Pass it as --plan"));
    assert!(error(source(br#"{"format_version":"1.0"}"#), None).contains("Pass it as --state"));
    assert!(
        error(source(b"{\"@level\":\"info\"}\n{}"), None).contains("the log that -json prints")
    );
    assert!(error(source(b"[]"), None).contains("not a Terraform plan"));
    assert!(error(None, source(b" \n")).contains("is empty"));
}
