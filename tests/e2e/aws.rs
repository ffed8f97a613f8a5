use crate::lab::{APPLY, Moto, Workspace, botocore, config, loud};
use crate::support::Ran;

#[test]
fn a_real_apply_is_checked_against_awss_models_and_replays_without_the_server() {
    let moto = Moto::start();
    let workspace = Workspace::new(&config("aws"));
    let archive: Vec<u8> = (0..3_000_000_u32)
        .map(|n| n.wrapping_mul(2_654_435_761).to_be_bytes()[0])
        .collect();
    workspace.write("archive.bin", &archive);

    let ran =
        Ran::of(&mut workspace.through(&["run", "--record", "r.jsonl"], &moto.routing(), &APPLY))
            .expect(0);
    assert!(ran.stdout.contains("Resources: 7 added"), "{ran:?}");
    drop(moto);

    let report = workspace
        .run(&[
            "check",
            "r.jsonl",
            "--schema",
            &botocore(),
            "--format",
            "json",
        ])
        .json();
    assert_eq!(loud(&report), Vec::<String>::new());
    assert_eq!(report["summary"]["checked"], report["summary"]["exchanges"]);
    let recording = workspace.read("r.jsonl");
    for secret in ["fake-secret-key", "fake-access-key", "fake-signing-key-1"] {
        assert!(!recording.contains(secret), "{secret}");
    }
    assert!(recording.contains("rpc-v2-cbor"));
    let listed = workspace
        .run(&[
            "show",
            "r.jsonl",
            "--filter",
            "method:PUT path:archive.bin",
            "--format",
            "json",
        ])
        .json();
    assert_eq!(listed[0]["resource"], "aws_s3_object.archive");
    let upload = workspace
        .run(&[
            "show",
            "r.jsonl",
            &listed[0]["id"].to_string(),
            "--format",
            "json",
        ])
        .json();
    assert_eq!(
        upload["request"]["base64"].as_str().unwrap().len(),
        archive.len() / 3 * 4
    );

    workspace.forget_state();
    let replayed =
        Ran::of(&mut workspace.through(&["replay", "r.jsonl", "--skip-polls"], &[], &APPLY))
            .expect(0);
    assert!(
        replayed.stdout.contains("Resources: 7 added"),
        "{replayed:?}"
    );
}
