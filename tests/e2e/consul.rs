//! A real Consul agent.

use serde_json::json;

use crate::lab::{Server, lab, route_to};

use crate::support::{Sandbox, free_port, wait_until};

/// A Consul dev agent over plain HTTP, known to configurations as `consul.lab.test`.
pub struct Consul {
    _server: Server,
    _files: Sandbox,
    pub port: u16,
}

impl Consul {
    pub fn start() -> Self {
        Self::with_acl(json!({}))
    }

    pub fn with_acl(acl: serde_json::Value) -> Self {
        let (files, port) = (Sandbox::new(), free_port());
        let ports = json!({
            "http": port, "server": free_port(), "serf_lan": free_port(), "serf_wan": -1, "dns": -1, "grpc": -1,
        });
        let settings =
            json!({"disable_update_check": true, "node_name": "lab", "ports": ports, "acl": acl});
        files.write("consul.json", settings.to_string());
        let mut command = files.command(lab("consul/bin/consul"));
        command.args([
            "agent",
            "-dev",
            "-bind=127.0.0.1",
            "-client=127.0.0.1",
            "-config-file=consul.json",
        ]);
        let server = Server::start("consul", &files, &mut command, port);
        wait_until("consul has a leader", || {
            files.read("consul.log").contains("Synced node info")
        });
        Self {
            _server: server,
            _files: files,
            port,
        }
    }

    pub fn routing(&self) -> Vec<String> {
        route_to(self.port, &[])
    }
}
