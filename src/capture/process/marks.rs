//! Takes the sensitive marks from where Terraform has them: a state, or a saved plan.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::variables::{Environment, Variables};
use crate::model::resource::ResourceChange;
use crate::model::sensitive::Sensitive;
use crate::terraform::plans::{self, Facts, NamedFile};
use crate::terraform::sensitive::{self, Declared};
use crate::terraform::workspace::{Arguments, Workspace};

pub const UNSTORED: &str =
    "the configuration has sensitive values that neither the plugin tap sees nor a state holds";

/// One run of Terraform or OpenTofu.
#[derive(Clone, Serialize, Deserialize)]
pub struct TerraformCommand {
    /// `None` behind a launcher, which might do anything with a command of ours, and with its output.
    pub program: Option<PathBuf>,
    pub words: Vec<OsString>,
    /// The user's own.
    pub environment: Variables,
    /// What it gets beside that, if it has the proxy. Its backend may be reached in no other way.
    pub proxy: Variables,
    pub start: PathBuf,
}

impl TerraformCommand {
    pub fn here(
        program: Option<PathBuf>,
        words: &[OsString],
        environment: &Environment,
        proxy: Variables,
    ) -> Self {
        Self {
            program,
            words: words.to_owned(),
            environment: environment.variables(),
            proxy,
            start: std::env::current_dir().unwrap_or_default(),
        }
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let found = self.environment.iter().find(|(own, _)| own == name);
        found
            .map(|(_, value)| value.clone())
            .filter(|value| !value.is_empty())
    }

    pub fn arguments(&self) -> Arguments {
        Arguments::parse(&self.words, &|name| self.variable(name))
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::new(&self.start.join(self.arguments().directory), &|name| {
            self.variable(name)
        })
    }

    pub fn declared(&self, workspace: &Workspace) -> Declared {
        sensitive::declared(workspace, &self.arguments(), &self.environment)
    }

    /// The plan that it applies, or else the state that it starts from. A state's file is read as it
    /// is, which needs no provider, and so may lack the marks of their schemas.
    pub fn marks_before(&self, workspace: &Workspace) -> anyhow::Result<Facts> {
        let arguments = self.arguments();
        if let Some(plan) = arguments.saved_plan() {
            return self.plan(plan);
        }
        if matches!(&*arguments.command, "validate" | "test") {
            return Ok(Facts::default());
        }
        let is_default = workspace.initialised()?["backend"].is_null()
            && self.variable("TF_WORKSPACE").is_none()
            && !workspace.data_folder.join("environment").exists();
        if let Some(file) = arguments
            .values_of("state")
            .last()
            .or(is_default.then_some("terraform.tfstate"))
        {
            let path = workspace.root.join(file);
            let bytes = path.is_file().then(|| std::fs::read(path)).transpose()?;
            // One that is encrypted is left to the program.
            return state(&bytes.unwrap_or_default())
                .or_else(|_| state(&self.ask(&["show", "-json", file])?));
        }
        state(&self.ask(&["state", "pull"])?)
    }

    /// For a command without the tap: shows `learn` what is known before it starts. The error says why
    /// `marks_after` would not know the rest.
    pub fn before_untapped(&self, learn: &dyn Fn(Sensitive)) -> anyhow::Result<()> {
        let arguments = self.arguments();
        let declared = self.declared(&self.workspace());
        learn(declared.sensitive);
        let facts = match arguments.saved_plan() {
            Some(plan) => self.plan(plan),
            None => self.shown_state(&arguments, "state"),
        };
        learn(sensitive_in(facts?));
        let is_kept = match &*arguments.command {
            "plan" => arguments.values_of("out").next().is_some(),
            command => matches!(command, "apply" | "destroy" | "import" | "refresh"),
        };
        ensure!(
            is_kept,
            "it ran without the plugin tap, and left neither a new state nor a plan file"
        );
        // What a destroy reads is in no state afterwards.
        let is_destroying =
            arguments.command == "destroy" || arguments.values_of("destroy").next().is_some();
        ensure!(
            !(declared.has_unstored_secret || is_destroying && declared.has_data_source),
            UNSTORED
        );
        Ok(())
    }

    /// Of a command that has succeeded.
    pub fn marks_after(&self) -> anyhow::Result<Sensitive> {
        let arguments = self.arguments();
        let facts = match arguments.values_of("out").last() {
            Some(plan) => self.plan(plan),
            None => self.shown_state(&arguments, "state-out"),
        };
        facts.map(sensitive_in)
    }

    fn plan(&self, file: &str) -> anyhow::Result<Facts> {
        let (name, bytes) = (file, &self.ask(&["show", "-json", file])?);
        plans::read(Some(NamedFile { name, bytes }), None)
    }

    /// With the marks of the providers' schemas. `option` may name its file, as `-state` does.
    fn shown_state(&self, arguments: &Arguments, option: &str) -> anyhow::Result<Facts> {
        let file = arguments
            .values_of("state")
            .chain(arguments.values_of(option))
            .last();
        if file.is_some_and(|file| !self.start.join(&arguments.directory).join(file).exists()) {
            return Ok(Facts::default());
        }
        state(&self.ask(&Vec::from_iter(["show", "-json"].into_iter().chain(file)))?)
    }

    /// Runs a command that takes no lock and changes nothing. OpenTofu may need the variables for its backend.
    fn ask(&self, words: &[&str]) -> anyhow::Result<Vec<u8>> {
        let program = self
            .program
            .as_ref()
            .context("it ran without the plugin tap, behind a launcher")?;
        let arguments = self.arguments();
        let run = |options: &[String]| {
            let mut command = Command::new(program);
            let is_for_logs_or_options = |name: &OsString| {
                let name = name.as_encoded_bytes();
                name.starts_with(b"TF_LOG")
                    || name.starts_with(b"TF_CLI_ARGS")
                    || name.starts_with(b"TF_TEMP_LOG")
            };
            let kept = self
                .environment
                .iter()
                .filter(|(name, _)| !is_for_logs_or_options(name));
            command
                .env_clear()
                .envs(kept.chain(&self.proxy).cloned())
                .env("CHECKPOINT_DISABLE", "1");
            command
                .current_dir(&self.start)
                .arg(format!("-chdir={}", arguments.directory.display()));
            command.args(&words[..2]).args(options).args(&words[2..]);
            let output = command.stdin(Stdio::null()).output().ok()?;
            output.status.success().then_some(output.stdout)
        };
        let is_variable = |(name, value): &&(String, String)| {
            name == "var"
                || name == "var-file" && self.start.join(&arguments.directory).join(value).is_file()
        };
        let variables = arguments.options.iter().filter(is_variable);
        let variables = Vec::from_iter(variables.map(|(name, value)| format!("-{name}={value}")));
        let output = run(&[]).or_else(|| (!variables.is_empty()).then(|| run(&variables))?);
        output.with_context(|| format!("`{}` failed", words.join(" ")))
    }
}

fn state(bytes: &[u8]) -> anyhow::Result<Facts> {
    let name = "the state";
    plans::read(
        None,
        (!bytes.trim_ascii().is_empty()).then_some(NamedFile { name, bytes }),
    )
}

pub fn sensitive_in(facts: Facts) -> Sensitive {
    let has_marks = |own: &ResourceChange| {
        [&own.prior, &own.planned, &own.new]
            .iter()
            .any(|step| !step.sensitive.is_empty())
    };
    Sensitive {
        values: facts.secrets,
        resources: facts
            .earlier
            .into_iter()
            .chain(facts.changes)
            .filter(has_marks)
            .collect(),
        state_signs: Vec::new(),
    }
}
