//! Takes the terminal over, and gives it back on every way out.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::panic::{self, PanicHookInfo};
use std::sync::Arc;

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use parking_lot::Mutex;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

/// Keys arrive one by one, unechoed, while this lives.
pub struct RawMode(());

impl RawMode {
    pub fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode().map(Self)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
    }
}

pub struct Screen {
    /// Its own `drop` panics once the terminal has hung up.
    pub terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    _raw: RawMode,
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout()));
        let screen = Self {
            _raw: RawMode::enter()?,
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
        };
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        // Old Windows consoles lack it, and manage without.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let mut out = io::stdout();
        let _ = execute!(out, DisableBracketedPaste);
        let _ = execute!(out, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    }
}

type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;

/// Keeps panic messages until it is dropped, since the alternate screen would swallow them.
pub struct HeldPanics {
    messages: Arc<Mutex<Vec<String>>>,
    previous: Option<Hook>,
}

impl HeldPanics {
    pub fn hold() -> Self {
        let held = Self {
            messages: Arc::default(),
            previous: Some(panic::take_hook()),
        };
        let messages = held.messages.clone();
        panic::set_hook(Box::new(move |info| messages.lock().push(info.to_string())));
        held
    }
}

impl Drop for HeldPanics {
    fn drop(&mut self) {
        if let Some(previous) = self.previous.take() {
            panic::set_hook(previous);
        }
        for message in self.messages.lock().iter() {
            let message = crate::show::document::text::printable(message);
            let _ = writeln!(io::stderr(), "tfwire: a bug, please report it: {message}");
        }
    }
}
