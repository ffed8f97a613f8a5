//! Linux's side of steering, as `seccomp_unotify(2)` describes it.
#![allow(
    unsafe_code,
    reason = "the crates for this need libseccomp, and tfwire is one static file"
)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use libc::sock_filter;

use super::{Answer, Intent};

/// The first that can put a file into the process.
const FIRST_KERNEL: [u32; 2] = [5, 9];
/// Where `seccomp_data` has the call's number, and the address that `sendto` is given.
const NUMBER: u32 = 0;
const FIFTH_ARGUMENT: u32 = 16 + 4 * 8;

/// A filter and the ban on new privileges belong to a thread. So one is made to have them, and to
/// hand them down to the process.
pub fn spawn(command: &mut Command) -> io::Result<(Child, OwnedFd)> {
    std::thread::scope(|scope| {
        let spawning = scope.spawn(|| {
            // A program for another architecture may have that number for another call, which then goes on unchanged.
            let mut steps = vec![load(NUMBER)];
            steps.extend(if_call(libc::SYS_connect, libc::SECCOMP_RET_USER_NOTIF));
            steps.push(finish(libc::SECCOMP_RET_ALLOW));
            let listener = install_filter(steps)?;
            Ok((command.spawn()?, listener))
        });
        spawning.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    })
}

/// From now on, each call that can name a socket's address is held, in all that this thread starts too.
pub fn seal_this_thread() -> io::Result<OwnedFd> {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let strictest = if rustix::process::geteuid().is_root() {
        2
    } else {
        1
    };
    if scope
        .trim()
        .parse()
        .is_ok_and(|scope: u8| scope > strictest)
    {
        return Err(io::Error::other(
            "kernel.yama.ptrace_scope keeps it from reading its children's memory",
        ));
    }
    let mut steps = vec![load(NUMBER)];
    for call in [
        libc::SYS_connect,
        libc::SYS_bind,
        libc::SYS_listen,
        libc::SYS_sendmsg,
        libc::SYS_sendmmsg,
    ] {
        steps.extend(if_call(call, libc::SECCOMP_RET_USER_NOTIF));
    }
    // Its rings connect without a call. Those who use it fall back, as on an older kernel.
    let missing = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
    steps.extend(if_call(libc::SYS_io_uring_setup, missing));
    // `send` is `sendto` without an address, and too frequent to hold.
    steps.extend([
        jump(libc::SYS_sendto as u32, 0, 5),
        load(FIFTH_ARGUMENT),
        jump(0, 0, 2),
        load(FIFTH_ARGUMENT + 4),
        jump(0, 1, 0),
        finish(libc::SECCOMP_RET_USER_NOTIF),
        finish(libc::SECCOMP_RET_ALLOW),
    ]);
    install_filter(steps)
}

fn load(offset: u32) -> sock_filter {
    step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0)
}

/// Skips so many steps, by whether what was loaded is `value`.
fn jump(value: u32, if_equal: u8, if_not: u8) -> sock_filter {
    step(
        libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
        value,
        if_equal,
        if_not,
    )
}

fn finish(action: u32) -> sock_filter {
    step(libc::BPF_RET | libc::BPF_K, action, 0, 0)
}

fn if_call(number: libc::c_long, action: u32) -> [sock_filter; 2] {
    [jump(number as u32, 0, 1), finish(action)]
}

fn step(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    let code = code as u16;
    sock_filter { code, jt, jf, k }
}

fn install_filter(mut steps: Vec<sock_filter>) -> io::Result<OwnedFd> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let version = release
        .split(['.', '-'])
        .map_while(|part| part.parse::<u32>().ok());
    if version.lt(FIRST_KERNEL) {
        return Err(io::Error::other("that needs Linux 5.9"));
    }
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
            ..0 => Err(match io::Error::last_os_error() {
                error if error.raw_os_error() == Some(libc::EBUSY) => {
                    io::Error::other("another program already intercepts its system calls")
                }
                error => io::Error::other(format!("seccomp is not available: {error}")),
            }),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

pub fn ensure_readable(process: u32) -> io::Result<()> {
    let opened = File::open(format!("/proc/{process}/mem")).map(drop);
    opened.map_err(|error| io::Error::other(format!("its memory cannot be read: {error}")))
}

/// One system call that is held.
#[derive(Clone, Copy)]
pub struct HeldCall(libc::seccomp_notif);

/// `None` once no process has the filter.
pub fn next_call(listener: BorrowedFd) -> Option<HeldCall> {
    while poll(listener, -1) & (libc::POLLHUP | libc::POLLNVAL) == 0 {
        // SAFETY: the kernel wants this structure of integers zeroed, and writes no more than it.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // It fails if a signal has ended the call since.
        if poll(listener, 0) & libc::POLLIN != 0
            && control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
        {
            return Some(HeldCall(call));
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

impl HeldCall {
    /// Where it connects to, if it is for TCP and from that process.
    pub fn server(self, process: u32) -> Option<SocketAddr> {
        let thread = format!("/proc/{process}/task/{}", self.0.pid);
        match self.intent_of(Path::new(&thread))? {
            Intent::ConnectTcp(server) => Some(server),
            _ => None,
        }
    }

    pub fn thread(self) -> u32 {
        self.0.pid
    }

    /// `None` if that cannot be read.
    pub fn intent(self) -> Option<Intent> {
        self.intent_of(Path::new(&format!("/proc/{}", self.0.pid)))
    }

    /// `thread` is the caller's folder in `/proc`.
    fn intent_of(self, thread: &Path) -> Option<Intent> {
        let (call, arguments) = (libc::c_long::from(self.0.data.nr), self.0.data.args);
        let socket = thread.join(format!("fd/{}", arguments[0]));
        if call == libc::SYS_listen {
            return fs::read_link(socket).ok().map(Intent::Listen);
        }
        let memory = File::open(thread.join("mem")).ok()?;
        let (address, length) = match call {
            libc::SYS_connect | libc::SYS_bind => (arguments[1], arguments[2]),
            libc::SYS_sendto => (arguments[4], arguments[5]),
            libc::SYS_sendmsg => first_address(&memory, arguments[1], 1)?,
            _ => first_address(&memory, arguments[1], arguments[2] as u32)?,
        };
        let mut bytes = [0; size_of::<libc::sockaddr_un>()];
        let length = bytes.len().min(length as u32 as usize);
        if address == 0 || length == 0 {
            return Some(Intent::Harmless);
        }
        memory.read_exact_at(&mut bytes[..length], address).ok()?;
        let (family, rest) = bytes[..length].split_first_chunk()?;
        Some(match (i32::from(u16::from_ne_bytes(*family)), call) {
            (libc::AF_UNIX, libc::SYS_bind) => Intent::Bind(socket_path(rest)),
            (libc::AF_UNIX, _) => Intent::Reach(socket_path(rest)),
            (libc::AF_NETLINK, _) | (_, libc::SYS_bind) | (libc::AF_UNSPEC, libc::SYS_connect) => {
                Intent::Harmless
            }
            (_, libc::SYS_connect) => {
                let (server, mut protocol) = (socket_address(&bytes[..length])?, [0; 32]);
                rustix::fs::getxattr(socket, "system.sockprotoname", &mut protocol[..]).ok()?;
                // Go tries Multipath TCP only if it is told to.
                match protocol.first_chunk()? {
                    b"TCP" => Intent::ConnectTcp(server),
                    b"UDP" => Intent::ConnectUdp(server),
                    _ => Intent::Other,
                }
            }
            _ => Intent::Other,
        })
    }

    /// If its socket cannot be replaced, the call goes on as it was, unless it `is_sealed`.
    pub fn answer(self, listener: BorrowedFd, answer: Answer, is_sealed: bool) {
        let (error, flags) = match answer {
            Answer::Connected(own) if self.replace_socket(listener, &own).is_some() => (0, 0),
            Answer::Connected(_) if is_sealed => (-libc::ECONNREFUSED, 0),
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

    fn replace_socket(self, listener: BorrowedFd, own: &OwnedFd) -> Option<()> {
        let socket = self.0.data.args[0];
        let about = fs::read_to_string(format!("/proc/{}/fdinfo/{socket}", self.0.pid)).ok()?;
        let flags = about.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let flags = i32::from_str_radix(flags.trim(), 8).ok()?;
        rustix::io::ioctl_fionbio(own, flags & libc::O_NONBLOCK != 0).ok()?;
        let mut addition = libc::seccomp_notif_addfd {
            id: self.0.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: own.as_raw_fd() as u32,
            newfd: socket as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        control(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition).then_some(())
    }
}

/// Of so many `mmsghdr`s, each of which starts with a pointer to an address and its length.
fn first_address(memory: &File, headers: u64, count: u32) -> Option<(u64, u64)> {
    const WORD: usize = size_of::<usize>();
    for index in 0..u64::from(count.min(libc::UIO_MAXIOV as u32)) {
        let mut start = [0; WORD + 4];
        let header = headers.checked_add(index * size_of::<libc::mmsghdr>() as u64)?;
        memory.read_exact_at(&mut start, header).ok()?;
        let (address, length) = start.split_first_chunk()?;
        let length = u32::from_ne_bytes(*length.first_chunk()?);
        if *address != [0; WORD] && length > 0 {
            return Some((usize::from_ne_bytes(*address) as u64, length.into()));
        }
    }
    Some((0, 0))
}

/// A path ends at its first zero. An abstract name starts with one.
fn socket_path(bytes: &[u8]) -> PathBuf {
    let end = bytes.iter().skip(1).position(|byte| *byte == 0);
    OsStr::from_bytes(end.map_or(bytes, |end| &bytes[..=end])).into()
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
