//! What Terraform's command line asks for.

use std::ffi::OsString;
use std::path::PathBuf;

use super::VariableLookup;
use crate::wire::value::name::Words;

/// `init` is not among them: it would skip the installation of a reattached provider.
const TAPPED_COMMANDS: [&str; 7] = [
    "apply", "destroy", "import", "plan", "refresh", "test", "validate",
];

/// These ask providers for their schemas at most, so there is nothing to miss.
const QUIET_COMMANDS: &str = "fmt force-unlock get graph init login logout metadata modules output providers show state taint untaint version workspace";

/// These may have their value in the next word. Any other option that stands alone is a flag.
const VALUED_OPTIONS: &str = "backend-config backup config exclude filter generate-config-out lock-timeout out \
    parallelism replace state state-out target test-directory var var-file";

#[derive(Debug, PartialEq)]
pub struct Arguments {
    /// Where Terraform will work, relative to where it starts.
    pub directory: PathBuf,
    pub command: String,
    /// Each without its dashes, and with its value.
    pub options: Vec<(String, String)>,
    operands: Vec<String>,
}

impl Default for Arguments {
    fn default() -> Self {
        Self::parse(&[], &|_| None)
    }
}

impl Arguments {
    /// With those that `TF_CLI_ARGS` adds.
    pub fn parse(arguments: &[OsString], variable: VariableLookup) -> Self {
        let mut words = arguments
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .peekable();
        let global = Vec::from_iter(std::iter::from_fn(|| {
            words.next_if(|word| word.starts_with('-'))
        }));
        let command = words.next().unwrap_or_default();
        let implied = [format!("TF_CLI_ARGS_{command}"), "TF_CLI_ARGS".into()];
        let implied = implied
            .iter()
            .filter_map(|name| shlex::split(variable(name)?.to_str()?));
        let directory = global
            .iter()
            .find_map(|word| word.trim_start_matches('-').strip_prefix("chdir="));
        let mut parsed = Self {
            directory: directory.unwrap_or(".").into(),
            command,
            options: Vec::new(),
            operands: Vec::new(),
        };
        let mut words = global.iter().cloned().chain(implied.flatten()).chain(words);
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
                parsed.operands.push(word);
                continue;
            };
            parsed.options.push(match option.split_once('=') {
                Some((name, value)) => (name.into(), value.into()),
                None if Words(VALUED_OPTIONS).has(option) => {
                    (option.into(), words.next().unwrap_or_default())
                }
                None => (option.into(), String::new()),
            });
        }
        parsed
    }

    pub fn values_of<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        let own = self.options.iter().filter(move |(name, _)| name == option);
        own.map(|(_, value)| value.as_str())
    }

    /// The command, and those of its options that decide which calls a provider gets.
    pub fn deciding_words(&self) -> Vec<String> {
        const DECIDING: Words = Words("destroy exclude refresh refresh-only replace target");
        let options = self.options.iter().filter(|(name, _)| DECIDING.has(name));
        let options = options.map(|(name, value)| match value.is_empty() {
            true => format!("-{name}"),
            false => format!("-{name}={value}"),
        });
        [self.command.clone()].into_iter().chain(options).collect()
    }

    /// The plan that it applies.
    pub fn saved_plan(&self) -> Option<&str> {
        self.operands
            .first()
            .filter(|_| self.command == "apply")
            .map(String::as_str)
    }

    /// `None` unless it runs tests.
    pub fn test_folder(&self) -> Option<&str> {
        (self.command == "test").then(|| self.values_of("test-directory").last().unwrap_or("tests"))
    }

    pub fn uses_providers(&self) -> bool {
        let mut options = self.options.iter();
        !options.any(|(name, _)| Words("h help v version").has(name))
            && !self.command.is_empty()
            && !QUIET_COMMANDS.split(' ').any(|quiet| quiet == self.command)
    }

    pub fn calls_apis(&self) -> bool {
        self.uses_providers() && self.command != "validate"
    }

    pub fn can_be_tapped(&self) -> bool {
        TAPPED_COMMANDS.contains(&self.command.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(
            &line.split(' ').map(Into::into).collect::<Vec<_>>(),
            &|_| None,
        )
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
    fn a_saved_plan_is_told_from_an_options_value() {
        assert_eq!(
            parse("apply -lock-timeout 5s -no-color saved").saved_plan(),
            Some("saved")
        );
        assert_eq!(parse("apply -target a.b").saved_plan(), None);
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
