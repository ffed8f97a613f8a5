//! What Terraform's command line asks for.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// `init` is not among them: it would skip the installation of a reattached provider.
const TAPPED_COMMANDS: [&str; 7] = [
    "apply", "destroy", "import", "plan", "refresh", "test", "validate",
];

/// These ask providers for their schemas at most, so there is nothing to miss.
const QUIET_COMMANDS: &str = "fmt force-unlock get graph init login logout metadata modules output providers show state taint untaint version workspace";

#[derive(Debug, PartialEq)]
pub struct Arguments {
    /// Where Terraform will work, relative to where it starts.
    pub directory: PathBuf,
    pub command: String,
    asks_for_help: bool,
}

impl Arguments {
    pub fn parse(arguments: &[OsString]) -> Self {
        let arguments = || arguments.iter().map(|argument| argument.as_bytes());
        let is_option = |argument: &&[u8]| argument.starts_with(b"-");
        let mut global_options = arguments().take_while(is_option);
        let directory = global_options.find_map(|option| option.strip_prefix(b"-chdir="));
        let command = arguments().find(|argument| !is_option(argument));
        Self {
            directory: std::ffi::OsStr::from_bytes(directory.unwrap_or(b".")).into(),
            command: String::from_utf8_lossy(command.unwrap_or_default()).into_owned(),
            asks_for_help: arguments().any(|argument| {
                matches!(
                    argument,
                    b"-h" | b"-help" | b"--help" | b"-v" | b"-version" | b"--version"
                )
            }),
        }
    }

    pub fn uses_providers(&self) -> bool {
        !self.asks_for_help
            && !self.command.is_empty()
            && !QUIET_COMMANDS.split(' ').any(|quiet| quiet == self.command)
    }

    pub fn can_be_tapped(&self) -> bool {
        TAPPED_COMMANDS.contains(&self.command.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn chdir_counts_only_before_the_command() {
        assert_eq!(
            parse("-chdir=infra apply").directory,
            PathBuf::from("infra")
        );
        assert_eq!(parse("apply -chdir=infra").directory, PathBuf::from("."));
    }

    #[test]
    fn only_commands_that_run_installed_providers_are_tapped() {
        assert!(parse("-chdir=init apply saved.plan").can_be_tapped());
        for line in [
            "init",
            "console",
            "apply -help",
            "-version",
            "state rm apply",
        ] {
            assert!(
                !(parse(line).uses_providers() && parse(line).can_be_tapped()),
                "{line}"
            );
        }
    }
}
