//! Providers that the user has put in place themselves.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};
use serde_json::{Map, Value};

use super::origin::{ProviderOrigin, full_source};
use crate::capture::tap::REATTACH;
use crate::files::user_file;
use crate::terraform::hcl::{self, key_name, one_or_many};

pub struct Overrides {
    /// Those that Terraform will certainly heed. Of two for one provider, the first counts.
    pub certain: Vec<ProviderOrigin>,
    /// The text of every `dev_overrides` block that it may heed. Searching that for a provider's
    /// name may find too much, which only leaves a provider untapped.
    possible: String,
}

impl Overrides {
    /// `program` is `terraform` or `tofu`, and works in `directory`.
    pub fn read(program: &str, directory: &Path) -> anyhow::Result<Self> {
        let reattached = env::var(REATTACH).ok().filter(|text| !text.is_empty());
        let reattached: Map<_, _> = serde_json::from_str(reattached.as_deref().unwrap_or("{}"))
            .with_context(|| format!("cannot parse {REATTACH}"))?;
        let mut certain = Vec::from_iter(reattached.into_iter().map(|(source, entry)| {
            let source = full_source(&source, program);
            ProviderOrigin::Reattached { source, entry }
        }));
        let (mut possible, main_file) = (String::new(), main_file(program));
        for path in cli_configuration_files()
            .iter()
            .filter(|path| path.is_file())
        {
            let text = user_file::text(path)?;
            possible += &development_overrides(&text);
            if main_file.as_ref() == Some(path) {
                let entries = development_entries(&text).unwrap_or_default().into_iter();
                certain.extend(entries.map(|(source, folder)| ProviderOrigin::Development {
                    source: full_source(&source, program),
                    folder: directory.join(folder),
                }));
            }
        }
        Ok(Self { certain, possible })
    }

    pub fn ensure_absent(&self, type_name: &str) -> anyhow::Result<()> {
        ensure!(
            !has_key(&self.possible, type_name),
            "it may be in dev_overrides. Name the file that has them in TF_CLI_CONFIG_FILE"
        );
        Ok(())
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn named_file() -> Option<PathBuf> {
    variable("TF_CLI_CONFIG_FILE").or(variable("TERRAFORM_CONFIG"))
}

fn main_file(program: &str) -> Option<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let own = Some(home.join(".tofurc")).filter(|own| program == "tofu" && own.exists());
    named_file().or(own).or(Some(home.join(".terraformrc")))
}

/// Each provider and its folder. The file is JSON or HCL 1, whose blocks may have quoted keys.
fn development_entries(text: &str) -> Option<Vec<(String, String)>> {
    if let Ok(file) = serde_json::from_str::<Value>(text) {
        let installations = one_or_many(&file["provider_installation"]).iter();
        let all =
            installations.flat_map(|installation| one_or_many(&installation["dev_overrides"]));
        return (all.filter_map(Value::as_object).flatten())
            .map(|(source, folder)| Some((source.clone(), folder.as_str()?.to_owned())))
            .collect();
    }
    let block = regex::Regex::new(r"\bdev_overrides\s*\{").ok()?;
    let file = hcl::parse(&block.replace_all(text, "dev_overrides = {")).ok()?;
    let installation = file.get_blocks("provider_installation").next()?;
    let entries = installation
        .body
        .get_attribute("dev_overrides")?
        .value
        .as_object()?;
    (entries.iter())
        .map(|(key, folder)| {
            Some((
                key_name(key)?.to_owned(),
                folder.expr().as_str()?.to_owned(),
            ))
        })
        .collect()
}

/// Every file that Terraform or OpenTofu may read.
fn cli_configuration_files() -> Vec<PathBuf> {
    if let Some(file) = named_file() {
        return vec![file];
    }
    let home = dirs::home_dir().unwrap_or_default();
    let opentofu = variable("XDG_CONFIG_HOME")
        .unwrap_or(home.join(".config"))
        .join("opentofu");
    let mut files = vec![
        home.join(".terraformrc"),
        home.join(".tofurc"),
        opentofu.join("tofurc"),
    ];
    for folder in [home.join(".terraform.d"), opentofu] {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().contains(".tfrc"));
        files.extend(named.map(|entry| entry.path()));
    }
    files
}

/// The text from `dev_overrides` on, without the lines that are commented out.
fn development_overrides(configuration: &str) -> String {
    let lines = configuration.lines().map(str::trim_start);
    lines
        .filter(|line| !line.starts_with('#') && !line.starts_with("//"))
        .skip_while(|line| !line.contains("dev_overrides"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Whether some key is a source address that ends in this type.
fn has_key(settings: &str, type_name: &str) -> bool {
    let key = format!(r#"(?i-u)(^|[\s/"{{]){}"?\s*[=:]"#, regex::escape(type_name));
    regex::Regex::new(&key).map_or(true, |key| key.is_match(settings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_active_overrides_count() {
        let settings = development_overrides(
            r#"provider_installation {
                 dev_overrides {
                   "Acme/Pet" = "/home/me/go/bin/vault"
                   # "hashicorp/aws" = "/home/me/go/bin"
                 }
                 direct { exclude = ["hashicorp/random"] }
               }"#,
        );
        assert!(has_key(&settings, "pet"));
        for other in ["aws", "vault", "random", "et"] {
            assert!(!has_key(&settings, other), "{other}");
        }
    }

    #[test]
    fn entries_are_read_from_hcl_and_from_json() {
        let hcl = "provider_installation {\r\n dev_overrides {\r\n \"Acme/Pet\" = \"/go/bin\"\r\n /* \"a/b\" = \"/old\" */\r\n }\r\n direct {}\r\n}";
        let json = r#"{"provider_installation": [{"dev_overrides": {"Acme/Pet": "/go/bin"}}]}"#;
        for text in [hcl, json] {
            let entries = development_entries(text).unwrap();
            assert_eq!(entries, [("Acme/Pet".into(), "/go/bin".into())]);
        }
        assert_eq!(
            full_source("Acme/Pet", "tofu"),
            "registry.opentofu.org/acme/pet"
        );
    }
}
