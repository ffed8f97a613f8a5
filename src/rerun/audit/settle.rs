//! The configurations that settle a finding or a question on a test account.

use std::fmt::Write;

use super::outcome::{AuditOutcome, Conclusion, Interference, Observation};
use crate::model::resource::{Mode, ResourceChange};
use crate::rerun::repro::block::{Block, UNKNOWN, is_identifier, quoted};
use crate::wire::value::name;

/// The files by their paths: a folder for each conclusion, and in it one for each attribute.
pub fn files(outcome: &AuditOutcome) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for (kind, conclusions) in [
        ("finding", &outcome.findings),
        ("question", &outcome.questions),
    ] {
        for (number, conclusion) in (1..).zip(conclusions) {
            for observation in &conclusion.observations {
                let attribute = observation.attribute.as_deref().unwrap_or("all");
                let folder = format!(
                    "{kind}-{number}-{}/{}",
                    plain(&conclusion.type_name),
                    plain(attribute)
                );
                files.push((
                    format!("{folder}/README.md"),
                    readme(conclusion, observation),
                ));
                files.push((format!("{folder}/provider.tf"), provider(conclusion)));
                for (step, change) in observation.steps.iter().enumerate() {
                    files.push((format!("{folder}/{}", file_of(step)), resource(change)));
                }
            }
        }
    }
    files
}

/// A schema's names are the provider's to choose, and must not lead out of the folder.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
}

fn file_of(step: usize) -> String {
    match step {
        0 => "main.tf".into(),
        _ => format!("main.tf.{}", step + 1),
    }
}

fn provider(conclusion: &Conclusion) -> String {
    let (source, version, block) = &conclusion.provider;
    let written = source.rsplit('/').next().unwrap_or_default();
    let name = if is_identifier(written) {
        written.to_owned()
    } else {
        name::letters(written)
    };
    let version = version
        .as_ref()
        .map(|own| format!(", version = {}", quoted(own)));
    format!(
        "terraform {{\n  required_providers {{\n    {name} = {{ source = {}{} }}\n  }}\n}}\n\n{}",
        quoted(source),
        version.unwrap_or_default(),
        block.write(&format!("provider \"{name}\""))
    )
}

fn resource(change: &ResourceChange) -> String {
    let kind = if change.mode == Mode::Data {
        "data"
    } else {
        "resource"
    };
    let mut block = Block::of_values(&change.configured, &change.schema);
    make_dynamic(&mut block, "", change);
    let text = block.write(&format!("{kind} {} \"audit\"", quoted(&change.type_name)));
    match change.configured.unknown.is_empty() {
        true => text,
        false => format!(
            "resource \"terraform_data\" \"unknown\" {{\n  input = var.unknown\n}}\n\nvariable \"unknown\" {{\n  default = null\n}}\n\n{text}"
        ),
    }
}

/// A block cannot be given a value, so one that is not known yet is written as a `dynamic` one.
fn make_dynamic(block: &mut Block, prefix: &str, change: &ResourceChange) {
    for (name, inner) in &mut block.blocks {
        make_dynamic(inner, &format!("{prefix}{name}."), change);
    }
    let is_block = |name: &str| {
        change
            .schema
            .iter()
            .any(|own| own.path == format!("{prefix}{name}") && own.is_block())
    };
    for (name, _) in block
        .arguments
        .extract_if(.., |(name, text)| text == UNKNOWN && is_block(name))
    {
        let dynamic = Block {
            arguments: vec![("for_each".into(), UNKNOWN.into())],
            blocks: vec![("content".into(), Block::default())],
            comments: Vec::new(),
        };
        block.blocks.push((format!("dynamic \"{name}\""), dynamic));
    }
}

fn readme(conclusion: &Conclusion, observation: &Observation) -> String {
    let said = conclusion
        .question
        .as_ref()
        .unwrap_or(&observation.finding.message);
    // Indented, captured text cannot become markup.
    let indented = |text: &str| format!("    {}\n", text.replace(char::is_control, " "));
    let mut text = format!("# Settle this\n\n{}\n", indented(said));
    if observation
        .steps
        .iter()
        .any(|own| !own.configured.unknown.is_empty())
    {
        return text
            + "It needs no account. It is confirmed if this fails:\n\n    terraform init\n    terraform validate\n";
    }
    text += "Use a test account, since this creates real objects. Put its credentials into `provider.tf`, create what the\n\
             resource refers to, and replace any value that the API refuses or that is a placeholder.\n\n    terraform init\n";
    for step in 0..observation.steps.len() {
        if step > 0 {
            let _ = writeln!(text, "    cp {} main.tf", file_of(step));
        }
        text += "    tfwire run -- terraform apply\n";
    }
    text += &match &observation.interference {
        None => "    tfwire run -- terraform plan\n\nIt is confirmed if the apply fails, the plan is not empty, or the API does not have what is configured.\n".to_owned(),
        Some(Interference::Refused) => "\nHave the API refuse the last apply, as with credentials that may only read. It is confirmed if that apply\nsucceeds, or the next plan is empty.\n".to_owned(),
        Some(Interference::Imported) => "\nThen note its id, and `terraform state rm` it. It is confirmed if `terraform import` fails with that id.\n".to_owned(),
        Some(Interference::Deleted) => "\nThen delete the object outside Terraform. It is confirmed if `terraform plan` does not offer to create it.\n".to_owned(),
        Some(Interference::Changed { read, pointer, value }) => format!(
            "\nThen change the object outside Terraform, so that:\n\n{}\nIt is confirmed if `terraform plan` is empty, or crashes.\n",
            indented(&format!("{read} has {value} at {pointer}"))
        ),
    };
    text
}
