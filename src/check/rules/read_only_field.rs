use serde_json::Value;

use super::Explanation;
use crate::api::{Breach, Dialect};
use crate::correlate::call::Call;
use crate::correlate::problem::Problem;
use crate::finding::{Finding, Place, Rule, Severity};
use crate::operation::Effect;

pub const EXPLANATION: Explanation = Explanation {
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
};

pub fn judge(breach: &Breach, call: &Call) -> Finding {
    let is_idle = breach.value.is_none_or(is_empty)
        || is_sent_back(breach, call)
        // Google's "output only" fields are ignored by definition.
        || breach.contract.dialect == Dialect::Google;
    let is_objected_to = || {
        let problem = Problem::of(call, Effect::Update);
        problem.is_some_and(|problem| problem.says(&["readonly"])) || breach.was_refused_by_name()
    };
    let severity = if is_idle && !is_objected_to() {
        Severity::Note
    } else {
        breach.severity()
    };
    let (subject, authority) = (breach.subject(), breach.authority());
    let message = format!("the provider sent {subject}, which {authority} marks read-only");
    let label = "only the server sets this".to_owned();
    breach.finding(Rule::ReadOnlyField, severity, message, label)
}

/// What a Go struct holds in a field that nobody set.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty() || text.starts_with("0001-01-01T"),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}

/// Whether an update repeats what the API holds, as read-modify-write does.
fn is_sent_back(breach: &Breach, call: &Call) -> bool {
    let Place::Body(_, pointer) = &breach.place else {
        return false;
    };
    let returned = call.returned().and_then(|body| body.value.as_ref());
    call.exchange.request.method != "POST"
        && breach.was_accepted()
        && returned.and_then(|body| body.pointer(pointer)) == breach.value
}
