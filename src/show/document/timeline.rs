//! An activity's calls and waits along the run's axis, in cells of equal width.

use super::text;
use crate::show::overview::{Activity, Axis, LONGEST_PAUSE};

/// What is going on during one cell. A request covers a wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Idle,
    Wait,
    Request,
}

/// Runs of equal cells with their lengths, `width` in all. The shortest request still fills one.
pub fn bar(activity: &Activity, axis: &Axis, width: usize) -> Vec<(Cell, usize)> {
    let mut cells = vec![Cell::Idle; width];
    let column =
        |time| ((axis.position(time) * width as f64) as usize).min(width.saturating_sub(1));
    let mut paint = |cell, start, end| {
        let covered = cells.get_mut(column(start)..=column(end));
        covered.into_iter().for_each(|covered| covered.fill(cell));
    };
    if let Some((start, end)) = activity.start().zip(activity.end())
        && activity.calls.is_empty()
        && !activity.is_host
    {
        paint(Cell::Wait, start, end);
    }
    for (cell, spans) in [
        (Cell::Wait, &activity.calls),
        (Cell::Request, &activity.requests),
    ] {
        spans
            .iter()
            .for_each(|span| paint(cell, span.start, span.end));
    }
    let runs = cells.chunk_by(|a, b| a == b);
    runs.map(|run| (run[0], run.len())).collect()
}

/// The labels of `count` evenly spaced points, from one end of the axis to the other.
pub fn ticks(axis: &Axis, count: usize) -> Vec<String> {
    let position = |index| index as f64 / count.saturating_sub(1).max(1) as f64;
    let label = |index| match index {
        0 => "0".to_owned(),
        _ => text::duration(axis.offset_at(position(index))),
    };
    (0..count).map(label).collect()
}

pub fn pause_remark(axis: &Axis) -> Option<String> {
    let seconds = LONGEST_PAUSE.as_secs();
    axis.has_pauses()
        .then(|| format!("pauses of over {seconds} s are left out"))
}
