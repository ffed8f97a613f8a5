//! Finds the reads that a run without the tap must not record. A sensitive value that was changed
//! outside Terraform, read and then overwritten is in neither the state before the run nor that after.

use std::collections::{HashMap, HashSet};

use aho_corasick::AhoCorasick;
use percent_encoding::percent_decode_str;

use crate::model::event::Event;
use crate::model::resource::ResourceChange;
use crate::wire::body;
use crate::wire::operation::{Effect, identify};

/// The last part of the id of each resource that has a sensitive value.
#[derive(Default)]
pub struct MarkedIds(HashSet<String>);

impl MarkedIds {
    pub fn add(&mut self, resources: &[ResourceChange]) {
        let ids = resources.iter().filter_map(ResourceChange::id);
        let ends = ids.filter_map(|id| id.rsplit(['/', ':', '|', ',']).find(|end| !end.is_empty()));
        self.0.extend(ends.map(str::to_owned));
    }

    /// Takes out each answer that tells of such a resource before a write to it. The keys are in order of time.
    pub fn remove_overwritten(&self, messages: &mut HashMap<u64, Event>) {
        let Ok(ids) = AhoCorasick::new(&self.0) else {
            return messages.clear();
        };
        let named_in = |text: &[u8]| {
            Vec::from_iter(ids.find_overlapping_iter(text).map(|found| found.pattern()))
        };
        let (mut reads, mut last_writes) = (HashMap::new(), HashMap::new());
        for (at, event) in &*messages {
            let Event::Request(request) = event else {
                continue;
            };
            let url = Vec::from_iter(percent_decode_str(request.url.as_str()));
            let named = [named_in(&url), named_in(&request.body.content)].concat();
            let body = body::decode(&request.headers, &request.body).value;
            if identify(request, body.as_ref()).effect == Effect::Read {
                reads.insert(request.id, named);
                continue;
            }
            for id in named {
                let last = last_writes.entry(id).or_insert(*at);
                *last = *at.max(last);
            }
        }
        messages.retain(|at, event| match event {
            Event::Response(answer) if answer.status < 400 => {
                let is_overwritten = |id| last_writes.get(id).is_some_and(|write| write > at);
                let listed = named_in(&answer.body.content);
                let asked = reads.get(&answer.id);
                !asked.is_some_and(|asked| asked.iter().chain(&listed).any(is_overwritten))
            }
            _ => true,
        });
    }
}
