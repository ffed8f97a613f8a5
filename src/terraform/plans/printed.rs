//! A plan as Terraform prints it, among other text.
//!
//! ```text
//!   # acme_server.web must be replaced
//! -/+ resource "acme_server" "web" {
//!       ~ backups = true -> false # forces replacement
//!         # (4 unchanged attributes hidden)
//!     }
//! ```

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::addressed;
use super::flat::{self, FlatChange};
use crate::model::resource::{Action, Phase, ResourceChange, Values};
use crate::wire::body::pointer;

const HEADINGS: [(&str, Action); 6] = [
    (" will be created", Action::Create),
    (" will be updated in-place", Action::Update),
    (" is tainted, so must be replaced", Action::Replace),
    (" must be replaced", Action::Replace),
    (" will be replaced", Action::Replace),
    (" will be destroyed", Action::Delete),
];
/// What Terraform prints or logs after an address when it starts on the change.
const APPLYING: [&str; 4] = [
    ": Creating...",
    ": Modifying...",
    ": Destroying...",
    ": applying the planned ",
];
const UNKNOWN: &str = "(known after apply)";
const FORCES: &str = "# forces replacement";
const DEPTH_LIMIT: usize = 40;

/// The changes in the text. One that the text goes on to apply has the phase `Apply`. Lines that
/// were pasted without their resource's heading make one change that has no address.
pub fn read(text: &str) -> Vec<ResourceChange> {
    let mut lines = text.lines().map(str::trim).peekable();
    let mut changes: Vec<ResourceChange> = Vec::new();
    let mut unapplied = HashMap::new();
    let mut heading = None;
    let mut loose = (Block::default(), Map::new(), Map::new());
    while let Some(line) = lines.next() {
        let (mark, rest) = split_mark(line);
        if let Some(said) = line.strip_prefix("# ") {
            let found = HEADINGS
                .iter()
                .find_map(|(words, action)| Some((said.split_once(words)?.0, *action)));
            // What changed outside Terraform is listed in the same way, and is not planned.
            let drift = said.ends_with(" has changed") || said.ends_with(" has been deleted");
            heading = if drift {
                Some(None)
            } else {
                found.map(Some).or(heading)
            };
        } else if let Some(block) = rest
            .strip_prefix("resource \"")
            .filter(|_| mark != Mark::Same)
        {
            let mut reader = Block::default();
            let steps = reader.object(&mut lines, "", 0);
            let name = block
                .split('"')
                .step_by(2)
                .take(2)
                .collect::<Vec<_>>()
                .join(".");
            if let Some((address, action)) = heading.take().unwrap_or(Some((&name, mark.action())))
            {
                unapplied.insert(address.to_owned(), changes.len());
                changes.push(reader.change(addressed(address), action, steps));
            }
        } else if let Some(address) = flat::address(rest).filter(|_| mark != Mark::Same)
            && let Some(FlatChange {
                prior,
                planned,
                unknown,
                forces,
            }) = flat::read(&mut lines)
        {
            unapplied.insert(address.to_owned(), changes.len());
            changes.push(Block { unknown, forces }.change(
                addressed(address),
                mark.action(),
                (prior, planned),
            ));
        } else if mark == Mark::Changed && rest.contains(" -> ") && !matches!(heading, Some(None)) {
            let (reader, prior, planned) = &mut loose;
            reader.attribute(line, &mut lines, ("", 0), (prior, planned));
        } else if line.starts_with("Changes to Outputs:") {
            let is_output = |line: &&str| {
                !line.is_empty() && !APPLYING.iter().any(|words| line.contains(words))
            };
            while lines.next_if(is_output).is_some() {}
        } else if let Some((before, _)) = APPLYING.iter().find_map(|words| line.split_once(words)) {
            let address = before
                .rsplit_once("] ")
                .map_or(before, |(_, address)| address);
            // A log of the create may well be pasted after the plan that followed it.
            let is_create = line.contains(": Creating...") || line.contains(" planned Create ");
            let fits = |index: &usize| !is_create || changes[*index].action != Action::Update;
            if let Some(index) = unapplied.get(address).copied().filter(fits) {
                unapplied.remove(address);
                changes[index].phase = Phase::Apply;
            }
        }
    }
    if let (reader, prior, planned) = loose
        && !prior.is_empty()
    {
        let resource = heading
            .flatten()
            .map(|(address, _)| addressed(address))
            .unwrap_or_default();
        let action = if reader.forces.is_empty() {
            Action::Update
        } else {
            Action::Replace
        };
        changes.push(reader.change(resource, action, (prior, planned)));
    }
    changes
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Same,
    Added,
    Removed,
    Changed,
    Replaced,
}

impl Mark {
    fn action(self) -> Action {
        match self {
            Self::Added => Action::Create,
            Self::Removed => Action::Delete,
            Self::Replaced => Action::Replace,
            Self::Same | Self::Changed => Action::Update,
        }
    }
}

fn split_mark(line: &str) -> (Mark, &str) {
    let (first, rest) = line.split_once(' ').unwrap_or_default();
    let mark = match first {
        "+" => Mark::Added,
        "-" => Mark::Removed,
        // A `diff` code fence colours `!`, so people write that for `~`.
        "~" | "!" => Mark::Changed,
        "-/+" | "+/-" => Mark::Replaced,
        _ => return (Mark::Same, line),
    };
    (mark, rest.trim_start())
}

type Object = Map<String, Value>;
/// A value before and after. `None` where it does not exist, or is not shown.
type Sides = (Option<Value>, Option<Value>);

/// The marks that were met while reading one resource.
#[derive(Default)]
struct Block {
    unknown: BTreeSet<String>,
    forces: BTreeSet<String>,
}

impl Block {
    fn change(
        mut self,
        resource: ResourceChange,
        action: Action,
        (prior, planned): (Object, Object),
    ) -> ResourceChange {
        if action == Action::Replace {
            // What the API filled in goes with the old object, and is no change of its own.
            let is_forcing = |at: &String| {
                self.forces
                    .iter()
                    .any(|own| format!("{own}/").starts_with(&format!("{at}/")))
            };
            let gone = prior
                .keys()
                .filter(|name| planned.get(*name).is_none_or(crate::wire::value::is_blank));
            self.unknown.extend(
                gone.map(|name| pointer::child("", name))
                    .filter(|at| !is_forcing(at)),
            );
        }
        // What a plan sets is most likely what the user wrote.
        let is_set =
            |(name, value): &(&String, &Value)| !value.is_null() && prior.get(*name) != Some(value);
        let configured = planned
            .iter()
            .filter(is_set)
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        let step = |object: Object, exists: bool| Values {
            value: if exists { object.into() } else { Value::Null },
            ..Values::default()
        };
        ResourceChange {
            phase: Phase::Plan,
            action,
            configured: step(configured, action != Action::Delete).into(),
            prior: step(prior, action != Action::Create).into(),
            planned: Values {
                unknown: self.unknown,
                ..step(planned, action != Action::Delete)
            }
            .into(),
            forces_replacement: self.forces,
            ..resource
        }
    }

    /// Reads up to the closing brace.
    fn object<'t>(
        &mut self,
        lines: &mut impl Iterator<Item = &'t str>,
        at: &str,
        depth: usize,
    ) -> (Object, Object) {
        let (mut prior, mut planned) = (Map::new(), Map::new());
        while let Some(line) = lines.next().filter(|line| !is_end(line)) {
            self.attribute(line, lines, (at, depth), (&mut prior, &mut planned));
        }
        (prior, planned)
    }

    fn attribute<'t>(
        &mut self,
        line: &str,
        lines: &mut impl Iterator<Item = &'t str>,
        (parent, depth): (&str, usize),
        (prior, planned): (&mut Object, &mut Object),
    ) -> Option<()> {
        let (mark, rest) = split_mark(line);
        let (name, rest) = match scalar(rest) {
            Some((Value::String(name), rest)) => (name, rest),
            _ => rest
                .split_once(' ')
                .map(|(name, rest)| (name.to_owned(), rest))
                .filter(|(name, _)| name != "#")?,
        };
        let at = pointer::child(parent, &name);
        if let Some(text) = rest.trim_start().strip_prefix("= ") {
            let (before, after) = self.value(mark, text, lines, &at, depth);
            prior.extend(before.map(|value| (name.clone(), value)));
            planned.extend(after.map(|value| (name, value)));
        } else if rest.trim_start().starts_with(UNKNOWN) {
            self.unknown.insert(at);
        } else if rest.trim_start().starts_with('{') {
            let index = planned
                .get(&name)
                .and_then(Value::as_array)
                .map_or(0, Vec::len);
            let (before, after) = self.value(
                mark,
                rest.trim_start(),
                lines,
                &format!("{at}/{index}"),
                depth,
            );
            for (object, block) in [(prior, before), (planned, after)] {
                object
                    .entry(&name)
                    .or_insert(Value::Array(Vec::new()))
                    .as_array_mut()?
                    .extend(block);
            }
        }
        Some(())
    }

    fn value<'t>(
        &mut self,
        mark: Mark,
        text: &str,
        lines: &mut impl Iterator<Item = &'t str>,
        at: &str,
        depth: usize,
    ) -> Sides {
        let unforced = text.strip_suffix(FORCES);
        self.forces.extend(unforced.map(|_| at.to_owned()));
        let text = unforced.unwrap_or(text).trim_end();
        let (before, after) = match text {
            _ if depth > DEPTH_LIMIT => (None, None),
            "{" => {
                let (before, after) = self.object(lines, at, depth + 1);
                (Some(before.into()), Some(after.into()))
            }
            "[" => {
                let (before, after) = self.list(lines, at, depth + 1);
                (Some(before.into()), Some(after.into()))
            }
            _ if text.starts_with("jsonencode(") && !text.ends_with(')') => {
                let (before, after) = Self::default().list(lines, "", depth + 1);
                let encoded = |documents: Vec<Value>| Some(documents.first()?.to_string().into());
                (encoded(before), encoded(after))
            }
            "<<-EOT" | "<<~EOT" => heredoc(lines),
            _ => self.scalars(text, at),
        };
        (
            before.filter(|_| mark != Mark::Added),
            after.filter(|_| mark != Mark::Removed),
        )
    }

    fn list<'t>(
        &mut self,
        lines: &mut impl Iterator<Item = &'t str>,
        at: &str,
        depth: usize,
    ) -> (Vec<Value>, Vec<Value>) {
        let (mut prior, mut planned) = (Vec::new(), Vec::new());
        while let Some(line) = lines.next().filter(|line| !is_end(line)) {
            let (mark, text) = split_mark(line);
            let (before, after) =
                self.value(mark, text, lines, &format!("{at}/{}", planned.len()), depth);
            prior.extend(before);
            planned.extend(after);
        }
        (prior, planned)
    }

    /// `old -> new`, or one value for both.
    fn scalars(&mut self, text: &str, at: &str) -> Sides {
        let (before, rest) = scalar(text).unzip();
        let Some(new) = rest
            .unwrap_or(text)
            .trim_start()
            .strip_prefix("-> ")
            .or(text.starts_with(UNKNOWN).then_some(text))
        else {
            return (before.clone(), before);
        };
        if new.starts_with(UNKNOWN) {
            self.unknown.insert(at.to_owned());
            return (before, Some(Value::Null));
        }
        // Where one side is sensitive, the other says nothing of the change.
        scalar(new).map_or((None, None), |(after, _)| (before, Some(after)))
    }
}

fn is_end(line: &str) -> bool {
    line.starts_with(['}', ']', ')']) || line.starts_with("```")
}

/// The string, number, flag or empty collection at the start of the text, and what follows it.
fn scalar(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, &text[values.byte_offset()..]))
}

/// Indentation is lost, on both sides alike.
fn heredoc<'t>(lines: &mut impl Iterator<Item = &'t str>) -> Sides {
    let (mut before, mut after) = (String::new(), String::new());
    for line in lines.take_while(|line| !line.starts_with("EOT")) {
        let (mark, text) = split_mark(line);
        for (side, lacks_it) in [(&mut before, Mark::Added), (&mut after, Mark::Removed)] {
            if mark != lacks_it {
                side.extend([text, "\n"]);
            }
        }
    }
    (Some(before.into()), Some(after.into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PLAN: &str = r#"
Note: Objects have changed outside of Terraform

  # acme_disk.old has changed
  ~ resource "acme_disk" "old" {
      ~ size = 1 -> 2
    }

  # module.app.acme_server.web["a b"] must be replaced
-/+ resource "acme_server" "web" {
      ~ id       = "s-1" -> (known after apply)
      ~ backups  = true -> false # forces replacement
        name     = "a -> b"
      - note     = "x" -> null
      + ip       = (known after apply)
      ~ password = (sensitive value)
      ~ policy   = jsonencode( # whitespace changes
          ~ {
              ~ Version = 1 -> 2
            }
        )
      ~ tags     = {
          + "a/b" = "c"
        }
      ~ zones    = [
          - "x",
          + "y",
            # (1 unchanged element hidden)
        ]
        # (4 unchanged attributes hidden)

      ~ disk { # forces replacement
          ~ size = 10 -> 20
        }
    }

Changes to Outputs:
  ~ ip = "a" -> "b"
"#;

    #[test]
    fn a_change_has_its_values_before_and_after() {
        let [change] = &read(PLAN)[..] else {
            panic!("{:?}", read(PLAN))
        };
        assert_eq!(
            change.address.as_deref(),
            Some("module.app.acme_server.web[\"a b\"]")
        );
        assert_eq!(
            (&*change.type_name, change.phase, change.action),
            ("acme_server", Phase::Plan, Action::Replace)
        );
        assert_eq!(
            change.prior.value,
            json!({"id": "s-1", "backups": true, "name": "a -> b", "note": "x", "policy": "{\"Version\":1}", "tags": {}, "zones": ["x"], "disk": [{"size": 10}]})
        );
        assert_eq!(
            change.planned.value,
            json!({"id": null, "backups": false, "name": "a -> b", "ip": null, "policy": "{\"Version\":2}", "tags": {"a/b": "c"}, "zones": ["y"], "disk": [{"size": 20}]})
        );
        assert_eq!(
            Vec::from_iter(&change.planned.unknown),
            ["/id", "/ip", "/note"]
        );
        assert_eq!(
            Vec::from_iter(&change.forces_replacement),
            ["/backups", "/disk/0"]
        );
    }

    #[test]
    fn a_change_that_is_then_applied_is_no_longer_only_planned() {
        let applied = format!(
            "{PLAN}\n\nChanges to Outputs:\n  + a = 1\nmodule.app.acme_server.web[\"a b\"]: Destroying... [id=s-1]"
        );
        assert_eq!(read(&applied)[0].phase, Phase::Apply);
    }

    #[test]
    fn a_line_without_its_heading_is_read_and_prose_is_not() {
        let changes = read("- it goes a -> b\n~ roughly a -> b\nIt says:\n\n  ~ ttl = 60 -> 30\n");
        let [change] = &changes[..] else {
            panic!("{changes:?}")
        };
        assert_eq!(
            (&change.address, &change.planned.value),
            (&None, &json!({"ttl": 30}))
        );
    }
}
