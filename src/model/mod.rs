//! What a run consists of: exchanges, the calls about resources, and the events that tell of them.

pub mod event;
pub mod exchange;
pub mod resource;
pub mod sensitive;
pub mod traffic;
