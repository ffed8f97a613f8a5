//! The experiment that would put a run's findings to the test.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::IndexSet;

use crate::diagnosis::finding::{Correction, Finding, RequestCorrection};
use crate::model::traffic::{Summary, Traffic};
use crate::recording::filter::{Context, Filter};
use crate::show::document::text::printable;
use crate::wire::value::placeholder::has_placeholder;

const HEADING: &str = "\
# These edits change real requests, so read them first. Then:
#   tfwire run --experiment THIS_FILE -- terraform apply
# An edit applies when the provider makes its request again. For a create, add -replace=ADDRESS.
";
/// Each edit's filter is tried on the whole recording.
const MOST_EDITS: usize = 200;

/// `None` if no finding implies an edit.
pub fn write(findings: &[&Finding], traffic: &dyn Traffic) -> Option<String> {
    let edits = findings
        .iter()
        .flat_map(|finding| finding.edits.iter().map(move |edit| (finding, edit)));
    let mut tables = IndexSet::new();
    for (finding, edit) in edits.clone().take(MOST_EDITS) {
        let (filter, has_others) = filter(edit, finding, traffic)?;
        let (rule, blame) = (finding.rule, finding.blame);
        let mut table = format!("# {rule}: {}\n", printable(&finding.message));
        if let Some(resource) = finding.labels().next() {
            let _ = writeln!(table, "# {}, blame: {blame}", printable(&resource));
        }
        if has_others {
            table += "# Other recorded requests match too. Narrow `match` if they are not meant.\n";
        }
        let _ = writeln!(
            table,
            "[[request]]\nmatch = {}\n{}",
            string(&filter),
            action(edit)
        );
        tables.insert(table);
    }
    if let Some(left_out) = edits.count().checked_sub(MOST_EDITS + 1) {
        tables.insert(format!(
            "# {} more did not fit. Choose with --resource.\n",
            left_out + 1
        ));
    }
    (!tables.is_empty()).then(|| format!("{HEADING}\n{}", Vec::from_iter(tables).join("\n")))
}

fn string(text: &str) -> toml::Value {
    text.into()
}

fn action(edit: &RequestCorrection) -> String {
    let at = string(&edit.pointer);
    match &edit.correction {
        Correction::Rename(name) => format!("rename = {{ {at} = {} }}", string(name)),
        Correction::Remove => format!("remove = [{at}]"),
        Correction::Set(value) => match toml::Value::try_from(value) {
            Ok(value) => format!("set = {{ {at} = {value} }}"),
            Err(_) => format!("null = [{at}]"),
        },
    }
}

/// With whether it also matches a recorded request that the finding is not about.
fn filter(
    edit: &RequestCorrection,
    finding: &Finding,
    traffic: &dyn Traffic,
) -> Option<(String, bool)> {
    let own = traffic.summary(edit.exchange)?;
    let path = own.operation.as_deref().unwrap_or(own.url.path());
    let segments = path
        .split('/')
        .map(|part| if has_placeholder(part) { "*" } else { part });
    let mut terms = vec![
        term("method", &own.method),
        term("path", &Vec::from_iter(segments).join("/")),
    ];
    // A create goes to the same URL for every object.
    let name = edit
        .object_name
        .as_deref()
        .filter(|name| !path.contains(name) && !has_placeholder(name));
    terms.extend(name.map(|name| term("body", name)));
    let others = |terms: &[String]| -> Vec<&Summary> {
        let Ok(filter) = Filter::parse(&terms.join(" ")) else {
            return Vec::new();
        };
        let unrelated = traffic
            .summaries()
            .iter()
            .filter(|other| !finding.exchanges.contains(&other.id));
        unrelated
            .filter(|other| filter.matches(other, traffic, Context::default()))
            .collect()
    };
    // `path:` also finds a longer path.
    let longer = others(&terms).into_iter().filter_map(|other| {
        let next = other.url.path().strip_prefix(path)?.chars().next()?;
        Some(term("-path", &format!("{path}{next}")))
    });
    terms.extend(BTreeSet::from_iter(longer));
    Some((terms.join(" "), !others(&terms).is_empty()))
}

fn term(field: &str, text: &str) -> String {
    let text = text.replace(['"', '\''], "*");
    match text.contains(|c: char| c.is_whitespace() || c == ',') {
        true => format!("{field}:\"{text}\""),
        false => format!("{field}:{text}"),
    }
}
