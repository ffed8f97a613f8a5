//! Shell scripts that start Terraform by its path, and so pass by the wrappers on `PATH`.
//!
//! Such a script is run from memory, with a wrapper put before that path. The wrapper then has
//! the environment, the folder and the arguments that the script gives the real program.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::PROGRAMS;
use super::shell::{self, Word};
use crate::capture::process::variables::Environment;
use crate::terraform::workspace::Arguments;

/// The wrapper that takes its program as the first argument. In the hub's folder.
pub const WRAPPER: &str = "script/tfwire-hand-over";
/// Holds the changed script. Other users could read it in an argument, and it may have secrets.
const SCRIPT: &str = "TFWIRE_SCRIPT";
/// No launcher that is a script is larger.
const LARGEST_SCRIPT: u64 = 64 << 10;

pub fn read_script(program: &Path) -> Option<String> {
    let is_small = program.metadata().ok()?.len() <= LARGEST_SCRIPT;
    is_small.then(|| std::fs::read_to_string(program).ok())?
}

/// Runs `program` with `environment`, through the hub's wrapper if it is such a script.
pub fn command(program: &Path, hub: Option<&Path>, environment: &Environment) -> Command {
    let changed = hub.and_then(|hub| changed_script(program, hub));
    let interpreter = changed.as_deref().and_then(shell::interpreter);
    let mut command = Command::new(interpreter.as_ref().map_or(program, |own| own.0.as_ref()));
    environment.give_to(&mut command);
    if let Some(((_, options), script)) = interpreter.zip(changed.as_ref()) {
        let evaluate = format!("eval \"unset {SCRIPT}; ${SCRIPT}\"");
        command.args(options).args(["-c", &evaluate]).arg(program);
        command.env(SCRIPT, script);
    }
    command
}

pub fn changed_script(program: &Path, hub: &Path) -> Option<String> {
    let script = read_script(&which::which(program).ok()?)?;
    let name = program.file_name()?.to_string_lossy();
    let searched = format!("{name} {script}").to_lowercase();
    let mut words = searched.split(|c: char| !c.is_ascii_alphabetic());
    words.find(|word| *word == "tf" || PROGRAMS.iter().any(|name| word.contains(name)))?;
    with_wrapper(&script, hub.join(WRAPPER).to_str()?)
}

/// `None` if nothing in it may start Terraform by a path, or if it might not run the same.
fn with_wrapper(script: &str, wrapper: &str) -> Option<String> {
    let (interpreter, options) = shell::interpreter(script)?;
    let is_flag = |option: &&str| {
        let letters = option.strip_prefix('-').unwrap_or_default();
        !letters.is_empty() && letters.chars().all(|letter| "eux".contains(letter))
    };
    let needs_no_quotes = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    // A script in memory has no file, but `$0` is what bash would give for it.
    let mut script = script.replace("BASH_SOURCE[0]", "0");
    if !shell::is_shell(interpreter)
        || interpreter.ends_with("zsh")
        || !options.iter().all(is_flag)
        || !wrapper.chars().all(needs_no_quotes)
        || script.contains("BASH_SOURCE[")
        || script.contains('\0')
    {
        return None;
    }
    script = script.replace("BASH_SOURCE", "0");
    // The text of a here-document would be taken for commands.
    let commands = shell::commands(script.split("<<").next()?);
    let mut insertions = Vec::from_iter(commands.iter().filter_map(|own| insertion(own, wrapper)));
    insertions.sort();
    for (at, text) in insertions.iter().rev() {
        script.insert_str(*at, text);
    }
    (!insertions.is_empty()).then_some(script)
}

/// What to put before a command's program, and where that is.
fn insertion(words: &[Word], wrapper: &str) -> Option<(usize, String)> {
    let at = (words.iter()).position(|word| !word.is_prefix() && word.text != "env")?;
    let (before, [program, arguments @ ..]) = words.split_at(at) else {
        return None;
    };
    let arguments = Vec::from_iter(arguments.iter().map(|word| OsString::from(&word.text)));
    let has = |words: &[&str]| arguments.iter().any(|own| words.iter().any(|w| own == w));
    let may_be_terraform = has(&["$@", "${@}", "$*", "${1+$@}"])
        || Arguments::parse(&arguments, &|_| None).can_be_tapped();
    let name = program.text.as_str();
    if !may_be_terraform || has(&["]]"]) || name.starts_with('-') || name.contains(['<', '>']) {
        return None;
    }
    let is_program = before.iter().any(|word| word.text == "exec");
    let text = if name.contains('/') || is_program && name.contains(['$', shell::UNKNOWN]) {
        format!("{wrapper} ")
    } else {
        // A variable may name a function or a builtin, which the wrapper could not run.
        let variable = name.strip_prefix('$')?.trim_matches(['{', '}']);
        shell::is_variable_name(variable).then_some(())?;
        format!("$(case \"${{{variable}-}}\" in (/*|./*) echo {wrapper};; esac) ")
    };
    Some((program.start, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wrapper_goes_before_a_path_that_gets_terraforms_arguments() {
        for expected in [
            "export A=b\nexec <W>/opt/terraform \"$@\"",
            "cd x && A=\"b c\" <W>\"$(dirname \"$0\")/real\" \"$@\" | tee log",
            "exec env A=b <W>\"${TF:-tofu}\" \"$@\"",
            "/opt/tf init; if <W>/opt/tf -chdir=é plan; then x=$(<W>./tf apply); fi",
            "<W>/opt/tf \"$@\" &\nwait $!\ncat <<E\n/opt/tf apply\nE",
        ] {
            let script = format!("#!/bin/sh -eu\n{expected}\n");
            let changed = with_wrapper(&script.replace("<W>", ""), "/w");
            assert_eq!(changed, Some(script.replace("<W>", "/w ")));
        }
    }

    #[test]
    fn what_only_looks_like_such_a_command_is_left_as_it_is() {
        for body in [
            "exec terraform \"$@\"",
            "docker run image \\\n /bin/terraform \"$@\"",
            "echo '\n/opt/terraform apply\n' # /opt/terraform apply",
            "words=(/opt/terraform \"$@\")",
            "[[ -z $a || /opt/terraform == \"$*\" ]]",
            "case $1 in\n/opt/terraform) true;;\nesac",
            "2>/dev/null helper \"$@\"",
            "echo ${BASH_SOURCE[1]}; exec /opt/terraform \"$@\"",
        ] {
            assert_eq!(with_wrapper(&format!("#!/bin/bash\n{body}\n"), "/w"), None);
        }
        let other_language = "#!/usr/bin/env python3\n/opt/terraform apply";
        assert_eq!(with_wrapper(other_language, "/w"), None);
    }
}
