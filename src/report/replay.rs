//! How a replay went.
