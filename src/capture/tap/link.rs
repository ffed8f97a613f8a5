//! The socket over which wrappers and hosts report to the hub, one JSON line a message.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::capture::interception::Decision;
use crate::capture::process::marks::TerraformCommand;
use crate::model::event::{Gap, Notice};
use crate::model::resource::Removal;
use crate::model::resource::{Provider, ResourceChange};

/// In the hub's folder.
pub const SOCKET: &str = "hub";
/// Starts the line of a message that the hub must acknowledge, even if it cannot read it.
pub const AWAITED: u8 = b' ';
/// Room for the messages that gather. The system may give less.
const BUFFER_SIZE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum HubMessage {
    /// The user is told at once.
    Notice(Notice),
    /// A wrapper was called.
    Invoked(Invoked),
    /// This process is about to become a launcher. The user is told the text if it never hands over.
    Launcher(u32, String),
    /// That launcher has reached a wrapper, which speaks for the command from here on.
    HandedOver(u32),
    /// A Terraform that is too old for the tap works in this folder.
    TooOld(PathBuf),
    /// A host's first message, and its last. A link that closes between them has lost its host.
    HostBegan,
    HostFinished,
    /// Until this comes, the instance is tunnelled.
    Decided {
        instance: String,
        source: String,
        process: Option<u32>,
        decision: Decision,
    },
    Provider(Provider),
    /// A call has begun. Any secrets in it must be known before its requests come.
    Began(Box<ResourceChange>),
    Ended(Box<ResourceChange>),
    Removal(Removal),
    /// What the configuration of a command that is about to start declares sensitive.
    Sensitive(crate::model::sensitive::Sensitive),
    /// This process is about to become a Terraform that sends values whose marks the tap will not
    /// see. The error says why they will not be known afterwards either.
    Untapped(u32, Result<TerraformCommand, String>),
}

/// From the one that shows the least of a run to the one that shows the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Invoked {
    Terragrunt,
    /// Terraform, with the user's own settings, in a command such as `init`.
    WithoutProviders,
    Terraform,
}

impl HubMessage {
    /// Says that some of Terraform's calls are missing from the recording.
    pub fn loss(what: &str) -> Self {
        let message =
            format!("WARNING: the recording is incomplete, and so are the findings: {what}");
        Self::Notice(Notice::of_gap(Gap::Records, message))
    }

    /// Whether the hub acknowledges it, and the sender waits for that.
    pub fn is_awaited(&self) -> bool {
        matches!(
            self,
            Self::Notice(Notice {
                gap: Some(Gap::Traffic),
                ..
            }) | Self::Invoked(_)
                | Self::Sensitive(_)
                | Self::Untapped(..)
        )
    }
}

/// A sender waits for a hub that is behind, as the providers' requests do, so that no report is lost
/// and none comes after the requests that hold its secrets. Only the hub's death ends a link.
pub struct HubLink(Mutex<Option<UnixStream>>);

impl HubLink {
    pub fn open(hub: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(hub.join(SOCKET))?;
        let _ = rustix::net::sockopt::set_socket_send_buffer_size(&stream, BUFFER_SIZE);
        Ok(Self(Mutex::new(Some(stream))))
    }

    pub fn silent() -> Self {
        Self(Mutex::new(None))
    }

    pub fn send(&self, message: &HubMessage) {
        let mut line = Vec::with_capacity(4 << 10);
        line.extend(message.is_awaited().then_some(AWAITED));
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

    pub fn say(&self, message: String) {
        self.send(&HubMessage::Notice(Notice::now(message)));
    }

    pub fn say_untapped(&self, what: &str, why: &anyhow::Error) {
        self.say(untapped_notice(what, why));
    }

    pub fn say_unproxied(&self, what: &str, why: &anyhow::Error) {
        let message = format!("the traffic of {what} is not recorded: {why:#}");
        self.send(&HubMessage::Notice(Notice::of_gap(Gap::Traffic, message)));
    }
}

pub fn untapped_notice(what: &str, why: &anyhow::Error) -> String {
    format!("the configuration of {what} is not recorded, only its traffic: {why:#}")
}
