//! Time, locks and disk space, which tfwire must not take from the command.

use std::time::Duration;

use super::*;
use crate::stack::try_signal;
use crate::support::Ran;

/// gRPC gives a server 20 s to greet, and Terraform gives a provider 60 s to start.
#[test]
fn a_provider_takes_24_seconds_to_start() {
    let slow = "test $start = 3 && sleep 24";
    let play = |stack: &mut Stack| start_with_launcher(stack, &around("true"), slow);
    row_on("terraform", 0, &play, &is_tapped);
}

#[test]
fn a_provider_holds_a_lock_until_it_has_ended() {
    let play = |stack: &mut Stack| {
        let (lock, real) = (stack.outside.path("lock"), crate::acme::provider_program(5));
        let first = format!("exec 9>{lock:?}; flock -n 9 || exit 1; {real:?}; sleep 0.3; exit");
        let mut child = start_with_launcher(stack, &around("true"), &first);
        assert_eq!(stack.status(&mut child), 0);
        std::fs::remove_file(stack.outside.path("r.jsonl")).ok();
        stack.spawn(&["sh", "-c", "PROGRAM plan && PROGRAM plan && PROGRAM show"])
    };
    row(0, play, is_tapped);
}

/// The state is local here, on a disk of 2 MB that holds it easily, but not a recording too.
#[test]
fn the_disk_has_room_for_the_state_and_little_more() {
    let script = "mkdir small; mount -t tmpfs -o size=2m none small; cd small; cp -a ../main.tf ../.terraform* .
        status=0; \"$@\" || status=$?; cp terraform.tfstate ../saved; exit $status";
    let pets = r#"resource "random_pet" "p" {
          count   = 30
          keepers = { text = join("", [for n in range(1000) : format("%020d", n)]) }
        }"#;
    for recording in [None, Some(""), Some("--record=r.jsonl")] {
        let stack = Stack::new("terraform", false);
        stack.workspace.write("main.tf", pets);
        stack.init();
        let mut command = stack.command("sh");
        command.args(["-ec", script, "sh"]);
        if let Some(option) = recording {
            command.arg(crate::stack::tfwire()).arg("run");
            command.args(option.split_whitespace()).arg("--");
        }
        let ran = Ran::of(command.args(["terraform", "apply", "-auto-approve"])).expect(0);
        let state: serde_json::Value =
            serde_json::from_str(&stack.workspace.read("saved")).unwrap();
        assert_eq!(
            state["resources"][0]["instances"].as_array().unwrap().len(),
            30
        );
        let has_given_way = ran.stderr.contains("for Terraform's state");
        assert_eq!(has_given_way, recording.is_some(), "{}", ran.stderr);
        // By default, the recording goes to the temporary folder.
        assert_eq!(
            ran.stderr.contains("incomplete"),
            recording == Some("--record=r.jsonl")
        );
    }
}

fn signal_own(stack: &Stack, name: &str, is_meant: impl Fn(&str) -> bool) {
    for (own, process) in stack.own_processes() {
        if is_meant(&own) {
            try_signal(name, process);
        }
    }
}

/// The report of a call with this value does not fit in the tap's socket.
#[test]
fn the_recording_process_stalls_while_large_values_pass() {
    let large = r#"resource "random_pet" "large" {
          depends_on = [terraform_data.step]
          keepers    = { text = join("", [for n in range(1000) : format("%01000d", n)]) }
        }
        "#;
    let play = |stack: &mut Stack| {
        require(stack, "random", ">= 3");
        let last = member("c", "random_pet.large");
        let child = start(stack, &(around(PAUSE) + large + &last), &APPLY);
        await_pause(stack);
        signal_own(stack, "STOP", |name| name == "tfwire-proxy");
        stack.workspace.write("go", "");
        std::thread::sleep(Duration::from_secs(if stack.tfwire.is_some() {
            6
        } else {
            0
        }));
        signal_own(stack, "CONT", |name| name == "tfwire-proxy");
        child
    };
    row_on("terraform", 0, &play, &|stack| {
        let calls = stack.outside.records("r.jsonl", "resource");
        assert!(calls.iter().any(|call| call["address"] == "acme_member.c"));
    });
}

#[test]
fn the_tap_is_killed_and_the_summary_says_what_is_missing() {
    let play = |stack: &mut Stack| {
        let child = start(stack, &around(PAUSE), &APPLY);
        await_pause(stack);
        signal_own(stack, "KILL", |name| name == "tfwire-tap");
        stack.workspace.write("go", "");
        child
    };
    row(0, play, |stack| {
        let output = stack.output();
        assert!(output.contains("the plugin tap was killed") && !output.contains("no findings"));
    });
}

#[test]
fn with_every_tfwire_process_killed_the_state_is_saved_and_unlocked() {
    for program in ["terraform", "tofu"] {
        let stack = Stack::new(program, true);
        let mut child = start(&stack, &around(PAUSE), &APPLY);
        await_pause(&stack);
        // Stopped first, so that none takes over from another.
        signal_own(&stack, "STOP", |_| true);
        signal_own(&stack, "KILL", |_| true);
        stack.status(&mut child);
        stack.workspace.write("go", "");
        wait_until("the state is unlocked", || !stack.backend.is_locked());
        assert_eq!(stack.own_processes(), []);
        let saved = stack.backend.resources();
        assert_eq!(saved, ["acme_member.a", "terraform_data.step"]);
    }
}
