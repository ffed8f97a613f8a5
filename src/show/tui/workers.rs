//! The threads that feed the event loop.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use crossterm::event::{self, Event};

use super::findings::Findings;
use crate::diagnosis::check::Checker;
use crate::diagnosis::stalls::StallFinder;
use crate::recording::Recording;

/// How often a run that has fallen silent is checked again, since the silence may be a stall.
const STALL_CHECK: Duration = Duration::from_secs(5);

pub enum LoopMessage {
    Terminal(Event),
    /// `SIGINT`, or the terminal is gone.
    Interrupt,
    #[cfg(unix)]
    Terminate,
    /// The command wrote something, or ended.
    Output,
    /// `None` if the checks failed.
    Checked(Option<Box<Findings>>),
}

/// Forwards keys and signals until it is dropped.
pub struct InputForwarder {
    stopped: Arc<AtomicBool>,
    #[cfg(unix)]
    signals: signal_hook::iterator::Handle,
}

impl InputForwarder {
    pub fn start(sender: &Sender<LoopMessage>) -> io::Result<Self> {
        let inputs = Self {
            stopped: Arc::default(),
            #[cfg(unix)]
            signals: forward_signals(sender.clone())?,
        };
        let (stopped, sender) = (inputs.stopped.clone(), sender.clone());
        thread::spawn(move || {
            if forward_events(&sender, &stopped).is_err() {
                let _ = sender.send(LoopMessage::Interrupt);
            }
        });
        Ok(inputs)
    }
}

impl Drop for InputForwarder {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        #[cfg(unix)]
        self.signals.close();
    }
}

fn forward_events(sender: &Sender<LoopMessage>, stopped: &AtomicBool) -> io::Result<()> {
    while !stopped.load(Ordering::Relaxed) {
        if event::poll(Duration::from_millis(250))? && !stopped.load(Ordering::Relaxed) {
            match event::read()? {
                Event::Mouse(mouse) if mouse.kind.is_moved() => {}
                Event::Key(key) if key.is_release() => {}
                event => drop(sender.send(LoopMessage::Terminal(event))),
            }
        }
    }
    Ok(())
}

#[cfg(unix)]
fn forward_signals(sender: Sender<LoopMessage>) -> io::Result<signal_hook::iterator::Handle> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let handle = signals.handle();
    thread::spawn(move || {
        signals.forever().try_for_each(|signal| {
            sender.send(match signal {
                SIGTERM => LoopMessage::Terminate,
                _ => LoopMessage::Interrupt,
            })
        })
    });
    Ok(handle)
}

/// Runs the checks on request, with a reader of its own.
pub struct Checks {
    /// Each says whether the traffic has ended.
    requests: Sender<bool>,
    worker: JoinHandle<Checker>,
    /// When the unanswered request was made.
    asked: Option<Instant>,
    rested: Instant,
    /// The revision of the traffic, and whether it had ended, at the last request.
    covered: Option<(u64, bool)>,
}

impl Checks {
    pub fn start(
        mut recording: Recording,
        mut checker: Checker,
        sender: Sender<LoopMessage>,
    ) -> Self {
        let (requests, queue) = mpsc::channel();
        let worker = thread::spawn(move || {
            let mut stalls = StallFinder::default();
            for ended in queue {
                // The event loop's own reader reports a damaged recording.
                let _ = recording.refresh();
                let now = if ended {
                    None
                } else {
                    Some(SystemTime::now().into())
                };
                let check =
                    || Box::new(Findings::check(&recording, &mut checker, &mut stalls, now));
                let _ = sender.send(LoopMessage::Checked(
                    catch_unwind(AssertUnwindSafe(check)).ok(),
                ));
            }
            checker
        });
        Self {
            requests,
            worker,
            asked: None,
            rested: Instant::now(),
            covered: None,
        }
    }

    /// Asks for a report, if the last one is out of date and the worker has had its rest.
    pub fn keep_up(&mut self, revision: u64, ended: bool, has_open_calls: bool) {
        let now = Instant::now();
        let may_have_stalled = has_open_calls && !ended && now >= self.rested + STALL_CHECK;
        let is_due = may_have_stalled || self.covered != Some((revision, ended));
        if self.asked.is_none() && now >= self.rested && is_due {
            (self.asked, self.covered) = (Some(now), Some((revision, ended)));
            let _ = self.requests.send(ended);
        }
    }

    /// Rests in proportion to the work, so that checks leave the processor to the apply.
    pub fn answered(&mut self) {
        if let Some(asked) = self.asked.take() {
            self.rested = Instant::now() + asked.elapsed() * 3;
        }
    }

    pub fn finish(self) -> anyhow::Result<Checker> {
        drop(self.requests);
        let joined = self.worker.join();
        joined.map_err(|_| anyhow::anyhow!("the checks failed. The recording is whole"))
    }
}
