//! Structural comparison of two values.
