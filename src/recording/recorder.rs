//! Masks live events and appends them to a recording.

pub struct Recorder;
