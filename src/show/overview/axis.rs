//! The time axis of a run, without its long pauses.

use std::time::Duration;

use super::Span;
use crate::model::exchange::Timestamp;

/// A longer time in which nothing happened is somebody reading a plan, or lies between two commands.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Axis {
    /// The stretches between the pauses, each with the length of those before it.
    stretches: Vec<(Span, Duration)>,
    length: Duration,
}

impl Axis {
    pub fn new(spans: Vec<Span>) -> Self {
        let mut axis = Self::default();
        for span in merge(spans, LONGEST_PAUSE) {
            axis.stretches.push((span, axis.length));
            axis.length += span.duration();
        }
        axis
    }

    pub fn has_pauses(&self) -> bool {
        self.stretches.len() > 1
    }

    /// How long after the run's start, pauses included.
    pub fn offset(&self, time: Timestamp) -> Duration {
        let first = self.stretches.first();
        time.since(first.map_or(time, |(span, _)| span.start))
    }

    /// Where a time is, from 0 to 1.
    pub fn position(&self, time: Timestamp) -> f64 {
        let after = self.stretches.partition_point(|(s, _)| s.start <= time);
        match after.checked_sub(1).map(|at| self.stretches[at]) {
            Some((span, before)) if !self.length.is_zero() => {
                (before + time.min(span.end).since(span.start)).div_duration_f64(self.length)
            }
            _ => 0.0,
        }
    }

    /// The `offset` of the time at a position.
    pub fn offset_at(&self, position: f64) -> Duration {
        let along = self.length.mul_f64(position.clamp(0.0, 1.0));
        let stretch = self.stretches.iter().rfind(|(_, before)| *before <= along);
        stretch.map_or(Duration::ZERO, |(span, before)| {
            self.offset(span.start) + (along - *before)
        })
    }
}

/// Joins the spans that overlap, or are at most `gap` apart.
pub fn merge(mut spans: Vec<Span>, gap: Duration) -> Vec<Span> {
    spans.sort_unstable();
    spans.dedup_by(|later, earlier| {
        let joins = later.start.since(earlier.end) <= gap;
        if joins {
            earlier.end = earlier.end.max(later.end);
        }
        joins
    });
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_pause_takes_no_room_but_counts_in_offsets() {
        let at = |seconds| Timestamp(0).plus(Duration::from_secs(seconds));
        let spans = [(100, 101), (102, 104), (700, 704)];
        let axis = Axis::new(spans.map(|(a, b)| Span::new(at(a), at(b))).into());
        let positions = [99, 102, 400, 700, 704].map(|time| axis.position(at(time)));
        assert_eq!(positions, [0.0, 0.25, 0.5, 0.5, 1.0]);
        assert_eq!(axis.offset_at(0.75).as_secs(), 602);
        assert_eq!(Axis::default().position(at(1)), 0.0);
    }
}
