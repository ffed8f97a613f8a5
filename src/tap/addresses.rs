//! Resource addresses, which no plugin message has, from the lines of Terraform's own log.
//! Its wording is no contract, so a line that is not understood only leaves an address unknown.

use std::collections::HashSet;

use crate::resource::{Mode, ResourceChange, without_keys};

#[derive(Default)]
pub struct Addresses {
    pub terraform_version: Option<String>,
    /// How many walks of the graph have begun. A question to the user, which ends one, counts too.
    pub walks: usize,
    /// The resources whose apply has begun, and has not been named yet.
    open: HashSet<String>,
    /// Those whose state was written since `forget_written`, in order.
    written: Vec<String>,
    /// Each with its error's text.
    failed: Vec<(String, String)>,
}

impl Addresses {
    pub fn read(&mut self, line: &str) {
        let Some((_, message)) = line.split_once("] ") else {
            return;
        };
        let message = message.trim();
        if let Some(address) = message.strip_prefix("Starting apply for ") {
            self.open.insert(address.to_owned());
        } else if message.starts_with("Starting graph walk: ")
            || message.starts_with("command: asking for input: ")
        {
            self.walks += 1;
        } else if let Some((writer, subject)) = message.split_once(" state object for ") {
            let address = subject
                .rsplit_once(" deposed ")
                .filter(|(_, key)| key.len() == 8)
                .map_or(subject, |(address, _)| address);
            self.written.extend(
                writer
                    .contains("writeResourceInstanceState")
                    .then(|| self.open.take(address))
                    .flatten(),
            );
        } else if let Some((quoted, error)) = message
            .strip_prefix("vertex ")
            .and_then(|rest| rest.split_once(" error: "))
        {
            let vertex: String = serde_json::from_str(quoted).unwrap_or_default();
            // An expanding node repeats the errors of its instances.
            self.failed
                .extend((!vertex.ends_with(')')).then(|| (vertex, error.to_owned())));
        } else if let Some(version) = message.strip_prefix("Terraform version: ") {
            self.terraform_version = Some(version.to_owned());
        } else if let Some(version) = message.strip_prefix("OpenTofu version: ") {
            self.terraform_version = Some(format!("{version} (OpenTofu)"));
        }
    }

    pub fn count_open(&self, type_name: &str) -> usize {
        self.open
            .iter()
            .filter(|address| is_of(address, Mode::Managed, type_name))
            .count()
    }

    /// For when `count_open` is one.
    pub fn take_open(&mut self, type_name: &str) -> Option<String> {
        self.open
            .extract_if(|address| is_of(address, Mode::Managed, type_name))
            .next()
    }

    pub fn forget_written(&mut self) {
        self.written.clear();
    }

    pub fn written(&self, type_name: &str) -> Vec<&String> {
        self.written
            .iter()
            .filter(|address| is_of(address, Mode::Managed, type_name))
            .collect()
    }

    /// `None` unless just one resource of the type failed in these words.
    pub fn of_failure(&self, change: &ResourceChange) -> Option<String> {
        let is_said = |error: &str| {
            change.diagnostics.iter().any(|d| {
                d.error && error.contains(d.summary.lines().next().unwrap_or_default().trim())
            })
        };
        let fitting = self.failed.iter().filter(|(address, error)| {
            is_of(address, change.mode, &change.type_name) && is_said(error)
        });
        let addresses: HashSet<_> = fitting.map(|(address, _)| address).collect();
        addresses
            .iter()
            .next()
            .filter(|_| addresses.len() == 1)
            .map(|address| (*address).clone())
    }
}

fn is_of(address: &str, mode: Mode, type_name: &str) -> bool {
    let plain = without_keys(address);
    let mut names = &plain.split('.').collect::<Vec<_>>()[..];
    while let ["module", _, rest @ ..] = names {
        names = rest;
    }
    matches!((names, mode), (["data", own, _], Mode::Data) | ([own, _], Mode::Managed) if *own == type_name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::Diagnostic;

    fn read(lines: &[&str]) -> Addresses {
        let mut addresses = Addresses::default();
        lines
            .iter()
            .for_each(|line| addresses.read(&format!("2026-01-01T00:00:00.000Z [TRACE] {line}")));
        addresses
    }

    #[test]
    fn a_state_write_names_only_an_apply_that_is_open_and_of_the_type() {
        let write = |address| {
            format!(
                "NodeAbstractResouceInstance.writeResourceInstanceState: writing state object for {address}"
            )
        };
        let key = r#"module.data.a_b.c["x.y"]"#;
        let addresses = read(&[
            &format!("Starting apply for {key}"),
            "Starting apply for a_b.d",
            &write("a_b.e"),
            &write(key),
            &write(key),
        ]);
        assert_eq!(addresses.written("a_b"), [key]);
        assert_eq!(
            (addresses.count_open("a_b"), addresses.count_open("a_c")),
            (1, 0)
        );
    }

    #[test]
    fn two_resources_that_fail_alike_get_no_address() {
        let failure = |summary: &str| ResourceChange {
            type_name: "a_b".into(),
            diagnostics: vec![Diagnostic {
                error: true,
                summary: summary.into(),
                ..Diagnostic::default()
            }],
            ..ResourceChange::default()
        };
        let addresses = read(&[
            r#"vertex "a_b.c[\"k\"]" error: Too long"#,
            r#"vertex "a_b.c (expand)" error: Too long"#,
            r#"vertex "a_b.d" error: Bad name"#,
            r#"vertex "a_b.e" error: Bad name"#,
        ]);
        assert_eq!(
            addresses.of_failure(&failure("Too long")).unwrap(),
            r#"a_b.c["k"]"#
        );
        assert_eq!(addresses.of_failure(&failure("Bad name")), None);
    }
}
