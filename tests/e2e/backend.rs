//! A server for Terraform's http backend, which also serves files, with and without TLS.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::peers::{Api, read_body, read_head, send, serve_tcp};
use crate::support::Sandbox;

pub struct Backend {
    pub plain: SocketAddr,
    /// Its certificate is for `api.test` and `127.0.0.1`.
    pub secure: Api,
    pub files: Sandbox,
    stored: Arc<Mutex<Stored>>,
}

#[derive(Default)]
struct Stored {
    state: Vec<u8>,
    lock: Option<Vec<u8>>,
}

impl Backend {
    pub fn start() -> Self {
        let (files, stored) = (Sandbox::new(), Arc::<Mutex<Stored>>::default());
        let (root, shared) = (files.path(""), stored.clone());
        let plain = serve_tcp("127.0.0.1:0", move |mut stream| {
            while let Some(head) = read_head(&mut stream) {
                answer(&head, &mut stream, &root, &shared);
            }
        });
        let (root, shared) = (files.path(""), stored.clone());
        let secure = Api::start(move |head, stream| answer(head, stream, &root, &shared));
        Self {
            plain,
            secure,
            files,
            stored,
        }
    }

    pub fn is_locked(&self) -> bool {
        self.stored.lock().unwrap().lock.is_some()
    }

    /// The type and name of each instance in the state, sorted.
    pub fn resources(&self) -> Vec<String> {
        let state = &self.stored.lock().unwrap().state;
        let state: Value = serde_json::from_slice(state).unwrap_or_default();
        let mut names = Vec::new();
        for resource in state["resources"].as_array().into_iter().flatten() {
            let name = ["type", "name"].map(|key| resource[key].as_str().unwrap());
            for instance in resource["instances"].as_array().unwrap() {
                let status = instance["status"].as_str().map(|own| format!(" ({own})"));
                names.push(name.join(".") + &status.unwrap_or_default());
            }
        }
        names.sort();
        names
    }
}

fn answer(head: &str, stream: &mut (impl Read + Write), root: &Path, stored: &Mutex<Stored>) {
    let body = read_body(head, stream);
    let mut words = head.split([' ', '?']);
    let mut stored = stored.lock().unwrap();
    let (status, body) = match (words.next().unwrap(), words.next().unwrap()) {
        ("GET", "/state") => (200, stored.state.clone()),
        ("POST", "/state") => {
            stored.state = body;
            (200, Vec::new())
        }
        ("LOCK", _) => match stored.lock.clone() {
            Some(holder) => (423, holder),
            None => (200, stored.lock.insert(body).clone()),
        },
        ("UNLOCK", _) => (200, stored.lock.take().unwrap_or_default()),
        // S3's list of workspaces.
        ("GET", "/bucket") => (200, b"<ListBucketResult/>".to_vec()),
        (_, path) => {
            std::fs::read(root.join(&path[1..])).map_or((404, Vec::new()), |file| (200, file))
        }
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    send(stream, [head.as_bytes(), &body].concat());
}
