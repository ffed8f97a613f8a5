use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::evidence::{Evidence, ValueEvidence};
use crate::diagnosis::finding::{Blame, Finding, Severity, Step, TrailEntry};
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::IGNORED;
use crate::wire::value::{contains_word, fingerprint};

pub const RULE: Definition = Definition {
    name: "api-warning",
    summary: "the API sent a warning in a header that Terraform did not show",
    detail: "\
An answer has a `Warning`, `Deprecation` or `Sunset` header, and the provider did not pass it on. It is a \
warning if it says that something was ignored, and otherwise a note. The configuration is to blame if the \
text names a key that you wrote, and the provider if it calls an operation that is deprecated. Otherwise the \
blame is unknown: the field may come from a file that the provider reads, such as a chart.",
    example: "\
the API warns: unknown field \"spec.template.spec.containers[0].resorces\"
returned #33  POST /apis/apps/v1/namespaces/shop/deployments",
    next_step: "\
Look for what it names in the configuration and in the files that it refers to. If it is not there, \
report it to the provider.",
    ..Definition::BLANK
};

/// One for each warning that the provider kept from Terraform. `others` are the call's other findings.
pub fn detect(evidence: &Evidence, others: &[&Finding]) -> Vec<Finding> {
    let mut found = Vec::new();
    for digest in evidence.digests {
        for text in &digest.warnings {
            let mut said = evidence
                .call
                .iter()
                .flat_map(|call| &call.change.diagnostics);
            let is_shown = said.any(|own| own.summary.contains(text) || own.detail.contains(text));
            let is_explained = others.iter().any(|other| {
                let key = other
                    .pointer
                    .as_deref()
                    .and_then(|at| at.rsplit('/').next());
                other.severity > Severity::Note
                    && key.is_some_and(|key| last_name(text) == Some(key))
            });
            if !is_shown && !is_explained {
                found.push(describe(evidence, digest, text));
            }
        }
    }
    found
}

/// The last key of the first path in quotes, as `size` of `unknown field "spec.size"`.
fn last_name(text: &str) -> Option<&str> {
    text.split('"').nth(1)?.rsplit('.').next()
}

fn describe(evidence: &Evidence, digest: &Digest, text: &str) -> Finding {
    let is_named = |value: &ValueEvidence| {
        value.trace.is_configured()
            && value.is_named_by_user()
            && last_name(text) == Some(value.sent_name())
    };
    let subject = evidence.values().find(is_named);
    let blame = match subject {
        Some(_) => Blame::Config,
        None if contains_word(text, Digest::DEPRECATED) => Blame::Provider,
        None => Blame::Unknown,
    };
    let severity = if IGNORED.occur_in(text) && !digest.is_read() {
        Severity::Warning
    } else {
        Severity::Note
    };
    let entry = TrailEntry::new(
        Step::Returned,
        Some(digest.id),
        evidence.run.label(digest.id),
    );
    Finding {
        attribute: subject
            .and_then(|value| value.attribute())
            .map(|own| own.path()),
        cause: Some(fingerprint(text)),
        ..RULE
            .finding(severity, blame, format!("the API warns: {text}"))
            .with_trail([entry])
    }
}
