use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::exchange::Request;
use crate::model::resource::{ResourceChange, Values};
use crate::wire::body;
use crate::wire::body::tests::seeded;

fn request(url: &str, headers: &[(&str, &str)], body: impl Into<bytes::Bytes>) -> Request {
    Request {
        method: "POST".into(),
        url: url.into(),
        headers: headers.iter().copied().collect(),
        body: Payload::whole(body),
        ..Request::default()
    }
}

fn masked(redactor: &mut Redactor, request: Request) -> Request {
    let mut event = Event::Request(request);
    redactor.mask(&mut event);
    let Event::Request(request) = event else {
        unreachable!()
    };
    request
}

fn masked_body(redactor: &mut Redactor, label: &str, body: &str) -> String {
    let request = request(
        "https://api.test/",
        &[("Content-Type", label)],
        body.to_owned(),
    );
    String::from_utf8(masked(redactor, request).body.content.to_vec()).unwrap()
}

fn masked_text(body: &str) -> String {
    masked_body(&mut Redactor::default(), "", body)
}

#[test]
fn credentials_in_the_head_are_masked_and_their_frame_stays() {
    let signed = "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE1/20260101/eu-west-1/sqs/aws4_request, SignedHeaders=host, Signature=abc123";
    let headers = [
        ("Authorization", signed),
        ("authorization", "Bearer opaque-token"),
        ("X-Vault-Token", "opaque-token"),
        ("Cookie", "a=one; b=two"),
        ("Set-Cookie", "a=one; Path=/"),
        ("Accept", "text/plain"),
    ];
    let url = "https://me:hunter2@api.test/t/opaque-token?page_token=7&api_key=k&sig=s";
    let request = masked(&mut Redactor::default(), request(url, &headers, ""));
    let values: Vec<_> = request.headers.iter().map(|(_, value)| value).collect();
    assert_eq!(
        values,
        [
            "AWS4-HMAC-SHA256 Credential=REDACTED00000001/20260101/eu-west-1/sqs/aws4_request, SignedHeaders=host, Signature=REDACTED00000002",
            "Bearer REDACTED00000003",
            "REDACTED00000003",
            "a=REDACTED00000004; b=REDACTED00000005",
            "a=REDACTED00000004; Path=/",
            "text/plain",
        ]
    );
    assert_eq!(
        request.url.as_str(),
        "https://me:REDACTED00000006@api.test/t/REDACTED00000003?page_token=7&api_key=REDACTED00000007&sig=REDACTED00000008"
    );
}

#[test]
fn secret_fields_are_masked_in_every_text_format() {
    for (label, body) in [
        ("application/json", r#"{"db": {"adminPassword": "S3CRET"}}"#),
        (
            "application/json",
            r#"{"env": [{"value": "S3CRET", "name": "DB_PASSWORD"}]}"#,
        ),
        (
            "application/json",
            r#"{"Type": "SecureString", "Value": "S3CRET"}"#,
        ),
        (
            "application/json",
            r#"{"policy": "{\"client_secret\": \"S3CRET\"}"}"#,
        ),
        (
            "application/json",
            r#"{"dsn": "postgres://app:S3CRET@db/app"}"#,
        ),
        (
            "application/json",
            r#"{"script": "export API_TOKEN=S3CRET\nrun"}"#,
        ),
        ("application/json", r#"{"password": "S3CRET"#),
        ("application/json", r#"{"password": "S3CRET", oops}"#),
        (
            "application/x-www-form-urlencoded",
            "Action=Create&MasterUserPassword=S3CRET",
        ),
        (
            "text/xml",
            "<R><SecretAccessKey>S3CRET</SecretAccessKey></R>",
        ),
        ("application/json", r#"{"passwords": ["S3CRET"]}"#),
        ("application/json", r#"{"new_password2": "S3CRET"}"#),
        ("application/json", r#"{"password_confirmation": "S3CRET"}"#),
        ("application/json", r#"{"tokenValue": "S3CRET"}"#),
        ("application/json", r#"{"bindpass": "S3CRET"}"#),
        (
            "application/json",
            r#"{"dsn": "app:S3CRET@tcp(db:3306)/app"}"#,
        ),
        (
            "application/json",
            r#"{"args": ["--password", "S3CRET", "--user", "me"]}"#,
        ),
        (
            "application/json",
            r#"{"run": "login --api-token S3CRET --user me"}"#,
        ),
        (
            "application/json",
            r#"{"sql": "CREATE ROLE a PASSWORD 'S3CRET'"}"#,
        ),
        (
            "application/json",
            r#"{"sql": "CREATE USER a IDENTIFIED BY 'S3CRET'"}"#,
        ),
        (
            "text/xml",
            r#"<R><p name="password">S3CRET</p><p name="user">me</p></R>"#,
        ),
        ("application/yaml", "user: app\npassword: S3CRET\n"),
        ("text/plain", "user: app\npassword: S3CRET\n"),
        (
            "multipart/form-data; boundary=b",
            "--b\r\nContent-Disposition: form-data; name=\"token\"\r\n\r\nS3CRET\r\n--b--\r\n",
        ),
    ] {
        let masked = masked_body(&mut Redactor::default(), label, body);
        assert_eq!(
            masked
                .replace("REDACTED00000001", "S3CRET")
                .replace('"', ""),
            body.replace('"', "")
        );
        assert!(!masked.contains("S3CRET"), "{masked}");
    }
}

#[test]
fn a_random_word_among_credentials_is_masked() {
    assert_eq!(
        masked_text(r#"{"credentials":{"x":"Zk3pQ9vTb27LmXw8RcYd","region":"eu-west-1"}}"#),
        r#"{"credentials":{"x":"REDACTED00000001","region":"eu-west-1"}}"#
    );
}

#[test]
fn gzipped_user_data_is_masked_only_if_it_holds_a_secret() {
    let body = |script: &str| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        std::io::Write::write_all(&mut packer, script.as_bytes()).unwrap();
        json!({"data": BASE64_STANDARD.encode(packer.finish().unwrap())}).to_string()
    };
    assert_eq!(
        masked_text(&body("export API_TOKEN=S3CRET\n")),
        r#"{"data":"REDACTED00000002"}"#
    );
    assert_eq!(masked_text(&body("echo hello\n")), body("echo hello\n"));
}

#[test]
fn a_body_in_utf16_is_not_vouched_for() {
    let units = r#"{"password": "x"}"#.encode_utf16();
    let content: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    let sent = request("https://api.test/", &[], content);
    assert!(masked(&mut Redactor::default(), sent).body.unvouched);
}

#[test]
fn cbor_stays_decodable() {
    let mut content = Vec::new();
    ciborium::into_writer(&json!({"Password": "x", "Port": 1}), &mut content).unwrap();
    let sent = request(
        "https://api.test/",
        &[("Content-Type", "application/cbor")],
        content,
    );
    let sent = masked(&mut Redactor::default(), sent);
    let value = body::decode(&sent.headers, &sent.body).value;
    assert_eq!(
        value,
        Some(json!({"Password": "REDACTED00000001", "Port": 1}))
    );
}

#[test]
fn ordinary_fields_stay() {
    let body = r#"{"token_ttl": 60, "max_tokens": 5, "NextToken": "abcdefgh1", "ClientToken": "abcdefgh2",
        "SecretId": "orders/db", "secretName": "tls", "require_password": "true", "bypass": "AzureServices",
        "args": ["--password", "--verbose", "--token-ttl", "60"], "oauth2": "on", "key_value": "a",
        "sql": "CREATE ROLE a PASSWORD '{{password}}'", "run": "login --password $PASSWORD",
        "Key": "env", "Value": "prod", "auth": "ldap", "password": "", "public_key": "ssh-ed25519 AAAA",
        "arn": "arn:aws:secretsmanager:eu-west-1:1:secret:orders", "error": "bad token: permission denied"}"#;
    assert_eq!(masked_text(body), body);
}

#[test]
fn a_known_secret_is_masked_wherever_and_however_it_shows_up() {
    let mut redactor = Redactor::default();
    redactor.learn_variable("DB_PASSWORD", "tr0ub4dor&3/x");
    redactor.learn_variable("PWD", "/home/me/project");
    let encoded = BASE64_STANDARD.encode("login tr0ub4dor&3/x");
    let body = json!({"a": "use tr0ub4dor&3/x!", "b": encoded, "c": "?p=tr0ub4dor%263%2Fx", "d": "/home/me/project"});
    let masked = masked_body(&mut redactor, "", &body.to_string().replace('&', r"\u0026"));
    assert_eq!(
        serde_json::from_str::<Value>(&masked).unwrap(),
        json!({"a": "use REDACTED00000001!", "b": BASE64_STANDARD.encode("login REDACTED00000001"),
            "c": "?p=REDACTED00000001", "d": "/home/me/project"})
    );
}

#[test]
fn a_short_secret_is_not_found_inside_other_words() {
    let body = r#"{"password": "orders", "name": "reorders", "note": "it is orders"}"#;
    let expected =
        r#"{"password": "REDACTED00000001", "name": "reorders", "note": "it is REDACTED00000001"}"#;
    assert_eq!(masked_text(body), expected);
}

#[test]
fn keys_and_jwts_keep_their_shape() {
    let marker = |word| format!("-----{word} EC PRIVATE KEY-----");
    let key = |inner| format!("{}\n{inner}\n{}\n", marker("BEGIN"), marker("END"));
    let jwt = |signature| format!("eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.{signature}");
    let body = json!({"pem": key("bm90IGEga2V5\nYXQgYWxs"), "access_token": jwt("c2lnbmF0dXJl")});
    let expected = json!({"pem": key("REDACTED00000001"), "access_token": jwt("REDACTED00000002")});
    assert_eq!(masked_text(&body.to_string()), expected.to_string());
}

#[test]
fn secret_stores_are_masked_whatever_the_names() {
    for (url, header) in [
        ("https://vault.test/v1/kv/data/app", "X-Vault-Request"),
        (
            "https://k8s.test/api/v1/namespaces/default/secrets",
            "Accept",
        ),
    ] {
        let sent = request(
            url,
            &[(header, "true")],
            r#"{"data": {"any": "thing"}, "type": "x"}"#,
        );
        let content = masked(&mut Redactor::default(), sent).body.content;
        assert_eq!(
            content,
            r#"{"data": {"any": "REDACTED00000001"}, "type": "x"}"#
        );
    }
}

#[test]
fn sensitive_attributes_are_masked_in_the_traffic_too() {
    let mut redactor = Redactor::default();
    let planned = Values {
        value: json!({"code": 42, "data_json": r#"{"user": "app", "x": "y"}"#, "name": "app"}),
        sensitive: ["/code".into(), "/data_json".into()].into(),
        ..Values::default()
    };
    let mut event = Event::Resource(Box::new(ResourceChange {
        planned: planned.into(),
        ..ResourceChange::default()
    }));
    redactor.mask(&mut event);
    let Event::Resource(change) = event else {
        unreachable!()
    };
    let data = r#"{"user": "REDACTED00000002", "x": "REDACTED05000003"}"#;
    let expected = json!({"code": "REDACTED00000001", "data_json": data, "name": "app"});
    assert_eq!(change.planned.value, expected);
    assert_eq!(
        masked_body(
            &mut redactor,
            "",
            r#"{"Code": 42, "size": 42, "by": {"user": "app"}, "copy": {"user": "app", "x": "y"}}"#
        ),
        r#"{"Code": "REDACTED00000001", "size": 42, "by": {"user": "app"}, "copy": {"user": "REDACTED00000002", "x": "REDACTED05000003"}}"#
    );
}

#[test]
fn the_users_names_and_patterns_are_masked() {
    let mut redactor = Redactor::new(Extra {
        names: vec!["Account-Id".into()],
        patterns: vec![regex::bytes::Regex::new("cust-([0-9]+)").unwrap()],
    });
    assert_eq!(
        masked_body(&mut redactor, "", r#"{"accountId": 7, "for": "cust-99"}"#),
        r#"{"accountId": "REDACTED00000001", "for": "cust-REDACTED00000002"}"#
    );
}

#[test]
fn a_masked_bodys_digest_is_masked_and_an_unreadable_body_is_marked() {
    let sent = request(
        "https://api.test/",
        &[("Content-MD5", "abc=")],
        r#"{"pin": 1234}"#,
    );
    let sent = masked(&mut Redactor::default(), sent);
    assert_eq!(sent.headers.get("content-md5"), Some("REDACTED00000002"));
    assert!(!sent.body.unvouched);
    let binary = request("https://api.test/", &[], &b"\x00\xff"[..]);
    assert!(masked(&mut Redactor::default(), binary).body.unvouched);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_secret_never_survives_and_masking_twice_changes_nothing(
        secret in "[a-z]{4}[ -~]{8,20}[0-9]", before in "\\PC{0,9}", after in "\\PC{0,9}"
    ) {
        let mut redactor = Redactor::default();
        let body = json!({"echo": format!("{before}{secret}{after}"), "password": secret});
        let once = masked_body(&mut redactor, "", &body.to_string());
        let tree: Value = serde_json::from_str(&once).unwrap();
        prop_assert_eq!(&tree["password"], "REDACTED00000001");
        prop_assert!(!tree["echo"].as_str().unwrap().contains(&secret));
        prop_assert_eq!(masked_body(&mut redactor, "", &once), once);
    }

    #[test]
    fn any_request_is_masked_without_a_panic(
        url in "(https://)?\\PC{0,20}(\\?\\PC{0,20})?", header in "\\PC{0,30}",
        body in "(token|password|[{}\\[\\]<>/\":=&%,\\\\ ]|\\PC){0,40}"
    ) {
        let headers = [("Authorization", &*header), ("Cookie", &*header)];
        let sent = masked(&mut Redactor::default(), request(&url, &headers, body.clone()));
        prop_assert_eq!(sent.body.size, body.len() as u64);
    }
}

fn masked_answer(redactor: &mut Redactor, body: Value) -> Value {
    let mut event = Event::Response(crate::model::exchange::Response {
        status: 200,
        body: Payload::whole(body.to_string()),
        ..Default::default()
    });
    redactor.mask(&mut event);
    let Event::Response(response) = event else {
        unreachable!()
    };
    serde_json::from_slice(&response.body.content).unwrap()
}

fn knowing(secret: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.learn(crate::model::sensitive::Sensitive {
        values: vec![secret.into()],
        ..Default::default()
    });
    redactor
}

#[test]
fn what_the_api_makes_of_a_secret_is_masked_and_compares_as_it_would_in_the_clear() {
    for (sent, returned) in [
        ("Plum7Otter", "plum7otter"),
        ("Plum7 Otter", "Plum7Otter"),
        ("plum7_otter", "plum7-otter"),
        ("Plum7Otter", "\"Plum7Otter\""),
        ("Plum7Otter", "Plum7O"),
        ("Plum7Otter", "UGx1bTdPdHRlcg=="),
        ("Plum7Otter", "da39a3ee5e6b4b0d3255bfef95601890afd80709"),
        ("1440m", "86400"),
    ] {
        let mut redactor = knowing(sent);
        let write = request(
            "https://api.test/things",
            &[],
            json!({"note": sent}).to_string(),
        );
        let write: Value =
            serde_json::from_slice(&masked(&mut redactor, write).body.content).unwrap();
        masked_answer(&mut redactor, json!({"id": "t1"}));
        let mut read = |path: &str, note: &str| {
            masked(
                &mut redactor,
                request(&format!("https://api.test{path}"), &[], ""),
            );
            masked_answer(&mut redactor, json!({"data": {"note": note}}))["data"]["note"].take()
        };
        let (own, other) = (
            read("/things/t1", returned),
            read("/things/t2", "public text"),
        );
        assert!(own != returned && other == "public text", "{returned}");
        let [masked, clear] = [(write["note"].clone(), own), (sent.into(), returned.into())]
            .map(|(a, b)| crate::wire::value::compare(&a, &b));
        assert_eq!(masked.is_different(), clear.is_different(), "{returned}");
        assert!(
            masked == clear || returned.ends_with('='),
            "{returned}: {masked:?}"
        );
    }
}

#[test]
fn the_apis_own_word_for_a_secret_stays() {
    let body = r#"{"password":"<redacted>"}"#;
    assert_eq!(masked_text(body), body);
}

/// The answer as it is recorded, once Terraform has marked the attribute `a`.
fn answer_beside_marked(marked: Value, status: u16, answer: &str) -> String {
    let mut redactor = Redactor::default();
    let step = json!({"value": {"a": marked}, "sensitive": ["/a"]});
    redactor.mask(&mut Event::Call(Box::new(ResourceChange {
        prior: serde_json::from_value(step).unwrap(),
        ..ResourceChange::default()
    })));
    let mut event = Event::Response(crate::model::exchange::Response {
        status,
        body: Payload::whole(answer.to_owned()),
        ..Default::default()
    });
    redactor.mask(&mut event);
    let Event::Response(response) = event else {
        unreachable!()
    };
    String::from_utf8(response.body.content.to_vec()).unwrap()
}

#[test]
fn a_part_of_a_marked_value_is_masked_where_an_api_returns_it_alone() {
    let policy = json!("path \"x\" { capabilities = [\"plum7otter\"] }");
    for (marked, status, answer, secret) in [
        (
            json!("10.20.30.41/32"),
            200,
            r#"{"b":["10.20.30.41"]}"#,
            "10.20.30.41",
        ),
        (json!(864137), 200, r#"{"b":"864137s"}"#, "864137"),
        (json!("Orders"), 200, r#"{"b":{"a":"orders"}}"#, "orders"),
        (
            json!({"ada@corp.test": "x"}),
            200,
            r#"{"b":{"ada@corp.test":1}}"#,
            "ada@",
        ),
        (
            policy.clone(),
            400,
            r#"{"b":"bad capability \"plum7otter\"."}"#,
            "plum7otter",
        ),
    ] {
        let masked = answer_beside_marked(marked, status, answer);
        assert!(
            !masked.contains(secret) && masked.starts_with(r#"{"b":"#),
            "{masked}"
        );
    }
    for (marked, status, answer) in [
        (policy, 400, r#"{"b":"bad capabilities in path"}"#),
        (
            json!({"connection_string": "x"}),
            200,
            r#"{"connection_string_kind":1}"#,
        ),
        (json!(864137), 200, r#"{"b":"864137abcdef"}"#),
    ] {
        assert_eq!(answer_beside_marked(marked, status, answer), answer);
    }
}
