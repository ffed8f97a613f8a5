//! Output for other programs and other people.

use serde_json::json;

use crate::diagnosis::{ADDRESS, FACTS, dropped_flag};
use crate::har::Har;
use crate::support::Sandbox;

#[test]
fn a_bug_report_has_versions_configuration_and_only_the_proving_exchanges() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    let report = sandbox
        .run(&[&["export", "t.har", "--format", "markdown"], &FACTS[..]].concat())
        .expect(0)
        .stdout;
    insta::assert_snapshot!(report.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn a_bug_report_fits_a_comment_however_much_went_wrong() {
    let large = json!({"message": "No", "items": vec!["x".repeat(200); 500]});
    let har = (0..60).fold(Har::default(), |har, n| {
        har.call(
            &format!("PUT https://api.test/things/{n}"),
            &large,
            400,
            &large,
        )
    });
    let sandbox = Sandbox::new();
    sandbox.write("t.har", har.text());
    let report = sandbox
        .run(&["export", "t.har", "--format", "markdown"])
        .expect(0)
        .stdout;
    assert!(
        report.len() < 65_536
            && report.contains("more findings did not fit")
            && report.contains("#1 PUT https://api.test/things/0")
    );
}

#[test]
fn a_filter_that_cuts_into_a_resource_invents_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    let export = [
        "export",
        "t.har",
        "--format",
        "jsonl",
        "--filter",
        "method:GET",
        "--output",
        "cut.jsonl",
    ];
    sandbox.run(&[&export[..], &FACTS].concat()).expect(0);
    let stdout = sandbox.run(&["check", "cut.jsonl"]).expect(0).stdout;
    assert!(stdout.contains("cut down to"), "{stdout}");
}

#[test]
fn a_recording_cut_down_to_one_resource_keeps_its_finding_and_can_hide_more() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    let export = [
        "export",
        "t.har",
        "--format",
        "jsonl",
        "--resource",
        ADDRESS,
        "--redact",
        "api.test",
        "--output",
        "cut.jsonl",
    ];
    sandbox.run(&[&export[..], &FACTS].concat()).expect(0);
    assert!(
        !sandbox.read("cut.jsonl").contains("acme-corp")
            && !sandbox.read("cut.jsonl").contains("api.test")
    );
    assert_eq!(
        sandbox
            .run(&["check", "cut.jsonl", "--format", "json"])
            .json()["findings"][0]["resource"],
        ADDRESS
    );
}

#[test]
fn captured_text_stays_text_in_every_format() {
    let hostile = "</failure> ``` <img src=x> \u{1b}[2J \u{ffff} $(touch pwned)'";
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.har",
        Har::default()
            .call(
                "POST https://api.test/a",
                hostile,
                400,
                json!({"message": hostile}),
            )
            .text(),
    );
    let check = |format| {
        sandbox
            .run(&["check", "t.har", "--format", format])
            .expect(1)
            .stdout
    };
    for format in ["text", "markdown", "junit", "sarif"] {
        assert!(!check(format).contains('\u{1b}'), "{format}");
    }
    assert!(
        !sandbox
            .run(&["show", "t.har", "1"])
            .stdout
            .contains('\u{1b}')
    );
    assert!(check("markdown").contains("\n````text\nerror[api-error]"));

    let junit = check("junit");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let failure = junit
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert!(failure.attribute("message").unwrap().contains("</failure>"));
    assert_eq!(junit.root_element().attribute("failures"), Some("1"));

    let sarif: serde_json::Value = serde_json::from_str(&check("sarif")).unwrap();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        result["ruleId"]
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "t.har"
    );

    sandbox.write_program("bin/curl", "#!/bin/sh\ncat\n");
    let commands = sandbox
        .run(&["export", "t.har", "--format", "curl"])
        .expect(0)
        .stdout;
    let sent = crate::support::Ran::of(
        sandbox
            .command("sh")
            .args(["-c", &format!("PATH=bin:$PATH\n{commands}")]),
    )
    .expect(0);
    assert_eq!(sent.stdout, hostile);
}

#[test]
fn an_exported_har_reads_back_the_same() {
    let sandbox = Sandbox::new();
    sandbox.run(&["demo", "--record", "r.jsonl"]).expect(0);
    sandbox
        .run(&["export", "r.jsonl", "--format", "har", "--output", "r.har"])
        .expect(0);
    sandbox.run(&["diff", "r.jsonl", "r.har"]).expect(0);
    assert_eq!(
        sandbox.run(&["export", "r.har", "--format", "har"]).stdout,
        sandbox.read("r.har")
    );
}

#[test]
fn the_page_on_rules_is_what_explain_prints() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&["explain", "--all"]).stdout,
        include_str!("../../docs/rules.md"),
        "run: tfwire explain --all > docs/rules.md"
    );
    assert!(
        sandbox
            .run(&["explain", "Dropped_Value"])
            .expect(0)
            .stdout
            .contains("omitempty")
    );
    assert!(
        sandbox
            .run(&["explain", "throtled"])
            .expect(2)
            .stderr
            .contains("`throttled`")
    );
}

#[test]
fn show_lists_the_slow_exchanges_slowest_first() {
    let mut lines = vec![json!({"tfwire": 1})];
    for (id, took) in [(1, "01.5"), (2, "00.2"), (3, "07.0")] {
        let [start, end] = ["00", took].map(|second| format!("2026-01-01T00:00:{second}Z"));
        lines.push(json!({"kind": "request", "id": id, "time": start, "method": "GET", "url": "https://api.test/"}));
        lines.push(json!({"kind": "response", "id": id, "time": end, "status": 200}));
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "r.jsonl",
        String::from_iter(lines.iter().map(|line| format!("{line}\n"))),
    );
    let show = [
        "show", "r.jsonl", "--sort", "duration", "--filter", "time:>1s",
    ];
    let stdout = sandbox.run(&show).expect(0).stdout;
    assert_eq!(
        Vec::from_iter(stdout.lines().map(|line| &line[..2])),
        ["#3", "#1"]
    );
}
