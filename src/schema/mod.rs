//! Validation of a value against a schema.
