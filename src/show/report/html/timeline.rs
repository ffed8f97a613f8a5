//! The page's timeline.

use super::HtmlPage;
use super::resources::ResourceHeading;
use crate::show::document;
use crate::show::document::timeline::{self, Cell};

/// The cells of a bar. Each is wide enough to see on a phone.
pub const RESOLUTION: usize = 300;
/// A longer timeline starts folded, so that the exchanges stay within reach.
const MAX_OPEN: usize = 25;

pub struct TimelineChart {
    pub ticks: Vec<String>,
    pub remark: Option<String>,
    pub is_open: bool,
    pub lanes: Vec<TimelineLane>,
}

pub struct TimelineLane {
    pub heading: ResourceHeading,
    pub is_host: bool,
    pub time_split: String,
    /// Each with whether it is a request and not a wait, its first cell and its length.
    pub stretches: Vec<(bool, usize, usize)>,
}

impl TimelineChart {
    pub fn new(page: &HtmlPage) -> Self {
        let axis = &page.run.overview.axis;
        let mut timed = Vec::from_iter(page.activities.iter().filter(|own| own.lane().is_some()));
        timed.sort_by_key(|activity| activity.lane());
        let lanes = timed.iter().map(|activity| {
            let (mut stretches, mut left) = (Vec::new(), 0);
            for (cell, width) in timeline::bar(activity, axis, RESOLUTION) {
                if cell != Cell::Idle {
                    stretches.push((cell == Cell::Request, left, width));
                }
                left += width;
            }
            TimelineLane {
                heading: ResourceHeading::new(activity, &activity.label, page),
                is_host: activity.is_host,
                time_split: document::time_split(activity),
                stretches,
            }
        });
        Self {
            ticks: timeline::ticks(axis, 5),
            remark: timeline::pause_remark(axis),
            is_open: timed.len() <= MAX_OPEN,
            lanes: lanes.collect(),
        }
    }
}
