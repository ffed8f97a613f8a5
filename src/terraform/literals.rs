//! The literal values in a configuration's `resource` blocks, for when there is no plan.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::ensure;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body, Structure};
use hcl_edit::template::Element;
use serde_json::{Map, Value};

use super::hcl;
use crate::model::resource::{Action, META_ARGUMENTS, ResourceChange, Values};
use crate::terraform::plans::addressed;
use crate::terraform::workspace::{Workspace, local_source};
use crate::wire::body::pointer;

/// A module can call itself.
const MODULE_LIMIT: usize = 500;

/// The resources of the module in `root`, and of the local modules that it calls.
pub fn in_folder(root: &Path) -> anyhow::Result<Vec<ResourceChange>> {
    ensure!(
        root.is_dir(),
        "{} is not a folder. Give --config the folder that has the .tf files",
        root.display()
    );
    let workspace = Workspace::at(root);
    let (mut modules, mut changes) = (vec![(String::new(), root.to_owned())], Vec::new());
    for _ in 0..MODULE_LIMIT {
        let Some((prefix, folder)) = modules.pop() else {
            ensure!(
                !changes.is_empty(),
                "{} has no .tf file with a resource block",
                root.display()
            );
            return Ok(changes);
        };
        let module = workspace.module(&folder);
        // In JSON, a nested block cannot be told from an object.
        for file in module.files.iter().filter(|file| !file.is_json()) {
            changes.extend(resources(file.body()?, &prefix));
        }
        modules.extend(module.blocks("module").filter_map(|(_, call)| {
            let prefix = format!("{prefix}module.{}.", call.labels.first()?.as_str());
            Some((prefix, folder.join(local_source(call)?)))
        }));
    }
    anyhow::bail!(
        "{} calls more than {MODULE_LIMIT} modules. Give its plan with --plan instead",
        root.display()
    )
}

/// The resources that are pasted in a text, and the lines at which a block starts that is not valid HCL.
pub fn in_text(text: &str) -> (Vec<ResourceChange>, Vec<usize>) {
    let (mut changes, mut invalid) = (Vec::new(), Vec::new());
    let starts_block =
        |line: &str| line.trim_start().starts_with("resource \"") && line.contains('{');
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((first, number)) = lines.find(|(line, _)| starts_block(line)) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let (mut block, mut depth) = (format!("{first}\n"), balance(first));
        while depth > 0
            && let Some((line, _)) = lines
                .next_if(|(line, _)| !starts_block(line) && !line.trim_start().starts_with("```"))
        {
            // A brace in a string or a comment upsets the count, but seldom the indentation.
            let closes = line.trim() == "}" && indent(line) < indent(first);
            depth = if closes { 0 } else { depth + balance(line) };
            if !is_ellipsis(line) {
                block.extend([line, "\n"]);
            }
        }
        match hcl::parse(&block) {
            Ok(body) => changes.extend(resources(&body, "")),
            Err(_) => invalid.push(number),
        }
    }
    (changes, invalid)
}

fn balance(line: &str) -> isize {
    let outside_strings = line.split('"').step_by(2).flat_map(str::bytes);
    outside_strings
        .map(|byte| isize::from(byte == b'{') - isize::from(byte == b'}'))
        .sum()
}

/// How people mark what they left out.
fn is_ellipsis(line: &str) -> bool {
    matches!(
        line.trim().trim_matches(['[', ']', '(', ')', '<', '>']),
        "..." | "…" | "snip"
    )
}

fn resources(body: &Body, prefix: &str) -> Vec<ResourceChange> {
    let change = |block: &Block| {
        let [type_name, name] = &block.labels[..] else {
            return None;
        };
        let mut unknown = BTreeSet::new();
        let value = attributes(&block.body, "", &mut unknown);
        let configured = Values {
            value,
            unknown,
            ..Values::default()
        };
        Some(ResourceChange {
            action: Action::Create,
            planned: configured.clone().into(),
            configured: configured.into(),
            ..addressed(&format!("{prefix}{}.{}", type_name.as_str(), name.as_str()))
        })
    };
    body.get_blocks("resource").filter_map(change).collect()
}

/// What is not a literal is null, and its pointer is added to `unknown`.
fn attributes(body: &Body, at: &str, unknown: &mut BTreeSet<String>) -> Value {
    let mut object = Map::new();
    for structure in body {
        let (name, is_dynamic) = match structure {
            Structure::Attribute(attribute) => (attribute.key.as_str(), false),
            Structure::Block(block) => match block.labels.first() {
                Some(label) if block.has_ident("dynamic") => (label.as_str(), true),
                _ => (block.ident.as_str(), false),
            },
        };
        if at.is_empty() && (META_ARGUMENTS.contains(&name) || name == "timeouts") {
            continue;
        }
        let (at, known) = (
            pointer::child(at, name),
            object.entry(name).or_insert(Value::Null),
        );
        match structure {
            _ if is_dynamic => unknown.extend([at]),
            Structure::Attribute(attribute) => *known = literal(&attribute.value, &at, unknown),
            Structure::Block(block) => {
                let mut blocks = known.as_array_mut().map(std::mem::take).unwrap_or_default();
                blocks.push(attributes(
                    &block.body,
                    &format!("{at}/{}", blocks.len()),
                    unknown,
                ));
                *known = blocks.into();
            }
        }
    }
    object.into()
}

fn literal(expression: &Expression, at: &str, unknown: &mut BTreeSet<String>) -> Value {
    let value = match expression {
        Expression::Null(_) => Some(Value::Null),
        Expression::Bool(flag) => Some((**flag).into()),
        Expression::Number(number) => number
            .as_i64()
            .map(Value::from)
            .or(number.as_f64().map(Value::from)),
        Expression::String(text) => Some(text.as_str().into()),
        Expression::HeredocTemplate(heredoc) => {
            let parts = heredoc.template.iter().map(|element| match element {
                Element::Literal(text) => Some(text.as_str()),
                _ => None,
            });
            parts.collect::<Option<String>>().map(Value::from)
        }
        Expression::Array(items) => {
            let items = items.iter().enumerate();
            Some(
                items
                    .map(|(index, item)| literal(item, &format!("{at}/{index}"), unknown))
                    .collect(),
            )
        }
        Expression::Object(object) => {
            let entries = object.iter().map(|(key, value)| {
                let name = hcl::key_name(key)?;
                Some((
                    name.to_owned(),
                    literal(value.expr(), &pointer::child(at, name), unknown),
                ))
            });
            entries.collect::<Option<Map<_, _>>>().map(Value::from)
        }
        _ => None,
    };
    value.unwrap_or_else(|| {
        unknown.insert(at.to_owned());
        Value::Null
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn literals_are_read_from_among_prose_and_the_rest_is_unknown() {
        let text = r#"My configuration:
resource "acme_server" "web" {
  count   = 2
  name    = "a {"
  size    = -1.5
  zone    = var.zone
  ...
  tags    = { team = "ops", "cost centre" = "${local.x}-1" }
  ports   = [80, 443]
  script  = <<-EOT
    echo
  EOT
  disk { boot = true }
  dynamic "rule" {
    for_each = var.rules
    content {}
  }
}
It fails. So does this one:
resource "acme_server" "db" {
  name = <redacted>
}
"#;
        let (changes, invalid) = in_text(text);
        assert_eq!((changes.len(), invalid), (1, vec![20]));
        assert_eq!(changes[0].address.as_deref(), Some("acme_server.web"));
        assert_eq!(
            changes[0].configured.value,
            json!({"name": "a {", "size": -1.5, "zone": null, "tags": {"team": "ops", "cost centre": null}, "ports": [80, 443], "script": "echo\n", "disk": [{"boot": true}], "rule": null})
        );
        assert_eq!(
            Vec::from_iter(&changes[0].configured.unknown),
            ["/rule", "/tags/cost centre", "/zone"]
        );
    }
}
