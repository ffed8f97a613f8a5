use proptest::prelude::*;
use prost::encoding::{WireType, encode_key, encode_varint};
use rmpv::Value as Packed;
use serde_json::json;

use super::message::field;
use super::*;
use crate::model::resource::{Action, ResourceChange};
use crate::wire::body::tests::seeded;

fn flag(number: u32) -> Vec<u8> {
    varint(number, 1)
}

fn varint(number: u32, value: u64) -> Vec<u8> {
    let mut encoded = Vec::new();
    encode_key(number, WireType::Varint, &mut encoded);
    encode_varint(value, &mut encoded);
    encoded
}

fn object(members: &[(&str, Packed)]) -> Vec<u8> {
    let mut packed = Vec::new();
    let members = members
        .iter()
        .map(|(name, value)| ((*name).into(), value.clone()));
    rmpv::encode::write_value(&mut packed, &Packed::Map(members.collect())).unwrap();
    field(1, packed)
}

/// What each side sends for a schema call and an apply.
fn script(version: u8) -> Vec<(Side, Vec<u8>)> {
    let write_only = if version == 5 { 10 } else { 11 };
    let attribute = |name, flags: &[u32]| {
        field(
            2,
            [
                field(1, name),
                flags.iter().flat_map(|number| flag(*number)).collect(),
            ]
            .concat(),
        )
    };
    let block = [
        attribute("id", &[6]),
        attribute("open", &[5]),
        attribute("key", &[5, write_only]),
    ]
    .concat();
    let schemas = field(
        2,
        [field(1, "acme_disk"), field(2, field(2, block))].concat(),
    );
    let configured = object(&[
        ("id", Packed::Nil),
        ("open", false.into()),
        ("key", "k".into()),
    ]);
    let planned = object(&[("id", Packed::Ext(0, vec![0])), ("open", false.into())]);
    let apply = [
        field(1, "acme_disk"),
        field(2, field(1, [0xc0])),
        field(3, planned),
        field(4, configured),
    ]
    .concat();
    let error = [
        flag(1),
        field(2, "No room"),
        field(4, field(1, field(1, "open"))),
    ]
    .concat();
    let applied = [field(1, object(&[("id", "d-1".into())])), field(3, error)].concat();

    let (mut asking, mut answering) = (loona_hpack::Encoder::new(), loona_hpack::Encoder::new());
    let data = |stream, message: &[u8]| {
        let framed = [
            &[2, 0][..],
            &(message.len() as u32).to_be_bytes(),
            message,
            &[0, 0],
        ]
        .concat();
        frames::encode(frames::DATA, frames::PADDED, stream, &framed)
    };
    let mut script = vec![(Side::Request, frames::PREFACE.to_vec())];
    for (stream, name, request, response) in [
        (1, "GetProviderSchema", vec![], schemas),
        (3, "ApplyResourceChange", apply, applied),
    ] {
        let path = format!("/tfplugin{version}.Provider/{name}");
        let head = asking.encode([(&b":path"[..], path.as_bytes())]);
        let trailers = answering.encode([(&b"grpc-status"[..], &b"0"[..])]);
        script.push((
            Side::Request,
            [
                frames::encode(frames::HEADERS, frames::END_HEADERS, stream, &head),
                data(stream, &request),
            ]
            .concat(),
        ));
        let ending = frames::encode(
            frames::HEADERS,
            frames::END_HEADERS | frames::END_STREAM,
            stream,
            &trailers,
        );
        script.push((Side::Response, [data(stream, &response), ending].concat()));
    }
    script
}

fn listen(script: &[(Side, Vec<u8>)], piece_size: usize) -> Vec<ResourceChange> {
    let (mut conversation, mut ended) = (Conversation::new(Arc::default()), Vec::new());
    for (side, bytes) in script {
        for mut piece in bytes.chunks(piece_size) {
            while !piece.is_empty() {
                if let Some(CallProgress::Ended(change)) = conversation.read(*side, &mut piece) {
                    ended.push(*change);
                }
            }
        }
    }
    ended.extend(conversation.hang_up());
    ended.retain(|own| own.phase != Phase::Schema || own.has_failed());
    ended
}

#[test]
fn an_apply_is_read_with_its_unknowns_secrets_and_errors_in_both_protocols() {
    for version in [5, 6] {
        let [change] = &listen(&script(version), 4096)[..] else {
            panic!()
        };
        assert_eq!(
            (&*change.type_name, change.action),
            ("acme_disk", Action::Create)
        );
        assert_eq!(
            change.configured.value,
            json!({"id": null, "open": false, "key": "k"})
        );
        assert!(change.configured.is_sensitive("/key") && change.planned.is_unknown("/id"));
        assert_eq!(change.new.value["id"], "d-1");
        assert_eq!(
            (
                change.diagnostics[0].error,
                change.diagnostics[0].pointer.as_deref()
            ),
            (true, Some("/open"))
        );
    }
}

#[test]
fn without_a_schema_no_value_is_kept_since_none_can_be_masked() {
    let mut script = script(6);
    script.remove(2);
    assert!(listen(&script, 4096)[0].configured.is_absent());
}

#[test]
fn an_error_in_place_of_a_schema_is_a_failed_call() {
    let error = field(4, [flag(1), field(2, "Schemas differ")].concat());
    let method = Method::named("GetSchema").unwrap();
    let mut call = PluginCall::new(method, ProtoMessage(&[]), None);
    call.answer(ProtoMessage(&error), None);
    let change = call.end(None);
    assert!(change.has_failed() && change.phase == Phase::Schema);
    assert_eq!(change.diagnostics[0].summary, "Schemas differ");
}

/// An optional attribute, as a block or a nested type holds it.
fn typed(name: &str, value_type: &serde_json::Value) -> Vec<u8> {
    [field(1, name), field(2, value_type.to_string()), flag(5)].concat()
}

/// A call whose prior state has these members, for a resource with this block.
fn call_with(method: &str, block: &[Vec<u8>], members: &[(&str, Packed)]) -> ResourceChange {
    let entry = [field(1, "t"), field(2, field(2, block.concat()))].concat();
    let schemas = ProviderSchemas::new(ProtoMessage(&field(2, entry)), Version::Six);
    let request = [field(1, "t"), field(2, object(members))].concat();
    let method = Method::named(method).unwrap();
    PluginCall::new(method, ProtoMessage(&request), Some(&schemas)).change
}

#[test]
fn attributes_and_blocks_that_have_a_value_are_listed_with_their_types() {
    let port = typed("port", &json!("number"));
    let block = |name, nesting| {
        let parts = [
            field(1, name),
            field(2, field(2, &port)),
            varint(3, nesting),
        ];
        field(3, parts.concat())
    };
    let nested = field(10, [field(1, &port), varint(3, 4)].concat());
    let schema = [
        field(2, typed("tags", &json!(["set", "string"]))),
        field(2, [field(1, "disks"), nested, flag(5)].concat()),
        block("timeouts", 1),
        block("step", 2),
        block("rule", 3),
        block("unset", 1),
    ];
    let item = || Packed::Map(vec![("port".into(), 1.into())]);
    let members = [
        ("tags", Packed::Array(vec!["a".into()])),
        ("disks", Packed::Map(vec![("a".into(), item())])),
        ("timeouts", Packed::Map(vec![])),
        ("step", Packed::Array(vec![])),
        ("rule", Packed::Array(vec![item()])),
        ("unset", Packed::Nil),
    ];
    let plan = call_with("PlanResourceChange", &schema, &members);
    assert_eq!(
        json!(plan.schema),
        json!([
            {"path": "disks", "type": ["map"], "optional": true},
            {"path": "disks.port", "type": "number", "optional": true},
            {"path": "rule", "type": ["set"]},
            {"path": "rule.port", "type": "number", "optional": true},
            {"path": "step", "type": ["list"]},
            {"path": "tags", "type": ["set", "string"], "optional": true},
            {"path": "timeouts", "type": ["object"]},
        ])
    );
    let refresh = call_with("ReadResource", &schema, &members);
    let paths = Vec::from_iter(refresh.schema.iter().map(|own| &own.path));
    assert_eq!(paths, ["disks", "rule", "step", "tags", "timeouts"]);
}

#[test]
fn text_becomes_a_number_where_the_schema_or_an_inline_type_says_so() {
    let beyond_64_bits = "18446744073709551616";
    let value_type = json!(["object", {
        "ratio": "number",
        "version": "string",
        "pair": ["tuple", ["string", "number"]],
        "sizes": ["map", ["list", "number"]],
    }]);
    let sizes = vec!["18446744073709551615".into(), beyond_64_bits.into()];
    let value = Packed::Map(vec![
        ("ratio".into(), "0.1".into()),
        ("version".into(), "0.1".into()),
        (
            "pair".into(),
            Packed::Array(vec!["0.2".into(), "-0.2".into()]),
        ),
        (
            "sizes".into(),
            Packed::Map(vec![("a".into(), Packed::Array(sizes))]),
        ),
    ]);
    let inline = vec![Packed::Binary(value_type.to_string().into()), value.clone()];
    let schema = [
        field(2, typed("fixed", &value_type)),
        field(2, typed("manifest", &json!("dynamic"))),
    ];
    let members = [("fixed", value), ("manifest", Packed::Array(inline))];
    let expected = json!({
        "ratio": 0.1,
        "version": "0.1",
        "pair": ["0.2", -0.2],
        "sizes": {"a": [u64::MAX, beyond_64_bits]},
    });
    assert_eq!(
        call_with("ReadResource", &schema, &members).prior.value,
        json!({"fixed": expected, "manifest": expected})
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn how_the_bytes_are_split_makes_no_difference(size in 1..200_usize) {
        prop_assert_eq!(listen(&script(5), size), listen(&script(5), 4096));
    }

    #[test]
    fn damage_costs_at_most_the_call(damage in prop::collection::vec(any::<(usize, usize, u8)>(), 1..5)) {
        let mut script = script(6);
        for (part, at, byte) in damage {
            let bytes = &mut script[part % 5].1;
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        prop_assert!(listen(&script, 64).len() <= 1);
    }
}

/// A call with no schema, answered with these messages.
fn answered(name: &str, request: Vec<u8>, answers: &[Vec<u8>]) -> ResourceChange {
    let framed =
        |message: &Vec<u8>| [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat();
    let headers = |name: &str, value: &str, flags| {
        let block = loona_hpack::Encoder::new().encode([(name.as_bytes(), value.as_bytes())]);
        frames::encode(frames::HEADERS, frames::END_HEADERS | flags, 1, &block)
    };
    let data = |bytes: Vec<u8>| frames::encode(frames::DATA, 0, 1, &bytes);
    let script = [
        (
            Side::Request,
            [
                frames::PREFACE,
                &headers(":path", &format!("/tfplugin6.Provider/{name}"), 0),
                &data(framed(&request)),
            ]
            .concat(),
        ),
        (
            Side::Response,
            [
                data(answers.iter().flat_map(framed).collect()),
                headers("grpc-status", "0", frames::END_STREAM),
            ]
            .concat(),
        ),
    ];
    listen(&script, 7).remove(0)
}

#[test]
fn the_error_of_every_kind_of_call_is_read_with_its_subject() {
    use crate::model::resource::Phase::*;

    let error = |number| field(number, [flag(1), field(2, "No room")].concat());
    let progress = field(1, field(1, "working"));
    for (name, subject, answers, phase) in [
        ("MoveResourceState", 5, vec![error(2)], Move),
        ("UpgradeResourceIdentity", 1, vec![error(2)], Identity),
        ("GenerateResourceConfig", 1, vec![error(2)], Generate),
        (
            "ValidateEphemeralResourceConfig",
            1,
            vec![error(1)],
            Validate,
        ),
        ("RenewEphemeralResource", 1, vec![error(1)], Renew),
        ("CloseEphemeralResource", 1, vec![error(1)], Close),
        ("ValidateListResourceConfig", 1, vec![error(1)], Validate),
        ("ListResource", 1, vec![field(2, "first"), error(4)], List),
        (
            "CallFunction",
            1,
            vec![field(2, field(1, "No room"))],
            Function,
        ),
        ("ValidateActionConfig", 1, vec![error(1)], Validate),
        ("PlanAction", 1, vec![error(1)], Plan),
        (
            "InvokeAction",
            1,
            vec![progress, field(2, error(1))],
            Invoke,
        ),
    ] {
        let call = answered(name, field(subject, "acme_disk"), &answers);
        assert_eq!(
            (&*call.type_name, call.phase),
            ("acme_disk", phase),
            "{name}"
        );
        assert_eq!(
            call.diagnostics,
            [Diagnostic::error("No room", String::new())],
            "{name}"
        );
    }
}
