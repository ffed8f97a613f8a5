//! A call that a fixed provider adds, and what a lenient replay takes its answer from.

use super::call::{self, Call, locate};
use super::catalog::RequestCatalog;
use super::miss::MissCause;
use crate::model::exchange::{Exchange, ExchangeId, Request};
use crate::model::traffic::Traffic;
use crate::wire::value::contains_word;
use crate::wire::value::name::{self, Words};

/// The last words of the parameters that choose a page.
const PAGING: Words = Words("after continue cursor first marker offset page skip start token");

/// Whether `live` is no changed form of the `nearest` call. `was_asked` says that that one has come as well.
pub fn is_another_call(live: &Call, nearest: &Call, cause: &MissCause, was_asked: bool) -> bool {
    let MissCause::Differs(fields) = cause else {
        return false;
    };
    // The first page's answer would lead to the second for good.
    let goes_further = |pointer: &str| {
        locate(pointer).0 == "path" || name::ends_with(&call::field_name(pointer), PAGING)
    };
    nearest.part("method") != live.part("method")
        || was_asked && live.is_read() && fields.iter().any(|(_, pointer)| goes_further(pointer))
}

/// A recorded success on the same host, and whether its whole answer fits: a write is answered with
/// the object as it is read, and a read with the object as it was made. Any other call gets an empty
/// answer in that one's format.
pub fn model(
    request: &Request,
    live: &Call,
    catalog: &RequestCatalog,
    traffic: &impl Traffic,
) -> Option<(Exchange, bool)> {
    let path = request.url.path();
    let (collection, id) = path.rsplit_once('/').unwrap_or_default();
    let has_object = |made: ExchangeId| {
        let answer = traffic.exchange(made).and_then(|own| own.response);
        answer.is_some_and(|own| contains_word(&String::from_utf8_lossy(&own.body.content), id))
    };
    let candidates = catalog.classes().iter().filter_map(|class| {
        let summary = traffic.summary(class.latest())?;
        let is_whole = summary.operation.is_none()
            && match (live.is_read(), class.is_read()) {
                (false, true) => summary.url.path() == path && request.method != "DELETE",
                (true, false) => summary.url.path() == collection && has_object(summary.id),
                _ => false,
            };
        let is_success = summary.url.host() == request.url.host()
            && summary.status.is_some_and(|status| status < 300);
        (is_success && (is_whole || class.is_read() || !live.is_read())).then_some((
            is_whole,
            class.is_read(),
            summary.id,
        ))
    });
    let (is_whole, _, id) = candidates.max()?;
    let mut model = traffic.exchange(id)?;
    if let Some(response) = &mut model.response {
        (response.status, response.reason) = (200, None);
    }
    Some((model, is_whole))
}
