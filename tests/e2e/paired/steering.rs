//! Loopback endpoints, and a provider that ignores the proxy variables.

use super::*;
use crate::lab::Moto;
use crate::stack::{tfwire, try_signal};
use crate::support::Ran;

#[test]
fn vault_is_on_localhost_or_its_address() {
    let vault = Vault::start();
    for (program, host, settings) in [
        (
            "terraform",
            "localhost",
            format!("ca_cert_file = {:?}", vault.ca()),
        ),
        ("tofu", "127.0.0.1", "skip_tls_verify = true".into()),
    ] {
        let play = |stack: &mut Stack| {
            let blocks = vault_typo(stack, &vault, host, &settings);
            start(stack, &(around("true") + &blocks), &APPLY)
        };
        unprivileged_row(program, 0, &play, &|stack| {
            has_found_the_typo(stack);
            assert!(is_recorded(
                stack,
                &format!("https://{host}:{}/v1/", vault.port)
            ));
        });
    }
}

#[test]
fn a_server_on_loopback_that_is_not_trusted_or_not_there_still_fails() {
    let vault = Vault::start();
    for (program, host, error) in [
        ("terraform", "localhost", "x509"),
        ("tofu", "127.0.0.2", "connect: connection refused"),
    ] {
        let play = |stack: &mut Stack| {
            start_after_members(stack, &vault_typo(stack, &vault, host, "max_retries = 0"))
        };
        unprivileged_row(program, 1, &play, &|stack| {
            assert!(stack.output().contains(error) && !is_recorded(stack, "/v1/auth"));
        });
    }
}

#[test]
fn aws_is_moto_on_localhost() {
    let moto = Moto::start();
    let play = |stack: &mut Stack| {
        require(stack, "aws", "6.46.0");
        let (roots, port) = (stack.outside.write("moto.pem", moto.ca()), moto.port);
        let blocks = format!(
            r#"provider "aws" {{
                 region           = "us-east-1"
                 access_key       = "fake-access-key"
                 secret_key       = "fake-secret-key"
                 custom_ca_bundle = {roots:?}
                 endpoints {{
                   iam = "https://localhost:{port}"
                   sns = "https://localhost:{port}"
                   sts = "https://localhost:{port}"
                 }}
               }}
               resource "aws_sns_topic" "t" {{}}
            "#
        );
        start(stack, &(around("true") + &blocks), &APPLY)
    };
    unprivileged_row("terraform", 0, &play, &|stack| {
        assert!(stack.outside.read("r.jsonl").contains("Action=CreateTopic"));
        assert!(!stack.output().contains("not recorded"));
    });
}

/// Applies with the build of the test provider whose transport has no `Proxy`.
fn start_without_proxy(stack: &Stack) -> Child {
    install_from(stack, &lab("acme-direct"));
    start(stack, &around("true"), &APPLY)
}

#[test]
fn a_provider_ignores_the_proxy_and_names_a_loopback_address() {
    let play = |stack: &mut Stack| {
        stack.acme_host = "127.0.0.1";
        start_without_proxy(stack)
    };
    unprivileged_row("tofu", 0, &play, &|stack| {
        assert!(is_recorded(stack, "/members") && !stack.output().contains("not recorded"));
    });
}

#[test]
fn a_provider_ignores_the_proxy_and_is_steered_once_that_has_been_seen() {
    let play = |stack: &mut Stack| start_without_proxy(stack);
    unprivileged_row("terraform", 0, &play, &|stack| {
        let url = format!("https://api.acme.test:{}/v1/members", stack.acme.port);
        assert!(is_recorded(stack, &url));
        let output = stack.output();
        let (before, after) = output.split_once("Creating...").unwrap();
        assert!(before.contains("without the proxy") && !after.contains("no findings"));
    });
}

/// The filter would end `sudo` in a credential helper.
#[test]
fn only_an_instance_that_needs_it_loses_the_right_to_new_privileges() {
    for (host, expected) in [("api.acme.test", 0), ("127.0.0.1", 2)] {
        let play = |stack: &mut Stack| {
            stack.acme_host = host;
            let note = "grep NoNewPrivs /proc/self/status >>privileges";
            start_with_launcher(stack, &around("true"), note)
        };
        row_on("terraform", 0, &play, &|stack| {
            assert_eq!(
                stack.workspace.read("privileges").matches('1').count(),
                expected
            );
            assert!(is_recorded(stack, "/members"));
        });
    }
}

#[test]
fn the_host_is_killed_while_its_provider_is_steered() {
    let play = |stack: &mut Stack| {
        stack.acme_host = "127.0.0.1";
        let child = start(stack, &around(PAUSE), &APPLY);
        await_pause(stack);
        // The proxy's death ends the connection that the provider has, so it must make another.
        for (name, process) in stack.own_processes() {
            if name == "tfwire-tap" || name == "tfwire-proxy" {
                assert!(try_signal("KILL", process));
            }
        }
        stack.workspace.write("go", "");
        child
    };
    row_on("terraform", 0, &play, &has_recorded("/members"));
}

#[test]
fn a_program_that_a_steered_provider_leaves_running_can_still_connect() {
    let play = |stack: &mut Stack| {
        stack.acme_host = "127.0.0.1";
        stack.backend.files.write("file", "{}");
        let fetch = format!("curl -sf --noproxy '*' http://{}/file", stack.backend.plain);
        let helper = format!("({PAUSE}; {fetch} || touch failed) >/dev/null 2>&1 &");
        let mut child = start_with_launcher(stack, &around("true"), &helper);
        stack.status(&mut child);
        wait_until("the host has gone", || {
            (stack.own_processes().iter()).all(|(name, _)| name != "tfwire-tap")
        });
        stack.workspace.write("go", "");
        child
    };
    row_on("tofu", 0, &play, &|stack| {
        assert!(is_recorded(stack, "/members") && !stack.workspace.path("failed").exists());
    });
}

/// Runs its arguments under a filter with a listener, as WSL does. A process can have only one.
pub const OTHER_LISTENER: &str = r#"
import ctypes, os, platform, struct, sys
libc, word = ctypes.CDLL(None), ctypes.c_ulong
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
program = struct.pack("HP", 1, ctypes.addressof(allow))
seccomp = {"x86_64": 317, "aarch64": 277}[platform.machine()]
listener = libc.syscall(word(seccomp), word(1), word(8), program)
os.set_inheritable(listener, True)
os.execvp(sys.argv[1], sys.argv[1:])
"#;

#[test]
fn steering_is_not_to_be_had_and_that_is_said_beforehand() {
    let play = |stack: &mut Stack| {
        stack.acme_host = "127.0.0.1";
        let python = lab("moto/bin/python3").display().to_string();
        stack.runner = vec![python, "-c".into(), OTHER_LISTENER.into()];
        start(stack, &around("true"), &APPLY)
    };
    row_on("terraform", 0, &play, &|stack| {
        let output = stack.output();
        let (before, after) = output.split_once("Creating...").unwrap();
        assert!(before.contains("cannot steer") && before.contains("`localhost.`"));
        assert!(!is_recorded(stack, "/members") && !after.contains("no findings"));
    });
}

#[test]
fn a_provider_that_cannot_run_twice_at_once_goes_on_unsteered() {
    let play = |stack: &mut Stack| {
        stack.acme_host = "127.0.0.1";
        let first = format!(
            "exec 9>{:?}; flock -n 9 || exit 1",
            stack.outside.path("lock")
        );
        start_with_launcher(stack, &around("true"), &first)
    };
    row_on("tofu", 0, &play, &|stack| {
        assert!(stack.output().contains("cannot steer"))
    });
}

#[test]
fn a_replay_of_a_loopback_server_does_not_reach_it() {
    let mut stack = Stack::new("terraform", true);
    stack.acme_host = "127.0.0.1";
    let server = "resource \"acme_server\" \"s\" {\n name = \"web\"\n size = \"small\"\n}\n";
    (stack.workspace).write("main.tf", stack.provider(6) + server);
    stack.init();
    assert_eq!(stack.status(&mut stack.spawn(&APPLY)), 0);
    let id = || stack.workspace.state()[0]["instances"][0]["attributes"]["id"].clone();
    let recorded = id();

    stack.workspace.forget_state();
    let mut replay = stack.command(tfwire());
    replay.arg("replay").arg(stack.outside.path("r.jsonl"));
    let ran = Ran::of(replay.args(["--", "terraform", "apply", "-auto-approve"])).expect(0);
    assert!(ran.stdout.contains("1 added"), "{ran:?}");
    // The server would have made another.
    assert!(recorded.is_string() && id() == recorded);
}
