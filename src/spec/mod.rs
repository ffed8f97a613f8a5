//! Descriptions of APIs: their operations and schemas, where they come from, and their inference.

pub mod api;
pub mod infer;
pub mod load;
pub mod route;
pub mod schema;
