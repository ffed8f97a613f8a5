//! The bodies of the exchanges about one resource or object, loaded to be compared.

use foldhash::HashSet;

use super::attribute::Steps;
use super::call::Call;
use super::fact::{self, Fact, text_token};
use super::listings::Listings;
use super::message::Message;
use super::problem::{Problem, Source};
use super::profile::Profile;
use super::{Token, token};
use crate::exchange::ExchangeId;
use crate::operation::Effect;
use crate::resource::{Action, ResourceChange};
use crate::traffic::Traffic;

/// Every write is compared with every later read, so only the last so many of each are loaded.
const MESSAGE_LIMIT: usize = 24;

pub struct Story<'a> {
    pub steps: Option<Steps<'a>>,
    /// The requests that changed something or were refused for good, oldest first.
    pub writes: Vec<Message<'a>>,
    /// The responses to those that succeeded.
    pub echoes: Vec<Message<'a>>,
    /// The last answer to each kind of read since the first write, oldest first.
    pub reads: Vec<Message<'a>>,
    /// The same before the first write.
    pub earlier: Vec<Message<'a>>,
    /// The first failure that the provider did not get past.
    pub failure: Option<&'a Fact>,
    /// Everything that was sent is known, so a value that is not in `writes` was never sent.
    pub whole: bool,
}

impl<'a> Story<'a> {
    /// `failure` is among `facts`, which are in order of arrival.
    pub fn load(
        facts: &[&'a Fact],
        resource: Option<(&'a ResourceChange, &Profile)>,
        failure: Option<&'a Fact>,
        listings: &mut Listings<'a>,
        traffic: &dyn Traffic,
    ) -> Self {
        let facts = match resource {
            Some((change, _)) if change.action == Action::Replace => of_successor(facts, change),
            _ => facts.to_vec(),
        };
        let counts =
            |fact: &Fact| fact.succeeded() || failure.is_some_and(|failure| failure.id == fact.id);
        let writes: Vec<_> = facts
            .iter()
            .copied()
            .filter(|fact| !fact.is_read() && counts(fact))
            .collect();
        let start = writes.first().map_or(ExchangeId(0), |first| first.id);
        let reads = facts
            .iter()
            .copied()
            .filter(|fact| fact.is_read() && fact.succeeded());
        let (earlier, reads): (Vec<_>, Vec<_>) = reads.partition(|read| read.id < start);

        let keys: HashSet<Token> = match resource {
            Some((_, profile)) if !profile.keys.is_empty() => profile.keys.clone(),
            _ => writes
                .iter()
                .take(1)
                .flat_map(|first| first.given.iter().chain(&first.asked))
                .copied()
                .collect(),
        };
        let load = |fact: &Fact| traffic.exchange(fact.id).map(Call::new);
        let response = |fact, call: &Call| Message::response(fact, call, &|id| keys.contains(&id));
        let responses = |facts| {
            latest(facts)
                .into_iter()
                .filter_map(|fact| response(fact, &load(fact)?))
                .collect()
        };
        let mut story = Self {
            steps: resource.map(|(change, _)| Steps::new(change)),
            writes: Vec::new(),
            echoes: Vec::new(),
            reads: responses(reads),
            earlier: responses(earlier),
            failure,
            whole: false,
        };
        for fact in &writes[writes.len().saturating_sub(MESSAGE_LIMIT)..] {
            if let Some(call) = load(fact) {
                story.writes.push(Message::request(fact, &call));
                story
                    .echoes
                    .extend(response(fact, &call).filter(|_| fact.succeeded()));
            }
        }
        if resource.is_some() {
            let item = |list| Message::item(list, &load(list)?, &|id| keys.contains(&id));
            let update = writes
                .first()
                .filter(|write| write.effect == Effect::Update);
            if let Some(write) = update.filter(|_| story.earlier.is_empty()) {
                story.earlier.extend(listings.before(write).and_then(item));
            }
            if let Some(write) = writes
                .last()
                .filter(|write| !write.removes && write.succeeded() && story.reads.is_empty())
            {
                story.reads.extend(listings.after(write).and_then(item));
            }
        }
        let unanswered = facts
            .iter()
            .any(|fact| !fact.is_read() && !fact.answered && fact.problem.is_none());
        story.whole = !unanswered
            && story.writes.len() == writes.len()
            && story.writes.iter().all(|write| write.whole);
        story
    }

    pub fn change(&self) -> Option<&'a ResourceChange> {
        self.steps.as_ref().map(|steps| steps.change)
    }

    /// The write that the API refused, and why.
    pub fn refusal(&self) -> Option<(&Message<'a>, &'a Problem)> {
        let failure = self.failure?;
        let problem = failure
            .problem
            .as_deref()
            .filter(|p| !matches!(p.source, Source::Connection(_)))?;
        Some((
            self.writes
                .iter()
                .find(|write| write.fact.id == failure.id)?,
            problem,
        ))
    }
}

/// The last of each kind of read.
fn latest(reads: Vec<&Fact>) -> Vec<&Fact> {
    let mut seen = HashSet::default();
    let distinct = reads
        .into_iter()
        .rev()
        .filter(|read| seen.insert(token((read.route, read.subject))));
    let mut latest: Vec<_> = distinct.take(MESSAGE_LIMIT).collect();
    latest.reverse();
    latest
}

/// Leaves out the exchanges about the object that a replacement destroys.
fn of_successor<'a>(facts: &[&'a Fact], change: &ResourceChange) -> Vec<&'a Fact> {
    let makes = |effect| facts.iter().position(|fact| fact.effect == effect);
    let start = makes(Effect::Create)
        .or_else(|| facts.iter().rposition(|fact| fact.effect == Effect::Update));
    let facts = &facts[start.unwrap_or(facts.len())..];
    let old_id = change.prior.value.get("id").and_then(|id| id.as_str());
    let old_id = old_id.map(|id| text_token(fact::tail(id)));
    let reused = |id: &Token| {
        facts
            .first()
            .is_some_and(|create| create.asked.contains(id) || create.given.contains(id))
    };
    let is_old = |fact: &Fact| old_id.is_some_and(|id| !reused(&id) && fact.asked.contains(&id));
    facts.iter().copied().filter(|fact| !is_old(fact)).collect()
}
