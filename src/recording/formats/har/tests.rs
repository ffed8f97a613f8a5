use serde_json::{Value, json};

use super::*;
use crate::model::event::Event;
use crate::model::exchange::{Exchange, Stage, Timestamp};
use crate::model::traffic::{Traffic, Transcript};

fn exchanges(text: &str) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    for event in read(text).unwrap() {
        match (event, exchanges.last_mut()) {
            (Event::Request(request), _) => exchanges.push(Exchange {
                request,
                ..Exchange::default()
            }),
            (Event::Response(response), Some(last)) => last.response = Some(response),
            (Event::Failure(failure), Some(last)) => last.failure = Some(failure),
            (event, _) => panic!("unexpected {event:?}"),
        }
    }
    exchanges
}

fn archive(creator: &str, entries: &Value) -> String {
    json!({"log": {"creator": {"name": creator}, "entries": entries}}).to_string()
}

fn posting(creator: &str, post_data: &Value) -> String {
    let request = json!({"method": "POST", "url": "https://a.test/", "postData": post_data});
    archive(creator, &json!([{"request": request}]))
}

fn sent(archive: &str) -> Vec<u8> {
    exchanges(archive)[0].request.body.content.to_vec()
}

#[test]
fn export_reads_back_the_same() {
    let mut originals: Vec<_> = Transcript::default()
        .call("GET https://a.test/skipped", "", 200, "")
        .call("PUT https://a.test/x?a=%20", "é", 200, "{\"a\":\"é\"}")
        .call("POST https://a.test/binary", "", 599, "")
        .call("GET https://a.test/refused", "", 200, "")
        .call("GET https://a.test/in-flight", "", 200, "")
        .exchanges()
        .skip(1)
        .collect();
    originals[0].request.headers = [("Content-Type", "application/cbor")].into_iter().collect();
    originals[1].request.body = Payload::whole(vec![0, 0xff, 0x80]);
    originals[1].request.instance = Some("aws-1".into());
    let response = originals[1].response.as_mut().unwrap();
    response.body = Payload::missing(900, Flaw::Truncated);
    response.body.content = vec![0xfe, 1].into();
    response.reason = Some("Odd".into());
    response.trailers = [("grpc-status", "3")].into_iter().collect();
    response.timing.tls_us = Some(1234);
    originals[2].response = None;
    originals[2].failure = Some(Failure {
        id: originals[2].id(),
        time: Timestamp(9_000_001),
        stage: Stage::Connect,
        message: "refused".into(),
    });
    originals[3].response = None;

    let mut archive = Vec::new();
    write(&mut archive, originals.iter().cloned(), "").unwrap();
    assert_eq!(exchanges(str::from_utf8(&archive).unwrap()), originals);
}

#[test]
fn entries_are_numbered_by_arrival_and_data_urls_are_left_out() {
    let get = |url, second| {
        let started = format!("2026-01-01T01:00:0{second}+01:00");
        json!({"startedDateTime": started, "request": {"method": "get", "url": url}})
    };
    let entries = json!([
        get("https://a.test/late#top", 3),
        get("data:text/plain,x", 2),
        get("https://a.test/early", 1)
    ]);
    let read = exchanges(&archive("WebInspector", &entries));
    let listed: Vec<_> = read
        .iter()
        .map(|e| (e.id().0, e.request.url.path()))
        .collect();
    assert_eq!(listed, [(1, "/early"), (2, "/late")]);
}

#[test]
fn form_is_rebuilt_from_its_params() {
    let params = json!([{"name": "a b", "value": "1&2"}, {"name": "c"}]);
    let data = json!({"mimeType": "application/x-www-form-urlencoded", "params": params});
    assert_eq!(sent(&posting("Firefox", &data)), b"a+b=1%262&c=");
}

#[test]
fn only_mitmproxy_writes_unlabelled_text_as_latin_1() {
    let data = |text| json!({"mimeType": "", "text": text});
    assert_eq!(sent(&posting("mitmproxy", &data("Ã©"))), "é".as_bytes());
    assert_eq!(sent(&posting("Firefox", &data("é"))), "é".as_bytes());
}

#[test]
fn lone_surrogates_are_the_bytes_that_python_escaped() {
    let archive = posting("mitmproxy", &json!({"text": "BYTES"}));
    assert_eq!(
        sent(&archive.replace("BYTES", r"a\udc80\udcff")),
        b"a\x80\xff"
    );
}

#[test]
fn base64_may_be_wrapped() {
    let data = json!({"text": "AP8A\r\n/w==", "encoding": "base64"});
    assert_eq!(sent(&posting("Charles", &data)), [0, 255, 0, 255]);
}

#[test]
fn content_that_was_not_saved_is_not_taken_for_empty() {
    let request =
        json!({"method": "GET", "url": "https://a.test/", "headers": null, "postData": null});
    let response = json!({"status": 200, "headers": null, "content": {"size": 7, "text": null}});
    let entries =
        json!([{"time": null, "timings": null, "request": request, "response": response}]);
    let response = exchanges(&archive("Firefox", &entries)).remove(0).response;
    assert_eq!(response.unwrap().body, Payload::missing(7, Flaw::Omitted));
}

#[test]
fn status_0_is_a_failure() {
    let request = json!({"method": "GET", "url": "https://a.test/"});
    let response = json!({"status": 0, "_error": "net::ERR_NAME_NOT_RESOLVED"});
    let entries = json!([{"request": request, "response": response}]);
    let exchange = exchanges(&archive("WebInspector", &entries)).remove(0);
    assert_eq!(exchange.response, None);
    assert_eq!(exchange.failure.unwrap().stage, Stage::Dns);
}
