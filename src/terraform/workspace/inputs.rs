//! The values that a command gives to the root module's variables.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;
use serde_json::Value;

use super::{Arguments, File};

pub enum Input {
    /// From `-var` or the environment. The variable's type says whether it is an expression.
    Text(String),
    Expression(Expression),
    Value(Value),
}

#[derive(Default)]
pub struct Inputs {
    /// In Terraform's order, where the last counts.
    pub by_variable: HashMap<String, Vec<Input>>,
    pub unreadable: Vec<PathBuf>,
}

impl Inputs {
    pub fn gather(
        root: &Path,
        arguments: &Arguments,
        environment: &[(OsString, OsString)],
    ) -> Self {
        let mut inputs = Self::default();
        for (name, text) in environment {
            if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
                inputs.add(name, Input::Text(text.to_string_lossy().into()));
            }
        }
        for folder in [
            Some(root.to_owned()),
            arguments.test_folder().map(|own| root.join(own)),
        ]
        .iter()
        .flatten()
        {
            let mut automatic = File::all_in(folder, &["terraform.tfvars"]);
            automatic.retain(|file| {
                file.path
                    .file_prefix()
                    .is_some_and(|name| name == "terraform")
            });
            automatic.extend(File::all_in(folder, &[".auto.tfvars"]));
            automatic.iter().for_each(|file| inputs.add_file(file));
        }
        for (option, value) in &arguments.options {
            match (option.as_str(), value.split_once('=')) {
                ("var", Some((name, text))) => inputs.add(name, Input::Text(text.to_owned())),
                ("var-file", _) => inputs.add_file(&File::read(root.join(value))),
                _ => {}
            }
        }
        inputs
    }

    fn add(&mut self, name: &str, input: Input) {
        self.by_variable
            .entry(name.to_owned())
            .or_default()
            .push(input);
    }

    /// In a JSON file of variables, a string is no template.
    fn add_file(&mut self, file: &File) {
        if file.is_json() {
            let Ok(values) = serde_json::from_str::<serde_json::Map<_, _>>(file.text()) else {
                return self.unreadable.push(file.path.clone());
            };
            for (name, value) in values {
                self.add(&name, Input::Value(value));
            }
        } else if let Ok(body) = file.body() {
            for attribute in body.attributes() {
                self.add(&attribute.key, Input::Expression(attribute.value.clone()));
            }
        } else {
            self.unreadable.push(file.path.clone());
        }
    }
}
