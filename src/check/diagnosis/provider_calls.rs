//! What the plugin tap shows of calls to a provider that the traffic does not explain.

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::check::rules::{never_sent, rejected_unknown, unsettable_attribute};
use crate::correlate::fact::Fact;
use crate::correlate::owners::{Ownership, is_offline};
use crate::correlate::token;
use crate::finding::{Finding, Severity};
use crate::resource::{Diagnostic, Mode, Phase, ResourceChange};

/// Adds the findings, and returns a sentence for each provider whose traffic never came through.
pub fn check(
    changes: &[ResourceChange],
    labels: &[String],
    ownership: &Ownership,
    facts: &[Fact],
    findings: &mut Vec<Finding>,
) -> Vec<String> {
    let unseen = unseen_providers(changes);
    let recorded: HashSet<_> = facts
        .iter()
        .filter_map(|fact| fact.clues.as_ref()?.instance)
        .collect();
    let mut told = HashSet::default();
    for (index, change) in changes
        .iter()
        .enumerate()
        .filter(|(index, change)| change.call.is_some() && !ownership.overlapped[*index])
    {
        // Its requests may have gone round the proxy.
        let is_tunnelled = change
            .call
            .as_ref()
            .is_some_and(|call| call.used_proxy && !recorded.contains(&token(&call.instance)));
        let may_have_sent = change.phase != Phase::Validate
            && (is_tunnelled || unseen.contains_key(&*change.provider));
        for error in change
            .diagnostics
            .iter()
            .filter(|d| d.error && d.summary != Diagnostic::UNANSWERED)
        {
            let found = unsettable_attribute::detect(change, error)
                .or_else(|| rejected_unknown::detect(change, error))
                .or_else(|| (!may_have_sent).then(|| never_sent::judge(change, error)));
            let fresh = found.filter(|finding| {
                told.insert(token((
                    &labels[index],
                    &finding.message,
                    &finding.attribute,
                )))
            });
            findings.extend(fresh.map(|finding| Finding {
                resource: Some(labels[index].clone()),
                ..finding
            }));
        }
    }
    let remarks = unseen.into_iter().map(|(provider, count)| {
        format!(
            "none of the traffic of {provider} came through tfwire, though it worked on {count} resource{}. \
             Its endpoint may be localhost, which Go never proxies (write `localhost.`), or in NO_PROXY, or the provider may ignore HTTPS_PROXY or not use HTTP",
            if count == 1 { "" } else { "s" }
        )
    });
    remarks
        .chain(unexplained(changes, labels, ownership, findings))
        .collect()
}

/// A sentence on the resources that failed after making requests, and that no finding is about.
fn unexplained(
    changes: &[ResourceChange],
    labels: &[String],
    ownership: &Ownership,
    findings: &[Finding],
) -> Option<String> {
    let loud = findings.iter().filter(|f| f.severity > Severity::Note);
    let explained: HashSet<_> = loud.map(|finding| finding.resource.as_ref()).collect();
    let mut failed = changes
        .iter()
        .zip(labels)
        .zip(&ownership.overlapped)
        .filter_map(|((change, label), overlapped)| {
            let has_failed = *overlapped && change.diagnostics.iter().any(|d| d.error);
            (has_failed && !explained.contains(&Some(label))).then_some(label)
        });
    let first = failed.next().filter(|_| !explained.contains(&None))?;
    let more = match failed.count() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    Some(format!(
        "{first}{more} failed, and its traffic does not show why. The provider may have been unable to use an answer, or was interrupted"
    ))
}

/// The providers that changed resources, or failed to connect, and sent nothing through the proxy.
fn unseen_providers(changes: &[ResourceChange]) -> IndexMap<&str, usize> {
    let was_seen =
        |change: &&ResourceChange| change.call.as_ref().is_some_and(|call| call.used_proxy);
    // A provider with nothing to configure, like `random`, has no API to call.
    let has_no_settings = |change: &&ResourceChange| {
        change.mode == Mode::Provider
            && change
                .configured
                .value
                .as_object()
                .is_some_and(|settings| settings.is_empty())
    };
    let excused: HashSet<_> = changes
        .iter()
        .filter(|change| was_seen(change) || has_no_settings(change))
        .map(|change| &change.provider)
        .collect();
    let names_url = |change: &ResourceChange| {
        change
            .diagnostics
            .iter()
            .any(|d| d.error && (d.summary.contains("://") || d.detail.contains("://")))
    };
    let worked = |change: &ResourceChange| {
        (change.phase == Phase::Apply && change.diagnostics.iter().all(|d| !d.error))
            || (change.phase != Phase::Validate && names_url(change))
    };
    let mut unseen = IndexMap::new();
    for change in changes.iter().filter(|change| {
        change.call.is_some()
            && worked(change)
            && !is_offline(change)
            && !excused.contains(&change.provider)
    }) {
        *unseen.entry(change.provider.as_str()).or_default() += 1;
    }
    unseen
}
