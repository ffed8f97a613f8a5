//! The command's traffic outlives tfwire's processes, and a hostile machine costs only features.

use std::fs::File;
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Stdio};

use crate::peers::*;
use crate::support::{Ran, Sandbox, TFWIRE, signal, wait_until};

const WAIT: &str = "for n in $(seq 1200); do test -e go && break; sleep 0.05; done";
const SAY_PROXY: &str = "echo $HTTPS_PROXY > url; mv url proxy";

#[cfg(target_os = "linux")]
fn about(process: &str, file: &str) -> String {
    std::fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default()
}

/// A run of a shell script, which says where the proxy is.
struct Run {
    sandbox: Sandbox,
    child: Child,
    proxy: SocketAddr,
    credentials: String,
}

impl Run {
    fn start(options: &[&str], script: &str) -> Self {
        let sandbox = Sandbox::new();
        let script = format!("{SAY_PROXY}; {script}");
        let mut command =
            sandbox.tfwire(&[&["run"], options, &["--", "sh", "-c", &script]].concat());
        command.stderr(File::create(sandbox.path("stderr")).unwrap());
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        wait_until("the command runs", || sandbox.path("proxy").exists());
        let url = sandbox.read("proxy");
        let (credentials, proxy) = url.trim()["http://".len()..].split_once('@').unwrap();
        Self {
            proxy: proxy.parse().unwrap(),
            credentials: credentials.to_owned(),
            sandbox,
            child,
        }
    }

    fn assert_that_traffic_flows(&self) {
        use base64::prelude::{BASE64_STANDARD, Engine};

        let api = serve_tcp("127.0.0.1:0", |mut stream| {
            read_head(&mut stream);
            send(&mut stream, OK);
        });
        let request = format!(
            "GET http://{api}/ HTTP/1.1\r\nHost: a\r\nProxy-Authorization: Basic {}\r\n\r\n",
            BASE64_STANDARD.encode(&self.credentials)
        );
        let mut client = TcpStream::connect(self.proxy).unwrap();
        assert_eq!(exchange(&mut client, request).unwrap(), OK);
    }

    #[cfg(target_os = "linux")]
    fn worker(&self) -> String {
        let parent = format!("PPid:\t{}\n", self.child.id());
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let mut processes = processes.filter_map(|entry| entry.file_name().into_string().ok());
        let is_worker = |process: &String| {
            about(process, "cmdline").starts_with("tfwire-proxy")
                && about(process, "status").contains(&parent)
        };
        processes.find(is_worker).unwrap()
    }

    fn let_the_script_end(&self) {
        self.sandbox.write("go", "");
        wait_until("the proxy has gone too", || {
            TcpStream::connect(self.proxy).is_err()
        });
    }
}

#[test]
fn a_daemon_keeps_its_proxy_but_not_the_prompt_or_the_pipe() {
    for options in [&[][..], &["--no-tap"]] {
        let mut run = Run::start(options, &format!("({WAIT}) >/dev/null & exit 5"));
        std::io::read_to_string(run.child.stdout.take().unwrap()).unwrap();
        assert_eq!(run.child.wait().unwrap().code(), Some(5));
        run.assert_that_traffic_flows();
        assert!(
            run.sandbox
                .read("stderr")
                .contains("left a process running")
        );
        run.let_the_script_end();
    }
}

#[test]
fn traffic_is_recorded_after_kill_9() {
    let mut run = Run::start(&["--record", "r.jsonl"], WAIT);
    run.child.kill().unwrap();
    run.child.wait().unwrap();
    run.assert_that_traffic_flows();
    run.let_the_script_end();
    assert_eq!(run.sandbox.records("r.jsonl", "response").len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_standby_serves_when_the_recording_process_dies_and_a_gate_does_not_pass() {
    for (options, status) in [(&[][..], 0), (&["--fail-on", "error"], 3)] {
        let mut run = Run::start(options, WAIT);
        let worker = run.worker();
        signal("KILL", &worker);
        wait_until("it is dead", || about(&worker, "cmdline").is_empty());
        run.assert_that_traffic_flows();
        run.let_the_script_end();
        assert_eq!(run.child.wait().unwrap().code(), Some(status));
        assert!(run.sandbox.read("stderr").contains("nothing was checked"));
    }
}

/// A stopped worker stands for checks that take long.
#[cfg(target_os = "linux")]
#[test]
fn a_signal_after_the_command_has_ended_cuts_the_checks_short() {
    let mut run = Run::start(&[], &format!("echo $$ > shell; {WAIT}"));
    let worker = run.worker();
    signal("STOP", &worker);
    run.sandbox.write("go", "");
    wait_until("the command has ended", || {
        let shell = std::fs::read_to_string(run.sandbox.path("shell")).unwrap_or_default();
        shell.ends_with('\n') && about(shell.trim(), "status").is_empty()
    });
    wait_until("tfwire has ended", || {
        signal("TERM", &run.child.id().to_string());
        run.child.try_wait().unwrap().is_some()
    });
    signal("KILL", &worker);
    assert_eq!(run.child.wait().unwrap().code(), Some(143));
}

#[test]
fn with_few_open_files_the_command_runs_alone_and_is_told_so() {
    let script =
        format!("ulimit -n 64; {TFWIRE} run -- sh -c 'echo ${{HTTPS_PROXY:-alone}}; exit 6'");
    let ran = Ran::of(Sandbox::new().command("sh").args(["-c", &script])).expect(6);
    assert_eq!(ran.stdout, "alone\n");
    assert!(ran.stderr.contains("Raise `ulimit -n`"), "{ran:?}");
}

#[test]
fn a_home_a_working_folder_and_a_tmpdir_that_cannot_be_written_cost_nothing() {
    let sandbox = Sandbox::new();
    // No folder can be made in place of a file or below one, even by root.
    let file = sandbox.write(".tfwire", "");
    for temporary in [sandbox.path(""), file.clone()] {
        let script = "test -s $SSL_CERT_FILE && exit 6";
        let mut command = sandbox.tfwire(&["run", "--", "sh", "-c", script]);
        let ran = Ran::of(command.env("HOME", &file).env("TMPDIR", temporary)).expect(6);
        assert!(ran.stderr.contains("a CA for this run alone"), "{ran:?}");
        let (_, recording) = ran.stderr.split_once("recording to ").unwrap();
        let recording = std::path::Path::new(recording.split_once(": ").unwrap().0);
        std::fs::remove_file(recording).unwrap();
        std::fs::remove_dir(recording.parent().unwrap()).unwrap();
    }
}
