//! What a rule consists of.

use crate::diagnosis::calls::triage::Incident;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding, Rule, Severity, Step};

/// A rule's entry in the manual, as Markdown, and the functions that detect it. A rule about a
/// value has none, since `table` gives it each break of its kind, and neither has one about schemas.
pub struct Definition {
    pub name: &'static str,
    /// Completes "fires when ...".
    pub summary: &'static str,
    /// What triggers it, what does not, and how severity and blame are chosen.
    pub detail: &'static str,
    /// A few lines of preformatted text.
    pub example: &'static str,
    pub next_step: &'static str,
    /// Asked about each exchange that reports a failure.
    pub of_incident: Option<fn(&Evidence, &Incident) -> Option<Finding>>,
    /// Asked about each call of Terraform's to a provider.
    pub of_call: Option<fn(&Evidence) -> Option<Finding>>,
    /// Where a value goes wrong under this rule.
    pub step: Step,
    /// It only shows a symptom, and gives way to any rule that explains it.
    pub is_fallback: bool,
    /// It is about a field's name, which explains whatever becomes of the field's value.
    pub is_about_name: bool,
}

impl Definition {
    pub const BLANK: Self = Self {
        name: "",
        summary: "",
        detail: "",
        example: "",
        next_step: "",
        of_incident: None,
        of_call: None,
        step: Step::Sent,
        is_fallback: false,
        is_about_name: false,
    };

    pub const fn rule(&self) -> Rule {
        Rule(self.name)
    }

    pub fn finding(&self, severity: Severity, blame: Blame, message: impl Into<String>) -> Finding {
        Finding::new(self.rule(), severity, blame, message)
    }
}
