use serde_json::Value;

use super::Explanation;
use crate::api::{Breach, quote};
use crate::finding::{Finding, Rule};
use crate::schema::Types;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a value has another type than the schema asks",
    detail: "\
A value is a string where the schema asks for a number, an object where it asks for a list, and so \
on. Forms, XML and parameters hold only text, so there the rule asks whether the text can be read as \
the type. Masked values are not judged.

It is an error if the API refused the call, and otherwise a warning. A null in an optional field of a \
call that succeeded is a note. In a response the API is to blame.",
    example: "\
POST /catalog/requests   {\"cpu\": \"4\", \"memory\": 4096}
                                 ^^^ expected integer, found string",
    next_step: "\
Numbers often become strings on their way through a `map(string)` attribute. Use a typed attribute if \
the provider has one; otherwise the provider must convert the value.",
};

pub fn judge(breach: &Breach, expected: Types) -> Finding {
    let value = breach.value.unwrap_or(&Value::Null);
    let found = Types::of(value);
    let shown = match value {
        Value::Null => "null".to_owned(),
        Value::Array(_) | Value::Object(_) => format!("an {found}"),
        scalar => format!("the {found} {}", quote(scalar)),
    };
    let (sender, subject, authority) = (breach.sender(), breach.subject(), breach.authority());
    let message = format!("{sender} {subject} as {shown}; {authority} expects {expected}");
    let label = format!("expected {expected}, found {found}");
    breach.finding(Rule::WrongType, breach.severity(), message, label)
}
