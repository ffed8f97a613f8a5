use serde_json::{Value, json};

use super::*;
use crate::model::exchange::Timestamp;
use crate::model::resource::{Action, ProviderCall, Source, Values};
use crate::model::traffic::{Traffic, Transcript};
use crate::wire::decoded::DecodedExchange;

/// A create that lasted over these seconds. A transcript makes one request a second, from 1.
fn create(configured: Value, id: Option<&str>, [started, ended]: [u64; 2]) -> ResourceChange {
    let at = |second| Timestamp(0).plus(std::time::Duration::from_secs(second));
    let values = |value| {
        Values {
            value,
            ..Values::default()
        }
        .into()
    };
    ResourceChange {
        type_name: "acme_pool".into(),
        action: Action::Create,
        configured: values(configured),
        new: values(id.map_or(Value::Null, |id| json!({"id": id}))),
        source: Source::Tap(ProviderCall {
            instance: "p".into(),
            started: at(started),
            ended: at(ended),
            ..ProviderCall::default()
        }),
        ..ResourceChange::default()
    }
}

fn post(traffic: Transcript, body: Value, status: u16, id: &str) -> Transcript {
    traffic.call(
        "POST https://api.test/pools",
        &body.to_string(),
        status,
        &json!({"id": id}).to_string(),
    )
}

/// The owner of each exchange, and which calls may own more.
fn owners(
    traffic: &Transcript,
    changes: &[ResourceChange],
    finished: usize,
) -> (Vec<Option<usize>>, Vec<bool>) {
    let is_tapped = changes[0].source.is_tap();
    let digests = Vec::from_iter(traffic.exchanges().map(|mut exchange| {
        exchange.request.instance = is_tapped.then(|| "p".into());
        Digest::new(&DecodedExchange::new(exchange), true)
    }));
    let profiles = Vec::from_iter(changes.iter().map(Profile::new));
    let ownership = assign(&digests, changes, finished, &profiles);
    (
        ownership
            .owners
            .iter()
            .map(|owner| Some(owner.as_ref()?.call))
            .collect(),
        ownership.may_own_more,
    )
}

#[test]
fn a_request_is_that_of_the_only_call_under_way_and_of_nobody_between_calls() {
    let traffic = (0..3).fold(Transcript::default(), |all, _| {
        all.call("GET https://api.test/me", "", 200, "{}")
    });
    let changes = [
        create(json!({}), None, [0, 1]),
        create(json!({}), None, [3, 4]),
    ];
    assert_eq!(owners(&traffic, &changes, 2).0, [Some(0), None, Some(1)]);
}

#[test]
fn parallel_creates_of_one_type_are_told_apart_by_values_and_then_by_ids() {
    let (web, db) = (json!({"name": "web"}), json!({"name": "base"}));
    let traffic = post(
        post(Transcript::default(), db.clone(), 201, "p-22"),
        web.clone(),
        201,
        "p-11",
    )
    .call("GET https://api.test/pools/p-11", "", 200, "{}")
    .call("GET https://api.test/pools/p-22", "", 200, "{}");
    let mut changes = [
        create(web, Some("p-11"), [0, 9]),
        create(db, Some("p-22"), [0, 9]),
    ];
    assert_eq!(owners(&traffic, &changes, 2).0, [1, 0, 0, 1].map(Some));
    for change in &mut changes {
        change.source = Source::Plan;
    }
    assert_eq!(owners(&traffic, &changes, 2).0, [1, 0, 0, 1].map(Some));
}

#[test]
fn a_call_in_flight_keeps_its_refusals_from_a_finished_neighbour() {
    let (web, gpu) = (json!({"name": "web"}), json!({"name": "gpu"}));
    let traffic = post(
        post(Transcript::default(), gpu.clone(), 500, ""),
        web.clone(),
        201,
        "p-11",
    );
    let traffic = post(traffic, gpu.clone(), 500, "");
    let changes = [create(web, Some("p-11"), [0, 3]), create(gpu, None, [0, 0])];
    assert_eq!(owners(&traffic, &changes, 1).0, [1, 0, 1].map(Some));
}

#[test]
fn a_write_that_fits_two_calls_alike_has_no_owner_and_neither_is_known_whole() {
    let size = json!({"size": "small"});
    let traffic = post(Transcript::default(), size.clone(), 500, "");
    let changes = [
        create(size.clone(), None, [0, 9]),
        create(size, None, [0, 9]),
    ];
    assert_eq!(
        owners(&traffic, &changes, 2),
        (vec![None], vec![true, true])
    );
}

#[test]
fn a_second_write_to_one_url_goes_by_its_values() {
    let hosts = ["a.test", "b.test"];
    let traffic = hosts.iter().fold(Transcript::default(), |all, host| {
        all.call(
            "PUT https://api.test/list",
            &json!({"hosts": [host]}).to_string(),
            204,
            "",
        )
    });
    let changes = hosts.map(|host| create(json!({"host": host}), None, [0, 9]));
    assert_eq!(owners(&traffic, &changes, 2).0, [0, 1].map(Some));
}
