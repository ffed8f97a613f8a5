use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;
use crate::model::exchange::Side;

pub const RULE: Definition = Definition {
    name: "missing-field",
    summary: "a required field or parameter is absent",
    detail: "\
The schema, or an expectation in `tfwire.toml`, requires a field of the body or a query or header \
parameter, and it is not there. A request is not asked for read-only fields, a response is not asked \
for write-only ones, and a merge patch or JSON Patch is not asked for any.

It is an error if the API refused the call, and otherwise a warning. In a response the API is to \
blame, and it is a note unless the provider may have failed over it. A required field that was sent under a wrong name is reported as `misspelled-field`.",
    example: "\
POST /v2/email-templates   {\"template\": \"welcome\", \"enabled\": false}
the provider left out `subject`, which the schema requires",
    next_step: "\
See whether the configuration sets the attribute. If it is `\"\"`, `0` or `false`, the provider \
probably drops empty values (`omitempty` in Go).",
    ..Definition::BLANK
};

pub fn judge(breach: &Breach) -> Finding {
    let sender = match breach.side() {
        Side::Request => "the provider",
        Side::Response => "the API",
    };
    let (subject, authority) = (breach.subject(), breach.authority());
    let message = format!("{sender} left out {subject}, which {authority} requires");
    // Generators mark every body required, even one with no required field.
    let severity = if breach.name.is_empty() && !breach.was_refused() {
        Severity::Note
    } else {
        breach.severity()
    };
    let label = format!("{subject} is required");
    breach.finding(RULE.rule(), severity, message, label)
}
