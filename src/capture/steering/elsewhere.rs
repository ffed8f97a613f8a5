//! Only Linux can hold another process's system calls.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::process::{Child, Command};

use super::{Answer, Intent};

#[derive(Clone, Copy)]
pub enum HeldCall {}

impl HeldCall {
    pub fn server(self, _: u32) -> Option<SocketAddr> {
        match self {}
    }

    pub fn thread(self) -> u32 {
        match self {}
    }

    pub fn intent(self) -> Option<Intent> {
        match self {}
    }

    pub fn answer(self, _: BorrowedFd, _: Answer, _: bool) {}
}

pub fn spawn(_: &mut Command) -> io::Result<(Child, OwnedFd)> {
    Err(io::Error::other("that needs Linux"))
}

pub fn seal_this_thread() -> io::Result<OwnedFd> {
    Err(io::Error::other("that needs Linux"))
}

pub fn ensure_readable(_: u32) -> io::Result<()> {
    Ok(())
}

pub fn next_call(_: BorrowedFd) -> Option<HeldCall> {
    None
}

pub fn is_in_use(_: BorrowedFd) -> bool {
    false
}

pub fn repeat_held_calls(_: u32) {}
