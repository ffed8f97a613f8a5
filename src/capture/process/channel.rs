//! Messages between two of our own processes, with open files attached.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use parking_lot::Mutex;
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Room for the files of one message.
const ATTACHMENTS: usize = rustix::cmsg_space!(ScmRights(8));

pub struct Channel {
    socket: UnixStream,
    sending: Mutex<()>,
}

impl Channel {
    /// Starts this program again under `name`. It gets its end from `to_parent`.
    pub fn to_child(name: &str, prepare: impl FnOnce(&mut Command)) -> io::Result<(Self, Child)> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(std::env::current_exe()?);
        prepare(command.arg0(name).stdin(OwnedFd::from(theirs)));
        let (child, channel) = (command.spawn()?, Self::new(ours));
        channel.send(&(), &[io::stdin().as_fd()]);
        Ok((channel, child))
    }

    /// The channel arrives as standard input, and its first message brings the real one.
    pub fn to_parent() -> Option<Self> {
        let channel = Self::new(io::stdin().as_fd().try_clone_to_owned().ok()?.into());
        let ((), files) = channel.receive()?;
        rustix::stdio::dup2_stdin(files.first()?).ok()?;
        Some(channel)
    }

    fn new(socket: UnixStream) -> Self {
        Self {
            socket,
            sending: Mutex::default(),
        }
    }

    /// A peer that has gone is noticed by `receive`.
    pub fn send(&self, message: &impl Serialize, files: &[BorrowedFd]) {
        let body = serde_json::to_vec(message).unwrap_or_default();
        let mut space = [MaybeUninit::uninit(); ATTACHMENTS];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() {
            attached.push(SendAncillaryMessage::ScmRights(files));
        }
        let length = body.len().to_ne_bytes();
        let parts = [IoSlice::new(&length), IoSlice::new(&body)];
        let _turn = self.sending.lock();
        let send = || sendmsg(&self.socket, &parts, &mut attached, SendFlags::empty());
        if let Ok(sent) = retry_on_intr(send) {
            let rest = body.get(sent.saturating_sub(length.len())..);
            let _ = (&self.socket).write_all(rest.unwrap_or_default());
        }
    }

    /// `None` once the peer has gone.
    pub fn receive<T: DeserializeOwned>(&self) -> Option<(T, Vec<OwnedFd>)> {
        let mut space = [MaybeUninit::uninit(); ATTACHMENTS];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        let mut length = [0; size_of::<usize>()];
        let received = retry_on_intr(|| {
            let parts = &mut [IoSliceMut::new(&mut length)];
            recvmsg(&self.socket, parts, &mut attached, RecvFlags::empty())
        });
        (&self.socket)
            .read_exact(&mut length[received.ok()?.bytes..])
            .ok()?;
        let mut files = Vec::new();
        for attachment in attached.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = attachment {
                files.extend(rights.filter(|file| fcntl_setfd(file, FdFlags::CLOEXEC).is_ok()));
            }
        }
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.socket).read_exact(&mut body).ok()?;
        Some((serde_json::from_slice(&body).ok()?, files))
    }
}
