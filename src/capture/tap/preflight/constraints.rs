//! The version constraints in a configuration, which Terraform holds against the lock file.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::ensure;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use regex::Regex;

use super::{Locked, type_name};
use crate::terraform::hcl::key_name;
use crate::terraform::workspace::File;
use crate::wire::pattern::pattern;

/// Every constraint and provider block in every module. Override files and namespaces are ignored, which can only
/// make this stricter than Terraform.
#[derive(Default)]
pub struct ProviderConstraints {
    requirements: Vec<Requirement>,
    /// The text of each provider block, after the provider's local name.
    blocks: Vec<(String, String)>,
}

#[derive(Default)]
struct Requirement {
    local_name: String,
    source: Option<String>,
    version: Option<String>,
}

/// Stands for a value that only Terraform can work out.
const NOT_LITERAL: &str = "(an expression)";

fn may_be(name: &str, provider: &Locked) -> bool {
    name == NOT_LITERAL || type_name(name).eq_ignore_ascii_case(provider.type_name())
}

impl ProviderConstraints {
    pub fn read<'a>(files: impl Iterator<Item = &'a File>) -> anyhow::Result<Self> {
        static PROVIDER_BLOCK: LazyLock<Regex> =
            pattern!(r#"\bprovider(\s*"?[\w-]+"?\s*\{|"\s*:)"#);

        let mut constraints = Self::default();
        for file in files {
            // Most files hold only resources, and need not be understood.
            let has_block = PROVIDER_BLOCK.is_match(file.text());
            if has_block || file.may_mention("required_providers") {
                constraints.add_file(file.body()?);
            }
        }
        Ok(constraints)
    }

    pub fn blocks(&self, provider: &Locked) -> impl Iterator<Item = &str> {
        let mut names = self.local_names(provider);
        names.insert(provider.type_name().to_owned());
        let own = self.blocks.iter();
        own.filter_map(move |(name, text)| names.contains(name).then_some(&**text))
    }

    fn local_names(&self, provider: &Locked) -> BTreeSet<String> {
        (self.requirements.iter())
            .filter(|r| may_be(r.source.as_ref().unwrap_or(&r.local_name), provider))
            .map(|r| r.local_name.clone())
            .collect()
    }

    pub fn ensure_met(&self, provider: &Locked) -> anyhow::Result<()> {
        let local_names = self.local_names(provider);
        let applicable = self.requirements.iter().filter(|r| match &r.source {
            Some(source) => may_be(source, provider),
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

    fn add_file(&mut self, file: &Body) {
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
            let name = block.labels.first().map_or("", |name| name.as_str());
            self.blocks.push((name.to_owned(), block.body.to_string()));
            if let (Some(name), Some(version)) =
                (block.labels.first(), block.body.get_attribute("version"))
            {
                self.add(name.as_str(), None, Some(literal(&version.value)));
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
    use crate::terraform::workspace::{Workspace, folder_with};

    fn is_met(files: &[(&str, &str)]) -> bool {
        let root = folder_with(files);
        let provider = Locked {
            source: "r.test/acme/pet".into(),
            version: "5.9.1".into(),
            hashes: Vec::new(),
        };
        let modules = Workspace::new(root.path(), &|_| Some("data".into())).all_modules();
        let constraints = ProviderConstraints::read(super::super::files(&modules.unwrap()));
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
            r#"{"Modules": [{"Key": "m", "Dir": "m"}]}"#,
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
