//! A configuration with a remote state and the test provider, to run alone or under tfwire.
//!
//! Commands run in a mount namespace with its own hosts file and system roots. So tfwire needs no
//! option to reach or to trust a server, and no name is looked up elsewhere.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};

use crate::acme::{Acme, provider_blocks};
use crate::backend::Backend;
use crate::lab::Workspace;
use crate::support::{Ran, Sandbox, TFWIRE, wait_until};

/// The name that `Stack::program` gets in scripts and configurations.
pub const PROGRAM: &str = "PROGRAM";

const HOSTS: &str =
    "127.0.0.1 localhost api.test api.acme.test state.test k8s.lab.test storage vault.lab.test\n";
const ENTER: &str = r#"for file in hosts nsswitch.conf ssl/certs; do mount --bind "$0/$file" /etc/$file; done; exec "$@""#;
const SYSTEM_ROOTS: &str = "etc/ssl/certs/ca-certificates.crt";

pub struct Stack {
    pub workspace: Workspace,
    pub backend: Backend,
    pub acme: Acme,
    /// The name or the address that the provider block has for it.
    pub acme_host: &'static str,
    /// The words before every command.
    pub runner: Vec<String>,
    /// `terraform` or `tofu`.
    pub program: &'static str,
    /// The options of `tfwire run`; `None` to run alone.
    pub tfwire: Option<Vec<String>>,
    pub variables: Vec<(&'static str, String)>,
    /// For `TMPDIR` and the output.
    pub outside: Sandbox,
}

/// All that must be the same with and without tfwire.
#[derive(Debug, PartialEq)]
pub struct Ending {
    /// As a shell gives it.
    pub status: i32,
    pub resources: Vec<String>,
    pub is_locked: bool,
    /// In the working folder and in `TMPDIR`.
    pub files: Vec<String>,
}

/// Another build than this one, such as a release, to see which tests it fails.
pub fn tfwire() -> PathBuf {
    fs::canonicalize(std::env::var_os("TFWIRE_UNDER_TEST").unwrap_or(TFWIRE.into())).unwrap()
}

impl Stack {
    pub fn new(program: &'static str, with_tfwire: bool) -> Self {
        let (workspace, outside) = (Workspace::empty(), Sandbox::new());
        let (backend, acme) = (Backend::start(), Acme::start());
        outside.write("etc/hosts", HOSTS);
        outside.write("etc/nsswitch.conf", "passwd: files\nhosts: files\n");
        outside.write(SYSTEM_ROOTS, acme.ca());
        fs::create_dir(outside.path("tmp")).unwrap();
        let options = [
            format!("--ca-dir={}", outside.path("ca").display()),
            format!("--record={}", outside.path("r.jsonl").display()),
        ];
        let mut stack = Self {
            tfwire: with_tfwire.then(|| options.into()),
            variables: vec![
                ("TMPDIR", outside.path("tmp").display().to_string()),
                ("TF_CLI_ARGS", "-no-color".into()),
            ],
            workspace,
            backend,
            acme,
            acme_host: "api.acme.test",
            runner: Vec::new(),
            program,
            outside,
        };
        stack.variables.push(("STACK", stack.mark()));
        stack
    }

    /// Adds a CA to the system's roots, as a company does.
    pub fn install_root(&self, pem: &str) {
        let roots = self.outside.read(SYSTEM_ROOTS);
        self.outside.write(SYSTEM_ROOTS, format!("{roots}\n{pem}"));
    }

    /// The blocks that choose and configure the test provider.
    pub fn provider(&self, protocol: u8) -> String {
        let (host, port) = (self.acme_host, self.acme.port);
        let endpoint = format!("endpoint = \"https://{host}:{port}\"\n  client_id ");
        provider_blocks(protocol).replace("client_id ", &endpoint)
    }

    /// Writes `main.tf`, with the provider and these resources.
    pub fn configure(&self, resources: &str) {
        let backend = "terraform {\n backend \"http\" {}\n}\n";
        let main = format!("{backend}{}{resources}", self.provider(5));
        (self.workspace).write("main.tf", main.replace(PROGRAM, self.program));
    }

    pub fn init(&self) {
        Ran::of(self.command(self.program).arg("init")).expect(0);
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.workspace.command("unshare");
        command.args(["--map-root-user", "--mount", "/bin/sh", "-ec", ENTER]);
        command.arg(self.outside.path("etc"));
        command.args(&self.runner).arg(program);
        let state = format!("http://state.test:{}/state", self.backend.plain.port());
        for name in ["ADDRESS", "LOCK_ADDRESS", "UNLOCK_ADDRESS"] {
            command.env(format!("TF_HTTP_{name}"), &state);
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn spawn(&self, words: &[&str]) -> Child {
        let mut words = words.iter().map(|word| word.replace(PROGRAM, self.program));
        let mut command = match &self.tfwire {
            Some(_) => self.command(tfwire()),
            None => self.command(words.next().unwrap()),
        };
        if let Some(options) = &self.tfwire {
            command.arg("run").args(options).arg("--");
        }
        let output = File::create(self.outside.path("output")).unwrap();
        command.stdout(output.try_clone().unwrap()).stderr(output);
        command.args(words).process_group(0).spawn().unwrap()
    }

    pub fn output(&self) -> String {
        self.outside.read("output")
    }

    /// Waits for the child alone.
    pub fn status(&self, child: &mut Child) -> i32 {
        wait_until("the command ends", || child.try_wait().unwrap().is_some());
        let status = child.wait().unwrap();
        status
            .code()
            .unwrap_or_else(|| 128 + status.signal().unwrap())
    }

    /// Waits for all that the child started.
    pub fn ending(&self, child: &mut Child) -> Ending {
        let status = self.status(child);
        let mut calm = 0;
        wait_until("every process has ended", || {
            // One that is being replaced by another shows no environment for a moment.
            calm = if self.processes().is_empty() {
                calm + 1
            } else {
                0
            };
            calm > 2
        });
        let mut files = Vec::new();
        for root in [self.workspace.path(""), self.outside.path("tmp")] {
            for entry in walkdir::WalkDir::new(&root)
                .min_depth(1)
                .sort_by_file_name()
            {
                let path = entry.unwrap().into_path();
                files.push(path.strip_prefix(&root).unwrap().display().to_string());
            }
        }
        files.retain(|file| !file.contains("/.git/") && !file.starts_with(".terragrunt-cache/"));
        Ending {
            status,
            resources: self.backend.resources(),
            is_locked: self.backend.is_locked(),
            files,
        }
    }

    /// Those that were started for this stack, and still run.
    pub fn processes(&self) -> Vec<u32> {
        let mark = format!("STACK={}", self.mark());
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let own = entries.filter(|process| {
            let environment = fs::read(process.path().join("environ")).unwrap_or_default();
            String::from_utf8_lossy(&environment).contains(&mark)
        });
        own.filter_map(|process| process.file_name().to_str()?.parse().ok())
            .collect()
    }

    /// tfwire's processes, each with the name that it was started under, in the order of those.
    pub fn own_processes(&self) -> Vec<(String, u32)> {
        let is_own =
            |id: &u32| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|p| p == tfwire());
        let named = self.processes().into_iter().filter(is_own).map(|id| {
            let words = fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
            let program = words.split('\0').next().unwrap();
            (program.rsplit('/').next().unwrap().to_owned(), id)
        });
        let mut named = Vec::from_iter(named);
        named.sort();
        named
    }

    fn mark(&self) -> String {
        self.workspace.path("").display().to_string()
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let output = fs::read_to_string(self.outside.path("output"));
            eprintln!("{}: {}", self.program, output.unwrap_or_default());
        }
        for process in self.processes() {
            try_signal("KILL", process);
        }
    }
}

/// False if the process has ended.
pub fn try_signal(name: &str, process: u32) -> bool {
    let mut kill = Command::new("sh");
    Ran::of(kill.args(["-c", &format!("kill -s {name} {process}")])).status == Some(0)
}

/// An `acme_member`, made after the resource `after`, if that is not empty.
pub fn member(name: &str, after: &str) -> String {
    format!(
        "resource \"acme_member\" \"{name}\" {{\n email = \"{name}@example.com\"\n role = \"editor\"\n depends_on = [{after}]\n}}\n"
    )
}
