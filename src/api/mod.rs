//! The operations that API descriptions define.

/// Every description that the user gave.
#[derive(Default)]
pub struct Catalog {}
