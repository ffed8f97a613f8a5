//! A command on a pseudo-terminal, and an emulation of what that terminal shows.
//!
//! Threads of its own keep the command's input and output moving, so that it never waits for
//! whoever draws it.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use portable_pty::{Child, MasterPty, PtyPair, PtySize};
use tempfile::SpooledTempFile;

const SCROLLBACK_ROWS: usize = 10_000;
/// How much of the output is kept in memory, and wrapped anew when the width changes.
const RECENT_BYTES: u64 = 1 << 20;
/// How long the last output may take, since a process left behind can hold the terminal open.
const DRAIN: Duration = Duration::from_millis(500);
const CTRL_C: u8 = 3;

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    size: PtySize,
    input: mpsc::Sender<Vec<u8>>,
    output: Arc<Mutex<Output>>,
    status: Arc<OnceLock<u8>>,
    #[cfg(unix)]
    process: Option<u32>,
    interrupted: bool,
}

struct Output {
    emulator: vt100::Parser,
    transcript: SpooledTempFile,
    /// Since the last look at the screen.
    changed: bool,
}

impl Pty {
    /// Starts `command`. `wake` is called when the screen changes and when the command ends.
    pub fn spawn(
        command: &[OsString],
        environment: &[(OsString, OsString)],
        (rows, columns): (u16, u16),
        wake: impl Fn() + Clone + Send + 'static,
    ) -> anyhow::Result<Self> {
        let program = command.first().context("no command to run")?;
        let cannot_run = || format!("cannot run {}", program.display());
        which::which(program)
            .map_err(|_| io::Error::from(io::ErrorKind::NotFound))
            .with_context(cannot_run)?;
        let size = usable_size(rows, columns);
        let pair = portable_pty::native_pty_system().openpty(size)?;
        let reader = pair.master.try_clone_reader()?;
        let mut writer = pair.master.take_writer()?;
        let mut child = start(&pair, command, environment).with_context(cannot_run)?;

        let (input, typed) = mpsc::channel::<Vec<u8>>();
        let pty = Self {
            master: pair.master,
            size,
            input,
            output: Arc::new(Mutex::new(Output {
                emulator: emulator(size),
                transcript: SpooledTempFile::new(RECENT_BYTES as usize),
                changed: false,
            })),
            status: Arc::default(),
            #[cfg(unix)]
            process: child.process_id(),
            interrupted: false,
        };
        thread::spawn(move || typed.iter().try_for_each(|bytes| writer.write_all(&bytes)));
        let (reading, drained) = mpsc::channel::<()>();
        let (output, status, wake_reader) = (pty.output.clone(), pty.status.clone(), wake.clone());
        thread::spawn(move || {
            pump(reader, &output, wake_reader);
            drop(reading);
        });
        thread::spawn(move || {
            let code = wait(&mut *child);
            let _ = drained.recv_timeout(DRAIN);
            status.get_or_init(|| code);
            wake();
        });
        Ok(pty)
    }

    /// The exit status, once the command has ended and its output has arrived.
    pub fn status(&self) -> Option<u8> {
        self.status.get().copied()
    }

    /// Types at the command.
    pub fn send(&mut self, bytes: Vec<u8>) {
        self.interrupted |= bytes.contains(&CTRL_C);
        let _ = self.input.send(bytes);
    }

    /// Presses Ctrl-C unless that was done before: a second one makes Terraform drop its work.
    pub fn interrupt(&mut self) {
        if !self.interrupted {
            self.send(vec![CTRL_C]);
        }
    }

    /// Passes on a `SIGTERM`.
    #[cfg(unix)]
    pub fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};

        let process = self.process.filter(|_| self.status().is_none());
        if let Some(pid) = process.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    pub fn resize(&mut self, rows: u16, columns: u16) {
        let size = usable_size(rows, columns);
        if size == self.size {
            return;
        }
        let mut output = self.output.lock();
        if size.cols == self.size.cols && size.rows >= self.size.rows {
            let (rows, columns) = dimensions(size);
            output.emulator.set_size(rows, columns);
        } else {
            // The emulator would cut lines off instead of wrapping or scrolling them.
            let length = output.transcript.stream_position().unwrap_or(0);
            let recent = output.read(length.saturating_sub(RECENT_BYTES));
            output.emulator = emulator(size);
            output.emulate(&recent.unwrap_or_default());
        }
        self.size = size;
        let _ = self.master.resize(size);
    }

    /// Holds up the command's output until it is dropped.
    pub fn screen(&self) -> MappedMutexGuard<'_, vt100::Screen> {
        MutexGuard::map(self.output.lock(), |output| {
            output.changed = false;
            output.emulator.screen_mut()
        })
    }

    /// The next part of all that the command wrote, from byte `start`; empty at the end.
    pub fn transcript(&self, start: u64) -> io::Result<Vec<u8>> {
        let mut output = self.output.lock();
        output.changed = false;
        output.read(start)
    }
}

/// The command ignores hang-ups, as under `nohup`. Otherwise Terraform would die with its state
/// unsaved when we are killed, or when the script that started it ends.
#[cfg(unix)]
#[allow(unsafe_code, reason = "portable-pty resets every signal")]
fn start(
    pair: &PtyPair,
    command: &[OsString],
    environment: &[(OsString, OsString)],
) -> anyhow::Result<Box<dyn Child + Send + Sync>> {
    use std::os::unix::fs::OpenOptionsExt;
    use std::os::unix::process::CommandExt;

    let (program, arguments) = command.split_first().context("no command to run")?;
    let terminal = std::fs::File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(pair.master.tty_name().context("the terminal has no name")?)?;
    let mut command = std::process::Command::new(program);
    command.args(arguments).envs(environment.iter().cloned());
    command.stdin(terminal.try_clone()?);
    command.stdout(terminal.try_clone()?).stderr(terminal);
    // SAFETY: between fork and exec the closure makes three system calls, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_IGN);
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        });
    }
    Ok(Box::new(command.spawn()?))
}

#[cfg(not(unix))]
fn start(
    pair: &PtyPair,
    command: &[OsString],
    environment: &[(OsString, OsString)],
) -> anyhow::Result<Box<dyn Child + Send + Sync>> {
    let mut builder = portable_pty::CommandBuilder::from_argv(command.to_vec());
    builder.cwd(std::env::current_dir()?);
    for (name, value) in environment {
        builder.env(name, value);
    }
    pair.slave.spawn_command(builder)
}

impl Output {
    fn read(&mut self, start: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.transcript.seek(SeekFrom::Start(start))?;
        let read = Read::take(&mut self.transcript, RECENT_BYTES).read_to_end(&mut bytes);
        self.transcript.seek(SeekFrom::End(0))?;
        read.map(|_| bytes)
    }

    /// A fault in the emulator may spoil the picture, but must not stall the command.
    fn emulate(&mut self, bytes: &[u8]) {
        let _ = catch_unwind(AssertUnwindSafe(|| self.emulator.process(bytes)));
    }
}

fn pump(mut reader: impl Read, output: &Mutex<Output>, wake: impl Fn()) {
    let mut buffer = [0; 16 << 10];
    loop {
        let bytes = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(count) => &buffer[..count],
        };
        let mut output = output.lock();
        let _ = output.transcript.write_all(bytes);
        output.emulate(bytes);
        if !std::mem::replace(&mut output.changed, true) {
            wake();
        }
    }
}

fn wait(child: &mut dyn Child) -> u8 {
    // portable-pty's own status has a signal's name, but not its number.
    match child.downcast_mut::<std::process::Child>() {
        Some(child) => child.wait().map_or(1, super::child::shell_status),
        None => child.wait().map_or(1, |status| {
            u8::try_from(status.exit_code()).unwrap_or(u8::MAX)
        }),
    }
}

fn usable_size(rows: u16, columns: u16) -> PtySize {
    PtySize {
        rows: rows.max(2),
        cols: columns.max(20),
        ..PtySize::default()
    }
}

fn dimensions(size: PtySize) -> (NonZeroU16, NonZeroU16) {
    let positive = |count| NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN);
    (positive(size.rows), positive(size.cols))
}

fn emulator(size: PtySize) -> vt100::Parser {
    let (rows, columns) = dimensions(size);
    vt100::Parser::new(rows, columns, SCROLLBACK_ROWS)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn shell(script: &str) -> (Pty, mpsc::Receiver<()>) {
        let (wake, woken) = mpsc::channel();
        let command = ["sh", "-c", script].map(OsString::from);
        let environment = [("GREETING".into(), "hello".into())];
        let pty = Pty::spawn(&command, &environment, (5, 40), move || {
            let _ = wake.send(());
        });
        (pty.unwrap(), woken)
    }

    fn finish(pty: &Pty, woken: &mpsc::Receiver<()>) -> u8 {
        loop {
            woken.recv_timeout(Duration::from_secs(30)).unwrap();
            if let Some(status) = pty.status() {
                return status;
            }
        }
    }

    #[test]
    fn the_command_reads_what_is_typed_and_gives_its_status() {
        let (mut pty, woken) =
            shell("read name; echo $GREETING $name; test -f Cargo.toml && exit 7");
        pty.send(b"you\r".to_vec());
        assert_eq!(finish(&pty, &woken), 7);
        assert_eq!(pty.transcript(0).unwrap(), b"you\r\nhello you\r\n");
    }

    #[test]
    fn a_signal_is_reported_as_a_shell_would() {
        let (pty, woken) = shell("exec sleep 30");
        pty.terminate();
        assert_eq!(finish(&pty, &woken), 143);
    }

    #[test]
    fn output_flows_unwatched_and_survives_a_narrower_screen() {
        let (mut pty, woken) = shell("seq 30000; echo 0123456789012345678901234-end");
        assert_eq!(finish(&pty, &woken), 0);
        pty.resize(5, 20);
        assert!(pty.screen().contents().contains("-end"));
    }
}
