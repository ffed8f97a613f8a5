//! What is left of an exchange whose secrets are not known: its method, host, status and field
//! names, and the plain words of its path.

use super::{Redactor, looks};
use crate::model::event::Event;
use crate::model::exchange::{Flaw, Headers, Payload, Url};
use crate::wire::body::edit::{EditOutcome, Leaf, ScalarKind};
use crate::wire::body::{self, form};
use crate::wire::value::name::Words;
use crate::wire::value::placeholder::{Placeholder, is_placeholder};

const KEPT_HEADERS: Words = Words(
    "accept accept-encoding connection content-encoding content-length content-type date host transfer-encoding user-agent x-amz-target",
);

impl Redactor {
    /// Takes the values out of a request or a response that has been masked. A body gets `flaw`.
    pub fn keep_shape_only(&mut self, event: &mut Event, flaw: Flaw) {
        let (headers, trailers, body) = match event {
            Event::Request(request) => {
                self.shape_url(&mut request.url);
                request
                    .experiment
                    .iter_mut()
                    .for_each(|own| own.original = None);
                (
                    &mut request.headers,
                    &mut request.trailers,
                    &mut request.body,
                )
            }
            Event::Response(response) => {
                response
                    .experiment
                    .iter_mut()
                    .for_each(|own| own.original = None);
                (
                    &mut response.headers,
                    &mut response.trailers,
                    &mut response.body,
                )
            }
            _ => return,
        };
        shape_body(headers, body, flaw);
        for (name, value) in headers.0.iter_mut().chain(&mut trailers.0) {
            if !KEPT_HEADERS.has(name) {
                *value = blank();
            }
        }
    }

    /// Equal parts of paths stay equal, so that the calls about one object can be told.
    fn shape_url(&mut self, url: &mut Url) {
        let origin = &url.as_str()[..url.as_str().len() - url.target().len()];
        let parts =
            url.path()
                .split('/')
                .map(|part| match is_plain(part) || is_placeholder(part) {
                    true => part.to_owned(),
                    false => self.secrets.opaque(part.as_bytes()),
                });
        let mut shaped = format!("{origin}{}", Vec::from_iter(parts).join("/"));
        if let Some((_, query)) = url.target().split_once('?')
            && let Some(query) = without_values(|edit| form::edit(query.as_bytes(), edit))
        {
            shaped += &format!("?{}", String::from_utf8_lossy(&query));
        }
        url.0 = shaped;
    }
}

fn blank() -> String {
    Placeholder::opaque(0).to_string()
}

/// `v1`, or words in lower case.
fn is_plain(part: &str) -> bool {
    let is_version = part.len() <= 3 && part.starts_with('v');
    is_version
        || looks::is_words(part.as_bytes())
            && !part.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit())
}

fn shape_body(headers: &Headers, body: &mut Payload, flaw: Flaw) {
    let was_pending = body.flaw == Some(Flaw::Pending);
    if !body.content.is_empty() {
        let format = body::sniff(headers, &body.content);
        *body = match without_values(|edit| body::edit_as(format, headers, &body.content, edit)) {
            Some(content) => Payload {
                content: content.into(),
                ..Payload::missing(body.size, Flaw::Altered)
            },
            None => Payload::missing(body.size, Flaw::Omitted),
        };
    }
    if was_pending || flaw == Flaw::Pending {
        body.flaw = Some(Flaw::Pending);
    }
}

/// `None` if it has no values to take out, or if a key may be a value of the user's.
fn without_values(
    walk: impl FnOnce(&mut dyn FnMut(&Leaf) -> Option<Vec<u8>>) -> EditOutcome,
) -> Option<Vec<u8>> {
    let mut has_odd_key = false;
    let outcome = walk(&mut |leaf| {
        let mut names = leaf
            .path
            .iter()
            .map(|step| step.name.trim_start_matches(['@', '#', '$']));
        has_odd_key |= names.any(|name| !looks::is_words(name.as_bytes()));
        (leaf.kind != ScalarKind::Message).then(|| blank().into())
    });
    outcome.edited().filter(|_| !has_odd_key)
}
