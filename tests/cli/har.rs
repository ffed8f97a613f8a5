//! Traffic written out as a HAR file, and what `check` says of it.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[derive(Clone, Default)]
pub struct Har(Vec<Value>);

impl Har {
    /// Adds `"POST https://..."` with its body and its answer.
    pub fn call(
        mut self,
        line: &str,
        sent: impl ToString,
        status: u16,
        returned: impl ToString,
    ) -> Self {
        let (method, url) = line.split_once(' ').unwrap();
        self.0.push(json!({
            "startedDateTime": format!("2026-01-01T00:{:02}:{:02}Z", self.0.len() / 60, self.0.len() % 60),
            "time": 20,
            "request": {"method": method, "url": url, "headers": [], "postData": {"text": sent.to_string()}},
            "response": {"status": status, "headers": [], "content": {"text": returned.to_string()}},
        }));
        self
    }

    /// Adds a header to the last request.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.header_on("request", name, value)
    }

    pub fn header_on(mut self, side: &str, name: &str, value: &str) -> Self {
        let headers = self.0.last_mut().unwrap()[side]["headers"]
            .as_array_mut()
            .unwrap();
        headers.push(json!({"name": name, "value": value}));
        self
    }

    /// Replaces the last request's body.
    pub fn binary(mut self, content: &[u8]) -> Self {
        use base64::prelude::{BASE64_STANDARD, Engine};
        self.0.last_mut().unwrap()["request"]["postData"] =
            json!({"text": BASE64_STANDARD.encode(content), "encoding": "base64"});
        self
    }

    pub fn text(&self) -> String {
        format!(
            "{:#}",
            json!({"log": {"version": "1.2", "entries": self.0}})
        )
    }
}

impl Sandbox {
    pub fn check(&self, har: &Har, args: &[&str]) -> Value {
        self.write("t.har", har.text());
        self.run(&[&["check", "t.har", "--format", "json"], args].concat())
            .json()
    }
}

/// Each finding as `severity rule pointer`, with `-` for no pointer.
pub fn findings(report: &Value) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|f| {
        ["severity", "rule", "pointer"]
            .map(|key| f[key].as_str().unwrap_or("-"))
            .join(" ")
    })
    .collect()
}

pub const NONE: [&str; 0] = [];

#[test]
fn a_field_of_another_type_does_not_cost_the_file() {
    let sandbox = Sandbox::new();
    let request = json!({"method": "POST", "url": "https://api.test/a", "bodySize": "n/a", "headers": [{"name": "X-Try", "value": 2}], "postData": {"params": [{"name": "e", "value": {"k": 1}}]}});
    sandbox.write("a.har", json!({"log": {"entries": [{"time": "5", "timings": [], "request": request, "response": {"status": "201", "statusText": 0}}]}}).to_string());
    let shown = sandbox
        .run(&["show", "a.har", "1", "--format", "json"])
        .expect(0)
        .json();
    assert_eq!(shown["status"], 201);
}
