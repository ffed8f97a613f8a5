//! The registry: one file a rule, with what it means and how it is detected.

pub mod breach;
pub mod corrections;
pub mod definition;
mod refusals;
pub mod table;
mod trail;
mod violations;

use crate::diagnosis::finding::Rule;
use crate::wire::value::spelling;
use definition::Definition;

macro_rules! registry {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// Findings of one severity are listed in this order. Of the rules about a failure, the first is taken.
        pub const ALL: &[&Definition] = &[$(&$module::RULE,)*];
    };
}

registry! {
    missing_field,
    wrong_type,
    invalid_value,
    unknown_field,
    misspelled_field,
    read_only_field,
    malformed_body,
    wrong_account,
    provider_crash,
    unsettable_attribute,
    rejected_unknown,
    unread_page,
    contested_value,
    uncleared_value,
    unrequested_value,
    clobbered_value,
    dropped_value,
    altered_value,
    changed_type,
    normalized_value,
    ignored_value,
    misread_value,
    outside_change,
    stuck_polling,
    connection_failed,
    throttled,
    read_after_write,
    api_error,
    rejected_success,
    never_sent,
    unexplained_failure,
    perpetual_diff,
    api_warning,
    planned_change,
}

pub fn definition(rule: Rule) -> &'static Definition {
    ALL.get(rank(rule)).copied().unwrap_or(&Definition::BLANK)
}

/// Its place in the registry.
pub fn rank(rule: Rule) -> usize {
    ALL.iter().take_while(|known| known.rule() != rule).count()
}

/// The rule that a user named.
pub fn named(name: &str) -> anyhow::Result<Rule> {
    let name = name.replace('_', "-");
    let known = ALL
        .iter()
        .find(|known| known.name.eq_ignore_ascii_case(&name));
    known.map(|known| known.rule()).ok_or_else(|| {
        match spelling::closest(&name, ALL.iter().map(|known| known.name)) {
            Some(meant) => anyhow::anyhow!("there is no rule `{name}`. Did you mean `{meant}`?"),
            None => anyhow::anyhow!("there is no rule `{name}`. `tfwire explain` lists them"),
        }
    })
}
