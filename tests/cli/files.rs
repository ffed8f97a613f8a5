//! Files as users really save them.

use std::io::Write;

use crate::diagnosis::{FACTS, dropped_flag};
use crate::har::Har;
use crate::support::Sandbox;

type Variant = fn(&str) -> Vec<u8>;

#[test]
fn a_bom_utf_16_and_crlf_give_the_same_result() {
    let variants: [Variant; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\n\n{text}\n\n").into(),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    sandbox.write("s.yaml", "type: object\nrequired:\n  - size\n");
    sandbox.write("tfwire.toml", "[[expect]]\nrequired = ['zone']\n");
    sandbox.write("t.log", crate::logs::HUAWEI);
    sandbox.write("t.jsonl", include_str!("../formats/recording-v1.jsonl"));
    for (traffic, files) in [
        (
            "t.har",
            &["t.har", "plan.json", "state.json", "s.yaml", "tfwire.toml"][..],
        ),
        ("t.log", &["t.log"]),
        ("t.jsonl", &["t.jsonl"]),
    ] {
        let check = || {
            sandbox
                .run(&[&["check", traffic, "--schema", "s.yaml"], &FACTS[..]].concat())
                .expect(1)
                .stdout
        };
        let expected = check();
        for file in files {
            let clean = sandbox.read(file);
            for variant in variants {
                sandbox.write(file, variant(&clean));
                assert_eq!(check(), expected, "{file}");
            }
            sandbox.write(file, clean);
        }
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(sandbox.read(traffic).as_bytes()).unwrap();
        sandbox.write(traffic, gzip.finish().unwrap());
        assert_eq!(check(), expected);
    }
}

#[test]
fn a_plan_or_state_given_as_a_recording_is_sent_to_its_flag() {
    let sandbox = Sandbox::new();
    for (key, flag) in [("planned_values", "--plan"), ("values", "--state")] {
        sandbox.write(
            "f.json",
            format!(r#"{{"terraform_version": "1.9.0", "{key}": {{}}}}"#),
        );
        let refused = sandbox.run(&["check", "f.json"]).expect(2);
        assert!(
            refused.stderr.contains(&format!("{flag} f.json")),
            "{refused:?}"
        );
    }
}

#[test]
fn a_file_of_variables_that_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    let har = Har::default().call("GET https://api.test/a", "", 200, "{}");
    sandbox.write("r.har", har.text());
    for (name, broken, mended) in [
        ("terraform.tfvars.json", r#"{"a": 1,}"#, r#"{"a": 1}"#),
        ("main.tf", "variable \"a\" {", "variable \"a\" {}"),
    ] {
        for (text, is_named) in [(broken, true), (mended, false)] {
            sandbox.write(name, text);
            let ran = sandbox
                .run(&["export", "r.har", "--format", "jsonl"])
                .expect(0);
            assert_eq!(ran.stderr.contains(name), is_named, "{ran:?}");
        }
    }
}
