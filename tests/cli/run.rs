//! The child's environment, its signals and its status, and mistakes on the command line.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use crate::pki::Pki;
use crate::support::{Ran, Sandbox, signal, wait_until};

#[test]
fn the_commands_status_and_output_are_its_own() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run(&["run", "--", "sh", "-c", "echo out; exit 7"])
        .expect(7);
    assert_eq!(ran.stdout, "out\n");
    assert!(
        ran.stderr.contains("0 exchanges") && ran.stderr.contains("only its traffic is recorded"),
        "{ran:?}"
    );
    sandbox
        .run(&["run", "--", "sh", "-c", "kill -TERM $$"])
        .expect(143);
    assert_eq!(sandbox.read(".tfwire/.gitignore"), "*\n");
}

#[test]
fn the_child_gets_a_guarded_proxy_and_keeps_its_roots() {
    let (sandbox, own) = (Sandbox::new(), Pki::new().pem());
    sandbox.write("own.pem", &own);
    let script = "echo $HTTPS_PROXY $http_proxy $NO_PROXY; cat $AWS_CA_BUNDLE";
    let mut command = sandbox.tfwire(&["run", "--ca-dir", "ca", "--", "sh", "-c", script]);
    let stdout = Ran::of(
        command
            .env("AWS_CA_BUNDLE", "own.pem")
            .env("NO_PROXY", "corp.test"),
    )
    .expect(0)
    .stdout;
    let words: Vec<_> = stdout.split_whitespace().collect();
    assert!(
        words[0].starts_with("http://tfwire:")
            && words[0].contains("@127.0.0.1:")
            && words[0] == words[1]
    );
    assert!(words[2].starts_with("corp.test,169.254.169.254,"));
    assert!(stdout.contains(own.trim()) && stdout.contains(sandbox.read("ca/ca.pem").trim()));
}

#[test]
fn the_child_gets_an_interrupt_exactly_once_and_is_waited_for() {
    let script = "trap 'echo INT >> got' INT; touch ready; for n in $(seq 600); do test -e go && break; sleep 0.1; done; exit 4";
    for to_group in ["-", ""] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.tfwire(&["run", "--", "sh", "-c", script]);
        let child = command
            .process_group(0)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the child is ready", || sandbox.path("ready").exists());
        signal("INT", &format!("{to_group}{}", child.id()));
        wait_until("the child has the signal", || sandbox.path("got").exists());
        // A second one, were it forwarded, would follow within this time.
        std::thread::sleep(std::time::Duration::from_millis(400));
        sandbox.write("go", "");
        Ran::from(child.wait_with_output().unwrap()).expect(4);
        assert_eq!(sandbox.read("got"), "INT\n");
    }
}

#[test]
fn a_launcher_named_terraform_runs_untapped_with_its_arguments() {
    let sandbox = Sandbox::new();
    sandbox.write_program(
        "bin/terraform",
        "#!/bin/sh\necho \"$@\" ${TF_REATTACH_PROVIDERS:-untapped}\n",
    );
    for program in ["terraform", "bin/terraform"] {
        let mut command = sandbox.tfwire(&["run", "--", program, "apply", "a b"]);
        let ran = Ran::of(command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", sandbox.path("bin").display()),
        ))
        .expect(0);
        assert_eq!(ran.stdout, "apply a b untapped\n");
        assert!(ran.stderr.contains("is a launcher"), "{ran:?}");
    }
}

#[test]
fn mistakes_get_one_line_and_status_2_before_the_child_starts() {
    let sandbox = Sandbox::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    sandbox.write("old.jsonl", "kept");
    sandbox.write("bad.json", "{\"openapi\": \n ]");
    for (args, expected) in [
        (vec!["--port", &port], "is in use"),
        (vec!["--record", "old.jsonl"], "already exists"),
        (
            vec!["--schema", "bad.json"],
            "bad.json is not valid JSON: expected value at line 2",
        ),
        (vec!["--schema", "none.json"], "cannot read none.json"),
        (vec!["--connect-to", "nowhere"], "HOST="),
        (vec!["--insecrue"], "--insecure"),
        (vec!["--tui"], "needs a terminal"),
    ] {
        let ran = sandbox
            .run(&[&["run"], &args[..], &["--", "touch", "started"]].concat())
            .expect(2);
        assert!(
            ran.stderr.contains(expected) && ran.stderr.lines().count() == 1,
            "{ran:?}"
        );
    }
    assert!(
        sandbox
            .run(&["run", "--", "no-such-program"])
            .expect(2)
            .stderr
            .contains("command not found")
    );
    assert!(!sandbox.path("started").exists() && sandbox.read("old.jsonl") == "kept");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in [
        &["completions", "bash"][..],
        &["explain", "--all"],
        &["demo", "--list"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Ran::of(Sandbox::new().tfwire(args).stdout(writer))
                .expect(0)
                .stderr,
            ""
        );
    }
}

#[test]
fn an_ignored_interrupt_stays_ignored_in_the_command() {
    let tfwire = crate::support::TFWIRE;
    let script = format!("trap '' INT; {tfwire} run -- sh -c 'kill -INT $$; exit 6'");
    Ran::of(Sandbox::new().command("sh").args(["-c", &script])).expect(6);
}
