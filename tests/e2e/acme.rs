//! The test provider in `tests/provider`, and its API.

use std::path::PathBuf;

use crate::lab::{Server, config, lab, route_to};
use crate::support::{Ran, Sandbox, free_port};

pub const CLIENT_SECRET: &str = "fake-client-secret";

/// The blocks that choose the provider for plugin protocol 5 (the SDK) or 6 (the framework).
pub fn provider_blocks(protocol: u8) -> String {
    config("acme").replace("PROTOCOL", &protocol.to_string())
}

pub fn provider_program(protocol: u8) -> PathBuf {
    let platforms = lab(&format!("mirror/example.com/test/acme/{protocol}.0.0"));
    let platform = platforms.read_dir().unwrap().next().unwrap().unwrap();
    (platform.path()).join(format!("terraform-provider-acme_v{protocol}.0.0"))
}

/// The CLI configuration of someone who works on the provider.
pub fn development_overrides(protocol: u8) -> String {
    let folder = provider_program(protocol).with_file_name("");
    format!(
        "provider_installation {{\n dev_overrides {{\n \"example.com/test/acme\" = {folder:?}\n }}\n}}\n"
    )
}

/// The API over TLS, known to the provider as `api.acme.test`.
pub struct Acme {
    _server: Server,
    files: Sandbox,
    pub port: u16,
}

impl Acme {
    pub fn start() -> Self {
        let (files, port) = (Sandbox::new(), free_port());
        let mut command = files.command(lab("acme/bin/acme-api"));
        command.args(["-port", &port.to_string(), "-ca", "ca.pem"]);
        let server = Server::start("acme", &files, &mut command, port);
        Self {
            _server: server,
            files,
            port,
        }
    }

    pub fn ca(&self) -> String {
        self.files.read("ca.pem")
    }

    pub fn routing(&self) -> Vec<String> {
        let ca = self.files.path("ca.pem");
        route_to(self.port, &["--upstream-ca", ca.to_str().unwrap()])
    }

    /// A call that is not Terraform's, as if from the web console. Returns the answer.
    pub fn console(&self, method: &str, path: &str, body: &str) -> String {
        let mut curl = self.files.command("curl");
        curl.args([
            "-sSf",
            "--cacert",
            "ca.pem",
            "--oauth2-bearer",
            "fake-console-token",
        ]);
        curl.args(["-X", method, "--data-raw", body]);
        curl.arg(format!("https://127.0.0.1:{}{path}", self.port));
        Ran::of(&mut curl).expect(0).stdout
    }
}
