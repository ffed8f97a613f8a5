//! `export --format html`, as a colleague's browser shows it.

use std::path::PathBuf;

use serde_json::json;

use crate::browser::{Browser, ENTER, ESCAPE, TAB};
use crate::support::Sandbox;

const HOSTILE: &str = r#"</script><!--<script>document.title='ran'</script><img src=x onerror="document.title='ran'"></title></p>&lt;'"#;

fn export(sandbox: &Sandbox, name: &str) -> PathBuf {
    let (recording, page) = (format!("{name}.jsonl"), format!("{name}.html"));
    sandbox
        .run(&["export", &recording, "--format", "html", "--output", &page])
        .expect(0);
    sandbox.path(&page)
}

#[track_caller]
fn assert_quiet(browser: &Browser, page: &std::path::Path) {
    assert_eq!(browser.console(), json!([]));
    let mut requests = browser.requests();
    requests.retain(|url| url != "data:,");
    assert_eq!(requests, [format!("file://{}", page.display())]);
}

#[test]
fn the_page_is_searched_and_leads_to_a_field_by_keyboard_alone() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.run(&["demo", "--record", "demo.jsonl"]).expect(0);
    let page = export(&sandbox, "demo");
    browser.open(&page);

    let is_on_trail = "document.activeElement.matches('.finding a') && document.activeElement.textContent.startsWith('sent')";
    assert!((0..20).any(|_| {
        browser.press([TAB]);
        browser.evaluate(is_on_trail) == true
    }));
    browser.press([ENTER]);
    browser.await_that("$('dialog').open && document.activeElement.textContent.startsWith('\"supportIstio\": (missing)')");
    browser.press([ESCAPE]);
    browser.await_that(&format!(
        "!$('dialog').open && location.hash == '' && {is_on_trail}"
    ));

    browser.press("/post hostNetwork".chars());
    browser.await_that("$('#count').textContent == '1 of 5 exchanges'");
    browser.press([TAB, TAB, ENTER]);
    browser.await_that("$('dialog').open && $('#sides').textContent.includes('hostNetwork')");
    browser.press([ESCAPE]);

    let background = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let light = background();
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    browser.emulate("setEmulatedMedia", dark);
    assert_ne!(background(), light);
    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true});
    browser.emulate("setDeviceMetricsOverride", phone);
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth"),
        360
    );
    assert_quiet(&browser, &page);
}

#[test]
fn markup_and_script_in_the_traffic_stay_text() {
    let (time, body) = (
        "2026-01-01T00:00:00Z",
        json!({"message": HOSTILE, HOSTILE: 1}).to_string(),
    );
    let payload = |text: &str| json!({"text": text, "size": text.len()});
    let records = [
        json!({"tfwire": 1}),
        json!({"kind": "provider", "source": HOSTILE, "version": HOSTILE}),
        json!({"kind": "notice", "time": time, "message": HOSTILE}),
        json!({"kind": "request", "id": 1, "time": time, "method": "POST", "url": format!("https://api.test/{HOSTILE}"),
            "operation": HOSTILE, "instance": "1", "headers": [["x-note", HOSTILE]], "body": payload(HOSTILE)}),
        json!({"kind": "response", "id": 1, "time": time, "status": 400, "reason": HOSTILE, "body": payload(&body)}),
        json!({"kind": "resource", "address": format!("a_b.c[\"{HOSTILE}\"]"), "type": "a_b", "action": "create",
            "configured": {"value": {"name": HOSTILE}}, "planned": {"value": {"name": HOSTILE}},
            "diagnostics": [{"error": true, "summary": HOSTILE}], "call": {"instance": "1", "started": time, "ended": time}}),
    ];
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.write(
        "hostile.jsonl",
        records.map(|record| format!("{record}\n")).concat(),
    );
    let page = export(&sandbox, "hostile");
    browser.open(&page);
    browser.press("/<!--<script> &lt;'".chars().chain([TAB, TAB, ENTER]));
    browser.await_that("$('dialog').open");
    for part in ["#sides", "#rows", "#resources", "#timeline", "#checks"] {
        let text = browser.evaluate(&format!("$('{part}').textContent"));
        assert!(text.as_str().unwrap().contains(HOSTILE), "{part}: {text}");
    }
    let elements =
        "[document.images.length, document.scripts.length, document.title.startsWith('tfwire')]";
    assert_eq!(browser.evaluate(elements), json!([0, 3, true]));
    assert_quiet(&browser, &page);
}
