//! Chooses the recorded answer to a live request.
