//! Path templates, with the ids in recorded paths turned into parameters.

use std::collections::HashSet;

use crate::mask;
use crate::model::exchange::Request;
use crate::spec::route;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value;
use crate::wire::value::id::{is_id, tail};
use crate::wire::value::tree::scalars;

/// The members of each collection that a POST to it named or was given.
#[derive(Default)]
pub struct CollectionIds(HashSet<String>);

impl CollectionIds {
    pub fn learn(&mut self, call: &DecodedExchange) {
        let request = &call.exchange.request;
        let bodies = [Some(call.sent()), call.returned()].into_iter().flatten();
        let scalars = bodies
            .filter(|_| request.method == "POST")
            .flat_map(|body| scalars(body.value.as_ref()));
        for scalar in scalars.filter(|scalar| is_id(scalar.key) && scalar.depth <= 2) {
            let collection = request.url.path().trim_end_matches('/');
            self.0
                .insert(format!("{collection}/{}", tail(&value::text(scalar.value))));
        }
    }

    /// Calls that share a URL are told apart after `?` by their flags, and after `#` by their name.
    pub fn template(&self, request: &Request) -> String {
        let (mut template, mut walked, mut count) = (String::new(), String::new(), 0);
        for segment in request.url.path().split('/').skip(1) {
            let is_verb =
                |(_, verb): &(&str, &str)| verb.bytes().all(|byte| byte.is_ascii_alphabetic());
            let name = segment
                .rsplit_once(':')
                .filter(is_verb)
                .map_or(segment, |(name, _)| name);
            walked = format!("{walked}/{name}");
            if looks_generated(name) || self.0.contains(&walked) || name.contains(['{', '}']) {
                count += 1;
                let number = if count == 1 {
                    String::new()
                } else {
                    count.to_string()
                };
                template += &format!("/{{id{number}}}{}", &segment[name.len()..]);
            } else {
                template += &format!("/{segment}");
            }
        }
        let flags: Vec<_> = request
            .url
            .query_pairs()
            .filter(|(_, value)| value.is_empty())
            .map(|(name, _)| name)
            .collect();
        if !flags.is_empty() {
            template += &format!("?{}", flags.join("&"));
        }
        match &request.operation {
            Some(name) => format!("{template}#{name}"),
            None => template,
        }
    }
}

/// A number, a UUID, a hash, an ARN, an address or a masked secret, and not a word like `oauth2`.
pub fn looks_generated(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_number = digits > 0 && digits == text.len();
    let is_mixed = text.len() >= 8 && digits >= 3;
    !route::is_version(text)
        && (is_number || is_mixed || text.contains(['%', '@']) || mask::has_placeholder(text))
}
