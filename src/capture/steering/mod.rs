//! Leads the connections of a provider that would go round the proxy through it.
//!
//! The kernel holds each of its `connect` calls, and we answer with a socket that is already
//! connected to the proxy, and through that to the server. In any doubt the call goes on as it was.

mod resolver;
mod seal;
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod seccomp;

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::capture::interception::SteeringScope;
use crate::capture::process::environment::is_infrastructure;
use crate::capture::proxy::Access;
pub use seal::Seal;

/// The provider's own time-out cannot end a call that is held.
const SLOW_SERVER: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
pub struct Course {
    /// The programs that it starts have the filter too, and are left alone.
    pub process: u32,
    pub instance: String,
    pub scope: SteeringScope,
    pub proxy: Access,
    /// In a replay, no connection may reach a server.
    pub is_offline: bool,
}

/// Holds the `connect` calls of one process and all that it starts. Should every copy of it be
/// closed while one of those lives, each such call fails.
pub struct ConnectFilter {
    listener: OwnedFd,
    course: OnceLock<Course>,
}

/// What becomes of one call.
enum Answer {
    Unchanged,
    /// This socket takes the place of the caller's.
    Connected(OwnedFd),
    Refused,
}

/// What a call under a seal is about to do.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
enum Intent {
    ConnectTcp(SocketAddr),
    ConnectUdp(SocketAddr),
    /// To connect or to send to a Unix socket.
    Reach(PathBuf),
    Bind(PathBuf),
    /// With what the socket's descriptor links to.
    Listen(PathBuf),
    /// It names no other end, or only the kernel.
    Harmless,
    Other,
}

impl ConnectFilter {
    /// The process is not steered until it has a course.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Arc<Self>)> {
        let (child, listener) = seccomp::spawn(command)?;
        let course = OnceLock::new();
        let filter = Arc::new(Self { listener, course });
        filter.clone().serve();
        Ok((child, filter))
    }

    pub fn set_course(&self, course: Course) -> io::Result<()> {
        seccomp::ensure_readable(course.process)?;
        self.course.get_or_init(|| course);
        Ok(())
    }

    /// Carries on for a host that has gone, until the filter is no longer in use.
    pub fn resume(listener: OwnedFd, course: Course) -> JoinHandle<()> {
        if seccomp::is_in_use(listener.as_fd()) {
            seccomp::repeat_held_calls(course.process);
        }
        let course = course.into();
        Arc::new(Self { listener, course }).serve()
    }

    pub fn listener(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }

    pub fn is_in_use(&self) -> bool {
        seccomp::is_in_use(self.listener())
    }

    fn serve(self: Arc<Self>) -> JoinHandle<()> {
        thread::spawn(move || {
            while let Some(call) = seccomp::next_call(self.listener()) {
                let steered = self.course.get().and_then(|course| {
                    let server = call.server(course.process)?;
                    course.covers(server).then(|| (course.clone(), server))
                });
                let own = self.clone();
                let is_taken = steered.is_some_and(|(course, server)| {
                    let steer = move || {
                        call.answer(own.listener(), course.steer(server), course.is_offline)
                    };
                    thread::Builder::new().spawn(steer).is_ok()
                });
                if !is_taken {
                    call.answer(self.listener(), Answer::Unchanged, false);
                }
            }
        })
    }
}

impl Course {
    fn covers(&self, server: SocketAddr) -> bool {
        let is_in_scope = self.scope == SteeringScope::Everywhere || server.ip().is_loopback();
        is_in_scope && server != self.proxy.address && !is_infrastructure(server)
    }

    /// If the server cannot be reached, the provider tries for itself and gets the true error. Go needs
    /// that to fall back from `::1` to `127.0.0.1`.
    fn steer(&self, server: SocketAddr) -> Answer {
        match open_tunnel(&self.proxy, &self.instance, server) {
            Ok(stream) => Answer::Connected(stream.into()),
            Err(_) if self.is_offline => Answer::Refused,
            Err(_) => Answer::Unchanged,
        }
    }
}

fn open_tunnel(proxy: &Access, user: &str, server: SocketAddr) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect_timeout(&proxy.address, SLOW_SERVER)?;
    stream.write_all(proxy.steered_request(user, server).as_bytes())?;
    stream.set_read_timeout(Some(SLOW_SERVER))?;
    // A byte at a time, because what follows the head is the provider's.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    stream.set_read_timeout(None)?;
    match head.starts_with(b"HTTP/1.1 200") {
        true => Ok(stream),
        false => Err(io::ErrorKind::ConnectionRefused.into()),
    }
}
