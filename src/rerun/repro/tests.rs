use serde_json::json;

use super::block::literal;
use super::*;
use crate::model::resource::AttributeSchema;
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
fn a_provider_block_keeps_only_what_the_requests_show_and_gains_what_the_environment_gave() {
    let traffic =
        Transcript::default().call("GET https://api.test:8200/v1/eu-west/disks", "", 200, "{}");
    let requests = Requests::new(traffic.exchanges());
    let settings = |written: Value| ProviderSettings {
        arguments: written.as_object().cloned().unwrap().into_iter().collect(),
        ..ProviderSettings::default()
    };
    let blocks = [
        settings(json!({"zone": "us-east"})),
        settings(
            json!({"alias": "eu", "zone": "eu-west", "handshake": "hunter2", "ca_file": "v1", "retries": 2}),
        ),
    ];
    let block = requests
        .likeliest(&blocks)
        .unwrap()
        .to_block(&requests, &["address", "token"]);
    let expected = r#"p {
  zone    = "eu-west"
  retries = 2
  address = "https://api.test:8200"
  token   = "fake-credential"
  # Left out: handshake, ca_file
}
"#;
    assert_eq!(block.write("p"), expected);
}
