//! The lab's programs and servers, each test with its own on free loopback ports.

use std::fs::{self, File};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

use crate::pki::Pki;
use crate::support::{Ran, Sandbox, TFWIRE, free_port, wait_until};

pub const VAULT_TOKEN: &str = "fake-root-token";
pub const APPLY: [&str; 4] = ["terraform", "apply", "-auto-approve", "-no-color"];

/// A file of the lab, such as `vault/bin/vault`.
pub fn lab(path: &str) -> PathBuf {
    let default = || std::env::home_dir().unwrap().join(".cache/tfwire-lab");
    let path = std::env::var_os("TFWIRE_LAB")
        .map_or_else(default, PathBuf::from)
        .join(path);
    assert!(
        path.exists(),
        "{} is missing: run scripts/install-lab",
        path.display()
    );
    path
}

/// The AWS models that came with moto.
pub fn botocore() -> String {
    let python = fs::read_dir(lab("moto/lib"))
        .unwrap()
        .flatten()
        .next()
        .unwrap();
    python
        .path()
        .join("site-packages/botocore/data")
        .display()
        .to_string()
}

/// Each error and warning in a report: severity, rule, blame, resource and attribute.
pub fn loud(report: &Value) -> Vec<String> {
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|f| f["severity"] != "note");
    findings
        .map(|f| {
            ["severity", "rule", "blame", "resource", "attribute"]
                .map(|key| f[key].as_str().unwrap_or("-"))
                .join(" ")
        })
        .collect()
}

/// A configuration from `tests/e2e/configs`.
pub fn config(name: &str) -> String {
    fs::read_to_string(format!(
        "{}/tests/e2e/configs/{name}.tf",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// A Terraform working directory that can reach only the lab's provider mirror.
pub struct Workspace(Sandbox);

impl std::ops::Deref for Workspace {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Workspace {
    /// Not yet initialised.
    pub fn empty() -> Self {
        let sandbox = Sandbox::new();
        let mirror = lab("mirror");
        let installation =
            format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}");
        sandbox.write(
            "tfrc",
            format!("disable_checkpoint = true\n{installation}\n"),
        );
        Self(sandbox)
    }

    /// With this `main.tf`, after `terraform init`.
    pub fn new(main_tf: &str) -> Self {
        Self::for_program("terraform", main_tf)
    }

    pub fn for_program(program: &str, main_tf: &str) -> Self {
        let workspace = Self::empty();
        workspace.write("main.tf", Self::with_full_sources(main_tf));
        Ran::of(workspace.command(program).arg("init")).expect(0);
        workspace
    }

    /// OpenTofu has another default registry than the one that the mirror is laid out for.
    pub fn with_full_sources(main_tf: &str) -> String {
        main_tf.replace("\"hashicorp/", "\"registry.terraform.io/hashicorp/")
    }

    /// The resources in the state; null if there is none.
    pub fn state(&self) -> Value {
        let text = fs::read(self.path("terraform.tfstate")).unwrap_or_default();
        serde_json::from_slice::<Value>(&text).unwrap_or_default()["resources"].clone()
    }

    pub fn forget_state(&self) {
        fs::remove_file(self.path("terraform.tfstate")).unwrap();
    }

    /// A command with `terraform`, `tofu` and `terragrunt` on its `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let tools = ["terraform/bin", "opentofu/bin", "terragrunt/bin"].map(lab);
        let path = tools
            .into_iter()
            .chain(["/usr/bin", "/bin"].map(PathBuf::from));
        let mut command = self.0.command(program);
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.env("TF_CLI_CONFIG_FILE", self.path("tfrc"));
        command
            .env("CHECKPOINT_DISABLE", "1")
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    /// `tfwire ARGS ROUTING -- COMMAND`.
    pub fn through(&self, args: &[&str], routing: &[String], command: &[&str]) -> Command {
        let mut tfwire = self.command(TFWIRE);
        tfwire.args(args).args(routing).arg("--").args(command);
        tfwire
    }
}

/// A server process, killed when dropped.
pub struct Server(Child);

impl Server {
    /// Returns once `port` accepts connections. The output goes to `NAME.log` in `files`.
    pub fn start(name: &str, files: &Sandbox, command: &mut Command, port: u16) -> Self {
        let log_name = format!("{name}.log");
        let log = File::create(files.path(&log_name)).unwrap();
        let mut server = Self(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        wait_until(&format!("{name} listens"), || {
            assert_eq!(
                server.0.try_wait().unwrap(),
                None,
                "{}",
                files.read(&log_name)
            );
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The options that send every connection to `port`.
pub fn route_to(port: u16, more: &[&str]) -> Vec<String> {
    let route = ["--connect-to".to_owned(), format!("*=127.0.0.1:{port}")];
    route
        .into_iter()
        .chain(more.iter().map(|arg| arg.to_string()))
        .collect()
}

/// A Vault dev server over TLS, known to configurations as `vault.lab.test`.
pub struct Vault {
    _server: Server,
    files: Sandbox,
    pub port: u16,
}

impl Vault {
    pub fn start() -> Self {
        let (files, port) = (Sandbox::new(), free_port());
        let mut command = files.command(lab("vault/bin/vault"));
        command.args([
            "server",
            "-dev-tls",
            "-dev-tls-cert-dir=.",
            "-dev-tls-san=vault.lab.test",
        ]);
        command.arg(format!("-dev-listen-address=127.0.0.1:{port}"));
        command
            .arg(format!("-dev-root-token-id={VAULT_TOKEN}"))
            .arg("-dev-no-store-token");
        let server = Server::start("vault", &files, &mut command, port);
        wait_until("vault is unsealed", || {
            files.read("vault.log").contains("Root Token")
        });
        Self {
            _server: server,
            files,
            port,
        }
    }

    pub fn ca(&self) -> String {
        self.files.path("vault-ca.pem").display().to_string()
    }

    pub fn routing(&self) -> Vec<String> {
        route_to(self.port, &["--upstream-ca", &self.ca()])
    }

    /// Runs the `vault` command against it, and returns its output.
    pub fn cli(&self, args: &[&str]) -> String {
        let mut command = self.files.command(lab("vault/bin/vault"));
        command.env("VAULT_ADDR", format!("https://127.0.0.1:{}", self.port));
        command
            .env("VAULT_CACERT", self.ca())
            .env("VAULT_TOKEN", VAULT_TOKEN);
        Ran::of(command.args(args)).expect(0).stdout
    }
}

/// moto, an AWS look-alike, over TLS.
pub struct Moto {
    _server: Server,
    files: Sandbox,
    pub port: u16,
}

impl Moto {
    pub fn start() -> Self {
        let (files, port) = (Sandbox::new(), free_port());
        let pki = Pki::new();
        let issued = pki.issue(&["localhost", "storage"]);
        files.write("ca.pem", pki.pem());
        files.write("server.pem", issued.certificate);
        files.write("server.key", issued.key);
        let mut command = files.command(lab("moto/bin/moto_server"));
        command.args([
            "-H",
            "127.0.0.1",
            "-p",
            &port.to_string(),
            "-c",
            "server.pem",
            "-k",
            "server.key",
        ]);
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        let server = Server::start("moto", &files, &mut command, port);
        Self {
            _server: server,
            files,
            port,
        }
    }

    pub fn ca(&self) -> String {
        self.files.read("ca.pem")
    }

    /// The block for a state under this key, in a `Stack`.
    pub fn backend(&self, key: &str) -> String {
        self.console("client('s3').create_bucket(Bucket='states')");
        format!(
            r#"backend "s3" {{
                 bucket = "states"
                 key = "{key}"
                 region = "us-east-1"
                 access_key = "fake"
                 secret_key = "fake"
                 endpoints = {{ s3 = "https://storage:{}" }}
                 use_path_style = true
                 use_lockfile = true
                 skip_credentials_validation = true
                 skip_requesting_account_id = true
               }}"#,
            self.port
        )
    }

    /// Runs Python, in which `client(NAME)` is boto3's for a service.
    pub fn console(&self, script: &str) {
        let client = format!(
            "import boto3\nclient = lambda name: boto3.client(name, 'us-east-1', endpoint_url='https://127.0.0.1:{}', \
             verify=False, aws_access_key_id='fake', aws_secret_access_key='fake')\n",
            self.port
        );
        let mut python = self.files.command(lab("moto/bin/python3"));
        python.env("AWS_EC2_METADATA_DISABLED", "true");
        Ran::of(python.args(["-c", &(client + script)])).expect(0);
    }

    /// Its one certificate does not name the AWS hosts.
    pub fn routing(&self) -> Vec<String> {
        route_to(self.port, &["--insecure"])
    }
}
