//! Experiments: edits to matching requests and responses, and faults in their place.
//! `docs/experiments.md` has the format.

mod edit;
mod file;
#[cfg(test)]
mod tests;

use std::time::Duration;

use bytes::Bytes;

use crate::model::exchange::{Change, Exchange, Request, Response, Side};
use crate::recording::filter::Filter;
use crate::wire::signature;
use edit::Edit;

pub struct Experiment {
    tables: Vec<Table>,
}

/// A `[[request]]`, `[[response]]` or `[[fault]]` of the file.
struct Table {
    /// Such as `[[fault]] at line 3`.
    name: String,
    filter_text: String,
    filter: Filter,
    /// How many matches go by before it acts, and on how many it then does.
    after: u64,
    times: u64,
    matches: u64,
    action: Action,
}

enum Action {
    Edit(Side, Vec<Edit>),
    Fault(InjectedFault),
}

#[derive(Clone, Default)]
pub struct InjectedFault {
    pub delay: Duration,
    /// `None` passes the request on.
    pub ending: Option<Ending>,
}

#[derive(Clone)]
pub enum Ending {
    Answer(Box<Response>),
    Reset,
}

/// What an experiment makes of one request.
#[derive(Default)]
pub struct Treatment {
    pub fault: InjectedFault,
    /// The edited body, as it goes on the wire.
    pub body: Option<Bytes>,
    pub may_edit_response: bool,
}

impl Experiment {
    /// Whether the body, which is still to come, may be edited or may decide a match.
    pub fn needs_request_body(&self, head: &Request) -> bool {
        let exchange = unanswered(head);
        let mut tables = self.tables.iter();
        tables.any(|table| match (table.judge(&exchange), &table.action) {
            (Some(matches), Action::Edit(Side::Request, _)) => matches,
            (verdict, _) => verdict.is_none(),
        })
    }

    /// Edits the request, and notes in it what was done. The first fault that ends it counts.
    pub fn treat_request(&mut self, request: &mut Request) -> Treatment {
        let arrived = unanswered(request);
        let mut treatment = Treatment::default();
        let mut injected = Vec::new();
        for table in &mut self.tables {
            if treatment.fault.ending.is_none()
                && let Action::Fault(fault) = &table.action
                && let fault = fault.clone()
                && table.takes(&arrived)
            {
                injected.extend(fault.changes());
                treatment.fault.delay += fault.delay;
                treatment.fault.ending = fault.ending;
            }
        }
        if treatment.fault.ending.is_none() {
            let obstacle = signature::covers_body(request).then_some(edit::SIGNED);
            let edits = self.edits(&arrived, Side::Request);
            treatment.body = edit::apply(edits, edit::EditedMessage::of_request(request), obstacle);
            let sent = unanswered(request);
            treatment.may_edit_response = self.may_edit_response(&sent);
        }
        if !injected.is_empty() {
            let alteration = request.experiment.get_or_insert_default();
            alteration.changes.extend(injected);
        }
        treatment
    }

    /// As far as can be told before the response or its body has come.
    pub fn may_edit_response(&self, exchange: &Exchange) -> bool {
        let mut tables = self.tables.iter();
        tables.any(|table| table.side() == Side::Response && table.judge(exchange) != Some(false))
    }

    /// Edits the response, and notes in it what was done. Returns the new body for the wire.
    pub fn treat_response(&mut self, exchange: &mut Exchange) -> Option<Bytes> {
        let edits = self.edits(exchange, Side::Response);
        edit::apply(edits, edit::EditedMessage::of_response(exchange)?, None)
    }

    fn edits(&mut self, exchange: &Exchange, side: Side) -> Vec<&mut Edit> {
        let mut all = Vec::new();
        for table in &mut self.tables {
            if matches!(table.action, Action::Edit(own, _) if own == side)
                && table.takes(exchange)
                && let Action::Edit(_, edits) = &mut table.action
            {
                all.extend(edits);
            }
        }
        all
    }

    /// A line for each table, without the values that it sets.
    pub fn announcement(&self) -> Vec<String> {
        let describe = |table: &Table| {
            let limit = match table.times {
                u64::MAX => String::new(),
                times => format!(", {}", how_often(times)),
            };
            let (name, filter, changes) = (&table.name, &table.filter_text, table.changes());
            format!("{name}, for `{filter}`: {changes}{limit}")
        };
        self.tables.iter().map(describe).collect()
    }

    /// A sentence on how often each edit and fault applied, and why not if it did not.
    pub fn tally(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for table in &self.tables {
            let (name, matches) = (&table.name, table.matches);
            let taken = matches.saturating_sub(table.after).min(table.times);
            match &table.action {
                _ if matches == 0 => {
                    lines.push(format!("{name} matched nothing: `{}`", table.filter_text));
                }
                _ if taken == 0 => lines.push(format!(
                    "{name} never applied: it matched {}, and has `after = {}`",
                    how_often(matches),
                    table.after
                )),
                Action::Fault(_) => {
                    let (changes, often) = (table.changes(), how_often(taken));
                    lines.push(format!("{name}, {changes}: applied {often}"));
                }
                Action::Edit(_, edits) => {
                    lines.extend(edits.iter().map(|edit| format!("{name}, {}", edit.tally())));
                }
            }
        }
        lines
    }
}

impl Table {
    fn side(&self) -> Side {
        match self.action {
            Action::Edit(side, _) => side,
            Action::Fault(_) => Side::Request,
        }
    }

    fn judge(&self, exchange: &Exchange) -> Option<bool> {
        if self.matches >= self.after.saturating_add(self.times) {
            return Some(false);
        }
        self.filter.judge(exchange, self.side())
    }

    /// Counts the exchange if it matches, and says whether to act on it.
    fn takes(&mut self, exchange: &Exchange) -> bool {
        let matches = self.judge(exchange) == Some(true);
        self.matches += u64::from(matches);
        matches && self.matches > self.after
    }

    fn changes(&self) -> String {
        let changes = match &self.action {
            Action::Edit(_, edits) => edits.iter().map(|edit| edit.change.clone()).collect(),
            Action::Fault(fault) => fault.changes(),
        };
        let texts: Vec<_> = changes.iter().map(Change::to_string).collect();
        texts.join(", ")
    }
}

impl InjectedFault {
    fn changes(&self) -> Vec<Change> {
        let milliseconds = self.delay.as_millis() as u64;
        let delay = (milliseconds > 0).then_some(Change::Delay { milliseconds });
        let ending = self.ending.as_ref().map(|ending| match ending {
            Ending::Answer(response) => Change::Status {
                status: response.status,
            },
            Ending::Reset => Change::Reset,
        });
        delay.into_iter().chain(ending).collect()
    }
}

fn unanswered(request: &Request) -> Exchange {
    Exchange {
        request: request.clone(),
        ..Exchange::default()
    }
}

fn how_often(times: u64) -> String {
    match times {
        1 => "once".into(),
        _ => format!("{times} times"),
    }
}
