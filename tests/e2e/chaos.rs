//! A random signal to a random one of tfwire's own processes, at a random moment of an apply.
//!
//! `TFWIRE_CHAOS=FIRST..END` chooses the rounds. A round's number is its seed.
#![allow(clippy::print_stdout)]

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use crate::stack::{Stack, member, try_signal};

/// `KILL` most of all, since no handler helps there.
const SIGNALS: &str = "KILL KILL KILL KILL KILL KILL TERM INT HUP QUIT ABRT USR1 PIPE ALRM STOP";
const MEMBERS: usize = 8;
/// The steps that the output shows: the plan, and each member's start and end.
const STEPS: usize = 2 * MEMBERS + 1;

#[test]
fn no_state_is_lost_or_left_locked() {
    let rounds = std::env::var("TFWIRE_CHAOS").unwrap_or("0..4".into());
    let (first, end) = rounds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).for_each(play);
}

fn play(round: u64) {
    let draw = |what: &str, count: usize| {
        let mut hasher = DefaultHasher::new();
        (round, what).hash(&mut hasher);
        hasher.finish() as usize % count
    };
    let mut stack = Stack::new(["terraform", "tofu"][draw("program", 2)], true);
    // The provider is then steered, and cannot connect unless the host or its backup answers.
    if round % 2 == 1 {
        stack.acme_host = "127.0.0.1";
    }
    let chain = (0..MEMBERS).map(|n| match n {
        0 => member("m0", ""),
        _ => member(&format!("m{n}"), &format!("acme_member.m{}", n - 1)),
    });
    stack.configure(&chain.collect::<String>());
    stack.init();
    let signals = Vec::from_iter(SIGNALS.split(' '));
    let signal = signals[draw("signal", signals.len())];
    // Passed on, these would kill Terraform as they do without tfwire, so a shell takes them.
    let mut child = match signal == "HUP" || signal == "QUIT" || draw("shell", 2) == 0 {
        true => stack.spawn(&["sh", "-c", "PROGRAM apply -auto-approve; exit $?"]),
        false => stack.spawn(&["PROGRAM", "apply", "-auto-approve"]),
    };

    // By progress and not by time, so that a loaded machine plays the same moments.
    let step = draw("step", STEPS + 6).saturating_sub(5);
    let started = Instant::now();
    let shown =
        || stack.output().matches(": Creat").count() + stack.output().matches("Plan: ").count();
    while (shown() < step || step == 0 && !stack.backend.is_locked())
        && child.try_wait().unwrap().is_none()
    {
        assert!(started.elapsed().as_secs() < 60, "round {round} hangs");
        std::thread::sleep(Duration::from_millis(1));
    }
    let longest_delay = if step == 0 { 200 } else { 10 };
    std::thread::sleep(Duration::from_millis(draw("delay", longest_delay) as u64));
    let own = stack.own_processes();
    let (name, process) = own
        .get(draw("process", own.len().max(1)))
        .cloned()
        .unwrap_or_default();
    let was_sent = process != 0 && try_signal(signal, process);
    if was_sent && signal == "STOP" {
        std::thread::sleep(Duration::from_millis(300));
        try_signal("CONT", process);
    }

    let (ending, output) = (stack.ending(&mut child), stack.output());
    let (status, saved) = (ending.status, ending.resources.len());
    println!("round {round}: {signal} to {name:?} at step {step}: status {status}, {saved} saved");
    assert!(!ending.is_locked);
    assert!(!ending.files.contains(&"errored.tfstate".into()));
    assert!(saved >= output.matches("Creation complete").count());
    let is_passed_on = process == child.id() && ["INT", "TERM"].contains(&signal);
    // A call that is in flight dies with the process that carries it.
    let breaks_calls = name == "tfwire-proxy" && signal == "KILL";
    if !is_passed_on && !breaks_calls {
        assert_eq!(saved, MEMBERS);
        assert!(status == 0 || process == child.id());
    }
}
