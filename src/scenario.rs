//! Scenarios: example traffic with the findings expected of it.
