//! Headless Chromium, driven over WebDriver.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::lab::Server;
use crate::support::{Ran, Sandbox, free_port, wait_until};

/// WebDriver's codes for keys.
pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
pub const ESCAPE: char = '\u{e00c}';

pub struct Browser {
    _driver: Server,
    files: Sandbox,
    session: String,
}

impl Browser {
    pub fn start() -> Self {
        let (files, port) = (Sandbox::new(), free_port());
        let find = |name| which::which(name).expect("install chromium and chromium-driver");
        let mut command = files.command(find("chromedriver"));
        let driver = Server::start(
            "chromedriver",
            &files,
            command.arg(format!("--port={port}")),
            port,
        );
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ];
        // Chromium refuses to start as root with its sandbox.
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let capabilities = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"binary": find("chromium"), "args": args},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }}});
        let mut browser = Self {
            _driver: driver,
            files,
            session: format!("http://127.0.0.1:{port}/session"),
        };
        let session = browser.post("", capabilities);
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let mut curl = self.files.command("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--max-time",
            "300",
            "--json",
            &body.to_string(),
        ]);
        let answer = Ran::of(curl.arg(format!("{}{path}", self.session))).expect(0);
        answer.json()["value"].take()
    }

    /// Forgets the requests made before.
    pub fn open(&self, page: &Path) {
        self.post("/url", json!({"url": "about:blank"}));
        self.requests();
        self.post("/url", json!({"url": format!("file://{}", page.display())}));
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (css) => document.querySelector(css), $$ = (css) => [...document.querySelectorAll(css)]; return {expression}"
        );
        self.post("/execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub fn await_that(&self, expression: &str) {
        wait_until(expression, || self.evaluate(expression) == true);
    }

    pub fn press(&self, keys: impl IntoIterator<Item = char>) {
        let strokes = keys
            .into_iter()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": Value::from_iter(strokes)});
        self.post("/actions", json!({"actions": [keyboard]}));
    }

    /// Presses the mouse on the middle of one element, and lets go on that of another.
    #[track_caller]
    pub fn drag(&self, from: &str, to: &str) {
        let move_to = |css| {
            let origin = self.evaluate(&format!("$({})", json!(css)));
            json!({"type": "pointerMove", "origin": origin, "x": 0, "y": 0, "duration": 0})
        };
        let button = |kind| json!({"type": kind, "button": 0});
        let moves = [
            move_to(from),
            button("pointerDown"),
            move_to(to),
            button("pointerUp"),
        ];
        self.post(
            "/actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": moves}]}),
        );
    }

    #[track_caller]
    pub fn click(&self, css: &str) {
        self.evaluate(&format!(
            "$({}).scrollIntoView({{block: 'center'}})",
            json!(css)
        ));
        self.drag(css, css);
    }

    /// Saves a picture of the window, if `TFWIRE_SCREENSHOTS` names a folder.
    pub fn photograph(&self, name: &str) {
        if let Some(folder) = std::env::var_os("TFWIRE_SCREENSHOTS") {
            let command = json!({"cmd": "Page.captureScreenshot", "params": {}});
            let picture = self.post("/goog/cdp/execute", command);
            let picture = BASE64_STANDARD
                .decode(picture["data"].as_str().unwrap())
                .unwrap();
            std::fs::write(Path::new(&folder).join(format!("{name}.png")), picture).unwrap();
        }
    }

    /// A command of the DevTools protocol.
    pub fn emulate(&self, command: &str, parameters: Value) {
        let command = json!({"cmd": format!("Emulation.{command}"), "params": parameters});
        self.post("/goog/cdp/execute", command);
    }

    pub fn console(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"}))
    }

    /// The URLs asked for since the last call.
    pub fn requests(&self) -> Vec<String> {
        let log = self.post("/se/log", json!({"type": "performance"}));
        let events = log.as_array().unwrap().iter().map(|entry| {
            serde_json::from_str::<Value>(entry["message"].as_str().unwrap()).unwrap()["message"].take()
        });
        let sent = events.filter(|event| event["method"] == "Network.requestWillBeSent");
        sent.map(|event| {
            event["params"]["request"]["url"]
                .as_str()
                .unwrap()
                .to_owned()
        })
        .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let mut curl = self.files.command("curl");
        let _ = curl
            .args(["-s", "--max-time", "60", "-X", "DELETE", &self.session])
            .output();
    }
}
