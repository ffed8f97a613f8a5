//! The Terraform command that makes a reproduction's calls again.

use super::subject::ReproducedResource;
use crate::model::resource::{Mode, Phase};

/// Its words after the program's name. No `-target` is needed, as the folder has nothing else.
pub fn words(subjects: &[ReproducedResource]) -> Vec<String> {
    let recorded = |word: &str| {
        let mut words = subjects.iter().flat_map(|subject| subject.command);
        words.any(|own| own.trim_start_matches('-') == word)
    };
    if let [only] = subjects
        && let Some(id) = only.import_id().filter(|_| recorded("import"))
    {
        return vec!["import".into(), only.address(), id.into()];
    }
    let is_unrefreshed = |subject: &ReproducedResource| {
        let has_only_planned = !subject.has(Phase::Read) && !subject.has(Phase::Other);
        subject.first.mode == Mode::Provider
            || subject.instance().is_some() && has_only_planned && subject.first.source.is_tap()
    };
    let applies = subjects.iter().any(|subject| subject.has(Phase::Apply));
    let mut words = match applies {
        true => vec!["apply".to_owned(), "-auto-approve".into()],
        false => vec!["plan".into()],
    };
    if subjects.iter().any(is_unrefreshed) {
        words.push("-refresh=false".into());
    } else if !applies && (recorded("refresh") || recorded("refresh-only")) {
        words.push("-refresh-only".into());
    } else if !applies && recorded("destroy") {
        words.push("-destroy".into());
    }
    let replaced = subjects.iter().filter(|own| own.is_replaced_by_option());
    words.extend(replaced.map(|own| format!("-replace={}", own.address())));
    words
}
