use std::io::Read;

use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data; boundary=\"b\"";

/// One label for each format.
pub const LABELS: [&str; 9] = [
    "application/json",
    FORM,
    "text/xml",
    "application/cbor",
    MULTIPART,
    "application/yaml",
    "application/x-protobuf",
    "application/grpc",
    "text/plain",
];

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn labelled(label: &str) -> Headers {
    let fields = [("Content-Type", label)].into_iter();
    fields.filter(|_| !label.is_empty()).collect()
}

/// A length-delimited protobuf field.
pub fn field(number: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::bytes::encode(number, &bytes.as_ref().to_vec(), &mut out);
    out
}

pub fn kubernetes(kind: &str, object: &[u8]) -> Vec<u8> {
    let meta = [field(1, "v1"), field(2, kind)].concat();
    [b"k8s\0".to_vec(), field(1, meta), field(2, object)].concat()
}

/// A body under this label with one field.
pub fn sample(label: &str, name: &str, text: &str) -> Vec<u8> {
    let tree = json!({ name: text });
    let escaped = quick_xml::escape::escape(text);
    match label {
        FORM => form_urlencoded::Serializer::new(String::new())
            .append_pair(name, text)
            .finish()
            .into(),
        "text/xml" => format!("<R><{name}>{escaped}</{name}></R>").into(),
        "application/cbor" => {
            let mut out = Vec::new();
            ciborium::into_writer(&tree, &mut out).unwrap();
            out
        }
        MULTIPART => format!(
            "--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n--b--\r\n"
        )
        .into(),
        "application/yaml" => format!("{name}: {}\n", json!(text)).into(),
        "application/x-protobuf" => field(2, field(2, text)),
        "application/grpc" => {
            let message = field(2, text);
            [&(message.len() as u64).to_be_bytes()[3..], &message].concat()
        }
        "text/plain" => format!("{name} = {}", json!(text)).into(),
        _ => tree.to_string().into(),
    }
}

fn decoded(label: &str, content: impl AsRef<[u8]>) -> Decoded {
    decode(&labelled(label), &Payload::whole(content.as_ref().to_vec()))
}

fn tree(label: &str, content: impl AsRef<[u8]>) -> Value {
    decoded(label, content).value.unwrap()
}

fn coded(coding: &str) -> Headers {
    [("Content-Encoding", coding)].into_iter().collect()
}

fn captured(coding: &str, wire: &[u8]) -> Payload {
    let size = wire.len() as u64;
    capture(&coded(coding), Bytes::copy_from_slice(wire), size)
}

#[test]
fn json_is_json_whatever_its_label() {
    for label in LABELS.into_iter().chain(["", "text/html"]) {
        assert_eq!(tree(label, "\u{feff} [{\"a\": 1}]"), json!([{"a": 1}]));
    }
    assert_eq!(tree("text/plain", "42"), json!(42));
}

#[test]
fn form_names_nest_and_count() {
    let form = "Tag.2.Key=b&Tag.1.Key=a+%26&m%5Bx.y%5D=1&l[]=p&l[]=q&r=1&r=2&p[80]=x&r.s=3&e=";
    let expected = json!({
        "Tag": [{"Key": "a &"}, {"Key": "b"}], "m": {"x.y": "1"}, "l": ["p", "q"],
        "r": ["1", "2"], "p": {"80": "x"}, "r.s": "3", "e": ""
    });
    assert_eq!(tree(FORM, form), expected);
    assert_eq!(tree("", form), expected);
}

#[test]
fn xml_keeps_its_root_attributes_and_repeats() {
    let xml = "\u{feff}<?xml version=\"1.0\"?>\n<s:R xmlns:s=\"u\">\n <a>x &amp; <![CDATA[<y>]]></a><a/><b s:k=\"&lt;\">t</b></s:R>";
    let expected = json!({"R": {"a": ["x & <y>", ""], "b": {"@k": "<", "#text": "t"}}});
    assert_eq!(tree("text/html", xml), expected);
    let edited = rewrite(&labelled(""), xml.as_bytes(), &mut |path, _| {
        (path == ["R", "b", "@k"]).then(|| "\"".into())
    });
    assert_eq!(edited.unwrap(), xml.replace("&lt;", "&quot;").as_bytes());
}

#[test]
fn cbor_bytes_are_base64_and_tags_are_dropped() {
    let cbor = b"\xbf\x61a\x42\x00\x01\x61t\xc1\x18\x64\x01\x7f\x61x\x61y\xff\xff";
    let expected = json!({"a": "AAE=", "t": 100, "1": "xy"});
    assert_eq!(tree("application/cbor", cbor), expected);
}

#[test]
fn multipart_parses_json_parts_and_numbers_nameless_ones() {
    let body =
        "--b\r\nContent-Type: application/json\r\n\r\n{\"a\":1}\r\n--b\r\n\r\nx\r\n--bb\r\n--b--";
    let expected = json!({"0": {"a": 1}, "1": "x\r\n--bb"});
    assert_eq!(tree(MULTIPART, body), expected);
}

#[test]
fn a_huge_key_above_a_long_list_is_refused() {
    let body = json!({"k".repeat(100_000): vec![0; 2000]}).to_string();
    let decoded = decode(&labelled(""), &Payload::whole(body.into_bytes()));
    assert!(decoded.refusal.unwrap().contains("paths"));
}

#[test]
fn a_kubernetes_type_that_is_not_built_in_goes_by_number() {
    let object = [field(1, field(1, "web")), vec![0x10, 3], field(3, [0xff])].concat();
    let expected =
        json!({"apiVersion": "v1", "kind": "Route", "1": {"1": "web"}, "2": 3, "3": "/w=="});
    assert_eq!(tree("", kubernetes("Route", &object)), expected);
}

#[test]
fn only_a_broken_claim_is_an_error() {
    for (label, content) in [
        ("application/json", "{\"a\": 1,}"),
        ("application/x-amz-json-1.1", "a=1"),
        ("", "{\"a\": "),
        ("application/xml", "<a><b></a>"),
        ("application/xml", "<a>"),
        ("application/yaml", "a: [1"),
        (MULTIPART, "--b\r\n\r\nx"),
    ] {
        assert!(decoded(label, content).error.is_some(), "{content}");
    }
    for (label, content) in [
        ("application/json", "<html><hr>502</html>"),
        ("application/json", "{\"a\":1}\n{\"a\":2}\n"),
        ("application/json", "\n"),
        ("text/plain", "[section]"),
        ("text/html", "<p>one<br>two"),
        (FORM, "plain words"),
    ] {
        let decoded = decoded(label, content);
        assert_eq!((decoded.format, decoded.error), (Format::Text, None));
    }
    let upload = [("content-type", "text/json"), ("x-ms-blob-type", "Block")];
    let object = decode(&upload.into_iter().collect(), &Payload::whole("{"));
    assert_eq!(object.error, None);
}

#[test]
fn depth_and_size_are_refused_without_blame() {
    let mut aliases = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..40 {
        aliases += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    for (label, content) in [
        ("application/json", "[".repeat(100_000).into_bytes()),
        ("application/json", "[0,".repeat(VALUE_LIMIT).into_bytes()),
        (FORM, format!("{}a=1", "a.".repeat(100_000)).into_bytes()),
        ("text/xml", "<a>".repeat(100_000).into_bytes()),
        ("application/cbor", vec![0x81; 100_000]),
        ("application/yaml", "- ".repeat(100_000).into_bytes()),
        ("application/yaml", aliases.into_bytes()),
    ] {
        let decoded = decoded(label, content);
        assert!(decoded.refusal.is_some(), "{label}: {decoded:?}");
    }
}

#[test]
fn xml_entities_are_not_expanded() {
    let xml = "<!DOCTYPE a [<!ENTITY x \"yy\"><!ENTITY z \"&x;&x;\">]><a>&z;</a>";
    assert_eq!(tree("text/xml", xml), json!({"a": "&z;"}));
}

#[test]
fn codings_are_applied_and_removed() {
    for plain in [Bytes::new(), Bytes::from("tfwire ".repeat(20_000))] {
        for coding in ["gzip", "deflate", "br", "zstd", "GZIP, br", "identity"] {
            let wire = apply_codings(&coded(coding), plain.clone()).unwrap();
            let body = captured(coding, &wire);
            assert_eq!((&body.content, body.flaw), (&plain, None), "{coding}");
        }
    }
    let chunks =
        b"2;chunk-signature=ab\r\nhe\r\n3\r\nllo\r\n0\r\nx-amz-checksum-crc32:AA==\r\n\r\n";
    assert_eq!(captured("aws-chunked", chunks).content, "hello");
}

#[test]
fn damaged_coding_keeps_the_wire_and_a_cut_one_keeps_the_start() {
    let plain: String = (0..20_000).map(|n| n.to_string()).collect();
    let wire = apply_codings(&coded("gzip"), plain.clone().into()).unwrap();
    let half = wire.slice(..wire.len() / 2);
    let damaged = captured("gzip", &half);
    assert_eq!(damaged.flaw, Some(Flaw::Undecodable));
    assert_eq!(damaged.content, half);
    let cut = capture(&coded("gzip"), half, wire.len() as u64);
    assert_eq!(cut.flaw, Some(Flaw::Truncated));
    assert!(cut.content.len() > 1000 && plain.as_bytes().starts_with(&cut.content));
}

#[test]
fn gigabyte_of_gzip_stops_at_the_limit() {
    let mut member = Vec::new();
    flate2::read::GzEncoder::new(&vec![0; 1 << 20][..], flate2::Compression::best())
        .read_to_end(&mut member)
        .unwrap();
    let body = captured("gzip", &member.repeat(1024));
    assert_eq!(body.content.len(), CAPTURE_LIMIT);
    assert_eq!(body.flaw, Some(Flaw::Truncated));
}

#[test]
fn rewrite_keeps_the_other_bytes() {
    let body = r#"{ "n" : 1.50, "k\u0065y": [ {"x":"\u003c"}, "old" ], "old": true }"#;
    let edited = rewrite(&labelled(""), body.as_bytes(), &mut |path, _| {
        (path == ["key"]).then(|| "a\"b".into())
    });
    let expected = body.replacen("old", "a\\\"b", 1);
    assert_eq!(edited.unwrap(), expected.as_bytes());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rewritten_body_decodes_to_the_new_value(
        label in prop::sample::select(&LABELS[..8]),
        new in "x[ -~é\n]{0,200}",
    ) {
        let edited = rewrite(&labelled(label), &sample(label, "name", "old"), &mut |_, text| {
            (text == "old").then(|| new.clone())
        });
        prop_assert_eq!(tree(label, edited.unwrap()), tree(label, sample(label, "name", &new)));
    }

    #[test]
    fn damaged_body_has_at_most_one_outcome(
        label in prop::sample::select(&LABELS[..]),
        coding in prop::sample::select(&["", "gzip", "deflate", "br", "zstd"][..]),
        at in any::<prop::sample::Index>(),
        noise in prop::collection::vec(any::<u8>(), 0..4),
    ) {
        let whole = sample(label, "name", "some <text> é");
        let mut wire = apply_codings(&coded(coding), whole.into()).unwrap().to_vec();
        let at = at.index(wire.len());
        wire.splice(at..=at, noise);
        let body = captured(coding, &wire);
        let Decoded { value, error, refusal, .. } = decode(&labelled(label), &body);
        let outcomes = [value.is_some(), error.is_some(), refusal.is_some()];
        prop_assert!(outcomes.into_iter().filter(|has| *has).count() <= 1);
        prop_assert_eq!(rewrite(&labelled(label), &body.content, &mut |_, _| None), None);
    }
}
