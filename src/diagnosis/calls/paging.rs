//! Whether an answer is one page of a longer list.

use foldhash::HashMap;
use serde_json::Value;

use super::digest::Digest;
use crate::diagnosis::vocabulary::{HAS_NEXT_PAGE, LIST_TOTALS, NEXT_PAGE, PAGE_SIZES};
use crate::wire::body::pointer;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::{self, name};

/// Lists and their links stand within an envelope or two.
const DEPTH: usize = 4;

#[derive(Debug)]
pub struct Page {
    pub items: usize,
    /// The field that tells of the next page; `None` for a `Link` header.
    pub pointer: Option<String>,
}

/// `None` unless the answer says that more follows.
pub fn with_more(exchange: &DecodedExchange) -> Option<Page> {
    let tree = exchange.returned()?.value.as_ref()?;
    let items = longest_list(tree, 0);
    let mut sizes = exchange.exchange.request.url.query_pairs();
    let size = sizes.find(|(key, _)| PAGE_SIZES.has(&name::letters(key)));
    let size = size.and_then(|(_, size)| size.parse::<usize>().ok());
    // Some APIs link to a next page from the last one too. A page of one is only a look.
    if items == 0 || size.is_some_and(|size| size > items || size == 1) {
        return None;
    }
    let link = exchange.exchange.response.as_ref()?.headers.get("link");
    if link.is_some_and(|link| link.replace('"', "").contains("rel=next")) {
        return Some(Page {
            items,
            pointer: None,
        });
    }
    let pointer = Some(sign_of_more(tree, items, 0)?);
    Some(Page { items, pointer })
}

/// The pages with more after them, of the lists that were never asked for in any other way.
pub fn unread(digests: &[Digest]) -> Vec<&Digest> {
    let mut pages: Vec<_> = digests
        .iter()
        .filter(|digest| digest.page.is_some())
        .collect();
    let mut is_followed: HashMap<_, _> = pages
        .iter()
        .map(|page| (page.route, (page.arguments, false)))
        .collect();
    for digest in digests {
        if let Some((arguments, is_followed)) = is_followed.get_mut(&digest.route) {
            *is_followed |= digest.arguments != *arguments && digest.page.is_none();
        }
    }
    pages.retain(|page| {
        is_followed
            .get(&page.route)
            .is_some_and(|(_, is_followed)| !is_followed)
    });
    pages
}

fn longest_list(tree: &Value, depth: usize) -> usize {
    match tree {
        Value::Array(items) => items.len(),
        // An object with an id of its own is no envelope.
        Value::Object(fields) if depth < DEPTH && !fields.contains_key("id") => {
            let lists = fields.iter().filter(|(key, _)| !key.ends_with("links"));
            lists
                .map(|(_, child)| longest_list(child, depth + 1))
                .max()
                .unwrap_or(0)
        }
        _ => 0,
    }
}

fn sign_of_more(tree: &Value, items: usize, depth: usize) -> Option<String> {
    let members = tree.as_object()?.iter();
    members
        .filter(|(_, found)| !value::is_zero(found))
        .find_map(|(key, found)| {
            let letters = name::letters(key);
            let is_sign = match found {
                Value::Array(links) => {
                    key.ends_with("links") && links.iter().any(|link| link["rel"] == "next")
                }
                _ if NEXT_PAGE.has(&letters) => true,
                _ if HAS_NEXT_PAGE.has(&letters) => value::truth(found) == Some(true),
                _ => LIST_TOTALS.has(&letters) && value::number(found) > Some(items as f64),
            };
            let rest = match is_sign {
                true => String::new(),
                false if depth < DEPTH => sign_of_more(found, items, depth + 1)?,
                false => return None,
            };
            Some(pointer::child("", key) + &rest)
        })
}
