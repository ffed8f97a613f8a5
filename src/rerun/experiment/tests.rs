use super::*;
use crate::model::exchange::{Flaw, Payload};

fn parse(text: &str) -> Experiment {
    Experiment::parse("e.toml", text).unwrap()
}

fn post(target: &str, headers: &[(&str, &str)], body: &str) -> Request {
    Request {
        method: "POST".into(),
        url: format!("https://api.test{target}").as_str().into(),
        headers: headers.iter().copied().collect(),
        body: Payload::whole(body.to_owned()),
        ..Request::default()
    }
}

#[test]
fn a_bad_file_names_the_line_and_the_cause() {
    #[rustfmt::skip]
    let cases = [
        ("# nothing", "e.toml has no [[request]]"),
        ("\n[[requests]]", "e.toml:2: unknown key `requests`. Did you mean `request`?"),
        ("[[request]]\nremove = ['/a']", "e.toml:1: missing field `match`"),
        ("[[request]]\nmatch = 'a'\nremove = '/a'", "e.toml:3: invalid type"),
        ("[[request]]\nmatch = 'a'", "e.toml:1: this table changes nothing"),
        ("[[request]]\nmatch = 'a'\nset = { a.b = 1 }", "e.toml:1: `a` is not a JSON Pointer"),
        ("[[request]]\nmatch = 'a'\nset = { '/a' = nan }", "e.toml:1: JSON has no `NaN`"),
        ("[[request]]\nmatch = 'a'\nrename = { '/a' = 'a' }", "e.toml:1: `rename` gives"),
        ("[[fault]]\nreset = true\nmatch = 'verb:GET'", "e.toml:3: no field `verb:`"),
        ("[[fault]]\nreset = true\nmatch = ' '", "e.toml:3: `match` is empty"),
        ("[[fault]]\nreset = true\nmatch = 'status:200'", "e.toml:3: a request has no status"),
        ("[[fault]]\nreset = true\nmatch = 'resource:a'", "e.toml:3: `rule:`, `resource:`"),
        ("[[fault]]\nmatch = 'a'", "e.toml:1: this fault does nothing"),
        ("[[fault]]\nmatch = 'a'\nstatus = 99", "e.toml:1: `status` is from 200"),
        ("[[fault]]\nmatch = 'a'\nstatus = 500\nreset = true", "e.toml:1: a fault has"),
        ("[[fault]]\nmatch = 'a'\ndelay = '5'", "e.toml:1: `delay` is from"),
        ("[[fault]]\nmatch = 'a'\ndelay = '1e99s'", "e.toml:1: `delay` is from"),
        ("[[fault]]\nmatch = 'a'\nreset = true\ntimes = 0", "e.toml:1: `times` is at least 1"),
        ("[[fault]]\nmatch = 'a'\nstatus = 500\nheaders = { 'a b' = 1 }", "e.toml:1: HTTP cannot"),
    ];
    for (text, start) in cases {
        let error = format!("{:#}", Experiment::parse("e.toml", text).err().unwrap());
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn only_a_request_that_may_be_edited_or_may_yet_match_is_held() {
    let head = Request {
        body: Payload::missing(0, Flaw::Pending),
        ..post("/disks", &[], "")
    };
    for (kind, filter, is_held) in [
        ("request", "path:/disks", true),
        ("request", "path:/images", false),
        ("request", "path:/images body:x", false),
        ("request", "path:CreateDisk", true),
        ("response", "path:/disks", false),
        ("response", "path:/disks -body:x", true),
    ] {
        let experiment = parse(&format!("[[{kind}]]\nmatch = '{filter}'\nremove = ['/a']"));
        assert_eq!(experiment.needs_request_body(&head), is_held, "{filter}");
    }
}

#[test]
fn a_fault_waits_for_its_turn_and_then_applies_so_many_times() {
    let mut experiment = parse("[[fault]]\nmatch = 'disks'\nstatus = 429\nafter = 1\ntimes = 2");
    let ends = ["/disks", "/other", "/disks", "/disks", "/disks"].map(|path| {
        let treatment = experiment.treat_request(&mut post(path, &[], ""));
        treatment.fault.ending.is_some()
    });
    assert_eq!(ends, [false, false, true, true, false]);
    assert_eq!(
        experiment.tally(),
        ["[[fault]] at line 1, answer 429: applied 2 times"]
    );
}

#[test]
fn a_request_is_left_alone_if_and_only_if_its_signature_covers_the_body() {
    let v4 = "AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host;x-amz-date, Signature=0";
    let with_length = v4.replace("host;", "content-length;host;");
    let unsigned = ("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD");
    let auth = |value| ("Authorization", value);
    #[rustfmt::skip]
    let cases: &[(&str, &[_], &str, bool)] = &[
        ("/", &[auth("Bearer hmacSignature")], r#"{"a": 1, "signature": 2}"#, false),
        ("/", &[auth(v4)], r#"{"a": 1}"#, true),
        ("/", &[auth(v4), unsigned], r#"{"a": 1}"#, false),
        ("/", &[auth(&with_length), unsigned], r#"{"a": 1}"#, true),
        ("/", &[auth("SharedKey shop:abc=")], r#"{"a": 1}"#, true),
        ("/", &[auth("OAuth oauth_signature=\"x\"")], r#"{"a": 1}"#, false),
        ("/", &[auth("OAuth oauth_signature=\"x\"")], "a=1&b=2", true),
        ("/", &[("X-Shop-Signature", "0")], r#"{"a": 1}"#, true),
        ("/", &[("Signature", "0"), ("Signature-Input", "s=(\"@path\")")], r#"{"a": 1}"#, false),
        ("/", &[], "a=1&Signature=0", true),
        ("/?X-Amz-SignedHeaders=host&X-Amz-Signature=0", &[], r#"{"a": 1}"#, false),
    ];
    for &(target, headers, body, is_covered) in cases {
        let mut experiment = parse("[[request]]\nmatch = 'POST'\nset = { '/a' = 2 }");
        let treatment = experiment.treat_request(&mut post(target, headers, body));
        assert_eq!(treatment.body.is_none(), is_covered, "{headers:?} {body}");
        assert_eq!(experiment.tally()[0].contains("signature"), is_covered);
    }
}
