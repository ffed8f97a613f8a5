//! Which attributes of a block are sensitive, and which block a provider's call comes from.

mod blocks;
mod traced;

pub use blocks::{MarkedBlock, MarkedBlocks};
pub use traced::{AttributeOrigin, Parts, Traced};
