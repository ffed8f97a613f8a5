//! Which process a connection to the proxy comes from, as Linux's `/proc` tells it. Elsewhere these
//! find nothing.

use std::fs;
use std::net::SocketAddr;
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
    let [client, proxy] = [ends.client, ends.proxy].map(|end| format!(":{:04X}", end.port()));
    ["/proc/net/tcp", "/proc/net/tcp6"]
        .iter()
        .find_map(|table| {
            fs::read_to_string(table).ok()?.lines().find_map(|line| {
                let columns: Vec<_> = line.split_whitespace().collect();
                let (local, remote, inode) = (columns.get(1)?, columns.get(2)?, columns.get(9)?);
                let is_meant =
                    local.ends_with(&client) && remote.ends_with(&proxy) && *inode != "0";
                is_meant.then(|| format!("socket:[{inode}]").into())
            })
        })
}
