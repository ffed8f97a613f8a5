//! What a page holds, and the links within it.

use crate::diagnosis::finding::{Finding, Place};
use crate::model::exchange::{ExchangeId, Side};
use crate::model::resource::Provider;
use crate::model::traffic::Summary;
use crate::show::document::CheckedRun;
use crate::show::overview::Activity;
use crate::show::report::sarif::ESCAPED_IN_PATH;

/// A run, and the parts of it that were asked for.
pub struct HtmlPage<'a> {
    pub run: CheckedRun<'a>,
    pub providers: &'a [Provider],
    pub findings: &'a [&'a Finding],
    pub activities: &'a [&'a Activity],
    /// Sorted by id.
    pub exchanges: &'a [&'a Summary],
}

impl HtmlPage<'_> {
    /// `None` if the page lacks the exchange, so that no link leads nowhere.
    pub(super) fn link(&self, id: ExchangeId, place: Option<&Place>) -> Option<String> {
        self.exchanges.binary_search_by_key(&id, |s| s.id).ok()?;
        let place = place.map(|place| format!("/{}", place_name(place)));
        Some(format!("#exchange-{}{}", id.0, place.unwrap_or_default()))
    }

    /// Its place in the report, so a narrowed page has the same links as the whole one.
    pub(super) fn finding_number(&self, finding: &Finding) -> usize {
        let index = self.run.report.findings.element_offset(finding);
        index.unwrap_or_default() + 1
    }

    pub(super) fn resource_number(&self, activity: &Activity) -> usize {
        let index = self.run.overview.activities.element_offset(activity);
        index.unwrap_or_default() + 1
    }
}

/// Such as `request/spec/size`, with only characters that a URL's fragment keeps as they are.
pub(super) fn place_name(place: &Place) -> String {
    let name = match place {
        Place::Body(Side::Request, pointer) => format!("request{pointer}"),
        Place::Body(Side::Response, pointer) => format!("response{pointer}"),
        Place::Parameter(name) => format!("parameter/{name}"),
    };
    percent_encoding::utf8_percent_encode(&name, ESCAPED_IN_PATH).to_string()
}
