//! Providers that the user has put in place themselves.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::ensure;

use super::read_text;
use crate::tap::REATTACH;

/// The text of the settings that override providers. CLI configuration is HCL 1 or JSON; searching
/// it for a provider's name may find too much, which only leaves a provider untapped.
pub struct Overrides {
    development: String,
    reattached: String,
}

impl Overrides {
    pub fn read() -> anyhow::Result<Self> {
        let mut development = String::new();
        for path in cli_configuration_files()
            .iter()
            .filter(|path| path.is_file())
        {
            development += &development_overrides(&read_text(path)?);
        }
        Ok(Self {
            development,
            reattached: env::var(REATTACH).unwrap_or_default(),
        })
    }

    pub fn ensure_absent(&self, type_name: &str) -> anyhow::Result<()> {
        ensure!(
            !has_key(&self.development, type_name),
            "it is in dev_overrides"
        );
        ensure!(!has_key(&self.reattached, type_name), "it is in {REATTACH}");
        Ok(())
    }
}

/// Every file that Terraform or OpenTofu may read.
fn cli_configuration_files() -> Vec<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    if let Some(file) = variable("TF_CLI_CONFIG_FILE").or(variable("TERRAFORM_CONFIG")) {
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
    fn reattached_provider_is_found_by_any_form_of_its_address() {
        assert!(has_key(r#"{"vault": {}}"#, "vault"));
        assert!(has_key(
            r#"{"registry.terraform.io/hashicorp/vault":{}}"#,
            "vault"
        ));
    }
}
