//! One run, as much of it as pairing needs in memory.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::ids::Ids;
use crate::model::exchange::{Exchange, ExchangeId, Flaw, Timestamp};
use crate::model::traffic::Traffic;
use crate::rerun::replay::call::{self, Call};
use crate::rerun::replay::in_order;
use crate::wire::body;
use crate::wire::hash::hash;

pub struct ComparedRun<'a> {
    traffic: &'a dyn Traffic,
    pub ids: Ids,
    /// In order of first appearance.
    pub groups: Vec<RequestGroup>,
    /// The same for two answers that are equal byte for byte, as most of a poll's are.
    pub contents: HashMap<ExchangeId, u64>,
}

/// Equal requests: a write and its repeats, or a read and its polls.
pub struct RequestGroup {
    pub call: Call,
    pub members: Vec<ExchangeId>,
    /// Of the first member.
    pub owner: ResourceHash,
}

/// A hash of the address of a resource that both runs have.
pub type ResourceHash = Option<u64>;

impl RequestGroup {
    /// Where to look for its partner: among its own resource's requests, and then among all.
    pub fn scopes(&self) -> impl Iterator<Item = ResourceHash> + use<> {
        self.owner.map(Some).into_iter().chain([None])
    }
}

/// A response as it is compared.
#[derive(Default)]
pub struct Answer {
    /// `status`, `failure` and, if it is whole, `body`.
    pub parts: Value,
    pub time: Timestamp,
}

impl<'a> ComparedRun<'a> {
    pub fn new(
        traffic: &'a impl Traffic,
        mut ids: Ids,
        owner_of: impl Fn(ExchangeId) -> ResourceHash,
    ) -> Self {
        let mut groups: Vec<RequestGroup> = Vec::new();
        let (mut known, mut contents, mut noted) =
            (HashMap::default(), HashMap::default(), HashSet::default());
        for exchange in in_order(traffic) {
            let call = Call::new(&exchange.request);
            ids.note_request(&call);
            let body = exchange
                .response
                .as_ref()
                .map(|own| (&own.body.content, own.body.flaw.is_some()));
            let content = hash((
                exchange.status(),
                body,
                exchange.failure.as_ref().map(|own| own.stage),
            ));
            contents.insert(exchange.id(), content);
            if noted.insert(content) {
                ids.note_response(&Answer::new(&exchange).parts);
            }
            let location = exchange
                .response
                .as_ref()
                .map(|r| r.headers.get("location"));
            ids.note_response(&json!({"location": location}));

            // Instances of a `for_each` can make equal writes.
            let owner = owner_of(exchange.id());
            let key = (call.fingerprint(), owner.filter(|_| !call.is_read()));
            let at = *known.entry(key).or_insert(groups.len());
            if at == groups.len() {
                let members = Vec::new();
                groups.push(RequestGroup {
                    call,
                    members,
                    owner,
                });
            }
            let members = &mut groups[at].members;
            // An attempt that was retried says nothing about either version.
            let status = |id: &ExchangeId| traffic.summary(*id)?.status;
            members.pop_if(|id| matches!(status(id), None | Some(429 | 500..)));
            members.push(exchange.id());
        }
        Self {
            traffic,
            ids,
            groups,
            contents,
        }
    }

    pub fn answer(&self, id: ExchangeId) -> Answer {
        let exchange = self.traffic.exchange(id);
        exchange.as_ref().map(Answer::new).unwrap_or_default()
    }

    /// A hash of a call without its ids, and one of only where it is aimed.
    pub fn shape(&self, call: &Call) -> (u64, u64) {
        let mut call = call.clone();
        self.ids.rename(&mut call.parts, &|_| Some("0".into()));
        let route = ["method", "host", "path", "operation"].map(|part| call.part(part));
        (call.fingerprint(), hash(route))
    }
}

impl Answer {
    fn new(exchange: &Exchange) -> Self {
        let stage = exchange.failure.as_ref().map(|failure| failure.stage);
        let mut parts = json!({"status": exchange.status(), "failure": stage});
        let whole = |flaw| matches!(flaw, None | Some(Flaw::Altered));
        if let Some(response) = exchange.response.as_ref().filter(|r| whole(r.body.flaw)) {
            let decoded = body::decode(&response.headers, &response.body);
            parts["body"] = call::body_value(decoded.value, &response.body);
            call::parse_embedded(&mut parts);
        }
        Self {
            parts,
            time: exchange.request.time,
        }
    }
}
