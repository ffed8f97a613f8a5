use std::io::Write;
use std::time::Duration;

use crossterm::event::{
    Event as Input, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tempfile::NamedTempFile;

use super::app::{App, LoopEffect, TrafficSource};
use super::findings::Findings;
use super::view;
use crate::cli::demo::scenario::{self, Scenario};
use crate::diagnosis::check::Checker;
use crate::diagnosis::conformance::Conformance;
use crate::diagnosis::stalls::StallFinder;
use crate::model::event::Event;
use crate::model::exchange::Timestamp;
use crate::model::traffic::{Traffic, Transcript};
use crate::recording::{self, Header};

#[path = "../../../tests/cli/large_run.rs"]
mod large_run;

struct Rig {
    app: App,
    file: NamedTempFile,
    size: (u16, u16),
    now: Timestamp,
}

impl Rig {
    fn new(traffic: &Transcript, source: TrafficSource) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        let changes = traffic
            .resources
            .iter()
            .cloned()
            .map(|change| Event::Resource(change.into()));
        let events = traffic.exchanges().flat_map(Event::of).chain(changes);
        recording::write(&mut file, &Header::new(Timestamp(1), true), events).unwrap();
        Self::of_file(file, source)
    }

    fn of_file(file: NamedTempFile, source: TrafficSource) -> Self {
        let recording = recording::open(file.path(), None).unwrap();
        let mut rig = Self {
            app: App::new(recording, source),
            file,
            size: (80, 24),
            now: Timestamp(0),
        };
        rig.check(None);
        rig
    }

    fn check(&mut self, now: Option<Timestamp>) {
        let conformance = Conformance::new(Default::default(), Default::default());
        let (mut checker, mut stalls) = (
            Checker::new(conformance, Vec::new()),
            StallFinder::default(),
        );
        let found = Findings::check(&self.app.recording, &mut checker, &mut stalls, now);
        self.app.adopt(found);
    }

    fn of_text(recording: &str) -> Self {
        // The name is too long to stand beside the progress, so no picture has its random part.
        let mut file = NamedTempFile::with_prefix("the-recording-of-a-run").unwrap();
        file.write_all(recording.as_bytes()).unwrap();
        Self::of_file(file, TrafficSource::File)
    }

    /// Lets the large run go on until this second.
    fn advance_to(&mut self, second: usize) {
        let written = self.file.as_file().metadata().unwrap().len() as usize;
        self.file
            .write_all(&large_run::recording(second).as_bytes()[written..])
            .unwrap();
        let midnight = Timestamp::parse("2026-01-01T00:00:00Z").unwrap();
        self.now = midnight.plus(Duration::from_secs(second as u64));
        self.app.catch_up(self.now);
        self.check((!self.app.has_ended(self.now)).then_some(self.now));
    }

    fn selected_label(&self) -> &str {
        &self.app.findings.overview.activities[self.app.selected_activity().unwrap()].label
    }

    fn listening(traffic: &Transcript) -> Self {
        Self::new(
            traffic,
            TrafficSource::Proxy {
                instructions: vec!["export HTTPS_PROXY=http://127.0.0.1:8080".into()],
                environment: vec![("HTTPS_PROXY".into(), "http://127.0.0.1:8080".into())],
            },
        )
    }

    fn of_first_scenario() -> Self {
        let scenario = Scenario::open(scenario::FIRST).unwrap();
        let mut traffic = scenario
            .calls
            .iter()
            .fold(Transcript::default(), |traffic, call| {
                let sent = if call.body.is_null() {
                    String::new()
                } else {
                    call.body.to_string()
                };
                traffic.call(
                    &call.request,
                    &sent,
                    call.status.unwrap_or(200),
                    &call.response.to_string(),
                )
            });
        traffic.resources.extend(scenario.changes());
        let mut rig = Self::listening(&traffic);
        rig.press("1");
        rig
    }

    /// Returns the last key's effect.
    fn press(&mut self, keys: &str) -> Option<LoopEffect> {
        let codes = keys.chars().map(|key| match key {
            '\n' => KeyCode::Enter,
            '\x1b' => KeyCode::Esc,
            key => KeyCode::Char(key),
        });
        codes.fold(None, |_, code| {
            self.screen();
            self.app.handle(Input::Key(code.into()))
        })
    }

    fn screen(&mut self) -> String {
        self.app.catch_up(self.now);
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal
            .draw(|frame| view::draw(frame, &mut self.app))
            .unwrap();
        match self.size {
            // The test backend cannot print a screen of no width.
            (0, _) => String::new(),
            _ => terminal.backend().to_string(),
        }
    }
}

#[test]
fn each_view_as_a_picture() {
    for (name, keys) in [
        ("evidence", "n"),
        ("findings", "2"),
        ("resources", "3"),
        ("help", "?"),
        ("timing", "h"),
        ("comparison", "mkm"),
    ] {
        let mut rig = Rig::of_first_scenario();
        rig.press(keys);
        insta::assert_snapshot!(name, rig.screen());
    }
    let mut rig = Rig::of_first_scenario();
    rig.size = (160, 30);
    rig.press("n");
    insta::assert_snapshot!("wide", rig.screen());
    insta::assert_snapshot!("empty", Rig::listening(&Transcript::default()).screen());
}

#[test]
fn each_question_of_an_operator_takes_at_most_three_keys() {
    for run in ["kubernetes-failures", "vault-refusals"] {
        let path = format!(
            "{}/tests/runs/recorded-{run}/recording.jsonl.gz",
            env!("CARGO_MANIFEST_DIR")
        );
        for size in [(80, 24), (160, 50)] {
            let questions = [
                ("Why did it fail?", ""),
                ("What did it send?", "\n"),
                ("What did it get back?", "\nl"),
                ("What is slow?", "4o"),
            ];
            let screens = questions.map(|(question, keys)| {
                let file = NamedTempFile::new().unwrap();
                std::fs::copy(&path, &file).unwrap();
                let mut rig = Rig::of_file(file, TrafficSource::File);
                rig.size = size;
                rig.press(keys);
                // The first line has the temporary file's name.
                format!("{question}\n{}", rig.screen().split_once('\n').unwrap().1)
            });
            insta::assert_snapshot!(format!("{run}-{}", size.0), screens.join("\n"));
        }
    }
}

#[test]
fn a_large_apply_as_pictures() {
    let mut rig = Rig::of_text(&large_run::recording(0));
    let mut pictures = [(80, 24), (120, 35)].map(|size| (size, String::new()));
    for (title, second, keys) in [
        ("Under way", Some(20), ""),
        ("One resource has stalled", Some(95), ""),
        ("At the end", Some(200), ""),
        ("A module, unfolded", None, "Gkk "),
        ("The findings", None, "2"),
        ("The timeline", None, "4"),
        ("The totals", None, "5"),
    ] {
        if let Some(second) = second {
            rig.advance_to(second);
        }
        rig.press(keys);
        for (size, text) in &mut pictures {
            rig.size = *size;
            *text += &format!("{title}\n{}\n", rig.screen());
        }
    }
    for ((columns, rows), text) in pictures {
        insta::assert_snapshot!(format!("large-{columns}x{rows}"), text);
    }
}

#[test]
fn the_selection_follows_what_needs_attention_until_the_user_moves() {
    let mut rig = Rig::of_text(&large_run::recording(0));
    rig.advance_to(5);
    rig.press("43");
    assert_eq!(rig.selected_label(), "module.network.acme_subnet.this[2]");
    rig.advance_to(10);
    assert_eq!(rig.selected_label(), "module.network.acme_subnet.this[7]");
    rig.press("j");
    rig.advance_to(60);
    assert_eq!(rig.selected_label(), "module.network.acme_subnet.this[8]");
}

#[test]
fn units_fold_around_their_modules_and_a_filter_looks_inside() {
    let lines = large_run::recording(20);
    let in_units = lines.lines().map(|line| {
        let unit = if line.contains("acme_zone") {
            "shared"
        } else {
            "live/shop"
        };
        line.replace(r#""address":"#, &format!(r#""unit":"{unit}","address":"#)) + "\n"
    });
    let mut rig = Rig::of_text(&String::from_iter(in_units));
    assert!(rig.screen().contains("+ shared  4 data sources"));
    rig.press("G\n");
    assert!(rig.screen().contains("  + module.network  4 data sources"));
    assert!(!rig.screen().contains("┃      data.acme_zone.this[3]"));
    rig.press("/zone\n");
    assert!(rig.screen().contains("┃      data.acme_zone.this[3]"));
    assert!(rig.screen().contains("zone: 4 of 24"));
}

#[test]
fn a_row_of_the_totals_leads_to_its_exchanges() {
    let mut rig = Rig::of_text(&large_run::recording(5));
    rig.press("5/POST\n\n");
    assert!(
        rig.screen()
            .contains("method:POST path:/v1/subnets: 4 of 7")
    );
    rig.press("\x1b");
    assert!(rig.screen().contains("By resource type"));
}

#[test]
fn a_large_number_keeps_its_digits() {
    let mut rig = Rig::of_text(&large_run::recording(4));
    rig.size = (120, 50);
    rig.press("1ggl");
    assert!(
        rig.screen()
            .contains(&format!(r#""serial": {}"#, large_run::LARGE_NUMBER))
    );
}

#[test]
fn a_filter_narrows_the_list_and_a_bad_one_says_why() {
    let mut rig = Rig::of_first_scenario();
    rig.press("/-method:GET\n");
    assert!(rig.screen().contains("-method:GET: 1 of 5"));
    rig.press("\x1b/stat:4\n");
    assert!(rig.screen().contains("no field `stat:`"));
}

#[test]
fn repeats_unfold_and_a_body_folds_and_is_searched() {
    let mut rig = Rig::of_first_scenario();
    assert!(rig.screen().contains("×3"));
    rig.press("k ");
    assert!(!rig.screen().contains("×3"));
    rig.press("g\n/hostnet\n ");
    assert!(rig.screen().contains("\"hostNetwork\": { … (folded)"));
}

#[test]
fn the_list_follows_the_tail_until_the_user_moves_away() {
    let mut rig = Rig::of_first_scenario();
    let arrive = |rig: &mut Rig, id| {
        writeln!(rig.file, r#"{{"kind":"request","id":{id},"time":"2026-01-01T00:00:00Z","method":"PUT","url":"https://a.test/{id}"}}"#).unwrap();
        rig.screen();
        rig.app.rows.selected().unwrap().0
    };
    assert_eq!(arrive(&mut rig, 6), 6);
    rig.press("k");
    assert_eq!(arrive(&mut rig, 7), 5);
    rig.press("G");
    assert_eq!(arrive(&mut rig, 8), 8);
}

#[test]
fn a_click_selects_a_row_to_copy_or_save() {
    let mut rig = Rig::of_first_scenario();
    rig.screen();
    let kind = MouseEventKind::Down(MouseButton::Left);
    rig.app.handle(Input::Mouse(MouseEvent {
        kind,
        column: 9,
        row: 3,
        modifiers: KeyModifiers::NONE,
    }));
    assert!(
        matches!(rig.press("c"), Some(LoopEffect::Copy(text)) if text.starts_with("curl -X POST"))
    );
    let existing = rig.file.path().display().to_string();
    assert!(
        rig.app
            .save(&existing, b"x")
            .unwrap_err()
            .contains("already exists")
    );
}

#[test]
fn hostile_text_and_any_size_leave_the_screen_whole() {
    let hostile = "\x1b[2J\u{202e}界界界\u{0}";
    let traffic = Transcript::default().call(
        &format!("PUT https://a.test/{}/end", hostile.repeat(30)),
        hostile,
        400,
        &hostile.repeat(30),
    );
    let mut rig = Rig::listening(&traffic);
    assert!(rig.screen().contains("/end"));
    rig.press("n");
    assert!(rig.screen().contains("000000 1b 5b 32 4a"));
    for size in [(0, 0), (1, 1), (3, 5), (20, 7), (141, 4), (300, 90)] {
        rig.size = size;
        for key in "nl2j3 5\n\x1b?x1/a\x1bzz\x1b".chars() {
            rig.press(&key.to_string());
            assert!(!rig.screen().contains(['\x1b', '\u{202e}', '\0']));
        }
    }
}
