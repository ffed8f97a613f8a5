use serde_json::json;

use super::block::literal;
use super::*;
use crate::mask::WITHHELD;
use crate::model::resource::{AttributeSchema, Values};
use crate::model::traffic::Transcript;

#[test]
fn captured_text_stays_text_in_a_configuration() {
    let hostile = "\"\n}\n${file(\"/x\")} %{ if } \\ \u{1b}[2J\u{8}";
    let parsed: hcl_edit::expr::Expression = literal(&hostile.into()).parse().unwrap();
    assert_eq!(parsed.as_str(), Some(hostile));
}

#[test]
fn the_schema_tells_blocks_from_attributes_and_no_name_becomes_code() {
    let values = Values {
        value: json!({
            "name": null, "size": null, "rules": [{"port": 1, "note": null}], "none": [],
            "disk": [{"gb": 2}, {"gb": null}], "timeouts": {"create": "2s"},
            "provisioner": [{"command": "true"}], "a = 1\nb": 2,
        }),
        unknown: ["/size".to_owned()].into(),
        ..Values::default()
    };
    let schema = ["size", "rules", "disk.gb", "timeouts.create"].map(|path| AttributeSchema {
        path: path.into(),
        ..AttributeSchema::default()
    });
    let expected = r#"r {
  size  = terraform_data.unknown.output
  rules = [{ "port" = 1, "note" = null }]

  disk {
    gb = 2
  }

  disk {}

  timeouts {
    create = "2s"
  }
}
"#;
    assert_eq!(Block::of_values(&values, &schema).write("r"), expected);
}

#[test]
fn a_provider_block_has_what_can_work_elsewhere_and_gains_what_a_file_gave() {
    let traffic = Transcript::default().call("GET https://api.test:8200/v1/disks", "", 200, "{}");
    let schema = "zone mode ca_file retries user_id tags exec exec.command".split(' ');
    let setup = serde_json::from_value(json!({
        "settings": {"value": {
            "zone": "eu-west", "mode": WITHHELD, "ca_file": "v1", "retries": 2, "user_id": WITHHELD,
            "tags": {"path": "x"}, "exec": [{"command": "sh"}],
        }},
        "schema": Value::from_iter(schema.map(|path| json!({"path": path}))),
    }))
    .unwrap();
    let block = provider::block(
        &setup,
        &Requests::new(traffic.exchanges()),
        &["address", "token"],
    );
    let expected = r#"p {
  zone    = "eu-west"
  retries = 2
  user_id = "REDACTED09000000"
  tags    = { "path" = "x" }
  address = "https://api.test:8200"
  token   = "fake-credential"
  # Left out: mode, ca_file, exec
}
"#;
    assert_eq!(block.write("p"), expected);
}
