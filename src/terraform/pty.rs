//! A command on a pseudo-terminal.
