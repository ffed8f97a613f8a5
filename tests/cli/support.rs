//! Runs the built binary in a folder and an environment of its own.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

pub const TFWIRE: &str = env!("CARGO_BIN_EXE_tfwire");

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_program(&self, name: &str, script: &str) {
        let text = self.write(&format!("{name}.text"), script);
        install_program(&text, &self.path(name));
        fs::remove_file(text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The whole lines of a recording that are of this kind.
    pub fn records(&self, name: &str, kind: &str) -> Vec<Value> {
        let text = self.read(name);
        let records = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        records.filter(|record| record["kind"] == kind).collect()
    }

    /// A command with this folder as its home and working directory, and no inherited variables.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        #[cfg(unix)]
        stop_ignoring_signals();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .stdin(Stdio::null());
        command
            .env("HOME", self.0.path())
            .env("PATH", "/usr/bin:/bin")
            // Whatever AWS models this machine has must not change a result.
            .env("TFWIRE_BOTOCORE", "");
        command
    }

    pub fn tfwire(&self, args: &[&str]) -> Command {
        let mut command = self.command(TFWIRE);
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.tfwire(args))
    }

    /// Starts `tfwire listen` on a free port, recording to `r.jsonl`.
    pub fn listen(&self, args: &[&str]) -> Listening {
        Listening::start(
            self.tfwire(&["listen", "--port", "0", "--record", "r.jsonl"])
                .args(args),
        )
    }
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|e| panic!("{e}: {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// A standing proxy, killed when dropped.
pub struct Listening {
    process: Option<Child>,
    pub address: SocketAddr,
    /// What it said to export.
    pub variables: HashMap<String, String>,
}

impl Listening {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut variables = HashMap::new();
        for line in BufReader::new(process.stdout.as_mut().unwrap()).lines() {
            let words = shlex::split(&line.unwrap()).unwrap();
            let (name, value) = words[1].split_once('=').unwrap();
            variables.insert(name.to_owned(), value.to_owned());
            if name == "REQUESTS_CA_BUNDLE" {
                break;
            }
        }
        let Some(url) = variables.get("HTTPS_PROXY") else {
            panic!("{:?}", Ran::from(process.wait_with_output().unwrap()));
        };
        Self {
            address: url.rsplit(['@', '/']).next().unwrap().parse().unwrap(),
            process: Some(process),
            variables,
        }
    }

    /// Stops it as Ctrl-C would.
    pub fn stop(mut self) -> Ran {
        let process = self.process.take().unwrap();
        signal("INT", &process.id().to_string());
        process.wait_with_output().unwrap().into()
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

/// Signals a process, or with `-PID` its group.
pub fn signal(name: &str, pid: &str) {
    let script = format!("kill -s {name} -- {pid}");
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .status()
            .unwrap()
            .success()
    );
}

/// Polls for up to a minute.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A shell's background job ignores these, and would hand that down to every program of a test.
#[cfg(unix)]
fn stop_ignoring_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};

    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for signal in [SIGHUP, SIGINT, SIGQUIT] {
            let always = std::sync::Arc::new(true.into());
            signal_hook::flag::register_conditional_default(signal, always).unwrap();
        }
    });
}

/// In another process: a file that is open here while a test forks cannot be run until that fork has started its program.
pub fn install_program(from: &Path, to: &Path) {
    Ran::of(Command::new("install").args([from, to])).expect(0);
}
