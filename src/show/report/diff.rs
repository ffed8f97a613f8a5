//! What changed between two runs.

use serde_json::{Value, json};

use crate::model::exchange::{ExchangeId, Side};
use crate::model::traffic::{Summary, Traffic};
use crate::rerun::replay::locate;
use crate::rerun::replay::runs::{Difference, Owners};
use crate::show::document::{self, Document, Tone, text};
use crate::wire::tree_diff::TreeChange;

pub struct Runs<'a> {
    pub old: &'a dyn Traffic,
    pub new: &'a dyn Traffic,
    pub owners: [Owners<'a>; 2],
}

impl Runs<'_> {
    pub fn page(&self, differences: &[Difference]) -> Document {
        let mut document = Document::default();
        for difference in differences {
            let (tone, word) = verdict(difference);
            let ids = [("old", difference.old), ("new", difference.new)];
            let ids: Vec<_> = ids
                .iter()
                .filter_map(|(run, id)| Some(format!("{run} {}", (*id)?)))
                .collect();
            let call = self
                .summary(difference)
                .map(|s| format!("{} on {}", s.label(), s.url.host()))
                .unwrap_or_default();
            document
                .line(0)
                .add(tone, format!("{word:8}"))
                .add(Tone::Strong, call)
                .add(Tone::Faint, format!("  ({})", ids.join(", ")));
            if let Some(resource) = self.resource(difference) {
                document.add(Tone::Accent, format!("  {resource}"));
            }
            for (side, change) in &difference.fields {
                document::change(
                    document.line(2),
                    change.kind(),
                    &format!("{} {}", side_name(*side), place(change)),
                    change,
                );
            }
        }
        let total: usize = differences
            .iter()
            .map(|difference| difference.fields.len().max(1))
            .sum();
        let [old, new] = [self.old, self.new].map(|run| run.summaries().len());
        let verdict = if total == 0 {
            "no differences".to_owned()
        } else {
            text::count(total, "difference")
        };
        document.gap().line(0).add(
            Tone::Plain,
            format!(
                "tfwire: {verdict} between {old} and {}.",
                text::count(new, "exchange")
            ),
        );
        document
    }

    /// One entry for each operation that only one run has, and for each field that differs.
    pub fn json(&self, differences: &[Difference]) -> Value {
        let entries = differences.iter().flat_map(|difference| {
            let summary = self.summary(difference);
            let call = json!({
                "kind": verdict(difference).1,
                "method": summary.map(|s| &s.method),
                "url": summary.map(|s| &s.url),
                "operation": summary.and_then(|s| s.operation.as_ref()),
                "resource": self.resource(difference),
                "old_exchange": difference.old,
                "new_exchange": difference.new,
                "side": null, "part": null, "pointer": null, "old": null, "new": null,
            });
            let of_field = |(side, change): &(Side, TreeChange)| {
                let ((part, pointer), mut entry) = (locate(&change.pointer), call.clone());
                let own = [
                    ("kind", json!(change.kind())),
                    ("side", side_name(*side).into()),
                    ("part", part.into()),
                    ("pointer", pointer.into()),
                    ("old", json!(change.old)),
                    ("new", json!(change.new)),
                ];
                own.into_iter().for_each(|(key, value)| entry[key] = value);
                entry
            };
            if difference.fields.is_empty() {
                vec![call.clone()]
            } else {
                difference.fields.iter().map(of_field).collect()
            }
        });
        json!({"version": 1, "changes": Vec::from_iter(entries)})
    }

    fn resource(&self, difference: &Difference) -> Option<&str> {
        let [old, new] = self.owners;
        difference
            .new
            .and_then(new)
            .or(difference.old.and_then(old))
    }

    fn summary(&self, difference: &Difference) -> Option<&Summary> {
        let in_old = |id: ExchangeId| self.old.summary(id);
        difference
            .new
            .and_then(|id| self.new.summary(id))
            .or(difference.old.and_then(in_old))
    }
}

fn verdict(difference: &Difference) -> (Tone, &'static str) {
    match (difference.old, difference.new) {
        (None, _) => (Tone::Good, "added"),
        (_, None) => (Tone::Bad, "gone"),
        _ => (Tone::Caution, "differs"),
    }
}

fn side_name(side: Side) -> &'static str {
    match side {
        Side::Request => "request",
        Side::Response => "response",
    }
}

/// Such as `body /spec/size`.
pub fn place(change: &TreeChange) -> String {
    let (part, within) = locate(&change.pointer);
    format!("{part} {within}").trim_end().to_owned()
}
