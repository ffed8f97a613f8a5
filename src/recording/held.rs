//! Decides which messages are written without their values, because their secrets are not known yet.
//!
//! An answer waits for the provider's call that may take a secret from it. The traffic of a Terraform
//! without the tap waits for the end of the run.

use std::collections::{HashMap, HashSet};

use super::overwritten::MarkedIds;
use crate::model::event::Event;
use crate::model::exchange::{ExchangeId, Flaw, Timestamp};
use crate::model::resource::ResourceChange;

/// So many bytes of bodies may wait in memory. Later ones keep only their shape.
const LIMIT: usize = 256 << 20;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Withholding {
    #[default]
    Nothing,
    /// The traffic that no tapped provider sent.
    Untapped,
    Everything,
}

pub enum HeldUntil {
    /// For the calls that began at these times, on this instance.
    Calls(String, Vec<Timestamp>),
    EndOfRun,
}

#[derive(Default)]
pub struct Held {
    pub withholding: Withholding,
    /// Whether any message has had to wait for the end of the run.
    pub has_withheld: bool,
    /// By instance, the calls in flight that may return a secret.
    calls: HashMap<String, Vec<Timestamp>>,
    /// Of the exchanges in flight, who sent them, and which are withheld.
    senders: HashMap<ExchangeId, String>,
    withheld: HashSet<ExchangeId>,
    answers: Vec<(String, Vec<Timestamp>, Event)>,
    /// Each by where the line with its shape starts.
    pub until_the_end: HashMap<u64, Event>,
    pub marked_ids: MarkedIds,
    size: usize,
}

impl Held {
    /// What the event has to wait for, if anything.
    pub fn admit(&mut self, event: &Event) -> Option<HeldUntil> {
        match event {
            Event::Request(request) => {
                let least = match request.instance {
                    Some(_) => Withholding::Everything,
                    None => Withholding::Untapped,
                };
                if self.withholding >= least {
                    self.withheld.insert(request.id);
                    self.has_withheld = true;
                    return Some(HeldUntil::EndOfRun);
                }
                self.senders
                    .extend(request.instance.clone().map(|own| (request.id, own)));
                None
            }
            Event::Response(response) => {
                let (id, is_last) = (response.id, response.body.flaw != Some(Flaw::Pending));
                let (is_withheld, sender) =
                    (self.withheld.contains(&id), self.senders.get(&id).cloned());
                if is_last {
                    self.withheld.remove(&id);
                    self.senders.remove(&id);
                }
                if is_withheld || self.withholding == Withholding::Everything {
                    return Some(HeldUntil::EndOfRun);
                }
                // A refusal hands out no secret, and is what the user watches for.
                let sender = sender
                    .filter(|_| response.status < 400 && !response.body.content.is_empty())?;
                let calls = self
                    .calls
                    .get(&sender)
                    .filter(|calls| !calls.is_empty())?
                    .clone();
                Some(HeldUntil::Calls(sender, calls))
            }
            _ => None,
        }
    }

    /// False if there is no room for it. `line` is where its shape is written.
    pub fn keep(&mut self, event: Event, wait: HeldUntil, line: u64) -> bool {
        if self.size + size(&event) > LIMIT {
            return false;
        }
        self.size += size(&event);
        match wait {
            HeldUntil::Calls(instance, calls) => self.answers.push((instance, calls, event)),
            HeldUntil::EndOfRun => drop(self.until_the_end.insert(line, event)),
        }
        true
    }

    pub fn begin_call(&mut self, change: &mut ResourceChange) {
        if let Some(call) = change.call_mut()
            && std::mem::take(&mut call.may_return_secret)
        {
            self.calls
                .entry(call.instance.clone())
                .or_default()
                .push(call.started);
        }
    }

    /// Returns the answers that waited for this call alone.
    pub fn end_call(&mut self, change: &ResourceChange) -> Vec<Event> {
        let Some(call) = change.call() else {
            return Vec::new();
        };
        let waiting = self
            .answers
            .iter_mut()
            .filter(|(own, ..)| *own == call.instance);
        for calls in waiting
            .map(|(_, calls, _)| calls)
            .chain(self.calls.get_mut(&call.instance))
        {
            calls.retain(|started| *started != call.started);
        }
        let due = self
            .answers
            .extract_if(.., |(_, calls, _)| calls.is_empty());
        let due = Vec::from_iter(due.map(|(.., event)| event));
        self.size -= due.iter().map(size).sum::<usize>();
        due
    }

    /// The answers whose calls were never seen to end.
    pub fn abandon(&mut self) -> Vec<Event> {
        self.answers.drain(..).map(|(.., event)| event).collect()
    }
}

fn size(event: &Event) -> usize {
    const HEAD: usize = 2 << 10;
    HEAD + match event {
        Event::Request(request) => request.body.content.len(),
        Event::Response(response) => response.body.content.len(),
        _ => 0,
    }
}
