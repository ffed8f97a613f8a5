use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::peers::{Api, GET, OK, client_config, exchange};
use crate::support::{Ran, Sandbox};

#[test]
fn runs_that_start_at_once_share_one_ca_with_a_private_key() {
    let sandbox = Sandbox::new();
    let start = |_| {
        sandbox
            .tfwire(&[
                "run",
                "--ca-dir",
                "ca",
                "--",
                "sh",
                "-c",
                "cat $SSL_CERT_FILE",
            ])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = (0..6).map(start).collect();
    for run in runs {
        assert!(
            Ran::from(run.wait_with_output().unwrap())
                .expect(0)
                .stdout
                .contains(sandbox.read("ca/ca.pem").trim())
        );
    }
    assert_eq!(
        sandbox
            .path("ca/ca-key.pem")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert!(
        sandbox
            .run(&["ca", "path", "--ca-dir", "ca"])
            .expect(0)
            .stdout
            .trim()
            .ends_with("ca/ca.pem")
    );
    assert!(
        sandbox
            .run(&["ca", "trust", "--ca-dir", "ca"])
            .expect(0)
            .stdout
            .contains("ca.pem")
    );
}

/// A private key cannot be a frozen sample, so this writes one in the layout of the first release.
#[test]
fn a_ca_folder_of_the_first_format_is_used_as_it_is() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Constrained(0));
    let certificate = params.self_signed(&key).unwrap().pem();
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    sandbox.write("ca/ca-key.pem", key.serialize_pem());
    sandbox.write("ca/ca.pem", &certificate);
    let proxy = api.behind_proxy(&sandbox, &["--ca-dir", "ca"]);
    assert_eq!(
        exchange(
            &mut proxy.connect_with("api.test", client_config(&certificate, None)),
            GET
        )
        .unwrap(),
        OK
    );
    assert_eq!(sandbox.read("ca/ca.pem"), certificate);
}
