//! The blocks of one module, in the same form whether they are written in HCL or in JSON.

use std::collections::BTreeMap;
use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use serde_json::Value;

use super::unread;
use crate::config::{file, hcl};

/// The kinds of block that matter here, each with its number of labels.
const KINDS: [(&str, usize); 8] = [
    ("variable", 1),
    ("locals", 0),
    ("output", 1),
    ("module", 1),
    ("provider", 1),
    ("resource", 2),
    ("data", 2),
    ("ephemeral", 2),
];

/// Each attribute with the names of the nested blocks above it, and then its own.
#[derive(Default)]
pub struct Block(pub Vec<(Vec<String>, Expression)>);

impl Block {
    pub fn get(&self, name: &str) -> Option<&Expression> {
        let found = self.0.iter().rfind(|(path, _)| *path == [name]);
        found.map(|(_, expression)| expression)
    }

    pub fn is_sensitive(&self) -> bool {
        let is_true = |e: &Expression| e.as_bool() == Some(true) || e.as_str() == Some("true");
        let mut flags = ["sensitive", "ephemeral"].into_iter();
        flags.any(|flag| self.get(flag).is_some_and(is_true))
    }

    fn add_body(&mut self, above: &[String], body: &Body) {
        let below = |name: &str| [above, &[name.to_owned()]].concat();
        let attributes = body.attributes();
        self.0
            .extend(attributes.map(|a| (below(a.key.as_str()), a.value.clone())));
        for nested in body.blocks() {
            match (nested.ident.as_str(), nested.labels.first()) {
                ("dynamic", Some(name)) => (nested.body.get_blocks("content"))
                    .for_each(|content| self.add_body(&below(name.as_str()), &content.body)),
                (name, _) => self.add_body(&below(name), &nested.body),
            }
        }
    }
}

/// Blocks by their kind and labels. Those that share them, as override files do, are merged.
#[derive(Default)]
pub struct Module(BTreeMap<Vec<String>, Block>);

impl Module {
    pub fn read(folder: &Path, warnings: &mut Vec<String>) -> Self {
        let mut module = Self::default();
        let mut files = hcl::files_in(folder);
        files.sort_by_key(|path| path.to_string_lossy().contains("override."));
        for path in files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = name.strip_suffix(".json").unwrap_or(&name);
            if (name.ends_with(".tf") || name.ends_with(".tofu"))
                && let Ok(text) = file::text(&path)
                && let Err(why) = module.add_file(&path, &text)
                && (text.contains("sensitive") || text.contains("ephemeral"))
            {
                warnings.push(unread(path.display(), why));
            }
        }
        module
    }

    pub fn block(&self, address: &[&str]) -> Option<&Block> {
        let address: Vec<_> = address.iter().map(|name| (*name).to_owned()).collect();
        self.0.get(&address)
    }

    /// Each with its kind and labels.
    pub fn blocks(&self) -> impl Iterator<Item = (Vec<&str>, &Block)> {
        let blocks = self.0.iter();
        blocks.map(|(address, block)| (address.iter().map(String::as_str).collect(), block))
    }

    fn add_file(&mut self, path: &Path, text: &str) -> anyhow::Result<()> {
        if is_json(path) {
            let document: Value = serde_json::from_str(text)?;
            for (kind, labels) in KINDS {
                self.add_json(vec![kind.to_owned()], labels, &document[kind]);
            }
            return Ok(());
        }
        for block in hcl::parse(text)?.blocks() {
            if KINDS.contains(&(block.ident.as_str(), block.labels.len())) {
                let labels = block.labels.iter().map(|label| label.as_str());
                let address = [block.ident.as_str()].into_iter().chain(labels);
                let merged = self.0.entry(address.map(str::to_owned).collect());
                merged.or_default().add_body(&[], &block.body);
            }
        }
        Ok(())
    }

    fn add_json(&mut self, address: Vec<String>, labels: usize, written: &Value) {
        match written {
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.add_json(address.clone(), labels, item)),
            Value::Object(members) if labels > 0 => {
                for (label, member) in members {
                    let address = [&address[..], std::slice::from_ref(label)].concat();
                    self.add_json(address, labels - 1, member);
                }
            }
            Value::Object(members) => {
                let attributes = members.iter();
                let attributes = attributes.map(|(name, v)| (vec![name.clone()], expression(v)));
                self.0.entry(address).or_default().0.extend(attributes);
            }
            _ => {}
        }
    }
}

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json")
}

/// In the JSON syntax, each string is a template.
fn expression(written: &Value) -> Expression {
    match written {
        Value::String(text) if text.contains("${") => match hcl::parse_template(text) {
            Some(template) => Expression::StringTemplate(template.into_iter().collect()),
            None => text.as_str().into(),
        },
        Value::String(text) => text.as_str().into(),
        Value::Number(number) => number.to_string().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Null => Expression::null(),
        Value::Array(items) => Expression::Array(items.iter().map(expression).collect()),
        Value::Object(members) => {
            let members = members.iter();
            let members = members.map(|(key, v)| (Expression::from(key.as_str()), expression(v)));
            Expression::Object(members.collect())
        }
    }
}
