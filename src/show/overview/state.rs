//! Where a resource stands.

use crate::model::resource::{Action, Mode, Phase, ResourceChange};

/// Each with what Terraform wanted of the resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// The provider has a call about it.
    Waiting(Action),
    /// Likewise, and asks the API the same thing again and again.
    Polling(Action),
    /// The recording ends during a call.
    Unfinished(Action),
    Failed(Action),
    Planned(Action),
    Done(Action),
}

impl Default for State {
    fn default() -> Self {
        Self::Done(Action::NoOp)
    }
}

impl State {
    /// `None` if the calls say no more than that it was read.
    pub(super) fn after(calls: &[&ResourceChange]) -> Option<Self> {
        let mut state = None;
        for call in calls {
            state = match (call.phase, state) {
                _ if error(&[call]).is_some() => Some(Self::Failed(call.action)),
                // A replacement is a delete and a create, in either order.
                (Phase::Apply, Some(Self::Done(earlier)))
                    if matches!(
                        (earlier, call.action),
                        (Action::Delete, Action::Create) | (Action::Create, Action::Delete)
                    ) && is_replaced(calls) =>
                {
                    Some(Self::Done(Action::Replace))
                }
                (Phase::Apply, _) => Some(Self::Done(call.action)),
                // Terraform plans a replacement's new object as a create.
                (Phase::Plan, Some(Self::Planned(Action::Replace))) => state,
                (Phase::Plan, Some(Self::Done(Action::Delete))) if is_replaced(calls) => state,
                (Phase::Plan, _) => planned(call).map(Self::Planned).or(state),
                _ => state,
            };
        }
        state
    }

    pub fn is_in_flight(self) -> bool {
        matches!(self, Self::Waiting(_) | Self::Polling(_))
    }

    /// Whether Terraform has changed the object, has tried to, or means to.
    pub fn is_change(self) -> bool {
        let (Self::Waiting(action)
        | Self::Polling(action)
        | Self::Unfinished(action)
        | Self::Failed(action)
        | Self::Planned(action)
        | Self::Done(action)) = self;
        !matches!(action, Action::Read | Action::NoOp)
    }

    /// With the action, where `short_name` lacks it.
    pub fn name(self) -> String {
        match self {
            Self::Waiting(action)
            | Self::Polling(action)
            | Self::Unfinished(action)
            | Self::Failed(action)
                if action != Action::NoOp =>
            {
                format!("{} ({})", self.short_name(), action.name())
            }
            _ => self.short_name(),
        }
    }

    pub fn short_name(self) -> String {
        match self {
            Self::Waiting(_) => "waiting".into(),
            Self::Polling(_) => "polling".into(),
            Self::Unfinished(_) => "unfinished".into(),
            Self::Failed(_) => "failed".into(),
            Self::Planned(Action::Update) => "will change".into(),
            Self::Planned(action) => format!("will be {}", Self::Done(action).short_name()),
            Self::Done(Action::Read | Action::NoOp) => "read".into(),
            Self::Done(action) => format!("{}d", action.name()),
        }
    }
}

fn is_replaced(calls: &[&ResourceChange]) -> bool {
    calls.iter().any(|call| !call.forces_replacement.is_empty())
}

fn planned(call: &ResourceChange) -> Option<Action> {
    let (prior, planned) = (&call.prior, &call.planned);
    match Action::between(&prior.value, &planned.value) {
        _ if call.mode != Mode::Managed => None,
        Action::NoOp => None,
        // Nothing ties it to the apply that may have followed.
        Action::Create if call.address.is_none() => None,
        Action::Update if prior.value == planned.value && planned.unknown.is_empty() => None,
        Action::Update if !call.forces_replacement.is_empty() => Some(Action::Replace),
        action => Some(action),
    }
}

/// The last error that the provider returned.
pub(super) fn error(calls: &[&ResourceChange]) -> Option<String> {
    let mut diagnostics = calls.iter().rev().flat_map(|call| &call.diagnostics);
    let error = diagnostics.find(|diagnostic| diagnostic.error)?;
    Some(
        error
            .summary
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
    )
}
