//! Which process a connection to the proxy comes from, as Linux's `/proc` tells it. Elsewhere these
//! find nothing.

use std::collections::HashSet;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use super::KnownProvider;

/// A connection's two ends.
#[derive(Clone, Copy)]
pub struct Ends {
    pub client: SocketAddr,
    pub proxy: SocketAddr,
}

/// Whether it was made by a program that the provider started, such as a credential helper. That
/// inherits the provider's variables, and nothing says that it heeds them.
pub fn is_from_helper(ends: Ends, provider: u32) -> bool {
    has_children(provider) && socket_name(ends).is_some_and(|socket| !holds(provider, &socket))
}

/// A provider that Terraform started itself.
pub struct UntappedProvider {
    pub known: KnownProvider,
    pub terraform: u32,
}

/// The provider that made it, or that started the program which did.
pub fn untapped_provider(ends: Ends) -> Option<UntappedProvider> {
    let providers = Vec::from_iter(all().filter_map(|process| {
        let program = fs::read_link(format!("/proc/{process}/exe")).ok()?;
        Some((
            process,
            KnownProvider::of_program(program.file_name()?.to_str()?)?,
        ))
    }));
    let socket = providers.first().and_then(|_| socket_name(ends))?;
    let (process, known) = providers.into_iter().find(|(provider, _)| {
        let mut family = vec![*provider];
        while let Some(process) = family.pop() {
            if holds(process, &socket) {
                return true;
            }
            family.extend(children(process));
        }
        false
    })?;
    // One that the user started, as in a debugger, has no cookie from Terraform.
    let environment = fs::read(format!("/proc/{process}/environ")).ok()?;
    memchr::memmem::find(&environment, b"TF_PLUGIN_MAGIC_COOKIE=")?;
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let terraform = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    Some(UntappedProvider {
        known,
        terraform: terraform.trim().parse().ok()?,
    })
}

pub fn all() -> impl Iterator<Item = u32> {
    entries("/proc".into()).filter_map(|path| path.file_name()?.to_str()?.parse().ok())
}

fn entries(folder: String) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn has_children(process: u32) -> bool {
    children(process).next().is_some()
}

fn children(process: u32) -> impl Iterator<Item = u32> {
    entries(format!("/proc/{process}/task")).flat_map(|thread| {
        let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
        Vec::from_iter(listed.split_whitespace().filter_map(|id| id.parse().ok()))
    })
}

fn holds(process: u32, socket: &PathBuf) -> bool {
    entries(format!("/proc/{process}/fd"))
        .any(|file| fs::read_link(file).is_ok_and(|to| to == *socket))
}

/// What the client's file descriptor links to.
fn socket_name(ends: Ends) -> Option<PathBuf> {
    let ports = [ends.client, ends.proxy].map(|end| end.port());
    let mut sockets = tcp_sockets();
    let found = sockets.find(|(own, _)| own.map(|end| end.port()) == ports);
    found.map(|(_, name)| name)
}

/// The other ends of the connections that a process holds.
pub fn servers_of(process: u32) -> impl Iterator<Item = SocketAddr> {
    let files = entries(format!("/proc/{process}/fd"));
    let held = HashSet::<_>::from_iter(files.flat_map(fs::read_link));
    let own =
        tcp_sockets().filter(move |([_, remote], name)| remote.port() != 0 && held.contains(name));
    own.map(|([_, remote], _)| remote)
}

/// The sockets that may take a connection to this address, each as a file descriptor links to it.
pub fn listeners_at(server: SocketAddr) -> Vec<PathBuf> {
    let takes_it = |[local, remote]: &[SocketAddr; 2]| {
        let is_at_address = local.ip() == server.ip() || local.ip().is_unspecified();
        remote.port() == 0 && local.port() == server.port() && is_at_address
    };
    let listeners = tcp_sockets().filter(|(ends, _)| takes_it(ends));
    listeners.map(|(_, name)| name).collect()
}

/// Each with its local and its remote end, and what a file descriptor for it links to.
fn tcp_sockets() -> impl Iterator<Item = ([SocketAddr; 2], PathBuf)> {
    let socket = |line: &str| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let inode = columns.get(9).filter(|inode| **inode != "0")?;
        let ends = [address(columns[1])?, address(columns[2])?];
        Some((ends, format!("socket:[{inode}]").into()))
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter();
    let tables = tables.flat_map(fs::read_to_string);
    tables.flat_map(move |table| Vec::from_iter(table.lines().filter_map(socket)))
}

/// Such as `0100007F:1F90`, where each eight digits are a word in the machine's own byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (digits, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..digits.len()).step_by(8) {
        let word = u32::from_str_radix(digits.get(start..start + 8)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(short) => IpAddr::from(short),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?),
    };
    Some((ip.to_canonical(), u16::from_str_radix(port, 16).ok()?).into())
}
