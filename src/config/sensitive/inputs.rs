//! The values that a command gives to the root module's variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hcl_edit::expr::Expression;
use serde_json::Value;

use super::{module, saved_plan, unread};
use crate::config::{file, hcl};

pub enum Input {
    /// From `-var` or the environment. The variable's type says whether it is an expression.
    Text(String),
    Expression(Expression),
    Value(Value),
}

#[derive(Default)]
pub struct Inputs {
    pub root: PathBuf,
    /// Where `terraform init` keeps modules.
    pub data_folder: PathBuf,
    /// Of a variable's values, the last counts.
    pub given: HashMap<String, Vec<Input>>,
    pub warnings: Vec<String>,
}

impl Inputs {
    pub fn gather(start: &Path, arguments: &[String], env: &HashMap<String, String>) -> Self {
        let global = arguments.iter().take_while(|word| word.starts_with('-'));
        let (global, rest) = arguments.split_at(global.count());
        let chdir = global.iter().find_map(|word| word.strip_prefix("-chdir="));
        let root = chdir.map_or(start.to_owned(), |folder| start.join(folder));
        let mut inputs = Self {
            data_folder: root.join(env.get("TF_DATA_DIR").map_or(".terraform", |dir| dir)),
            root,
            ..Self::default()
        };
        for (name, text) in env {
            if let Some(name) = name.strip_prefix("TF_VAR_") {
                inputs.add(name, Input::Text(text.clone()));
            }
        }
        inputs.add_automatic_files();

        let command = rest.first().map_or("", String::as_str);
        let implied = [format!("TF_CLI_ARGS_{command}"), "TF_CLI_ARGS".into()];
        let implied = implied.iter().filter_map(|n| shlex::split(env.get(n)?));
        let words = implied.flatten().chain(rest.iter().skip(1).cloned());
        inputs.add_options(words, command == "apply");
        inputs
    }

    fn add(&mut self, name: &str, input: Input) {
        self.given.entry(name.to_owned()).or_default().push(input);
    }

    fn add_automatic_files(&mut self) {
        let files = hcl::files_in(&self.root);
        let named = |is_wanted: fn(&str) -> bool| {
            files.iter().filter(move |path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                is_wanted(name.strip_suffix(".json").unwrap_or(&name))
            })
        };
        named(|name| name == "terraform.tfvars")
            .chain(named(|name| name.ends_with(".auto.tfvars")))
            .for_each(|path| self.add_file(path));
    }

    fn add_options(&mut self, mut words: impl Iterator<Item = String>, takes_plan: bool) {
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
                if takes_plan {
                    self.add_plan(&self.root.join(word));
                }
                continue;
            };
            let (option, value) = match option.split_once('=') {
                Some((option, value)) => (option, value.to_owned()),
                None if matches!(option, "var" | "var-file") => {
                    (option, words.next().unwrap_or_default())
                }
                None => continue,
            };
            match (option, value.split_once('=')) {
                ("var", Some((name, text))) => self.add(name, Input::Text(text.to_owned())),
                ("var-file", _) => self.add_file(&self.root.join(value)),
                _ => {}
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        match assignments(path) {
            Ok(all) => all.into_iter().for_each(|(n, input)| self.add(&n, input)),
            // Terraform says so itself, and stops.
            Err(_) if !path.exists() => {}
            Err(why) => self.warnings.push(unread(path.display(), why)),
        }
    }

    fn add_plan(&mut self, path: &Path) {
        for (name, value) in saved_plan::variables(path).unwrap_or_default() {
            self.add(&name, Input::Value(value));
        }
    }
}

fn assignments(path: &Path) -> anyhow::Result<Vec<(String, Input)>> {
    // What is read from a pipe, as in `-var-file=<(sops ...)`, would be lost to Terraform.
    ensure!(path.is_file(), "only Terraform may read from a pipe");
    let text = file::text(path)?;
    if module::is_json(path) {
        let values: serde_json::Map<_, _> =
            serde_json::from_str(&text).context("it is not a JSON object")?;
        let values = values.into_iter();
        return Ok(values.map(|(n, value)| (n, Input::Value(value))).collect());
    }
    let attributes = hcl::parse(&text)?.into_attributes();
    let inputs = attributes.map(|a| (a.key.as_str().to_owned(), Input::Expression(a.value)));
    Ok(inputs.collect())
}
