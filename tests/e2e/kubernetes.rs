use std::process::Command;

use crate::lab::{APPLY, Server, Workspace, config, lab, loud, route_to};
use crate::pki::{Issued, Pki};
use crate::support::{Ran, Sandbox, free_port, wait_until};

pub const ADMIN_TOKEN: &str = "fake-admin-token";

pub struct Cluster {
    _servers: [Server; 2],
    files: Sandbox,
    pub port: u16,
    pub admin: Issued,
}

impl Cluster {
    pub fn start() -> Self {
        let (files, pki) = (Sandbox::new(), Pki::new());
        let (server, admin) = (
            pki.issue(&["k8s.lab.test", "127.0.0.1"]),
            pki.issue(&["admin"]),
        );
        files.write("ca.pem", pki.pem());
        files.write("server.pem", server.certificate);
        files.write("server.key", server.key);
        files.write("admin.pem", format!("{}{}", admin.key, admin.certificate));
        files.write(
            "tokens.csv",
            format!("{ADMIN_TOKEN},admin,1,system:masters\n"),
        );
        let [store, peers, port] = [free_port(), free_port(), free_port()];
        let url = |port| format!("http://127.0.0.1:{port}");
        let mut etcd = files.command(lab("kubernetes/bin/etcd"));
        etcd.args([
            "--listen-client-urls",
            &url(store),
            "--advertise-client-urls",
            &url(store),
            "--listen-peer-urls",
            &url(peers),
        ]);
        let etcd = Server::start("etcd", &files, &mut etcd, store);
        let flags = format!(
            "--etcd-servers={} --secure-port={port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none --tls-cert-file=server.pem --tls-private-key-file=server.key \
             --client-ca-file=ca.pem --token-auth-file=tokens.csv --service-account-key-file=server.pem --service-account-signing-key-file=server.key \
             --service-account-issuer=https://k8s.lab.test --service-cluster-ip-range=10.96.0.0/24 --authorization-mode=RBAC \
             --disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
            url(store)
        );
        let api = Server::start(
            "api",
            &files,
            files
                .command(lab("kubernetes/bin/kube-apiserver"))
                .args(flags.split(' ')),
            port,
        );
        wait_until("the default namespace exists", || {
            get(&files, port, "api/v1/namespaces/default").status == Some(0)
        });
        Self {
            _servers: [api, etcd],
            files,
            port,
            admin,
        }
    }

    pub fn ca(&self) -> String {
        self.files.read("ca.pem")
    }

    pub fn decrypted_routing(&self) -> Vec<String> {
        let identity = format!("*={}", self.files.path("admin.pem").display());
        route_to(self.port, &["--client-cert", &identity])
    }

    pub fn credentials(&self) -> Vec<(&'static str, String)> {
        vec![
            ("KUBE_CLIENT_CERT_DATA", self.admin.certificate.clone()),
            ("KUBE_CLIENT_KEY_DATA", self.admin.key.clone()),
            ("KUBE_CLUSTER_CA_CERT_DATA", self.ca()),
        ]
    }

    pub fn apply(&self, workspace: &Workspace, flags: &[&str]) -> Ran {
        let run = ["run", "--record", "r.jsonl"];
        self.run(workspace.through(&run, &route_to(self.port, flags), &APPLY))
    }

    fn apply_decrypted(&self, workspace: &Workspace) -> Ran {
        let run = ["run", "--record", "r.jsonl"];
        self.run(workspace.through(&run, &self.decrypted_routing(), &APPLY))
    }

    fn run(&self, mut command: Command) -> Ran {
        let ran = Ran::of(command.envs(self.credentials())).expect(0);
        assert!(ran.stdout.contains("Apply complete!"), "{ran:?}");
        ran
    }
}

fn get(files: &Sandbox, port: u16, path: &str) -> Ran {
    let flags = ["-sf", "--cacert", "ca.pem", "--cert", "admin.pem"];
    Ran::of(
        files
            .command("curl")
            .args(flags)
            .arg(format!("https://127.0.0.1:{port}/{path}")),
    )
}

#[test]
fn a_client_certificate_in_the_environment_needs_no_option() {
    let workspace = Workspace::new(&config("kubernetes"));
    let cluster = Cluster::start();
    let ran = cluster.apply(&workspace, &[]);
    assert!(!ran.stderr.contains("not recorded"), "{}", ran.stderr);
    let recording = workspace.read("r.jsonl");
    assert!(recording.contains("/secrets"));
    assert!(!recording.contains(cluster.admin.key.lines().nth(1).unwrap()));
}

#[test]
fn with_the_client_certificate_it_is_checked_masked_and_replayed() {
    let (cluster, workspace) = (Cluster::start(), Workspace::new(&config("kubernetes")));
    cluster.apply_decrypted(&workspace);
    let schema = get(&cluster.files, cluster.port, "openapi/v2").expect(0);
    workspace.write("k8s.json", schema.stdout);
    let report = workspace
        .run(&[
            "check", "r.jsonl", "--schema", "k8s.json", "--format", "json",
        ])
        .json();
    assert_eq!(loud(&report), Vec::<String>::new());
    assert!(!report.to_string().contains("protobuf"), "{report:#}");
    assert!(
        report["summary"]["checked"].as_u64() >= Some(30),
        "{report:#}"
    );
    let count = |filter| {
        workspace
            .run(&["show", "r.jsonl", "--filter", filter, "--format", "json"])
            .json()
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count("method:POST path:secrets"), 1);
    assert_eq!(count("body:fake-db-password,ZmFrZS1kYi1wYXNzd29y"), 0);
    assert!(!workspace.read("r.jsonl").contains("fake-db-password"));

    workspace.forget_state();
    cluster.run(workspace.through(&["replay", "r.jsonl"], &[], &APPLY));
}

/// The provider's `flattenDeploymentSpec` leaves that field out.
#[test]
fn a_value_is_followed_through_protobuf() {
    let paused =
        config("kubernetes").replace("min_ready_seconds", "paused = true\nmin_ready_seconds");
    let workspace = Workspace::new(&paused);
    Cluster::start().apply_decrypted(&workspace);
    let report = workspace
        .run(&["check", "r.jsonl", "--format", "json"])
        .json();
    assert_eq!(
        loud(&report),
        ["error misread-value provider kubernetes_deployment_v1.web spec.0.paused"]
    );
}
