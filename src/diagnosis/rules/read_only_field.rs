use crate::diagnosis::calls::problem::Problem;
use crate::diagnosis::finding::{Correction, Finding, Place, Severity};
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::definition::Definition;
use crate::spec::api::Dialect;
use crate::wire::decoded::DecodedExchange;
use crate::wire::operation::Effect;
use crate::wire::value::is_zero;
use crate::wire::value::name::Words;

pub const RULE: Definition = Definition {
    name: "read-only-field",
    summary: "a request sets what only the server may",
    detail: "\
A request holds a field that the schema marks `readOnly`.

It is an error if the API refused the call, and otherwise a warning. It is a note if the API accepted \
a value that cannot have been meant to change anything: an empty one, or one that an update sends back \
as the API has it.",
    example: "\
POST /v1/clusters   {\"name\": \"orders\", \"status\": \"ready\"}
                                       ^^^^^^^^ only the server sets this",
    next_step: "\
Remove the attribute from the configuration. If it is not there, the provider should leave the field \
out of its requests.",
    is_about_name: true,
    ..Definition::BLANK
};

pub fn judge(breach: &Breach, call: &DecodedExchange) -> Finding {
    let is_idle = breach.value.is_none_or(is_zero)
        || is_sent_back(breach, call)
        // Google's "output only" fields are ignored by definition.
        || breach.contract.dialect == Dialect::Google;
    let is_objected_to = || {
        let problem = Problem::of(call, Effect::Update);
        problem.is_some_and(|problem| problem.says(Words("readonly")))
            || breach.was_refused_by_name()
    };
    let severity = if is_idle && !is_objected_to() {
        Severity::Note
    } else {
        breach.severity()
    };
    let (subject, authority) = (breach.subject(), breach.authority());
    let message = format!("the provider sent {subject}, which {authority} marks read-only");
    let label = "only the server sets this".to_owned();
    breach
        .finding(RULE.rule(), severity, message, label)
        .corrected_by(Correction::Remove)
}

/// Whether an update repeats what the API holds, as read-modify-write does.
fn is_sent_back(breach: &Breach, call: &DecodedExchange) -> bool {
    let Place::Body(_, pointer) = &breach.place else {
        return false;
    };
    let returned = call.returned().and_then(|body| body.value.as_ref());
    call.exchange.request.method != "POST"
        && breach.was_accepted()
        && returned.and_then(|body| body.pointer(pointer)) == breach.value
}
