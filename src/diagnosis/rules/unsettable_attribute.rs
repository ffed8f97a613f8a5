use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::finding::{Blame, Finding};
use crate::diagnosis::links::attribute::dotted;
use crate::diagnosis::rules::definition::Definition;
use crate::diagnosis::vocabulary::UNSETTABLE;
use crate::model::resource::{Diagnostic, Phase};
use crate::wire::body::{outline, pointer};
use crate::wire::value::contains_word;

pub const RULE: Definition = Definition {
    name: "unsettable-attribute",
    summary: "the configuration sets what the provider's schema marks computed-only",
    detail: "\
The provider's schema says that only the provider sets this attribute, at any depth, and the \
configuration gives it a value. The API was never asked. It is an error, and the configuration is to \
blame, unless the provider's documentation offers the attribute.",
    example: "\
configured   instance.0.instance_attributes = \"{...}\"
\"instance.0.instance_attributes\": this field cannot be set",
    next_step: "Remove the attribute. If the provider's documentation lists it as an argument, report that.",
    of_call: Some(detect),
    ..Definition::BLANK
};

fn detect(evidence: &Evidence) -> Option<Finding> {
    evidence
        .errors_before_any_request()
        .find_map(|error| of_error(evidence, error))
}

fn of_error(evidence: &Evidence, error: &Diagnostic) -> Option<Finding> {
    let change = evidence.call?.change;
    let computed = change
        .schema
        .iter()
        .filter(|a| a.computed && !a.optional && !a.required);
    let computed: Vec<_> = computed.map(|attribute| attribute.path.as_str()).collect();
    let lines = outline::lines(&change.configured.value);
    let set = lines.iter().map(|line| line.pointer.as_str()).filter(|at| {
        let is_set = change.configured.unknown.contains(*at)
            || change
                .configured
                .value
                .pointer(at)
                .is_some_and(|value| !value.is_null());
        is_set && computed.iter().any(|path| leads_to(at, path))
    });
    let is_meant = |at: &&str| match error
        .pointer
        .as_deref()
        .filter(|pointer| !pointer.is_empty())
    {
        // A path stops at a set, whose items have no index.
        Some(pointer) => at
            .strip_prefix(pointer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
        None => pointer::split_last(at).is_some_and(|(_, name)| {
            contains_word(&format!("{} {}", error.summary, error.detail), &name)
        }),
    };
    // A pasted error comes with no schema, and says so itself.
    let is_said = change.schema.is_empty() && UNSETTABLE.occur_in(&error.on_one_line());
    let said = error.pointer.as_deref().filter(|_| is_said);
    let at = set
        .filter(|_| change.phase == Phase::Validate)
        .find(is_meant)
        .or(said)?;
    let message = format!(
        "`{}` cannot be set: the provider's schema marks it computed-only",
        dotted(at)
    );
    Some(
        RULE.about_diagnostic(evidence, error, Some(at), Blame::Config, message)
            .with_help("Remove it. If the provider's documentation offers it, report that."),
    )
}

/// Whether the pointer ends at the schema's dotted path, which leaves out indexes and keys.
fn leads_to(at: &str, path: &str) -> bool {
    let (mut keys, mut is_first) = (pointer::segments(at), true);
    let all_found = path.split('.').all(|name| {
        let skippable = usize::from(!std::mem::take(&mut is_first));
        keys.by_ref().take(1 + skippable).any(|key| key == name)
    });
    all_found && keys.next().is_none()
}
