use crate::diagnosis::check::definition::Definition;
use crate::diagnosis::conformance::Breach;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Blame, Correction, Finding, Severity};
use crate::model::exchange::Side;
use crate::spec::api::Dialect;
use crate::wire::value::name;
use crate::wire::value::spelling;

pub const RULE: Definition = Definition {
    name: "misspelled-field",
    summary: "a field is unknown and nearly matches a known name",
    detail: "\
A field or query parameter differs from a known one by letter case, by separators, or by one mistyped \
letter, and the known one was not sent. The known name comes from the schema or, without one, from the \
API's own answers, where it can also be the field that the provider reads the attribute from. Most APIs ignore such a field, so the apply succeeds and the value is lost. It is a \
warning, an error if the API refused the call or a later read contradicts the value, and a note if the \
API's answer shows that it took the value all the same.",
    example: "\
PUT /v1/transit/keys/orders/config   {\"min_encryption_versoin\": 1}
the provider sent `min_encryption_versoin`; the API knows `min_encryption_version`",
    next_step: "\
Report it to the provider, unless the name comes from a map or JSON text in your configuration.",
    of_value: Some(detect),
    is_about_name: true,
    ..Definition::BLANK
};

pub fn judge(breach: &Breach, known: &str, required: bool) -> Finding {
    let (sent, dialect) = (breach.key(), breach.contract.dialect);
    let may_be_new = matches!(dialect, Dialect::Aws | Dialect::Google)
        && !spelling::has_same_letters(sent, known);
    // Google's APIs take a field's protobuf name as well as its JSON name.
    let is_alias = dialect == Dialect::Google && sent == heck::AsSnakeCase(known).to_string();
    let severity = if (may_be_new || is_alias) && !required && breach.was_accepted() {
        Severity::Note
    } else {
        breach.severity()
    };
    let knower = match (breach.side(), dialect) {
        (Side::Response, _) | (_, Dialect::Expectation) => breach.authority(),
        (Side::Request, _) => "the API",
    };
    let (sender, subject) = (breach.sender(), breach.subject());
    let message = format!("{sender} {subject}; {knower} knows `{known}`");
    let label = format!("did you mean `{known}`?");
    let mut finding = breach
        .finding(RULE.rule(), severity, message, label)
        .corrected_by(Correction::Rename(known.into()));
    finding
        .notes
        .extend(required.then(|| format!("`{known}` is required.")));
    finding
}

/// Without a schema: the API's own answer has the field under a name that is nearly the one sent.
fn detect(case: &ValueEvidence) -> Option<Finding> {
    let sent = case
        .trace
        .sent
        .filter(|sent| sent.field.origin == Origin::Tree && !sent.field.is_blank())?;
    let own = &sent.field.name;
    let answers = || case.of.traffic.answers();
    let has =
        |message: &Message, name: &str| message.fields.iter().any(|field| field.name.text == name);
    let beside = |field: &Field| field.parents.last().map(|parent| parent.key);
    let is_near = |field: &&Field| {
        spelling::is_near_miss(&own.text, &field.name.text)
            && !(is_plural(&own.text, &field.name.text)
                && (!sent.message.typed || sent.field.survives_in(field)))
    };
    let known = case
        .trace
        .returned
        .or(case.trace.earlier)
        .map(|seen| seen.field)
        .filter(is_near)
        .or_else(|| {
            let mut fields = case
                .trace
                .omitted_by
                .into_iter()
                .flat_map(|read| &read.fields);
            fields.find(|field| is_near(field) && beside(field) == beside(sent.field))
        })
        .or_else(|| read_from(case))?;
    if answers().any(|answer| has(answer, &own.text))
        || case
            .of
            .traffic
            .writes
            .iter()
            .any(|write| has(write, &known.name.text))
    {
        return None;
    }
    // `ranges` is no slip for the `range` in each of its items.
    let is_container = |field: &Field| field.parents.iter().any(|parent| parent.text == own.text);
    if answers()
        .flat_map(|answer| &answer.fields)
        .any(is_container)
    {
        return None;
    }
    let is_lost = !sent.field.survives_in(known) || !sent.message.digest.succeeded();
    // Some APIs answer in another style than they are asked in, and then most names differ.
    let others = sent
        .message
        .fields
        .iter()
        .filter(|field| field.origin == Origin::Tree && field.name.text != own.text);
    let echoed = others.filter_map(|field| {
        let mut namesakes = answers()
            .flat_map(|answer| &answer.fields)
            .filter(|other| other.name.key == field.name.key)
            .peekable();
        namesakes.peek()?;
        Some(namesakes.any(|other| other.name.text == field.name.text))
    });
    let (alike, unlike): (Vec<bool>, Vec<bool>) = echoed.take(100).partition(|is_alike| *is_alike);
    let is_style = own.key == known.name.key;
    let severity = match (is_lost, is_style) {
        (true, false) => Severity::Error,
        (true, true)
            if alike.len() > unlike.len() || (unlike.is_empty() && case.kept() == Some(false)) =>
        {
            Severity::Error
        }
        (false, true) if alike.len() >= 3 && unlike.is_empty() && sent.message.typed => {
            Severity::Note
        }
        (false, false) if sent.field.is_distinctive() => Severity::Note,
        _ => return None,
    };
    let message = format!(
        "the provider sent `{}`; the API knows `{}`",
        own.text, known.name.text
    );
    let mut finding = RULE
        .about_value(case, severity, Blame::Provider, message)
        .corrected_by(Correction::Rename(known.name.text.clone()));
    finding
        .marks
        .iter_mut()
        .take(1)
        .for_each(|mark| mark.label = format!("did you mean `{}`?", known.name.text));
    finding
        .notes
        .extend((!is_lost).then(|| "The API has the value all the same.".to_owned()));
    finding.explains_failure = case
        .of
        .refusal()
        .is_some_and(|(write, _)| write.digest.id == sent.message.digest.id)
        && (case.is_objected_to(sent.field) || case.is_objected_to(known));
    Some(finding)
}

/// Where the API lacks the field that was sent: the one that the provider took the stored value from.
fn read_from<'a>(case: &ValueEvidence<'a>) -> Option<&'a Field> {
    let stored = case
        .attribute()?
        .stored
        .filter(|stored| stored.is_distinctive() && !stored.is_numeric())?;
    let read = case
        .trace
        .omitted_by
        .filter(|_| case.kept() == Some(false))?;
    let mut sources = read
        .fields
        .iter()
        .filter(|field| field.is_written_like(stored));
    sources.next().filter(|_| sources.next().is_none())
}

fn is_plural(a: &str, b: &str) -> bool {
    name::key(a) == name::key(b) && name::letters(a) != name::letters(b)
}
