//! Linux's side of steering, as `seccomp_unotify(2)` describes it.
#![allow(
    unsafe_code,
    reason = "the crates for this need libseccomp, and tfwire is one static file"
)]

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command};

use super::Answer;

/// The first that can put a file into the process.
const FIRST_KERNEL: [u32; 2] = [5, 9];

/// A filter and the ban on new privileges belong to a thread. So one is made to have them, and to
/// hand them down to the process.
pub fn spawn(command: &mut Command) -> io::Result<(Child, OwnedFd)> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let version = release
        .split(['.', '-'])
        .map_while(|part| part.parse::<u32>().ok());
    if version.lt(FIRST_KERNEL) {
        return Err(io::Error::other("that needs Linux 5.9"));
    }
    std::thread::scope(|scope| {
        let spawning = scope.spawn(|| {
            let listener = install_filter().map_err(|error| match error.raw_os_error() {
                Some(libc::EBUSY) => {
                    io::Error::other("another program already intercepts its system calls")
                }
                _ => io::Error::other(format!("seccomp is not available: {error}")),
            })?;
            Ok((command.spawn()?, listener))
        });
        spawning.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    })
}

/// A program for another architecture may have that number for another call, which then goes on unchanged.
fn install_filter() -> io::Result<OwnedFd> {
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut steps = [
        // The call's number comes first in `seccomp_data`.
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(
            libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
            1,
            libc::SYS_connect as u32,
        ),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // Without the second, older kernels slow the process down as they would a sandbox.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` and its steps outlive the call, and a result that is not negative is a new descriptor.
    unsafe {
        let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused);
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        match libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) {
            ..0 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

pub fn ensure_readable(process: u32) -> io::Result<()> {
    let opened = File::open(format!("/proc/{process}/mem")).map(drop);
    opened.map_err(|error| io::Error::other(format!("its memory cannot be read: {error}")))
}

/// One `connect` that is held.
#[derive(Clone, Copy)]
pub struct HeldConnect(libc::seccomp_notif);

/// `None` once no process has the filter.
pub fn next_call(listener: BorrowedFd) -> Option<HeldConnect> {
    while poll(listener, -1) & (libc::POLLHUP | libc::POLLNVAL) == 0 {
        // SAFETY: the kernel wants this structure of integers zeroed, and writes no more than it.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // It fails if a signal has ended the call since.
        if poll(listener, 0) & libc::POLLIN != 0
            && control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
        {
            return Some(HeldConnect(call));
        }
    }
    None
}

pub fn is_in_use(listener: BorrowedFd) -> bool {
    poll(listener, 0) & libc::POLLHUP == 0
}

/// A call that a killed host had taken would wait for good. A signal makes it start again, and Go
/// sends this one to its own threads all the time.
pub fn repeat_held_calls(process: u32) {
    let threads = fs::read_dir(format!("/proc/{process}/task"));
    for entry in threads.into_iter().flatten().flatten() {
        if let Ok(thread) = entry.file_name().to_string_lossy().parse::<libc::pid_t>() {
            // SAFETY: no memory is passed.
            unsafe { libc::syscall(libc::SYS_tgkill, process, thread, libc::SIGURG) };
        }
    }
}

impl HeldConnect {
    /// Where it connects to, if it is for TCP and from that process.
    pub fn server(self, process: u32) -> Option<SocketAddr> {
        let thread = format!("/proc/{process}/task/{}", self.0.pid);
        let (thread, [socket, address, length, ..]) = (Path::new(&thread), self.0.data.args);
        let mut protocol = [0; 32];
        let socket = thread.join(format!("fd/{socket}"));
        rustix::fs::getxattr(socket, "system.sockprotoname", &mut protocol[..]).ok()?;
        // Go tries Multipath TCP only if it is told to.
        protocol.starts_with(b"TCP").then_some(())?;
        let mut bytes = [0; size_of::<libc::sockaddr_in6>()];
        let length = bytes.len().min(length as usize);
        let memory = File::open(thread.join("mem")).ok()?;
        memory.read_exact_at(&mut bytes[..length], address).ok()?;
        socket_address(&bytes[..length])
    }

    pub fn answer(self, listener: BorrowedFd, answer: Answer) {
        let (error, flags) = match answer {
            Answer::Connected(stream) if self.replace_socket(listener, &stream).is_some() => (0, 0),
            Answer::Refused => (-libc::ECONNREFUSED, 0),
            _ => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        };
        let mut response = libc::seccomp_notif_resp {
            id: self.0.id,
            val: 0,
            error,
            flags,
        };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn replace_socket(self, listener: BorrowedFd, stream: &TcpStream) -> Option<()> {
        let socket = self.0.data.args[0];
        let about = fs::read_to_string(format!("/proc/{}/fdinfo/{socket}", self.0.pid)).ok()?;
        let flags = about.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let flags = i32::from_str_radix(flags.trim(), 8).ok()?;
        stream.set_nonblocking(flags & libc::O_NONBLOCK != 0).ok()?;
        let mut addition = libc::seccomp_notif_addfd {
            id: self.0.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: stream.as_raw_fd() as u32,
            newfd: socket as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition).then_some(())
    }
}

/// From a `sockaddr_in` or a `sockaddr_in6`.
fn socket_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (&[f0, f1, p0, p1], rest) = bytes.split_first_chunk()?;
    let ip = match i32::from(u16::from_ne_bytes([f0, f1])) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some((ip.to_canonical(), u16::from_be_bytes([p0, p1])).into())
}

/// The events, after waiting for at most so many milliseconds.
fn poll(listener: BorrowedFd, time: i32) -> i16 {
    let mut asked = libc::pollfd {
        fd: listener.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: there is one such structure.
    unsafe { libc::poll(&raw mut asked, 1, time) };
    asked.revents
}

/// Returns whether it succeeded.
fn control<T>(listener: BorrowedFd, request: libc::Ioctl, argument: &mut T) -> bool {
    loop {
        // SAFETY: each caller passes the structure that its request takes.
        if unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) } >= 0
        {
            return true;
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return false;
        }
    }
}
