//! A backend's traffic under `--all-traffic`, in forms that do not look like a state.

use super::*;
use crate::lab::Moto;
use crate::stack::Stack;

/// Applies a resource whose value has `lines` thousand random-looking characters, twice.
fn assert_no_state_is_recorded(stack: &Stack, backend: &str, lines: usize, sign: &str) {
    let value =
        format!("[for n in range({lines}) : [for m in range(8) : sha512(\"${{n}} ${{m}}\")]]");
    let main = format!(
        "terraform {{\n{backend}\n}}\nresource \"terraform_data\" \"d\" {{ triggers_replace = jsonencode({value}) }}\n"
    );
    stack.workspace.write("main.tf", main);
    let script =
        "PROGRAM init && PROGRAM apply -auto-approve >/dev/null && PROGRAM plan >/dev/null";
    assert_eq!(stack.status(&mut stack.spawn(&["sh", "-c", script])), 0);
    let recording = stack.outside.read("r.jsonl");
    assert!(recording.contains(sign), "{sign}");
    assert!(recording.len() < 200 << 10, "{}", recording.len());
    assert!(
        !unfolded(recording.as_bytes(), 3)
            .windows(16)
            .any(|own| own == b"triggers_replace")
    );
}

fn with_all_traffic() -> Stack {
    let mut stack = Stack::new("terraform", true);
    stack
        .tfwire
        .iter_mut()
        .for_each(|options| options.push("--all-traffic".into()));
    stack
}

#[test]
fn consul_with_gzip_and_in_chunks() {
    let consul = Consul::start();
    for (gzip, lines, sign) in [(true, 1, "/v1/txn"), (false, 700, "/tfstate.")] {
        let backend = format!(
            "backend \"consul\" {{\n address = \"state.test:{}\"\n path = \"teams/{gzip}\"\n gzip = {gzip}\n}}",
            consul.port
        );
        assert_no_state_is_recorded(&with_all_traffic(), &backend, lines, sign);
    }
}

#[test]
fn s3_in_parts_under_any_key() {
    let (moto, stack) = (Moto::start(), with_all_traffic());
    let backend = moto.backend("prod/network");
    stack.install_root(&moto.ca());
    let main = (0..6).map(|n| format!("resource \"terraform_data\" \"more{n}\" {{ triggers_replace = join(\"\", [for n in range(1000) : format(\"%01000d\", n)]) }}\n"));
    stack.workspace.write("more.tf", String::from_iter(main));
    assert_no_state_is_recorded(&stack, &backend, 1, "partNumber=2");
}
