use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::wire::body::tests::seeded;

const FORM: &str = "application/x-www-form-urlencoded";

fn patched(label: &str, body: &[u8], place: &str, edit: Patch) -> Result<Vec<u8>, Unpatched> {
    let headers = Headers::from_iter([("content-type", label)]);
    let body = Payload::whole(body.to_vec());
    patch(&headers, &body, place, edit).map(|body| body.content.to_vec())
}

/// Each case is a place, an edit, and the part of the body that it replaces by another.
#[track_caller]
fn assert_edits(label: &str, body: &str, cases: &[(&str, Patch, &str, &str)]) {
    for &(place, edit, old, new) in cases {
        let edited = patched(label, body.as_bytes(), place, edit).map(String::from_utf8);
        assert_eq!(edited, Ok(Ok(body.replacen(old, new, 1))), "{place}");
    }
}

#[test]
fn json_keeps_its_spacing_escapes_and_long_numbers() {
    let body = r#"{ "a": 1.50, "n": 123456789012345678901234567890, "l": ["\u00e9", 2], "o": {}, "z": null }"#;
    let no = Patch::Set(&Value::Bool(false));
    #[rustfmt::skip]
    assert_edits("application/json", body, &[
        ("/a", no, "1.50", "false"),
        ("/b", no, "null", r#"null,"b":false"#),
        ("/o/p/0/q", no, "{}", r#"{"p":[{"q":false}]}"#),
        ("/z/y", no, "null", r#"{"y":false}"#),
        ("/l/-", no, "2]", "2,false]"),
        ("/a", Patch::Rename("/b"), r#""a""#, r#""b""#),
        ("/l/1", Patch::Rename("/o/two"), r#", 2], "o": {}"#, r#"], "o": {"two":2}"#),
        ("/a", Patch::Remove, r#""a": 1.50, "#, ""),
        ("/z", Patch::Remove, r#", "z": null"#, ""),
    ]);
}

#[test]
fn forms_keep_their_way_of_nesting_and_numbering() {
    let (text, list) = (json!("x y"), json!([1, 2]));
    let body = "Action=Tag&Note=a%20b&Tag.1.Key=a&Tag.2.Key=b";
    #[rustfmt::skip]
    assert_edits(FORM, body, &[
        ("/Tag/1/Key", Patch::Set(&text), "Key=b", "Key=x+y"),
        ("/Tag/0/Value", Patch::Set(&text), "Key=a", "Key=a&Tag.1.Value=x+y"),
        ("/Tag/-/Key", Patch::Set(&text), "Key=b", "Key=b&Tag.3.Key=x+y"),
        ("/Id", Patch::Set(&list), "Key=b", "Key=b&Id.1=1&Id.2=2"),
        ("/Tag", Patch::Rename("/Tags"), "Tag.1.Key=a&Tag.", "Tags.1.Key=a&Tags."),
        ("/Tag/0", Patch::Remove, "a&Tag.2.Key=", ""),
    ]);
    #[rustfmt::skip]
    assert_edits(FORM, "meta[a]=1&to=x&to=y", &[
        ("/meta/b", Patch::Set(&text), "=1", "=1&meta%5Bb%5D=x+y"),
        ("/to", Patch::Set(&list), "x&to=y", "1&to=2"),
        ("/to/0", Patch::Remove, "to=x&", ""),
    ]);
}

#[test]
fn xml_keeps_its_prefixes_attributes_and_comments() {
    let body = r#"<?xml version="1.0"?><r xmlns:n="u"><!-- c --><n:a k="v">1</n:a><e/><i>x</i><i>y</i></r>"#;
    let text = json!("<");
    #[rustfmt::skip]
    assert_edits("text/xml", body, &[
        ("/r/i/1", Patch::Set(&text), ">y<", ">&lt;<"),
        ("/r/e/f", Patch::Set(&text), "<e/>", "<e><f>&lt;</f></e>"),
        ("/r/i/-", Patch::Set(&text), "</r>", "<i>&lt;</i></r>"),
        ("/r/a", Patch::Rename("/r/b"), r#"a k="v">1</n:a"#, r#"b k="v">1</n:b"#),
        ("/r/i/0", Patch::Remove, "<i>x</i>", ""),
        ("/r/i", Patch::Remove, "<i>x</i><i>y</i>", ""),
    ]);
}

#[test]
fn cbor_keeps_its_tags_and_byte_strings() {
    // {"t": 1(5), "b": h'00', "x": 1}
    let body = b"\xa3\x61t\xc1\x05\x61b\x41\x00\x61x\x01";
    let edited = |place, edit| patched("application/cbor", body, place, edit).unwrap();
    let (kept, yes) = (&body[1..9], Value::Bool(true));
    assert_eq!(edited("/x", Patch::Remove), [b"\xa2", kept].concat());
    assert_eq!(
        edited("/x", Patch::Set(&yes)),
        [b"\xa3", kept, b"\x61x\xf5"].concat()
    );
    assert_eq!(
        edited("/x", Patch::Rename("/y")),
        [b"\xa3", kept, b"\x61y\x01"].concat()
    );
}

#[test]
fn what_cannot_be_edited_faithfully_is_refused_with_the_reason() {
    let one = json!(1);
    let set = Patch::Set(&one);
    let no_place = Unpatched::NoPlace;
    #[rustfmt::skip]
    let cases = [
        ("", r#"{"a": 1}"#, "/a", set, Unpatched::AlreadySo),
        ("", r#"{"a": 1}"#, "/b", Patch::Remove, Unpatched::Absent),
        ("", r#"{"a": 1}"#, "/a/b", set, no_place(Format::Json)),
        ("", r#"{"a": [0]}"#, "/a/5", set, no_place(Format::Json)),
        ("", r#"{"a": 1, "a": 2}"#, "/a", Patch::Remove, no_place(Format::Json)),
        ("application/json", r#"{"a": "#, "/a", set, Unpatched::Undecoded),
        ("text/xml", r#"<r k="v"/>"#, "/r/@k", set, no_place(Format::Xml)),
        ("application/yaml", "a: 0777", "/b", set, Unpatched::Format(Format::Yaml)),
    ];
    for (label, body, place, edit, why) in cases {
        let edited = patched(label, body.as_bytes(), place, edit);
        assert_eq!(edited, Err(why), "{body} {place}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edit_of_any_form_changes_it_or_is_refused(
        body in r"([ab01.\[\]]{1,6}=[xy]?&){1,4}", place in "(/[ab01-]){1,3}", new in "(/[ab0]){1,2}"
    ) {
        let list = json!([{"a": 1}]);
        for edit in [Patch::Remove, Patch::Rename(&new), Patch::Set(&list)] {
            if let Ok(edited) = patched(FORM, body.as_bytes(), &place, edit) {
                prop_assert_ne!(&edited[..], body.as_bytes());
            }
        }
    }
}
