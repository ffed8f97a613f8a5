//! The lines of Terraform's trace log that say what it is doing to which resource.
//! Their wording is no contract, so a line that is not understood only leaves an address unknown.

/// A kind of provider call that the log announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoggedCall {
    /// The provider brings a stored state up to its present schema.
    Upgrade,
    Import,
    Read,
    Plan,
    /// The plan of a create, outside an apply. The log marks only its end.
    Create,
    Apply,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GraphWalk {
    Plan,
    PlanDestroy,
    Apply,
    #[default]
    Other,
}

#[derive(Debug, PartialEq)]
pub enum LogLine {
    Version(String),
    Walk(GraphWalk),
    /// Terraform waits for the user.
    Question,
    /// Terraform is done with some instance of some provider.
    InstanceClosed,
    Resource(String, LogProgress),
}

#[derive(Debug, PartialEq)]
pub enum LogProgress {
    /// The call comes next.
    Opened(LoggedCall),
    HasNoState,
    StateWritten,
    /// An update, or no change at all.
    PlannedInPlace,
    PlannedReplacement,
    PlannedCreate,
    PlannedDestroy {
        is_deposed: bool,
    },
    /// It is in the state, and no longer in the configuration.
    Orphaned,
    Imported,
    /// With the error's summary.
    Failed(String),
    Finished,
}

impl LogLine {
    pub fn parse(line: &str) -> Option<Self> {
        let message = line.split_once(']')?.1.trim_ascii();
        let after = |start| message.strip_prefix(start);
        if let Some((address, progress)) = about_resource(message) {
            Some(Self::Resource(address, progress))
        } else if matches!(message, "GRPCProvider: Close" | "GRPCProvider.v6: Close") {
            Some(Self::InstanceClosed)
        } else if let Some(walk) = after("Starting graph walk: ") {
            Some(Self::Walk(match walk {
                "walkPlan" => GraphWalk::Plan,
                "walkPlanDestroy" => GraphWalk::PlanDestroy,
                "walkApply" | "walkDestroy" => GraphWalk::Apply,
                _ => GraphWalk::Other,
            }))
        } else if let Some(version) = after("Terraform version: ") {
            Some(Self::Version(version.to_owned()))
        } else if let Some(version) = after("OpenTofu version: ") {
            Some(Self::Version(format!("{version} (OpenTofu)")))
        } else {
            after("command: asking for input: ").map(|_| Self::Question)
        }
    }
}

fn about_resource(message: &str) -> Option<(String, LogProgress)> {
    use LogProgress::*;

    let (head, rest) = message.split_once(' ')?;
    let between = |start, end| Some(rest.strip_prefix(start)?.rsplit_once(end)?.0);
    let (address, progress) = match head {
        "vertex" => return about_vertex(rest),
        "Re-validating" => {
            let quoted = rest.strip_prefix("config for ")?;
            return Some((serde_json::from_str(quoted).ok()?, Opened(LoggedCall::Plan)));
        }
        "upgradeResourceState:" => {
            let address = between("schema version of ", " is still ")
                .or_else(|| between("upgrading state for ", " from version "));
            (address?, Opened(LoggedCall::Upgrade))
        }
        "upgradeResourceStateTransform:" => {
            (rest.strip_prefix("address: ")?, Opened(LoggedCall::Upgrade))
        }
        "NodeAbstractResourceInstance.refresh" => {
            (rest.strip_prefix("for ")?, Opened(LoggedCall::Read))
        }
        "readDataSource:" => (
            rest.strip_suffix(" configuration is complete, so reading from provider")?,
            Opened(LoggedCall::Read),
        ),
        "Starting" => (rest.strip_prefix("apply for ")?, Opened(LoggedCall::Apply)),
        "refresh:" => (
            rest.strip_suffix(": no state, so not refreshing")?,
            HasNoState,
        ),
        "graphNodeImportState:" => {
            let (subject, _) = rest.rsplit_once(" produced instance object of type ")?;
            (address_at_start(subject.strip_prefix("import ")?), Imported)
        }
        "OrphanResourceInstanceTransformer:" => (rest.split_once(" orphan node for ")?.1, Orphaned),
        "OrphanResourceInstanceCountTransformer:" => (rest.strip_prefix("adding ")?, Orphaned),
        "writeChange:" => match rest.strip_prefix("recorded ")?.split_once(" change for ")? {
            ("NoOp" | "Update", address) => (address, PlannedInPlace),
            ("DeleteThenCreate" | "CreateThenDelete", address) => (address, PlannedReplacement),
            ("Create", address) => (address, PlannedCreate),
            ("Delete", subject) => {
                let is_deposed = subject[address_at_start(subject).len()..].contains("deposed");
                (subject, PlannedDestroy { is_deposed })
            }
            (_, address) => (address, Finished),
        },
        _ if head.contains("writeResourceInstanceState") => {
            (rest.split_once(" state object for ")?.1, StateWritten)
        }
        _ => return None,
    };
    Some((address_at_start(address).to_owned(), progress))
}

fn about_vertex(rest: &str) -> Option<(String, LogProgress)> {
    let (quoted, progress) = match rest.strip_suffix(": visit complete") {
        Some(quoted) => (quoted, LogProgress::Finished),
        None => {
            let (quoted, error) = rest.split_once(" error: ")?;
            (quoted, LogProgress::Failed(error.to_owned()))
        }
    };
    let vertex: String = serde_json::from_str(quoted).ok()?;
    // An expanding node repeats the errors of its instances.
    let is_instance = !vertex.ends_with(" (expand)");
    is_instance.then(|| (address_at_start(&vertex).to_owned(), progress))
}

/// Leaves out a remark such as `(orphan)` or `deposed 1a2b3c4d`. A key may hold spaces too.
fn address_at_start(text: &str) -> &str {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.find(|character| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        character == ' ' && !is_quoted
    });
    &text[..end.unwrap_or(text.len())]
}
