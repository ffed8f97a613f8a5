//! One direction of a connection between Terraform and a provider.
//!
//! Bytes are looked at where they lie, and then moved by the kernel through a pipe. None is ever in
//! this process alone, so another that holds the same files can carry on if this one is killed.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{RecvFlags, recv};

pub struct Conduit {
    outlet: PipeReader,
    inlet: PipeWriter,
}

impl Conduit {
    pub fn new() -> io::Result<Self> {
        io::pipe().map(|(outlet, inlet)| Self { outlet, inlet })
    }

    /// What another process needs for `resume`.
    pub fn outlet(&self) -> BorrowedFd<'_> {
        self.outlet.as_fd()
    }

    /// Moves `count` bytes that `peek` has shown.
    pub fn pass(&self, from: &UnixStream, mut to: &UnixStream, mut count: usize) -> io::Result<()> {
        while count > 0 {
            let Ok(mut held @ 1..) = splice(from.as_fd(), self.inlet.as_fd(), count) else {
                let mut bytes = vec![0; count];
                return (&mut &*from)
                    .read_exact(&mut bytes)
                    .and_then(|()| to.write_all(&bytes));
            };
            count -= held;
            while held > 0 {
                match splice(self.outlet(), to.as_fd(), held)? {
                    0 => return Err(io::ErrorKind::WriteZero.into()),
                    moved => held -= moved,
                }
            }
        }
        Ok(())
    }

    /// Sends `bytes` in place of `count` that `peek` has shown.
    pub fn replace(
        mut from: &UnixStream,
        mut to: &UnixStream,
        count: usize,
        bytes: &[u8],
    ) -> io::Result<()> {
        // A death between the two repeats a request, which fails. The other order would leave Terraform waiting.
        to.write_all(bytes)?;
        from.read_exact(&mut vec![0; count])
    }

    /// Carries on for a process that has died, until `from` ends.
    pub fn resume(outlet: OwnedFd, from: &UnixStream, mut to: &UnixStream) -> io::Result<()> {
        let mut bytes = PipeReader::from(outlet).chain(from);
        io::copy(&mut bytes, &mut to).map(drop)
    }
}

/// Waits for bytes, and leaves them in the socket.
pub fn peek<'a>(socket: &UnixStream, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let (count, _) = rustix::io::retry_on_intr(|| recv(socket, &mut *buffer, RecvFlags::PEEK))?;
    Ok(&buffer[..count])
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "std does not splice a given number of bytes")]
fn splice(from: BorrowedFd, to: BorrowedFd, count: usize) -> io::Result<usize> {
    use std::os::fd::AsRawFd;
    use std::ptr::null_mut;

    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    loop {
        // SAFETY: both descriptors are borrowed and so open, and no memory is passed.
        let moved = unsafe { libc::splice(from, null_mut(), to, null_mut(), count, 0) };
        match usize::try_from(moved).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            moved => return moved,
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn splice(_: BorrowedFd, _: BorrowedFd, _: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}
