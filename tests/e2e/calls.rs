//! What the tap records of each call, with the test provider on both programs and both protocols.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::acme::{Acme, provider_blocks};
use crate::lab::Workspace;
use crate::support::{Ran, signal, wait_until};

struct Run {
    acme: Acme,
    workspace: Workspace,
    program: &'static str,
    protocol: u8,
}

impl Run {
    fn each(resources: &str, play: impl Fn(&Self)) {
        for (program, protocol) in [("terraform", 5), ("tofu", 6), ("terraform", 6), ("tofu", 5)] {
            let main = provider_blocks(protocol) + resources;
            play(&Self {
                acme: Acme::start(),
                workspace: Workspace::for_program(program, &main),
                program,
                protocol,
            });
        }
    }

    fn command(&self, words: &str) -> Command {
        let words = Vec::from_iter([self.program].into_iter().chain(words.split(' ')));
        let options = ["run", "--record", "r.jsonl", "--overwrite"];
        self.workspace
            .through(&options, &self.acme.routing(), &words)
    }

    fn run(&self, words: &str, status: i32) {
        Ran::of(&mut self.command(words)).expect(status);
    }

    fn calls(&self, kind: &str, phase: &str) -> Vec<Value> {
        let mut calls = self.workspace.records("r.jsonl", kind);
        // The plan of a create is recorded only if requests were made meanwhile.
        calls
            .retain(|call| call["phase"] == phase && (phase != "plan" || !call["prior"].is_null()));
        calls.sort_by_key(|call| call["address"].to_string());
        calls
    }

    /// Each of `count` calls is about the queue whose name is its address's key.
    #[track_caller]
    fn assert_named(&self, kind: &str, phase: &str, step: &str, count: usize) {
        let calls = self.calls(kind, phase);
        for call in &calls {
            let address = format!("acme_queue.q[{}]", call[step]["value"]["name"]);
            assert_eq!(call["address"], address, "{} {call}", self.program);
        }
        assert_eq!(calls.len(), count);
    }
}

const QUEUES: &str = r#"
resource "acme_queue" "q" {
  for_each = toset([for n in range(12) : "q ${n}"])
  name     = each.key
}
"#;

#[test]
fn each_parallel_call_has_its_address_and_so_has_each_of_two_resources_with_one_state() {
    Run::each(QUEUES, |run| {
        run.run("apply -auto-approve", 0);
        run.assert_named("call", "apply", "planned", 12);
        run.assert_named("resource", "apply", "new", 12);
        let queues = run.calls("resource", "apply");
        assert_eq!(queues[0]["strict"] == true, run.protocol == 6);

        let [gone, shared] = [0, 1].map(|at| queues[at]["new"]["value"]["id"].as_str().unwrap());
        run.acme
            .console("DELETE", &format!("/v1/queues/{gone}"), "");
        run.run("plan", 0);
        run.assert_named("resource", "read", "prior", 12);
        run.assert_named("resource", "plan", "configured", 11);
        assert!(run.calls("resource", "read")[0]["new"].is_null());
        run.run("plan -refresh=false", 0);
        run.assert_named("resource", "plan", "configured", 12);

        let name = queues[1]["new"]["value"]["name"].as_str().unwrap();
        let twins = [("same", name), ("again", name), ("renamed", "other")].map(|(own, name)| {
            format!(
                "resource \"acme_queue\" \"{own}\" {{\n name = {name:?}\n description = {own:?}\n}}\nimport {{\n to = acme_queue.{own}\n id = {shared:?}\n}}\n"
            )
        });
        run.workspace.write("twins.tf", twins.concat());
        run.run("plan", 0);
        let imports = run.calls("resource", "import");
        let imported = BTreeSet::from_iter(imports.iter().filter_map(|c| c["address"].as_str()));
        assert_eq!(imported.len(), 3);
        let plans = run.calls("resource", "plan");
        for own in ["same", "again", "renamed"] {
            let is_own = |call: &&Value| call["configured"]["value"]["description"] == own;
            let plan = plans.iter().find(is_own).unwrap();
            assert_eq!(plan["address"], format!("acme_queue.{own}"));
            let forcing = json!((own == "renamed").then_some(["/name"]));
            assert_eq!(plan["forces_replacement"], forcing);
            assert_eq!(plan["strict"] == true, run.protocol == 6);
        }

        run.run("import acme_queue.same q-missing", 1);
        let [import] = &run.calls("resource", "import")[..] else {
            panic!()
        };
        assert_eq!(import["address"], "acme_queue.same");
        assert_eq!(import["prior"]["value"]["id"], "q-missing");
    });
}

const SERVERS: &str = r#"
resource "acme_server" "s" {
  for_each = toset(["a", "b"])
  name     = each.key
  size     = "small"
  public   = false
}
"#;

#[test]
fn a_crash_and_an_interrupt_are_recorded_for_every_call_in_flight() {
    let assert_told = |run: &Run, summary: &str, detail: &str| {
        let applies = run.calls("resource", "apply");
        assert!(!applies.is_empty());
        for call in applies {
            let address = format!("acme_server.s[{}]", call["planned"]["value"]["name"]);
            let mut diagnostics = call["diagnostics"].as_array().unwrap().iter();
            let told = diagnostics.find(|told| told["summary"] == summary).unwrap();
            assert!(told["detail"].as_str().unwrap().contains(detail), "{call}");
            assert_eq!(call["address"], address);
        }
    };
    Run::each(SERVERS, |run| {
        let mut apply = run.command("apply -auto-approve");
        Ran::of(apply.env("ACME_BUG", "nil-panic")).expect(1);
        assert_told(run, "The provider crashed", "server.go:");

        std::fs::remove_file(run.workspace.path("r.jsonl")).unwrap();
        apply.env("ACME_BUG", "wrong-waiter").process_group(0);
        let mut child = apply
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("both creates have begun", || {
            run.workspace.path("r.jsonl").exists() && run.calls("call", "apply").len() == 2
        });
        signal("INT", &child.id().to_string());
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_told(run, "Terraform was interrupted", "");
    });
}

#[test]
fn a_call_and_so_its_secrets_are_known_before_its_first_request() {
    Run::each(QUEUES, |run| {
        run.run("apply -auto-approve -parallelism=1", 0);
        let (mut applying, mut creates) = (Value::Null, 0);
        for line in run.workspace.read("r.jsonl").lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            if record["kind"] == "call" {
                applying = record["planned"]["value"]["name"].clone();
            } else if record["method"] == "POST" && record["url"].to_string().contains("/queues") {
                let sent = record["body"]["text"].as_str().unwrap();
                assert!(sent.contains(&applying.to_string()), "{applying} {sent}");
                creates += 1;
            }
        }
        assert_eq!(creates, 12);
    });
}
