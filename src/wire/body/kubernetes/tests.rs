use proptest::prelude::*;
use serde_json::{Value, json};

use crate::model::exchange::Payload;
use crate::wire::body::tests::{field, kubernetes, labelled, seeded};
use crate::wire::body::{self, Decoded, Format};

fn number(number: u32, value: i64) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::int64::encode(number, &value, &mut out);
    out
}

fn entry(number: u32, key: &str, value: impl AsRef<[u8]>) -> Vec<u8> {
    field(number, [field(1, key), field(2, value)].concat())
}

fn decoded(content: &[u8]) -> Decoded {
    body::decode(&labelled(""), &Payload::whole(content.to_vec()))
}

fn tree(kind: &str, fields: &[Vec<u8>]) -> Value {
    let decoded = decoded(&kubernetes(kind, &fields.concat()));
    assert_eq!(decoded.format, Format::Kubernetes);
    decoded.value.unwrap()
}

fn pod() -> Vec<u8> {
    let metadata = [
        field(1, "web"),
        field(2, ""),
        number(7, 0),
        field(8, number(1, 1_700_000_000)),
        field(17, field(7, field(1, r#"{"f:spec":{}}"#))),
    ];
    let http_get = field(2, [number(1, 1), number(2, 0), field(3, "http")].concat());
    let tcp_socket = field(1, [number(1, 0), number(2, 80), field(3, "")].concat());
    let container = [
        field(1, "app"),
        field(7, [field(1, "DB_PASSWORD"), field(2, "hunter2")].concat()),
        field(8, entry(1, "cpu", field(1, "500m"))),
        field(10, field(1, field(2, http_get))),
        field(11, field(1, field(3, tcp_socket))),
    ];
    let spec = [
        field(2, container.concat()),
        number(4, 0),
        number(11, 0),
        number(25, -5),
    ];
    let object = [field(1, metadata.concat()), field(2, spec.concat())];
    kubernetes("Pod", &object.concat())
}

#[test]
fn an_object_reads_as_its_json() {
    let expected = json!({
        "kind": "Pod",
        "apiVersion": "v1",
        "metadata": {
            "name": "web",
            "creationTimestamp": "2023-11-14T22:13:20Z",
            "managedFields": [{"fieldsV1": {"f:spec": {}}}],
        },
        "spec": {
            "containers": [{
                "name": "app",
                "env": [{"name": "DB_PASSWORD", "value": "hunter2"}],
                "resources": {"limits": {"cpu": "500m"}},
                "livenessProbe": {"httpGet": {"port": "http"}},
                "readinessProbe": {"tcpSocket": {"port": 80}},
            }],
            "terminationGracePeriodSeconds": 0,
            "priority": -5,
        },
    });
    assert_eq!(decoded(&pod()).value, Some(expected));
}

#[test]
fn an_error_is_a_status_under_any_api_version() {
    let cause = [field(1, "FieldValueInvalid"), field(3, "spec.type")].concat();
    let status = [
        field(2, "Failure"),
        field(3, "namespaces \"prodd\" not found"),
        field(5, field(4, cause)),
        number(6, 404),
    ];
    let expected = json!({
        "kind": "Status", "apiVersion": "v1", "status": "Failure",
        "message": "namespaces \"prodd\" not found",
        "details": {"causes": [{"reason": "FieldValueInvalid", "field": "spec.type"}]},
        "code": 404,
    });
    assert_eq!(tree("Status", &status), expected);
}

#[test]
fn bytes_times_and_empty_lists_are_written_as_go_writes_them() {
    assert_eq!(tree("Secret", &[entry(2, "a", "b")])["data"]["a"], "Yg==");
    assert_eq!(tree("PodList", &[])["items"], json!([]));
    let time = field(10, [number(1, 0), number(2, 1000)].concat());
    let event = tree("Event", &[time]);
    assert_eq!(event["eventTime"], "1970-01-01T00:00:00.000001Z");
}

#[test]
fn a_newer_field_goes_by_number_if_it_has_a_value() {
    let unset = tree("ConfigMap", &[field(98, ""), number(99, 0)]);
    assert_eq!(unset, json!({"kind": "ConfigMap", "apiVersion": "v1"}));
    let content = kubernetes(
        "ConfigMap",
        &[entry(2, "a", "b"), field(99, "new")].concat(),
    );
    let set = decoded(&content);
    assert_eq!(set.format, Format::Protobuf);
    let tree = set.value.unwrap();
    assert_eq!(
        (&tree["data"]["a"], &tree["99"]),
        (&json!("b"), &json!("new"))
    );
}

#[test]
fn strings_are_edited_under_their_json_names_and_nothing_else_changes() {
    let mut expected = decoded(&pod()).value.unwrap();
    let long = "x".repeat(200);
    let edited = body::rewrite(&labelled(""), &pod(), &mut |path, _| match path {
        ["spec", "containers", "resources", "limits", "cpu"] => Some("2".into()),
        ["spec", "containers", "livenessProbe", "httpGet", "port"] => Some(long.clone()),
        _ => None,
    });
    let container = &mut expected["spec"]["containers"][0];
    container["resources"]["limits"]["cpu"] = json!("2");
    container["livenessProbe"]["httpGet"]["port"] = json!(long);
    assert_eq!(decoded(&edited.unwrap()).value, Some(expected));
}

#[test]
fn secrets_are_masked_by_name_and_in_a_secrets_data() {
    use crate::model::event::Event;
    use crate::model::exchange::Request;

    let masked = |path: &str, content: Vec<u8>| {
        let mut event = Event::Request(Request {
            url: format!("https://k8s.test/api/v1/namespaces/a/{path}")
                .as_str()
                .into(),
            body: Payload::whole(content),
            ..Request::default()
        });
        crate::mask::Redactor::default().mask(&mut event);
        let Event::Request(request) = event else {
            unreachable!()
        };
        decoded(&request.body.content).value.unwrap()
    };
    let is_masked = |value: &Value| crate::mask::has_placeholder(value.as_str().unwrap());
    let container = &masked("pods", pod())["spec"]["containers"][0];
    assert!(is_masked(&container["env"][0]["value"]));
    assert_eq!(container["env"][0]["name"], "DB_PASSWORD");
    let secret = [entry(2, "any", "thing"), field(3, "Opaque")].concat();
    let secret = masked("secrets", kubernetes("Secret", &secret));
    assert!(is_masked(&secret["data"]["any"]));
    assert_eq!(secret["type"], "Opaque");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_object_never_panics_and_an_edit_keeps_it_readable(at: prop::sample::Index, byte: u8) {
        let mut content = pod();
        *at.get_mut(&mut content) = byte;
        let was_readable = decoded(&content).value.is_some();
        let edited = body::rewrite(&labelled(""), &content, &mut |path, text| {
            (path.last() == Some(&"name")).then(|| text.repeat(50))
        });
        prop_assert!(!was_readable || decoded(&edited.unwrap_or(content)).value.is_some());
    }
}
