//! Finds the ways in which a `local-exec` provisioner might start another Terraform.
//!
//! That Terraform would inherit `TF_REATTACH_PROVIDERS`, and its `init` would install and lock
//! nothing. So each program in a command must be known to start no such thing, or be found through
//! `PATH`, where a stand-in can take the variable away.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::bail;
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use hcl_edit::template::{Element, Template};

use crate::capture::tap::shell::{self, UNKNOWN, is_shell};
use crate::files::user_file;
use crate::terraform::workspace::Module;
use crate::wire::value::name::Words;

/// Programs that run no command of their caller's on this machine, and words that end a construct.
const HARMLESS: &str = ": [ [[ aws az base64 basename break cat cd chmod chown consul continue cp curl cut date diff dig \
    dirname docker done du echo exit export false fi for gcloud gh git grep gsutil gunzip gzip head helm hostname id jq \
    kill kubectl ln ls md5sum mkdir mktemp mv mysql nc nomad nslookup openssl ping printenv printf psql pwd read rm \
    rmdir rsync scp sed seq set sha256sum sleep sort ssh ssh-keygen ssh-keyscan tail tar tee test touch tr true uname \
    uniq unset unzip vault wait wc wget which whoami yq zip }";
/// These run other commands, and a shell does not look them up, though some systems have such files.
const BUILTINS: Words = Words("alias builtin command eval hash source trap");
/// How deep scripts that run scripts, and locals that name locals, are followed.
const DEPTH: usize = 4;

/// The programs that need a stand-in.
pub fn programs(
    modules: &[Arc<Module>],
    root: &Path,
    is_on_path: &dyn Fn(&str) -> bool,
) -> anyhow::Result<BTreeSet<String>> {
    let mut programs = BTreeSet::new();
    for module in modules {
        for file in (module.files.iter()).filter(|file| file.may_mention("local-exec")) {
            let blocks = file.body()?.blocks();
            let blocks = blocks.flat_map(|block| block.body.get_blocks("provisioner"));
            for block in blocks.filter(|own| own.labels.iter().any(|l| l.as_str() == "local-exec"))
            {
                let environment = block
                    .body
                    .get_attribute("environment")
                    .map(|own| &own.value);
                let mut reader = Reader {
                    directory: (!block.body.has_attribute("working_dir")).then_some(root),
                    may_set_path: environment.is_some_and(|map| {
                        map.as_object().is_none() || map.to_string().contains("PATH")
                    }),
                    is_on_path,
                    programs: &mut programs,
                };
                if let Err(what) = reader.check_provisioner(block, module) {
                    bail!(
                        "a provisioner in {} runs {what}. Should that start another Terraform, it would get this one's providers. If it does not, pass --force-tap",
                        file.path.strip_prefix(".").unwrap_or(&file.path).display()
                    );
                }
            }
        }
    }
    Ok(programs)
}

/// Each text that the expression may give, as in `windows ? "python.exe" : "python3"`.
fn alternatives(expression: &Expression, module: &Module, depth: usize) -> Vec<String> {
    let written = expression.to_string();
    let local = written.trim().strip_prefix("local.").filter(|_| depth > 0);
    let definitions = module.blocks("locals");
    let definitions = definitions.filter_map(|(_, own)| own.body.get_attribute(local?));
    let parts = match expression {
        Expression::Conditional(choice) => vec![&choice.true_expr, &choice.false_expr],
        Expression::Parenthesis(inner) => vec![inner.inner()],
        // An override file may give a second one.
        _ => Vec::from_iter(definitions.map(|own| &own.value)),
    };
    if parts.is_empty() {
        let folder = std::path::absolute(&module.folder).unwrap_or_default();
        return vec![text_of(expression, &folder.display().to_string())];
    }
    let depth = depth - usize::from(local.is_some());
    let texts = parts
        .into_iter()
        .map(|own| alternatives(own, module, depth));
    texts.flatten().collect()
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

struct Reader<'a> {
    /// `None` once it is not known where relative paths lead.
    directory: Option<&'a Path>,
    /// Then a program may be found before its stand-in.
    may_set_path: bool,
    is_on_path: &'a dyn Fn(&str) -> bool,
    programs: &'a mut BTreeSet<String>,
}

impl Reader<'_> {
    /// The error names the program that is not known.
    fn check_provisioner(&mut self, block: &Block, module: &Module) -> anyhow::Result<()> {
        let argument = |name| Some(&block.body.get_attribute(name)?.value);
        let interpreters = match argument("interpreter") {
            None => vec!["/bin/sh".into()],
            Some(words) => match words.as_array().and_then(|words| words.get(0)) {
                Some(program) => alternatives(program, module, DEPTH),
                None => vec![UNKNOWN.into()],
            },
        };
        for interpreter in interpreters {
            // Terraform looks this one up itself, and `environment` has no say in that.
            if !interpreter.contains(['/', UNKNOWN]) {
                self.programs.insert(interpreter);
            } else if let Some(command) = argument("command").filter(|_| is_shell(&interpreter)) {
                for command in alternatives(command, module, DEPTH) {
                    self.check(&command, DEPTH)?;
                }
            } else {
                bail!(quoted(&interpreter));
            }
        }
        Ok(())
    }

    fn check(&mut self, script: &str, depth: usize) -> anyhow::Result<()> {
        self.may_set_path |= script.contains("PATH=") || script.contains("unset ");
        for words in shell::commands(script) {
            let words = words.iter().skip_while(|word| word.is_prefix());
            let mut words = words.map(|word| word.text.as_str());
            let Some(program) = words.next() else {
                continue;
            };
            let name = program.strip_prefix("/usr").unwrap_or(program);
            let name = name.strip_prefix("/bin/").unwrap_or(program);
            if name == "cd" {
                self.directory = None;
            }
            if HARMLESS.split_whitespace().any(|known| known == name) || self.stand_in(program) {
                continue;
            }
            let text = if is_shell(program) {
                words.next().and_then(|file| self.read(file))
            } else {
                let text = self.read(program).filter(|_| program.contains('/'));
                match text.as_deref().and_then(shell::interpreter) {
                    Some((interpreter, _)) if self.stand_in(interpreter) => continue,
                    Some((interpreter, _)) if is_shell(interpreter) => text,
                    _ => None,
                }
            };
            match text {
                Some(text) if depth > 0 => self.check(&text, depth - 1)?,
                _ => bail!(quoted(program)),
            }
        }
        Ok(())
    }

    /// Returns whether the program can have one.
    fn stand_in(&mut self, program: &str) -> bool {
        let is_looked_up = !self.may_set_path && !program.contains('/') && !BUILTINS.has(program);
        let is_found = is_looked_up && (self.is_on_path)(program);
        if is_found {
            self.programs.insert(program.to_owned());
        }
        is_found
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

fn quoted(program: &str) -> String {
    format!("`{}`", program.replace(UNKNOWN, "${...}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The programs that get a stand-in, or in backticks the one that keeps the tap off.
    fn outcome(name: &str, text: String) -> String {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("fine.sh", "#!/bin/sh\ncurl -s \"$1\""),
            ("nested.sh", "#!/bin/sh\n/opt/tofu init"),
            ("found.py", "#!/usr/bin/env python3\n"),
            ("fixed.py", "#!/usr/bin/python3\n"),
            (
                "locals.tf",
                "locals {\n python = (var.unix) ? \"python3\" : \"python.exe\"\n ring = local.ring\n}\n",
            ),
            (name, &text),
        ] {
            std::fs::write(root.path().join(name), text).unwrap();
        }
        let is_on_path = |name: &str| Words("command make python3 terraform").has(name);
        match programs(
            &[Module::read(root.path()).into()],
            root.path(),
            &is_on_path,
        ) {
            Ok(programs) => Vec::from_iter(programs).join(" "),
            Err(why) => format!("`{}`", why.to_string().split('`').nth(1).unwrap()),
        }
    }

    #[test]
    fn only_programs_that_start_no_terraform_behind_our_back_pass() {
        for (arguments, expected) in [
            (r#"command = "echo ${self.id} >> ids 2>&1; sleep 1""#, ""),
            (r#"command = "cd x && A=b terraform apply""#, "terraform"),
            (
                r#"command = "for n in $(seq 3); do echo \"a; b $(date) c\"; done""#,
                "",
            ),
            (
                "command = <<-E\n # make\n ./fine.sh\n bash ${path.module}/fine.sh\n E",
                "",
            ),
            (r#"command = "/opt/terraform apply""#, "`/opt/terraform`"),
            (
                r#"command = "echo \"$(make)\" `./found.py`""#,
                "make python3",
            ),
            (r#"command = "./fixed.py""#, "`./fixed.py`"),
            (r#"command = "missing""#, "`missing`"),
            (r#"command = "command /opt/tofu init""#, "`command`"),
            (r#"command = ". venv/bin/activate; python3 x""#, "`.`"),
            (r#"command = "${var.program} init""#, "`${...}`"),
            (r#"command = var.command"#, "`${...}`"),
            (r#"command = local.ring"#, "`${...}`"),
            (r#"command = "./nested.sh""#, "`/opt/tofu`"),
            (r#"command = "cd x; ./fine.sh""#, "`./fine.sh`"),
            (r#"command = "PATH=/opt terraform init""#, "`terraform`"),
            (
                "command = \"terraform init\"\n environment = { PATH = \"/opt\" }",
                "`terraform`",
            ),
            (
                "command = var.file\n interpreter = [local.python, \"package.py\"]",
                "python.exe python3",
            ),
            (
                "command = \"true\"\n interpreter = [\"/usr/bin/python3\"]",
                "`/usr/bin/python3`",
            ),
        ] {
            let text = format!(
                "resource \"a\" \"b\" {{\n provisioner \"local-exec\" {{\n {arguments}\n }}\n}}\n"
            );
            assert_eq!(outcome("a.tf", text), expected, "{arguments}");
        }
        let json =
            r#"{"resource": {"a": {"b": {"provisioner": [{"local-exec": {"command": "make"}}]}}}}"#;
        assert_eq!(outcome("a.tf.json", json.into()), "make");
    }
}
