use std::io::Write;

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
use crate::model::event::Event;
use crate::model::exchange::Timestamp;
use crate::model::traffic::{Traffic, Transcript};
use crate::recording::{self, Header};

struct Rig {
    app: App,
    file: NamedTempFile,
    size: (u16, u16),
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
        let report = Checker::new(
            Conformance::new(Default::default(), Default::default()),
            Vec::new(),
        )
        .report(&recording, true);
        let mut app = App::new(recording, source);
        app.adopt(Findings::new(report, true));
        Self {
            app,
            file,
            size: (80, 24),
        }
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
        self.app.catch_up(Timestamp(0));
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
        for key in "nl2j3?x1/a\x1bzz\x1b".chars() {
            rig.press(&key.to_string());
            assert!(!rig.screen().contains(['\x1b', '\u{202e}', '\0']));
        }
    }
}
