//! The recording of an apply of 115 resources in modules, for the tests of the TUI and of the page.

use serde_json::{Value, json};

/// Its creates start a second apart, in this order.
const BLOCKS: [(&str, &str, usize); 6] = [
    ("module.network.", "subnet", 40),
    ("module.network.module.dns.", "record", 12),
    (r#"module.app["eu"]."#, "server", 30),
    (r#"module.app["us.east"]."#, "server", 24),
    ("module.storage.", "table", 6),
    ("", "queue", 3),
];
/// The numbers, in that order, of the creates that go wrong.
const NEVER_SENT: usize = 55;
const NO_CAPACITY: usize = 60;
const CHANGED_BY_API: usize = 107;
const REFUSED: usize = 113;

/// Decoding would round it.
pub const LARGE_NUMBER: &str = "123456789012345678901234567890";

/// Each record with the millisecond at which it is written.
#[derive(Default)]
struct Script {
    records: Vec<(usize, Value)>,
}

/// As the file stands so many seconds after midnight on 1 January 2026. By 200, all is over.
pub fn recording(seconds: usize) -> String {
    let mut script = Script::default();
    for zone in 0..4 {
        let address = format!("module.network.data.acme_zone.this[{zone}]");
        let call = json!({"address": address, "type": "acme_zone", "mode": "data", "phase": "read",
            "action": "read", "new": {"value": {"id": format!("zone-{zone}")}}});
        script.call(call, zone * 100, zone * 100 + 50);
    }
    let each = BLOCKS
        .iter()
        .flat_map(|&(module, kind, count)| (0..count).map(move |key| (module, kind, key)));
    for (number, (module, kind, key)) in each.enumerate() {
        script.create(number, &format!("{module}acme_{kind}.this[{key}]"), kind);
    }

    script.records.sort_by_key(|(at, _)| *at);
    let (mut text, mut requests) = (String::from("{\"tfwire\":1}\n"), Vec::new());
    for (_, mut record) in script
        .records
        .into_iter()
        .filter(|(at, _)| *at <= seconds * 1000)
    {
        // Exchanges are numbered in the order of their arrival.
        if record["kind"] == "request" {
            requests.push(record["id"].clone());
        }
        if let Some(index) = requests.iter().position(|id| *id == record["id"]) {
            record["id"] = (index + 1).into();
        }
        text += &format!("{record}\n");
    }
    text
}

fn time(millis: usize) -> String {
    let (minutes, seconds) = (millis / 60_000, millis / 1000 % 60);
    format!(
        "2026-01-01T00:{minutes:02}:{seconds:02}.{:03}Z",
        millis % 1000
    )
}

impl Script {
    fn create(&mut self, number: usize, address: &str, kind: &str) {
        let (start, name) = (1000 + number * 1000, format!("shop-{kind}-{number}"));
        let id = format!("{kind}-{}", 7_400_000 + number);
        let wanted = json!({"name": name, "tier": "gold", "backups": false});
        let (mut sent, mut stored) = (wanted.clone(), wanted.clone());
        stored["id"] = id.clone().into();
        match number {
            NEVER_SENT => {
                sent = json!({"name": name, "tier": "gold"});
                stored["backups"] = true.into();
            }
            CHANGED_BY_API => stored["tier"] = "bronze".into(),
            _ => {}
        }
        let (url, sent) = (
            format!("https://api.acme.test/v1/{kind}s"),
            sent.to_string(),
        );
        let mut call = json!({"address": address, "type": format!("acme_{kind}"), "phase": "apply",
            "action": "create", "configured": {"value": wanted}, "planned": {"value": wanted, "unknown": ["/id"]}});
        if number == REFUSED {
            let reason = "tier gold is not offered in this region";
            self.exchange(
                start + 100,
                "POST",
                &url,
                &sent,
                400,
                &json!({"message": reason}).to_string(),
            );
            call["diagnostics"] = json!([{"error": true, "summary": reason}]);
            return self.call(call, start, start + 400);
        }

        let attempts = if number == NO_CAPACITY { 10 } else { 0 };
        for attempt in 0..attempts {
            let refusal = r#"{"code":"NoCapacity","message":"no capacity is left"}"#;
            self.exchange(
                start + 100 + attempt * 5000,
                "POST",
                &url,
                &sent,
                503,
                refusal,
            );
        }
        let accepted = start + 100 + attempts * 5000;
        let mut returned = stored.clone();
        returned["placement"] = json!({"racks": [{"slots": {"first": {"serial": "LARGE"}}}]});
        let returned = returned.to_string().replace("\"LARGE\"", LARGE_NUMBER);
        self.exchange(accepted, "POST", &url, &sent, 201, &returned);
        self.exchange(
            accepted + 2000,
            "GET",
            &format!("{url}/{id}"),
            "",
            200,
            &returned,
        );
        if number == 0 {
            self.exchange(
                accepted + 2200,
                "GET",
                &format!("{url}/{id}"),
                "",
                200,
                &returned,
            );
        }
        call["new"] = json!({"value": stored});
        self.call(call, start, accepted + 2400);
    }

    fn call(&mut self, mut call: Value, start: usize, end: usize) {
        call["provider"] = "registry.terraform.io/acme/acme".into();
        call["call"] = json!({"instance": "1", "started": time(start), "ended": time(end), "used_proxy": true});
        let mut begun = call.clone();
        (begun["kind"], begun["new"], begun["diagnostics"]) = ("call".into(), json!({}), json!([]));
        begun["call"]["ended"] = time(start).into();
        call["kind"] = "resource".into();
        self.records.extend([(start, begun), (end, call)]);
    }

    fn exchange(
        &mut self,
        at: usize,
        method: &str,
        url: &str,
        sent: &str,
        status: u16,
        returned: &str,
    ) {
        let (id, headers) = (
            self.records.len(),
            json!([["content-type", "application/json"]]),
        );
        let body = |text: &str| json!({"text": text, "size": text.len()});
        let request = json!({"kind": "request", "id": id, "time": time(at), "method": method, "url": url,
            "instance": "1", "headers": headers, "body": body(sent)});
        let response = json!({"kind": "response", "id": id, "time": time(at + 120), "status": status,
            "headers": headers, "body": body(returned)});
        self.records.extend([(at, request), (at + 120, response)]);
    }
}
