//! The socket over which wrappers and hosts report to the hub, one JSON line a message.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::resource::{Provider, ResourceChange};

/// In the hub's folder.
pub const SOCKET: &str = "hub";
pub const ACCESS_FILE: &str = "proxy.json";
/// A hub that is stuck for longer must not hold up the apply.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub enum Message {
    Notice(String),
    Provider(Provider),
    /// A call has begun with secrets in it, which must be known before its requests come.
    Secrets(Box<ResourceChange>),
    Ended(Box<ResourceChange>),
}

/// Falls silent after its first failure.
pub struct Link(Mutex<Option<UnixStream>>);

impl Link {
    pub fn open(hub: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(hub.join(SOCKET))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self(Mutex::new(Some(stream))))
    }

    /// Secrets are acknowledged before this returns.
    pub fn send(&self, message: &Message) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.0.lock().take_if(|stream| {
            let mut acknowledgement = [0];
            let awaited = usize::from(matches!(message, Message::Secrets(_)));
            stream
                .write_all(&line)
                .and_then(|()| stream.read_exact(&mut acknowledgement[..awaited]))
                .is_err()
        });
    }

    pub fn say_untapped(&self, what: &str, why: &anyhow::Error) {
        self.send(&Message::Notice(format!(
            "the configuration of {what} is not recorded, only its traffic: {why:#}"
        )));
    }
}
