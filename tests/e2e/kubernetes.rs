use std::process::Command;

use crate::lab::{APPLY, Server, Workspace, config, lab, loud, route_to};
use crate::pki::{Issued, Pki};
use crate::support::{Ran, Sandbox, free_port, wait_until};

struct Cluster {
    _servers: [Server; 2],
    files: Sandbox,
    port: u16,
    admin: Issued,
}

impl Cluster {
    fn start() -> Self {
        let (files, pki) = (Sandbox::new(), Pki::new());
        let (server, admin) = (
            pki.issue(&["k8s.lab.test", "127.0.0.1"]),
            pki.issue(&["admin"]),
        );
        files.write("ca.pem", pki.pem());
        files.write("server.pem", server.certificate);
        files.write("server.key", server.key);
        files.write("admin.pem", format!("{}{}", admin.key, admin.certificate));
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
             --client-ca-file=ca.pem --service-account-key-file=server.pem --service-account-signing-key-file=server.key \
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
            let namespace = format!("https://127.0.0.1:{port}/api/v1/namespaces/default");
            Ran::of(files.command("curl").args([
                "-sf",
                "--cacert",
                "ca.pem",
                "--cert",
                "admin.pem",
                &namespace,
            ]))
            .status
                == Some(0)
        });
        Self {
            _servers: [api, etcd],
            files,
            port,
            admin,
        }
    }

    fn apply(&self, workspace: &Workspace, flags: &[&str]) -> Ran {
        let mut command: Command = workspace.through(
            &["run", "--record", "r.jsonl"],
            &route_to(self.port, flags),
            &APPLY,
        );
        command
            .env("KUBE_CLIENT_CERT_DATA", &self.admin.certificate)
            .env("KUBE_CLIENT_KEY_DATA", &self.admin.key);
        let ran =
            Ran::of(command.env("KUBE_CLUSTER_CA_CERT_DATA", self.files.read("ca.pem"))).expect(0);
        assert!(ran.stdout.contains("Apply complete!"), "{ran:?}");
        ran
    }
}

#[test]
fn a_cluster_that_needs_a_client_certificate_is_tunnelled() {
    let workspace = Workspace::new(&config("kubernetes"));
    let ran = Cluster::start().apply(&workspace, &[]);
    assert!(
        ran.stderr.contains("--client-cert k8s.lab.test=FILE"),
        "{}",
        ran.stderr
    );
    assert!(
        !ran.stderr.contains("none of the traffic"),
        "{}",
        ran.stderr
    );
    assert!(workspace.records("r.jsonl", "request").is_empty());
}

#[test]
fn with_the_client_certificate_it_is_decrypted_and_its_secret_is_masked() {
    let (cluster, workspace) = (Cluster::start(), Workspace::new(&config("kubernetes")));
    cluster.apply(
        &workspace,
        &[
            "--client-cert",
            &format!("*={}", cluster.files.path("admin.pem").display()),
        ],
    );
    let report = workspace
        .run(&["check", "r.jsonl", "--format", "json"])
        .json();
    assert_eq!(loud(&report), Vec::<String>::new());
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
}
