//! How many of an apply's changes are done.

use std::fmt;

use super::app::{App, TrafficSource};
use crate::model::resource::{Phase, RemovalManner};
use crate::model::traffic::Traffic;
use crate::show::overview::State;

pub struct Progress {
    done: usize,
    total: usize,
    /// There may be more: a recording learns of a create only when that begins.
    is_open_ended: bool,
}

impl Progress {
    /// `None` until something is applied.
    pub fn of(app: &App) -> Option<Self> {
        let (recording, found) = (&app.recording, &app.findings);
        let mut calls = recording
            .calls_in_flight()
            .iter()
            .chain(recording.resources());
        calls.find(|call| call.phase == Phase::Apply && call.source.is_tap())?;
        let changes = || found.overview.managed().filter(|own| own.state.is_change());
        let announced = match &app.source {
            TrafficSource::Command(console) if console.pty.status() != Some(0) => {
                console.plans.changes(found.report.has_units)
            }
            _ => None,
        };
        // Terraform counts a replacement as one to add and one to destroy.
        let removals = recording.removals().iter();
        let replaced = removals.filter(|own| own.manner == RemovalManner::Replace);
        let announced = announced.map(|all| all.saturating_sub(replaced.count()));
        let is_cut_short =
            changes().any(|own| matches!(own.state, State::Failed(_) | State::Unfinished(_)));
        Some(Self {
            done: changes()
                .filter(|own| matches!(own.state, State::Done(_)))
                .count(),
            total: changes().count().max(announced.unwrap_or(0)),
            is_open_ended: announced.is_none() && (found.overview.now.is_some() || is_cut_short),
        })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.is_open_ended { "+" } else { "" };
        write!(f, "{} of {}{more}", self.done, self.total)
    }
}

/// The lines of a command's output that read `Plan: 3 to add, 1 to change, 0 to destroy.`
#[derive(Default)]
pub struct AnnouncedPlans {
    changes: Vec<usize>,
    unfinished_line: Vec<u8>,
}

impl AnnouncedPlans {
    /// Enough for that line with its colours, after terragrunt's prefix.
    const LONGEST_LINE: usize = 1000;

    pub fn read(&mut self, output: &[u8]) {
        for part in output.split_inclusive(|byte| *byte == b'\n') {
            if self.unfinished_line.len() < Self::LONGEST_LINE {
                self.unfinished_line.extend(part);
            }
            if part.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&self.unfinished_line);
                self.changes.extend(changes_in(&line));
                self.unfinished_line.clear();
            }
        }
    }

    /// Each unit has a plan of its own. In a single one, a later plan replaces an earlier.
    fn changes(&self, has_units: bool) -> Option<usize> {
        match has_units {
            true => self.changes.iter().copied().reduce(usize::saturating_add),
            false => self.changes.last().copied(),
        }
    }
}

fn changes_in(line: &str) -> Option<usize> {
    let counts = anstream::adapter::strip_str(line.split_once("Plan:")?.1).to_string();
    let counts = counts.split(',').filter_map(|part| {
        let (number, verb) = part.trim().trim_end_matches('.').split_once(" to ")?;
        let number = number.parse::<usize>().ok()?;
        matches!(verb, "add" | "change" | "destroy").then_some(number)
    });
    counts.reduce(usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans_are_counted_however_the_output_is_split() {
        let output = "Plan: B\r\n\x1b[1mPlan:\x1b[0m 2 to import, 100 to add, 14 to change, 1 to destroy.\r\n\
            [db] terraform: Plan: 1 to add, 0 to change, 0 to destroy.\n";
        for size in [1, 7, output.len()] {
            let mut plans = AnnouncedPlans::default();
            output
                .as_bytes()
                .chunks(size)
                .for_each(|part| plans.read(part));
            assert_eq!(
                [plans.changes(true), plans.changes(false)],
                [Some(116), Some(1)]
            );
        }
    }
}
