//! Terraform's JSON syntax as HCL. Only a provider's schema tells its nested blocks from objects, so
//! those come out as attributes.

use hcl_edit::Ident;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block, Body};
use serde_json::Value;

use crate::terraform::hcl;

/// How many labels a block of Terraform's own has, by the block around it and its kind.
fn labels(around: &str, kind: &str) -> Option<usize> {
    Some(match (around, kind) {
        ("", "locals" | "terraform" | "variables" | "import") => 0,
        ("", "check" | "module" | "output" | "provider" | "run" | "variable") => 1,
        ("" | "check", "data") | ("", "action" | "ephemeral" | "resource") => 2,
        ("terraform", "required_providers") | ("run", "module" | "variables") => 0,
        ("resource" | "data" | "ephemeral", "lifecycle" | "connection")
        | ("dynamic", "content") => 0,
        ("terraform", "backend") | ("resource", "provisioner") => 1,
        ("resource" | "data" | "ephemeral" | "provider" | "content", "dynamic") => 1,
        _ => return None,
    })
}

pub fn body(text: &str) -> Result<Body, String> {
    let document: Value = serde_json::from_str(text)
        .map_err(|error| format!("line {} is not valid JSON", error.line()))?;
    Ok(members("", &document))
}

fn members(around: &str, written: &Value) -> Body {
    let mut body = Body::new();
    for (name, member) in entries(written) {
        // A key such as `//` is a comment.
        let Ok(ident) = Ident::try_new(name) else {
            continue;
        };
        match labels(around, name) {
            Some(count) => add_blocks(&mut body, Block::new(ident), count, member),
            None => body.push(Attribute::new(ident, expression(member))),
        }
    }
    body
}

fn add_blocks(body: &mut Body, head: Block, labels: usize, written: &Value) {
    if labels == 0 {
        for item in hcl::one_or_many(written) {
            let mut block = head.clone();
            block.body = members(head.ident.as_str(), item);
            body.push(block);
        }
        return;
    }
    for (label, member) in entries(written) {
        let mut head = head.clone();
        head.labels.push(label.as_str().into());
        add_blocks(body, head, labels - 1, member);
    }
}

fn entries(written: &Value) -> impl Iterator<Item = (&String, &Value)> {
    hcl::one_or_many(written)
        .iter()
        .filter_map(Value::as_object)
        .flatten()
}

/// Each string is a template. One that cannot be parsed becomes a reference that leads nowhere.
fn expression(written: &Value) -> Expression {
    match written {
        Value::String(text) if text.contains("${") || text.contains("%{") => {
            match hcl::parse_template(text) {
                Some(template) => Expression::StringTemplate(template.into_iter().collect()),
                None => Ident::new("unreadable").into(),
            }
        }
        Value::String(text) => text.as_str().into(),
        Value::Number(number) => {
            hcl::parse_expression(&number.to_string()).unwrap_or(Expression::null())
        }
        Value::Bool(flag) => (*flag).into(),
        Value::Null => Expression::null(),
        Value::Array(items) => Expression::Array(items.iter().map(expression).collect()),
        Value::Object(members) => {
            let members = members.iter();
            let members =
                members.map(|(key, own)| (expression(&key.as_str().into()), expression(own)));
            Expression::Object(members.collect())
        }
    }
}
