//! Finds a `local-exec` provisioner that might run Terraform other than through our wrapper.
//!
//! That Terraform would inherit `TF_REATTACH_PROVIDERS`, and its `init` would install and lock
//! nothing. So a command passes only if every program in it is known to start no such thing.

use std::path::Path;

use anyhow::{Context, bail};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use hcl_edit::template::{Element, Template};

use super::shell::{UNKNOWN, commands};
use crate::files::user_file;
use crate::terraform::workspace::File;

/// Programs that run no command of their caller's on this machine, and words that end a construct.
const HARMLESS: &str = ": [ [[ aws az base64 basename break cat cd chmod chown consul continue cp curl cut date diff dig \
    dirname docker done du echo exit export false fi for gcloud gh git grep gsutil gunzip gzip head helm hostname id jq \
    kill kubectl ln ls md5sum mkdir mktemp mv mysql nc nomad nslookup openssl ping printenv printf psql pwd read rm \
    rmdir rsync scp sed seq set sha256sum sleep sort ssh ssh-keygen ssh-keyscan tail tar tee test touch tr true uname \
    uniq unset unzip vault wait wc wget which whoami yq zip }";
/// Words that a command follows.
const PREFIXES: &str = "! do elif else exec if nohup then time until while {";
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// How deep scripts that run scripts are followed.
const DEPTH: usize = 4;

/// `wrapped` are the names that lead to our wrapper, which keeps our variables from them.
pub fn ensure_harmless<'a>(
    files: impl Iterator<Item = &'a File>,
    root: &Path,
    wrapped: &[&str],
) -> anyhow::Result<()> {
    for file in files.filter(|file| file.may_mention("local-exec")) {
        let module = file.path.parent().unwrap_or(root);
        let module = std::path::absolute(module)?.display().to_string();
        let mut found = Vec::new();
        find(file.body()?, &module, &mut found);
        for provisioner in found {
            let mut reader = Reader {
                directory: (!provisioner.has_own_directory).then_some(root),
                wrapped: if provisioner.may_set_path {
                    &[]
                } else {
                    wrapped
                },
            };
            let checked = provisioner
                .command
                .context("a command that is not a shell's");
            if let Err(what) = checked.and_then(|command| reader.check(&command, DEPTH)) {
                bail!(
                    "a provisioner in {} runs {what}. Should that start another Terraform, it would get this one's providers. If it does not, pass --force-tap",
                    file.path.strip_prefix(".").unwrap_or(&file.path).display()
                );
            }
        }
    }
    Ok(())
}

struct Provisioner {
    /// `None` if another interpreter than a shell gets it.
    command: Option<String>,
    has_own_directory: bool,
    may_set_path: bool,
}

fn find(body: &Body, module: &str, found: &mut Vec<Provisioner>) {
    let provisioners = body.blocks().flat_map(|b| b.body.get_blocks("provisioner"));
    for block in provisioners.filter(|b| b.labels.iter().any(|l| l.as_str() == "local-exec")) {
        let argument = |name| Some(&block.body.get_attribute(name)?.value);
        let is_shell = argument("interpreter").is_none_or(|words| {
            let program = words.as_array().and_then(|words| words.get(0)?.as_str());
            program.is_some_and(is_shell)
        });
        let command = argument("command").filter(|_| is_shell);
        found.push(Provisioner {
            command: command.map(|command| text_of(command, module)),
            has_own_directory: argument("working_dir").is_some(),
            may_set_path: argument("environment")
                .is_some_and(|map| map.as_object().is_none() || map.to_string().contains("PATH")),
        });
    }
}

fn text_of(expression: &Expression, module: &str) -> String {
    let of_template = |template: &Template| {
        let parts = template.iter().map(|element| match element {
            Element::Literal(text) => text.to_string(),
            Element::Interpolation(part) if part.expr.to_string().trim() == "path.module" => {
                module.to_owned()
            }
            Element::Interpolation(_) => UNKNOWN.into(),
            Element::Directive(_) => format!("\n{UNKNOWN}\n"),
        });
        parts.collect()
    };
    match expression {
        Expression::String(text) => text.to_string(),
        Expression::StringTemplate(template) => of_template(template),
        Expression::HeredocTemplate(heredoc) => of_template(&heredoc.template),
        _ => UNKNOWN.into(),
    }
}

fn is_shell(program: &str) -> bool {
    SHELLS.iter().any(|name| Path::new(program).ends_with(name))
}

struct Reader<'a> {
    /// `None` once it is not known where relative paths lead.
    directory: Option<&'a Path>,
    wrapped: &'a [&'a str],
}

impl Reader<'_> {
    /// The error names the program that is not known.
    fn check(&mut self, script: &str, depth: usize) -> anyhow::Result<()> {
        if script.contains("PATH=") || script.contains("unset ") {
            self.wrapped = &[];
        }
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
        let is_assignment = |word: &str| {
            let name = word.split_once('=').map_or("-", |(name, _)| name);
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        for words in commands(script) {
            let words = words.iter().map(String::as_str);
            let mut words = words.skip_while(|word| is_in(PREFIXES, word) || is_assignment(word));
            let Some(program) = words.next() else {
                continue;
            };
            let name = program.strip_prefix("/usr").unwrap_or(program);
            let name = name.strip_prefix("/bin/").unwrap_or(program);
            if name == "cd" {
                self.directory = None;
            }
            if is_in(HARMLESS, name) || self.wrapped.contains(&program) {
                continue;
            }
            let text = match is_shell(program) {
                true => words.next().and_then(|file| self.read(file)),
                false => self.read(program).filter(|text| {
                    let first_line = text.lines().next().unwrap_or_default();
                    program.contains('/') && first_line.split([' ', '!']).any(is_shell)
                }),
            };
            match text {
                Some(text) if depth > 0 => self.check(&text, depth - 1)?,
                _ => bail!("`{}`", program.replace(UNKNOWN, "${...}")),
            }
        }
        Ok(())
    }

    fn read(&self, script: &str) -> Option<String> {
        let path = match Path::new(script).is_absolute() {
            true => script.into(),
            false => self.directory?.join(script),
        };
        let is_script = path
            .metadata()
            .is_ok_and(|m| m.is_file() && m.len() < 1 << 20);
        is_script.then(|| user_file::text(&path).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objection(name: &str, text: String) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (script, line) in [
            ("fine.sh", "curl -s \"$1\""),
            ("nested.sh", "/opt/tofu init"),
        ] {
            std::fs::write(root.path().join(script), format!("#!/bin/sh\n{line}\n")).unwrap();
        }
        let path = root.path().join(name);
        std::fs::write(&path, text).unwrap();
        let checked = ensure_harmless([File::read(path)].iter(), root.path(), &["terraform"]);
        let message = checked.err()?.to_string();
        Some(
            message
                .split_once("runs ")?
                .1
                .split_once(". Should")?
                .0
                .into(),
        )
    }

    #[test]
    fn only_programs_that_start_no_terraform_behind_our_back_pass() {
        for (arguments, expected) in [
            (r#"command = "echo ${self.id} >> ids 2>&1; sleep 1""#, None),
            (r#"command = "cd x && A=b terraform apply""#, None),
            (
                r#"command = "for n in $(seq 3); do echo \"a; b $(date) c\"; done""#,
                None,
            ),
            (
                "command = <<-E\n # make\n ./fine.sh\n bash ${path.module}/fine.sh\n E",
                None,
            ),
            (
                r#"command = "/opt/terraform apply""#,
                Some("`/opt/terraform`"),
            ),
            (r#"command = "echo \"$(make)\"""#, Some("`make`")),
            (r#"command = "echo `make`""#, Some("`make`")),
            (r#"command = "${var.program} init""#, Some("`${...}`")),
            (r#"command = var.command"#, Some("`${...}`")),
            (r#"command = "./nested.sh""#, Some("`/opt/tofu`")),
            (r#"command = "cd x; ./fine.sh""#, Some("`./fine.sh`")),
            (
                r#"command = "PATH=/opt terraform init""#,
                Some("`terraform`"),
            ),
            (
                "command = \"terraform init\"\n environment = { PATH = \"/opt\" }",
                Some("`terraform`"),
            ),
            (
                "command = \"true\"\n interpreter = [\"python\"]",
                Some("a command that is not a shell's"),
            ),
        ] {
            let text = format!(
                "resource \"a\" \"b\" {{\n provisioner \"local-exec\" {{\n {arguments}\n }}\n}}\n"
            );
            assert_eq!(objection("a.tf", text).as_deref(), expected, "{arguments}");
        }
        let json =
            r#"{"resource": {"a": {"b": {"provisioner": [{"local-exec": {"command": "make"}}]}}}}"#;
        assert_eq!(objection("a.tf.json", json.into()).unwrap(), "`make`");
    }
}
