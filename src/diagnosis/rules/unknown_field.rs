use crate::diagnosis::finding::{Finding, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;

pub const RULE: Definition = Definition {
    name: "unknown-field",
    summary: "the schema does not know a field",
    detail: "\
A request holds a field or a query parameter that the schema does not list. Schemas are often \
incomplete, so this is a note until there is more evidence: it is a warning if the schema forbids \
other fields, and an error if the API then refused the call, or refused it in words that name the \
field.

Maps and objects that list no fields take any. A response is reported only for a field that its \
schema forbids, and as a note unless the provider may have failed over it.",
    example: "\
PUT /nodes/node1/vms/214/config   cores=4&pool=staging
                                          ^^^^ not allowed here",
    next_step: "\
Check whether the field belongs to another operation or another version of the API. If the schema is \
only behind, silence the finding with `[[ignore]]` in `tfwire.toml`.",
    is_about_name: true,
    ..Definition::BLANK
};

pub fn judge(breach: &Breach, forbidden: bool) -> Finding {
    let (severity, verdict, label) = match forbidden {
        true => (breach.severity(), "does not allow", "not allowed here"),
        false if breach.was_refused_by_name() => {
            (Severity::Error, "does not list", "refused by the API")
        }
        false => (Severity::Note, "does not list", "not in the schema"),
    };
    let (sender, subject, authority) = (breach.sender(), breach.subject(), breach.authority());
    let message = format!("{sender} {subject}, which {authority} {verdict}");
    breach.finding(RULE.rule(), severity, message, label.to_owned())
}
