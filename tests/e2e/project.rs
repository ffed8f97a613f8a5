//! A configuration from `configs`, and the commands that run it under tfwire.

use std::process::Command;

use serde_json::Value;

use crate::lab::{Workspace, config};
use crate::support::Ran;

pub struct Project<'a> {
    pub workspace: Workspace,
    pub program: &'a str,
    pub routing: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
}

impl<'a> Project<'a> {
    pub fn new(program: &'a str, name: &str, routing: Vec<String>) -> Self {
        Self {
            workspace: Workspace::for_program(program, &config(name)),
            program,
            routing,
            variables: Vec::new(),
        }
    }

    pub fn command(&self, options: &[&str], arguments: &[&str]) -> Command {
        let run = [&["run", "--record", "r.jsonl", "--overwrite"], options].concat();
        let words = [&[self.program], arguments, &["-no-color"]].concat();
        let mut command = self.workspace.through(&run, &self.routing, &words);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn apply(&self) {
        Ran::of(&mut self.command(&[], &["apply", "-auto-approve"])).expect(0);
    }

    /// What tfwire printed, and its report.
    pub fn plan(&self) -> (String, Value) {
        let ran = Ran::of(&mut self.command(&[], &["plan"])).expect(0);
        let check = ["check", "r.jsonl", "--format", "json"];
        (ran.stderr, self.workspace.run(&check).json())
    }
}
