//! The version constraints in a configuration, which Terraform holds against the lock file.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::Body;
use serde_json::Value;

use super::{Locked, parse_hcl, read_json, read_text, type_name};

/// Every constraint in every module. Override files and namespaces are ignored, which can only
/// make this stricter than Terraform.
#[derive(Default)]
pub struct Constraints {
    requirements: Vec<Requirement>,
}

#[derive(Default)]
struct Requirement {
    local_name: String,
    source: Option<String>,
    version: Option<String>,
}

/// Stands for a value that only Terraform can work out.
const NOT_LITERAL: &str = "(an expression)";

impl Constraints {
    pub fn read(root: &Path, data_dir: &Path) -> anyhow::Result<Self> {
        let mut constraints = Self::default();
        for module in modules(root, data_dir)? {
            for entry in fs::read_dir(module).into_iter().flatten().flatten() {
                constraints.read_file(&entry.path())?;
            }
        }
        Ok(constraints)
    }

    pub fn ensure_met(&self, provider: &Locked) -> anyhow::Result<()> {
        let is_provider = |name: &str| {
            name == NOT_LITERAL || type_name(name).eq_ignore_ascii_case(provider.type_name())
        };
        let local_names: BTreeSet<_> = (self.requirements.iter())
            .filter(|r| is_provider(r.source.as_ref().unwrap_or(&r.local_name)))
            .map(|r| &r.local_name)
            .collect();
        let applicable = self.requirements.iter().filter(|r| match &r.source {
            Some(source) => is_provider(source),
            None => local_names.contains(&r.local_name),
        });
        for constraint in applicable.filter_map(|r| r.version.as_ref()) {
            let version = &provider.version;
            ensure!(
                constraint
                    .split(',')
                    .all(|term| allows(term, version) == Some(true)),
                "the locked version {version} may not meet the constraint {constraint}"
            );
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path) -> anyhow::Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.strip_suffix(".json");
        let is_configuration = [".tf", ".tofu"]
            .iter()
            .any(|end| stem.unwrap_or(&name).ends_with(end));
        if !is_configuration || name.starts_with('.') || path.is_dir() {
            return Ok(());
        }
        let text = read_text(path)?;
        // Most files hold only resources, and need not be understood.
        if !text.contains("provider")
            || !(text.contains("version") || text.contains("required_providers"))
        {
            return Ok(());
        }
        match stem {
            Some(_) => self.add_json(&read_json(path)?),
            None => self.add_hcl(&parse_hcl(&text, path)?),
        }
        Ok(())
    }

    fn add_hcl(&mut self, file: &Body) {
        let literal = |value: &Expression| match value {
            Expression::Number(number) => number.value().to_string(),
            _ => value.as_str().unwrap_or(NOT_LITERAL).to_owned(),
        };
        let settings = file.get_blocks("terraform");
        let required = settings.flat_map(|block| block.body.get_blocks("required_providers"));
        for entry in required.flat_map(|block| block.body.attributes()) {
            let (source, version) = match entry.value.as_object() {
                Some(object) => {
                    let member = |name| object.iter().find(|(key, _)| key_name(key) == Some(name));
                    let text = |name| member(name).map(|(_, value)| literal(value.expr()));
                    (text("source"), text("version"))
                }
                None => (None, Some(literal(&entry.value))),
            };
            self.add(entry.key.as_str(), source, version);
        }
        for block in file.get_blocks("provider") {
            if let (Some(name), Some(version)) =
                (block.labels.first(), block.body.get_attribute("version"))
            {
                self.add(name.as_str(), None, Some(literal(&version.value)));
            }
        }
    }

    fn add_json(&mut self, file: &Value) {
        let settings = blocks(file)
            .iter()
            .flat_map(|file| blocks(&file["terraform"]));
        let required = settings.map(|settings| &settings["required_providers"]);
        let configured = blocks(file).iter().map(|file| &file["provider"]);
        let entries = required.chain(configured).flat_map(blocks);
        for (name, entry) in entries.filter_map(Value::as_object).flatten() {
            for entry in blocks(entry) {
                let text = |value: &Value| value.as_str().map(str::to_owned);
                self.add(
                    name,
                    text(&entry["source"]),
                    text(entry).or(text(&entry["version"])),
                );
            }
        }
    }

    fn add(&mut self, local_name: &str, source: Option<String>, version: Option<String>) {
        self.requirements.push(Requirement {
            local_name: local_name.to_owned(),
            source,
            version,
        });
    }
}

/// In JSON syntax, a block is an object or an array of them.
fn blocks(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn key_name(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str()),
        ObjectKey::Expression(name) => name.as_str(),
    }
}

fn modules(root: &Path, data_dir: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    let mut modules = BTreeSet::from([root.to_owned()]);
    let manifest = data_dir.join("modules/modules.json");
    if manifest.exists() {
        for module in blocks(&read_json(&manifest)?["Modules"])
            .iter()
            .filter(|m| !m.is_null())
        {
            modules.insert(root.join(module["Dir"].as_str().context("a module has no folder")?));
        }
    }
    Ok(modules)
}

/// Whether one term, such as `~> 5.1`, allows the version. `None` if either is not understood.
fn allows(term: &str, version: &str) -> Option<bool> {
    let (operator, bound) = term.split_at(term.find(|c: char| c.is_ascii_digit())?);
    let (operator, bound) = (operator.trim(), bound.trim());
    if version.contains('-') {
        // Only naming it exactly selects a pre-release.
        return Some(matches!(operator, "" | "=") && bound == version);
    }
    let ((version, _), (bound, written)) = (numbers(version)?, numbers(bound)?);
    let order = version.cmp(&bound);
    Some(match operator {
        "" | "=" => order == Ordering::Equal,
        "!=" => order != Ordering::Equal,
        ">" => order == Ordering::Greater,
        ">=" => order != Ordering::Less,
        "<" => order == Ordering::Less,
        "<=" => order != Ordering::Greater,
        "~>" => {
            let fixed = if written == 3 { 2 } else { 1 };
            order != Ordering::Less && version[..fixed] == bound[..fixed]
        }
        _ => return None,
    })
}

/// Major, minor and patch, and how many of them were written.
fn numbers(version: &str) -> Option<([u64; 3], usize)> {
    let mut numbers = [0; 3];
    for (index, part) in version.split('.').enumerate() {
        *numbers.get_mut(index)? = part.parse().ok()?;
    }
    Some((numbers, version.split('.').count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_met(files: &[(&str, &str)]) -> bool {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let provider = Locked {
            source: "r.test/acme/pet".into(),
            version: "5.9.1".into(),
            hashes: Vec::new(),
        };
        let constraints = Constraints::read(root.path(), &root.path().join("data"));
        constraints.unwrap().ensure_met(&provider).is_ok()
    }

    #[test]
    fn terms_are_read_as_terraform_reads_them() {
        for term in [
            "5.9.1", "= 5.9.1", " >= 5", "~> 5.1", "~>5.9.0", "~> 5", "< 5.10", "!= 5.9",
        ] {
            assert_eq!(allows(term, "5.9.1"), Some(true), "{term}");
        }
        for term in [
            "5.9", "~> 5.8.0", "~> 4.0", "~> 5.10", "> 5.9.1", "<= 5.9", "^5", "", "5.9.1.0",
        ] {
            assert_ne!(allows(term, "5.9.1"), Some(true), "{term}");
        }
        assert_eq!(allows(">= 1.0", "2.0.0-rc1"), Some(false));
        assert_eq!(allows("2.0.0-rc1", "2.0.0-rc1"), Some(true));
    }

    #[test]
    fn constraint_is_found_wherever_it_may_be_written() {
        let manifest = (
            "data/modules/modules.json",
            r#"{"Modules": [{"Dir": "m"}]}"#,
        );
        let alias = (
            "a.tf",
            "terraform {\n required_providers {\n p = { source = \"acme/pet\" }\n }\n}",
        );
        for (name, text) in [
            (
                "m/v.tf",
                "terraform {\n required_providers {\n x = { source = \"Acme/Pet\", version = \"V\" }\n }\n}",
            ),
            (
                "v.tofu",
                "\u{feff}terraform {\r\n required_providers {\r\n pet = \"V\"\r\n }\r\n}\r\n",
            ),
            ("v.tf", "provider \"p\" {\n version = \"V\"\n}"),
            (
                "v.tf.json",
                r#"{"terraform": [{"required_providers": {"pet": {"version": "V"}}}]}"#,
            ),
            ("v.tf.json", r#"{"provider": {"pet": [{"version": "V"}]}}"#),
        ] {
            let with = |version| is_met(&[manifest, alias, (name, &text.replace('V', version))]);
            assert!(with(">= 5, < 6"), "{text}");
            assert!(!with(">= 5, < 5.9"), "{text}");
        }
    }

    #[test]
    fn another_providers_constraint_does_not_count() {
        assert!(is_met(&[(
            "v.tf",
            "provider \"cat\" {\n version = \"1.0.0\"\n}"
        )]));
    }
}
