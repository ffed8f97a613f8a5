//! Reads what a Terraform command will treat as sensitive, from the same sources as Terraform.
//!
//! `inputs` gathers the values of the root's variables, `module` reads a folder's blocks, and
//! `scope` follows the values through locals and module calls to the attributes that they reach.

mod inputs;
mod module;
mod partial;
mod saved_plan;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::{env, thread};

use hcl_edit::expr::Expression;
use serde_json::Value;

use crate::sensitive::Sensitive;
use inputs::Inputs;

/// Parsing and evaluating recurse once for each operator of an expression.
const STACK: usize = 256 << 20;

/// For Terraform with these arguments, in this process's folder and environment.
pub fn of_command(arguments: &[OsString]) -> Sensitive {
    let arguments: Vec<_> = arguments.iter().map(text).collect();
    let read = on_deep_stack(|| read(Path::new("."), &arguments, &environment()));
    read.unwrap_or_else(|| Sensitive {
        warnings: vec![unread("the configuration", "reading it failed")],
        ..Sensitive::default()
    })
}

/// For a whole command line, which the tap may not get to see. Nothing unless it is Terraform's.
pub fn of_direct_command(command: &[OsString]) -> Sensitive {
    let is_terraform = |program: &OsString| {
        let name = Path::new(program).file_stem().unwrap_or_default();
        name == "terraform" || name == "tofu"
    };
    match command.split_first() {
        Some((program, arguments)) if is_terraform(program) => of_command(arguments),
        _ => Sensitive::default(),
    }
}

/// Null for an expression of the root module that is sensitive, or that only Terraform can work out.
pub fn public_values(root: &Path, expressions: &[Expression]) -> Vec<Value> {
    let evaluate = || scope::public_values(&Inputs::gather(root, &[], &environment()), expressions);
    on_deep_stack(evaluate).unwrap_or_default()
}

fn text(word: &OsString) -> String {
    word.to_string_lossy().into_owned()
}

fn environment() -> HashMap<String, String> {
    env::vars_os()
        .map(|(name, value)| (text(&name), text(&value)))
        .collect()
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, work);
        worker.ok()?.join().ok()
    })
}

fn read(start: &Path, arguments: &[String], environment: &HashMap<String, String>) -> Sensitive {
    scope::find_sensitive(&Inputs::gather(start, arguments, environment))
}

fn unread(what: impl std::fmt::Display, why: impl std::fmt::Display) -> String {
    format!("sensitive values in {what} may not be masked: {why}")
}
