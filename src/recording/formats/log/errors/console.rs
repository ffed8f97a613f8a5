//! Errors and progress as Terraform prints them on the console.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Errors, IN_TEXT, LoggedError};
use crate::model::resource::{Action, Phase};
use crate::recording::formats::log::envelope::Entry;
use crate::wire::pattern::pattern;

/// Up to 0.11, each error is an item of a list.
static ERROR_OR_PROGRESS: LazyLock<Regex> = pattern!(
    r"(?m)^[ \t]*(?:(?<frame>[│|] )?(?:Error:|(?<item>\*)) (?<summary>.+)|(?<address>[^ \n]+): (?:Still )?(?<doing>[Cc]reating|[Mm]odifying|[Dd]estroying)\.\.\.)"
);
static PLACE: LazyLock<Regex> = pattern!(
    r#"^(?:with (?<address>.+),|on .+ line [0-9]+(?:, in (?<kind>resource|data) "(?<type>[^"]+)" "(?<name>[^"]+)")?.*|[0-9]+: +(?:(?<attribute>[a-z0-9_]+) +=(?<expression>.*)|.*))$"#
);
/// The old SDK's errors about an attribute start with its path.
static QUOTED_PATH: LazyLock<Regex> = pattern!(r#"(?:\A|: )"([a-z_][a-z0-9_.]*)": "#);
/// A count of the errors that follow, or a CI system's word on how the command ended.
static NO_CAUSE: LazyLock<Regex> =
    pattern!(r"error(?:s|\(s\))? occurred:|\A[A-Za-z ]{1,30} exit(?:ed with)? code [0-9]+\.?\s*\z");
/// The most lines of an error that are kept.
const DETAIL_LINES: usize = 40;

impl Errors {
    pub(super) fn read_console(&mut self, entry: &Entry) {
        for found in ERROR_OR_PROGRESS.captures_iter(&entry.text) {
            let Some(doing) = found.name("doing") else {
                self.read_console_error(entry, &found);
                continue;
            };
            let action = match &doing.as_str()[1..] {
                "reating" => Action::Create,
                "odifying" => Action::Update,
                _ => Action::Delete,
            };
            self.applying
                .insert((entry.origin.run, found["address"].to_owned()), action);
        }
    }

    fn read_console_error(&mut self, entry: &Entry, found: &Captures) {
        let (summary, is_boxed) = (&found["summary"], found.name("frame").is_some());
        let lines = own_lines(&entry.text[found.get_match().end()..], is_boxed);
        let places = Vec::from_iter(lines.iter().filter_map(|line| PLACE.captures(line)));
        let is_addressed = IN_TEXT.is_match(summary);
        // A provider's messages and bodies can have such a line too.
        let may_be_other_text = !is_boxed
            && places.is_empty()
            && (entry.is_framed || entry.origin.line > 1 && !entry.text.starts_with("```"));
        let is_inconsistency = summary.starts_with("Provider produced ");
        if NO_CAUSE.is_match(summary)
            || (!is_addressed
                && (found.name("item").is_some() || (may_be_other_text && !is_inconsistency)))
        {
            return;
        }
        let detail = match is_boxed {
            true => &lines[..],
            false if places.is_empty() && !is_inconsistency => &[],
            false => up_to_first_paragraph(&lines),
        };
        let detail = Vec::from_iter(detail.iter().copied().filter(|line| !PLACE.is_match(line)));
        let mut error = LoggedError {
            is_pasted: true,
            ..LoggedError::new(entry, summary, &detail.join("\n"))
        };
        let address = places.iter().find_map(address);
        let assignment = places
            .iter()
            .find(|place| place.name("attribute").is_some());
        let path = QUOTED_PATH
            .captures(summary)
            .map(|found| found[1].replace('.', "/"));
        let path = path.or(assignment.map(|place| place["attribute"].to_owned()));
        error.change.diagnostics[0].pointer = path.map(|path| format!("/{path}"));
        // Only validation looks at a block that has instances without naming one.
        let is_of_instance = assignment.is_some_and(|place| {
            ["each.", "count.index"]
                .iter()
                .any(|name| place["expression"].contains(name))
        });
        let is_whole_block = places
            .iter()
            .filter_map(|place| place.name("address"))
            .any(|own| !own.as_str().ends_with(']'));
        if (is_of_instance && is_whole_block)
            || entry.text[..found.get_match().start()]
                .lines()
                .rev()
                .take(4)
                .any(|line| line.trim_end().ends_with(" validate"))
        {
            error.change.phase = Phase::Validate;
        }
        self.add(error, address.as_deref());
    }
}

/// The lines after an error's first, without its frame.
fn own_lines(after: &str, is_boxed: bool) -> Vec<&str> {
    let is_own = |line: &&str| match is_boxed {
        true => line.starts_with(['│', '|']),
        false => !["Error: ", "Warning: ", "```"]
            .iter()
            .any(|start| line.starts_with(start)),
    };
    let lines = after
        .lines()
        .skip(1)
        .take(DETAIL_LINES)
        .map(str::trim_start)
        .take_while(is_own);
    lines
        .map(|line| line.trim_start_matches(['│', '|']).trim())
        .collect()
}

/// Without a frame, what follows the first paragraph after the place may be any other text.
fn up_to_first_paragraph<'l, 't>(lines: &'l [&'t str]) -> &'l [&'t str] {
    let start = lines
        .iter()
        .rposition(|line| PLACE.is_match(line))
        .map_or(0, |last| last + 1);
    let blank = lines[start..]
        .iter()
        .take_while(|line| line.is_empty())
        .count();
    let paragraph = lines[start + blank..]
        .iter()
        .take_while(|line| !line.is_empty())
        .count();
    &lines[..start + blank + paragraph]
}

fn address(place: &Captures) -> Option<String> {
    if let Some(address) = place.name("address") {
        return Some(address.as_str().to_owned());
    }
    let prefix = if place.name("kind")?.as_str() == "data" {
        "data."
    } else {
        ""
    };
    Some(format!("{prefix}{}.{}", &place["type"], &place["name"]))
}
