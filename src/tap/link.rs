//! The socket over which wrappers and hosts report to the hub, one JSON line a message.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::proxy::Access;
use crate::resource::{Provider, ResourceChange};

/// In the hub's folder.
pub const SOCKET: &str = "hub";
pub const OPTIONS_FILE: &str = "options.json";
/// A hub that is stuck for longer must not hold up the apply.
const PATIENCE: Duration = Duration::from_secs(2);
/// Room for the messages that gather. The system may give less.
const BUFFER_SIZE: usize = 1 << 20;

/// What the hub leaves in its folder for wrappers and hosts.
#[derive(Serialize, Deserialize)]
pub struct Options {
    pub proxy: Access,
    pub ca_folder: PathBuf,
    /// `--force-tap`.
    pub is_forced: bool,
}

impl Options {
    pub fn read(hub: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(
            hub.join(OPTIONS_FILE),
        )?)?)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Something is left untapped. The user is told before Terraform starts.
    Notice(String),
    /// A provider process was given an overlay of these kubeconfigs.
    Kubeconfig {
        instance: String,
        files: Vec<PathBuf>,
    },
    Provider(Provider),
    /// A call has begun. Any secrets in it must be known before its requests come.
    Began(Box<ResourceChange>),
    Ended(Box<ResourceChange>),
    /// What the configuration of a command that is about to start declares sensitive.
    Sensitive(crate::sensitive::Sensitive),
}

impl Message {
    /// Whether the hub acknowledges it, and the sender waits for that.
    pub fn is_awaited(&self) -> bool {
        !matches!(self, Self::Provider(_) | Self::Began(_) | Self::Ended(_))
    }
}

/// Falls silent after its first failure.
pub struct Link(Mutex<Option<UnixStream>>);

impl Link {
    pub fn open(hub: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(hub.join(SOCKET))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let _ = rustix::net::sockopt::set_socket_send_buffer_size(&stream, BUFFER_SIZE);
        Ok(Self(Mutex::new(Some(stream))))
    }

    pub fn silent() -> Self {
        Self(Mutex::new(None))
    }

    pub fn send(&self, message: &Message) {
        let mut line = Vec::with_capacity(4 << 10);
        let _ = serde_json::to_writer(&mut line, message);
        line.push(b'\n');
        self.0.lock().take_if(|stream| {
            let mut acknowledgement = [0];
            let awaited = usize::from(message.is_awaited());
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
