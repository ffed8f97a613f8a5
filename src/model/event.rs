//! What the proxy, the plugin tap and the importers emit, and a recording holds one to a line.

use serde::{Deserialize, Serialize};

use crate::model::exchange::{Exchange, Failure, Request, Response, Timestamp};
use crate::model::resource::Removal;
use crate::model::resource::{Provider, ResourceChange};
use crate::model::sensitive::Sensitive;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Event {
    Request(Request),
    Response(Response),
    Failure(Failure),
    Provider(Provider),
    /// A call to a provider has begun. The `Resource` with the same start is its end.
    Call(Box<ResourceChange>),
    Resource(Box<ResourceChange>),
    Removal(Removal),
    Notice(Notice),
}

impl Event {
    pub fn of(exchange: Exchange) -> impl Iterator<Item = Self> {
        let ending = exchange
            .response
            .map(Self::Response)
            .into_iter()
            .chain(exchange.failure.map(Self::Failure));
        std::iter::once(Self::Request(exchange.request)).chain(ending)
    }
}

/// Something tfwire has to say about the run itself, such as a host that it did not decrypt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub time: Timestamp,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
}

/// What a notice says is missing from the recording.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// Records that should have been written were lost.
    Records,
    /// Bodies were written without their values.
    Values,
    /// Traffic was left alone.
    #[serde(other)]
    Traffic,
}

impl Notice {
    /// How the line of `of_unseen` starts.
    pub const UNSEEN: &str = "none of the traffic of";

    /// How the notice starts that an export adds when it leaves exchanges out.
    pub const CUT_DOWN: &str = "this recording was cut down to";

    /// What to say of a provider that worked and sent nothing, unless one of `said` gives the reason.
    pub fn of_unseen(provider: &str, resources: usize, said: &[Self]) -> Option<String> {
        let is_reason =
            |own: &Self| own.gap.is_some() && own.message.contains(&format!("{provider} "));
        let ending = if resources == 1 { "" } else { "s" };
        (!said.iter().any(is_reason)).then(|| format!(
            "{} {provider} came through tfwire, though it worked on {resources} resource{ending}.", Self::UNSEEN
        ))
    }

    pub fn at(time: Timestamp, message: String) -> Self {
        let gap = None;
        Self { time, message, gap }
    }

    pub fn now(message: String) -> Self {
        Self::at(std::time::SystemTime::now().into(), message)
    }

    pub fn of_gap(gap: Gap, message: String) -> Self {
        let gap = Some(gap);
        Self {
            gap,
            ..Self::now(message)
        }
    }
}

/// Where live events go. Emitting cannot fail, so that nothing downstream reaches the traffic.
pub trait EventSink: Send + Sync {
    fn emit(&self, event: Event);

    /// Emits a notice that the user should see while the command still runs.
    fn alert(&self, notice: Notice) {
        self.emit(Event::Notice(notice));
    }

    /// Masks the event's secrets wherever they show up, without recording the event.
    fn learn_secrets(&self, event: Event);

    /// Masks from now on what the configuration of a Terraform command declares sensitive.
    fn learn_sensitive(&self, sensitive: Sensitive);

    /// From now on, the traffic that no tapped provider sent is written without its values.
    fn withhold_values(&self);
}
