//! `export --format html`, as a colleague's browser shows it.

use std::path::PathBuf;

use serde_json::json;

use crate::browser::{Browser, ENTER, ESCAPE, TAB};
use crate::large_run::{self, LARGE_NUMBER};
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

    let is_on_trail = "document.activeElement.matches('.steps > :nth-child(2) a')";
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
    assert_quiet(&browser, &page);
}

#[test]
fn a_large_run_reads_as_a_report_on_a_desktop_and_on_a_phone() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    sandbox.write("large.jsonl", large_run::recording(200));
    let page = export(&sandbox, "large");
    for (width, height) in [(1280, 800), (360, 740)] {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500});
        browser.emulate("setDeviceMetricsOverride", screen);
        browser.open(&page);
        browser.photograph(&format!("verdict-{width}"));
        the_verdict_and_the_advice_are_on_the_first_screen(&browser);
        a_finding_has_its_steps_in_order_and_a_link(&browser, width);
        evidence_lands_on_its_field(&browser, width);
        closing_keeps_the_place_and_the_focus(&browser);
        a_row_of_repeats_opens_the_exchange_that_it_names(&browser, width);
        a_body_is_nested_and_is_found_and_shown_raw(&browser, width);
        browser.evaluate("$$('details').forEach((own) => (own.open = true))");
        browser.await_that(&format!("document.documentElement.scrollWidth <= {width}"));
        assert_quiet(&browser, &page);
    }

    browser.open(&page.with_file_name("large.html#exchange-2"));
    browser.await_that("$('dialog').open");
    browser.click("#close");
    browser.await_that(
        "location.pathname.endsWith('large.html') && document.activeElement.hash == '#exchange-2'",
    );
}

fn the_verdict_and_the_advice_are_on_the_first_screen(browser: &Browser) {
    assert_eq!(browser.evaluate("$('h1').textContent"), "3 errors");
    let extent = browser.evaluate("$('.extent').textContent");
    assert!(
        extent
            .as_str()
            .unwrap()
            .starts_with("115 resources (1 failed, 114 created)"),
        "{extent}"
    );
    browser.await_that("$('#tasks li').getBoundingClientRect().bottom < innerHeight");
    browser.await_that("!$('main').innerText.includes('`') && $$('.finding h3 code').length > 0");
}

fn a_finding_has_its_steps_in_order_and_a_link(browser: &Browser, width: u32) {
    let each = "$$('.finding').filter((own) => own.querySelector('.break')).map((own) =>
        `${own.querySelector('.tag').textContent}: ${own.querySelector('.break h4').textContent}`).sort()";
    let breaks = [
        "api-error: returned breaks here",
        "dropped-value: sent breaks here",
        "ignored-value: returned breaks here",
    ];
    assert_eq!(browser.evaluate(each), json!(breaks));

    browser.click("#finding-2 .permalink");
    browser.await_that("$('.finding:target')?.id == 'finding-2'");
    let names = "$$(':target h4').map((own) => own.firstChild.textContent.trim())";
    assert_eq!(
        browser.evaluate(names),
        json!(["configured", "sent", "returned", "stored"])
    );
    // A phone has no room for four columns.
    let (shared, growing) = if width < 500 {
        ("left", "top")
    } else {
        ("top", "left")
    };
    browser.await_that(&format!(
        "$$(':target .steps > li').map((own) => own.getBoundingClientRect())
            .every((box, at, all) => !at || (box.{shared} == all[0].{shared} && box.{growing} > all[at - 1].{growing}))"
    ));
    browser.photograph(&format!("finding-{width}"));
}

fn evidence_lands_on_its_field(browser: &Browser, width: u32) {
    let links = browser.evaluate("$$('.steps a').filter((own) => own.checkVisibility()).map((own) => [own.getAttribute('href'), own.firstChild.textContent])");
    let links: Vec<[String; 2]> = serde_json::from_value(links).unwrap();
    assert_eq!(links.len(), 6, "{links:?}");
    for [link, quoted] in links {
        browser.click(&format!(".steps a[href='{link}']"));
        let field = json!(quoted.replace("(not in the request)", r#""backups": (missing)"#));
        browser.await_that(&format!(
            "$('dialog').open && document.activeElement.textContent.startsWith({field})
                && document.activeElement.getBoundingClientRect().bottom < innerHeight"
        ));
        browser.photograph(&format!("evidence-{width}"));
        close(browser);
    }
}

fn closing_keeps_the_place_and_the_focus(browser: &Browser) {
    let place = "[scrollY, location.hash, document.activeElement.getAttribute('href')]";
    let ways: [&dyn Fn(); 3] = [
        &|| browser.click("#close"),
        &|| drop(browser.evaluate("history.back()")),
        &|| browser.press([ESCAPE]),
    ];
    for close in ways {
        browser.evaluate("[$('#rows > :nth-child(60)').focus(), document.activeElement.scrollIntoView({block: 'center'})]");
        let before = browser.evaluate(place);
        browser.click("#rows > :nth-child(60)");
        browser.await_that("$('dialog').open");
        close();
        browser.await_that(&format!(
            "!$('dialog').open && JSON.stringify({place}) == JSON.stringify({before})"
        ));
    }
}

fn a_row_of_repeats_opens_the_exchange_that_it_names(browser: &Browser, width: u32) {
    let row = "$$('.resource .row').find((own) => own.textContent.includes('the last of 2'))";
    browser.evaluate(&format!("location.hash = {row}.closest('.resource').id"));
    browser.await_that(&format!("{row}.checkVisibility()"));
    browser.photograph(&format!("resource-{width}"));
    browser.click(".resource:target .row:last-child");
    browser.await_that(&format!(
        "$('dialog').open && $('#exchange-title').textContent.startsWith({row}.querySelector('.number').textContent + ' ')"
    ));
    close(browser);
}

fn a_body_is_nested_and_is_found_and_shown_raw(browser: &Browser, width: u32) {
    browser.press(r#"/"name":"shop-queue-112" post"#.chars());
    browser.await_that("$('#count').textContent.startsWith('1 of')");
    browser.click("#rows a");
    browser.await_that(
        r#"$('#raw').checked && $('#sides pre mark').textContent == '"name":"shop-queue-112"'"#,
    );
    browser.photograph(&format!("raw-{width}"));

    browser.click("#raw");
    browser.await_that(&format!(
        r#"$('#sides').textContent.includes('"serial": {LARGE_NUMBER}')"#
    ));
    browser.await_that("$$('.nested .nested .nested .nested .nested .nested .line').length > 0");
    browser.await_that(
        "$$('.nested .line').filter((own) => own.checkVisibility()).every((own) =>
            own.getBoundingClientRect().left > own.closest('.nested').previousSibling.getBoundingClientRect().left)",
    );
    browser.drag(".message h3", "dialog h2");
    browser.await_that("$('dialog').open && !getSelection().isCollapsed");
    close(browser);
}

fn close(browser: &Browser) {
    browser.press([ESCAPE]);
    browser.await_that("!$('dialog').open && !location.hash.startsWith('#exchange-')");
}

#[test]
fn no_heading_calls_a_run_clean_that_was_filtered_or_not_seen() {
    let (sandbox, browser) = (Sandbox::new(), Browser::start());
    let healthy = large_run::recording(5);
    let exchanges = String::from_iter(
        healthy
            .split_inclusive('\n')
            .filter(|line| !line.contains("address")),
    );
    let tunnelled = json!({"kind": "notice", "time": "2026-01-01T00:00:00Z", "gap": "traffic", "message": "acme was tunnelled"});
    sandbox.write("large.jsonl", large_run::recording(200));
    sandbox.write("healthy.jsonl", &exchanges);
    sandbox.write("partly.jsonl", format!("{exchanges}{tunnelled}\n"));
    sandbox.write("unseen.jsonl", format!("{{\"tfwire\":1}}\n{tunnelled}\n"));
    let cut = [
        "export",
        "healthy.jsonl",
        "--format",
        "jsonl",
        "--filter",
        "method:GET",
        "--output",
        "cut.jsonl",
    ];
    sandbox.run(&cut).expect(0);
    for (selection, heading) in [
        ("healthy.jsonl", "No errors or warnings"),
        ("healthy.jsonl --filter method:GET", "A part of a run"),
        ("cut.jsonl", "Only a part of the run was kept"),
        (
            "large.jsonl --filter path:subnets",
            "3 errors in the run, none shown here",
        ),
        (
            "large.jsonl --filter path:queues",
            "3 errors in the run, 1 shown here",
        ),
        ("partly.jsonl", "Not all of the run was seen"),
        ("unseen.jsonl", "No traffic was seen"),
    ] {
        let command = format!("export {selection} --format html");
        let html = sandbox
            .run(&Vec::from_iter(command.split(' ')))
            .expect(0)
            .stdout;
        browser.open(&sandbox.write("page.html", html));
        let headings =
            browser.evaluate("[$('h1').textContent, document.title, $('.limit') !== null]");
        assert_eq!(
            headings,
            json!([
                heading,
                format!("tfwire: {heading}"),
                selection != "healthy.jsonl"
            ])
        );
    }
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
