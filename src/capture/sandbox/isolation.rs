//! Linux's side of the sandbox, as `user_namespaces(7)` and `pivot_root(2)` describe it.
#![allow(unsafe_code, reason = "rustix has no safe form of these few calls")]

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rustix::fs::StatVfsMountFlags;
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::process::{self, Signal};
use rustix::thread::{self, UnshareFlags};

/// Not root, so that the provider loses the keeper's capabilities when it starts.
const USER: u32 = 1000;
const DEVICES: [&str; 2] = ["/dev/null", "/dev/urandom"];
/// A Go program needs one of these if it is position independent or uses cgo.
const LOADERS: [&str; 4] = [
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-musl-aarch64.so.1",
];
const C_LIBRARY: [&str; 5] = [
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
];

/// Leaves this process, which must have one thread, with loopback as its only network and a root in
/// memory. That has `program` at `inside`, read-only. `root` is any empty folder.
pub fn enter(root: &Path, program: &Path, inside: &str) -> anyhow::Result<()> {
    // Without a terminal, the provider can neither type into the user's nor get its Ctrl-C.
    process::setsid().context("cannot leave the terminal")?;
    withhold_open_files().context("cannot list the open files")?;
    unshare().context("cannot make the namespaces")?;
    change_root(root, program, inside).context("cannot make an empty root")?;
    start_loopback().context("cannot start the loopback interface")?;
    leave_keyring().context("cannot leave the session's keyring")?;
    filter_calls().context("cannot filter system calls")
}

/// The process is the first of its PID namespace, so all that it has started ends with it.
pub fn end_with_keeper(command: &mut Command) {
    let ask = || {
        Ok(process::set_parent_process_death_signal(Some(
            Signal::KILL,
        ))?)
    };
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { command.pre_exec(ask) };
}

/// The user's shell may have left a file or a socket open for us.
fn withhold_open_files() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Ok(number @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: it only sets a flag, and fails for a number that is not open.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

fn unshare() -> io::Result<()> {
    let (user, group) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let namespaces = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS;
    // SAFETY: only `UnshareFlags::FILES` can break another thread's files.
    unsafe { thread::unshare_unsafe(namespaces) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{USER} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{USER} {group} 1"))
}

fn change_root(root: &Path, program: &Path, inside: &str) -> io::Result<()> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount::mount_change("/", private)?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    mount::mount("tmpfs", root, "tmpfs", flags, c"size=256m")?;
    lend(program, root, Path::new(inside))?;
    for file in system_files() {
        lend(&file, root, &file)?;
    }
    process::chdir(root)?;
    process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    Ok(process::chdir("/")?)
}

fn system_files() -> Vec<PathBuf> {
    let mut files = Vec::from(DEVICES.map(PathBuf::from));
    for loader in LOADERS.map(PathBuf::from) {
        if let Ok(real) = loader.canonicalize() {
            files.extend(C_LIBRARY.map(|name| real.with_file_name(name)));
            files.push(loader);
        }
    }
    files.retain(|file| file.exists());
    files
}

/// Shows one file, read-only, at `inside` below `root`.
fn lend(file: &Path, root: &Path, inside: &Path) -> io::Result<()> {
    let target = root.join(inside.strip_prefix("/").unwrap_or(inside));
    fs::create_dir_all(target.with_file_name(""))?;
    fs::write(&target, "")?;
    mount::mount_bind(file, &target)?;
    // The kernel refuses to drop a restriction that the mount came with.
    let had = rustix::fs::statvfs(&target)?.f_flag;
    let mut flags = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID;
    flags.set(MountFlags::NODEV, had.contains(StatVfsMountFlags::NODEV));
    flags.set(MountFlags::NOEXEC, had.contains(StatVfsMountFlags::NOEXEC));
    Ok(mount::mount_remount(&target, flags, "")?)
}

fn start_loopback() -> io::Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: zeros are a valid `ifreq`, and the kernel reads no more than that.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    checked(result.into())
}

/// It may hold the user's Kerberos tickets, and no namespace hides it.
fn leave_keyring() -> io::Result<()> {
    let (join, unnamed) = (libc::KEYCTL_JOIN_SESSION_KEYRING, std::ptr::null::<u8>());
    // SAFETY: a null name asks for a new keyring.
    match checked(unsafe { libc::syscall(libc::SYS_keyctl, join, unnamed) }) {
        // Then the provider cannot use keyrings either.
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EPERM)) => Ok(()),
        result => result,
    }
}

/// A network namespace does not hold a virtual machine's sockets to its host. io_uring could make
/// those without `socket`.
fn filter_calls() -> io::Result<()> {
    let step = |code: u32, k, jt, jf| libc::sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip =
        |value, if_equal, if_not| step(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, if_not);
    // `seccomp_data` has the call's number at 0, and its first argument at 16.
    let mut steps = [
        load(0),
        skip(libc::SYS_io_uring_setup as u32, 3, 0),
        skip(libc::SYS_socket as u32, 0, 3),
        load(16),
        skip(libc::AF_VSOCK as u32, 0, 1),
        step(
            libc::BPF_RET,
            libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
            0,
            0,
        ),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    thread::set_no_new_privs(true)?;
    // SAFETY: the kernel copies the program, which outlives the call.
    checked(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            0,
            &program,
        )
    })
}

fn checked(result: libc::c_long) -> io::Result<()> {
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
