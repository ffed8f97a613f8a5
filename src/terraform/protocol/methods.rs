//! The provider calls worth reading, and where each keeps its values.

use serde_json::{Value, json};

use super::message::ProtoMessage;
use super::schema::{MarkedValues, ProviderSchemas};
use super::values;
use crate::model::resource::{
    Action, AttributeSchema, Diagnostic, Mode, Phase, Preconditions, ResourceChange,
};
use crate::wire::body::pointer;

const MOVE_TARGET: u32 = 5;
const IMPORT_IDENTITY: u32 = 4;
/// Further fields of responses.
const REQUIRES_REPLACE: u32 = 2;
const PLAN_IS_LEGACY: u32 = 5;
const APPLY_IS_LEGACY: u32 = 4;

/// Field numbers of one call's request and response. Protocols 5 and 6 agree on them.
#[derive(Clone, Copy, Default)]
pub struct Method {
    mode: Mode,
    pub phase: Phase,
    configured: Option<u32>,
    prior: Option<u32>,
    planned: Option<u32>,
    result: Option<u32>,
    diagnostics: u32,
}

impl Method {
    pub fn named(name: &str) -> Option<Self> {
        use {Mode::*, Phase::*};

        let method = |mode, phase, [configured, prior, planned, result, diagnostics]: [u32; 5]| {
            let field = |number| (number != 0).then_some(number);
            Some(Self {
                mode,
                phase,
                configured: field(configured),
                prior: field(prior),
                planned: field(planned),
                result: field(result),
                diagnostics,
            })
        };
        // The columns are those of the closure above; 0 where the call has no such value.
        match name {
            "GetSchema" | "GetProviderSchema" => method(Provider, Schema, [0, 0, 0, 0, 4]),
            "PrepareProviderConfig" | "ValidateProviderConfig" => {
                method(Provider, Validate, [1, 0, 0, 0, 2])
            }
            "Configure" | "ConfigureProvider" => method(Provider, Configure, [2, 0, 0, 0, 1]),
            "ValidateResourceTypeConfig" | "ValidateResourceConfig" => {
                method(Managed, Validate, [2, 0, 0, 0, 1])
            }
            "ValidateDataSourceConfig" | "ValidateDataResourceConfig" => {
                method(Data, Validate, [2, 0, 0, 0, 1])
            }
            "ImportResourceState" => method(Managed, Import, [0, 0, 0, 1, 2]),
            "UpgradeResourceState" => method(Managed, Phase::Other, [0, 0, 0, 1, 2]),
            "ReadResource" => method(Managed, Read, [0, 2, 0, 1, 2]),
            "ReadDataSource" => method(Data, Read, [2, 0, 0, 1, 2]),
            "PlanResourceChange" => method(Managed, Plan, [4, 2, 0, 1, 4]),
            "ApplyResourceChange" => method(Managed, Apply, [4, 2, 3, 1, 3]),
            "OpenEphemeralResource" => method(Mode::Other, Read, [2, 0, 0, 3, 1]),
            "ValidateEphemeralResourceConfig" => method(Mode::Other, Validate, [2, 0, 0, 0, 1]),
            "RenewEphemeralResource" => method(Mode::Other, Renew, [0, 0, 0, 0, 1]),
            "CloseEphemeralResource" => method(Mode::Other, Close, [0, 0, 0, 0, 1]),
            "MoveResourceState" => method(Managed, Move, [0, 0, 0, 0, 2]),
            "UpgradeResourceIdentity" => method(Managed, Identity, [0, 0, 0, 0, 2]),
            "GenerateResourceConfig" => method(Managed, Generate, [0, 0, 0, 0, 2]),
            "ValidateListResourceConfig" | "ValidateActionConfig" => {
                method(Mode::Other, Validate, [0, 0, 0, 0, 1])
            }
            "ListResource" => method(Mode::Other, List, [0, 0, 0, 0, 4]),
            "CallFunction" => method(Mode::Other, Function, [0, 0, 0, 0, 2]),
            "PlanAction" => method(Mode::Other, Plan, [0, 0, 0, 0, 1]),
            "InvokeAction" => method(Mode::Other, Invoke, [0, 0, 0, 0, 2]),
            _ => None,
        }
    }

    fn diagnostics(self, response: ProtoMessage) -> Vec<Diagnostic> {
        let found = response.all(self.diagnostics);
        match self.phase {
            Phase::Function => found
                .map(|error| Diagnostic::error(&error.text(1), String::new()))
                .collect(),
            Phase::Invoke => found
                .flat_map(|completed| completed.all(1))
                .map(diagnostic)
                .collect(),
            _ => found.map(diagnostic).collect(),
        }
    }
}

/// One call from Terraform to a provider, as far as it has come.
pub struct PluginCall {
    method: Method,
    /// Its values are absent unless the schema is known, which alone says what to mask.
    pub change: ResourceChange,
    /// The request of a validation. There are several for each resource, and only one that fails is read.
    unread: Option<Box<[u8]>>,
}

impl PluginCall {
    pub fn new(method: Method, request: ProtoMessage, schemas: Option<&ProviderSchemas>) -> Self {
        let mut change = ResourceChange {
            mode: method.mode,
            phase: method.phase,
            ..ResourceChange::default()
        };
        if method.mode != Mode::Provider {
            change.type_name = request.text(if method.phase == Phase::Move {
                MOVE_TARGET
            } else {
                1
            });
        }
        let field = |number: Option<u32>| request.find(number?);
        change.action = action(method, field(method.prior), field(method.planned));
        let mut call = Self {
            method,
            change,
            unread: None,
        };
        match method.phase {
            Phase::Validate => call.unread = Some(request.0.into()),
            Phase::Import => {
                call.read_values(request, schemas);
                call.change.prior.value = json!({"id": request.text(2)});
                let (identity, _) = values::decode(request.child(IMPORT_IDENTITY).child(1));
                let asked = Preconditions {
                    identity,
                    ..Preconditions::default()
                };
                call.change.preconditions = asked.if_any();
            }
            _ => call.read_values(request, schemas),
        }
        call
    }

    fn read_values(&mut self, request: ProtoMessage, schemas: Option<&ProviderSchemas>) {
        let (method, change) = (self.method, &mut self.change);
        let read = |number: Option<u32>| {
            let field = number.and_then(|number| request.find(number));
            field.and_then(|field| decode(field, change, schemas))
        };
        let steps = [method.configured, method.prior, method.planned].map(read);
        let used = steps.iter().flatten().flat_map(|step| &*step.attributes);
        // A refresh lists less: what a reproduction must configure, and what tells a list from a set.
        let is_nested =
            |flags: &AttributeSchema| flags.value_type.as_ref().is_some_and(Value::is_array);
        let mut used: Vec<_> = used
            .filter(|flags| method.configured.is_some() || flags.required || is_nested(flags))
            .copied()
            .collect();
        used.sort_by_key(|flags| &flags.path);
        used.dedup_by_key(|flags| &flags.path);
        change.schema = Vec::from_iter(used.into_iter().cloned()).into();
        let [configured, prior, planned] = steps.map(Option::unwrap_or_default);
        [change.configured, change.prior, change.planned] =
            [configured.values, prior.values, planned.values];
        let typed = Preconditions {
            types: prior.types,
            ..Preconditions::default()
        };
        change.preconditions = typed.if_any();
        change.schema_version =
            schemas.and_then(|all| all.version_of(change.mode, &change.type_name));
    }

    /// Answered or not.
    pub fn end(mut self, schemas: Option<&ProviderSchemas>) -> ResourceChange {
        if let Some(request) = self.unread.take() {
            self.read_values(ProtoMessage(&request), schemas);
        }
        self.change
    }

    /// A list and an action are answered with a stream of messages, and the other calls with one.
    pub fn answer(&mut self, response: ProtoMessage, schemas: Option<&ProviderSchemas>) {
        let change = &mut self.change;
        change
            .diagnostics
            .splice(..0, self.method.diagnostics(response));
        self.unread.take_if(|_| !change.has_failed());
        change.strict = match change.phase {
            Phase::Plan => !response.flag(PLAN_IS_LEGACY),
            Phase::Apply => !response.flag(APPLY_IS_LEGACY),
            _ => false,
        };
        let result = self.method.result.and_then(|number| response.find(number));
        let Some(mut result) = result else {
            return;
        };
        if change.phase == Phase::Import {
            // An import may bring further resources of other types, which this schema does not fit.
            if result.text(1) != change.type_name {
                return;
            }
            result = result.child(2);
        }
        let Some(MarkedValues { values, .. }) = decode(result, change, schemas) else {
            return;
        };
        if change.phase != Phase::Plan {
            change.new = values;
            return;
        }
        change.planned = values;
        // Terraform heeds only the paths whose value changes. The old SDK always adds `id`.
        let (prior, planned) = (&change.prior, &change.planned);
        let changes = |path: &String| {
            let [before, after] = [prior, planned].map(|values| values.value.pointer(path));
            !prior.is_absent() && (before != after || planned.is_unknown(path))
        };
        let paths = response.all(REQUIRES_REPLACE).map(attribute_path);
        change.forces_replacement = paths.filter(changes).collect();
    }
}

fn decode<'a>(
    dynamic: ProtoMessage,
    change: &ResourceChange,
    schemas: Option<&'a ProviderSchemas>,
) -> Option<MarkedValues<'a>> {
    schemas?.decode(change.mode, &change.type_name, dynamic)
}

/// A replacement reaches the provider as a delete and a create.
fn action(method: Method, prior: Option<ProtoMessage>, planned: Option<ProtoMessage>) -> Action {
    let exists = |value: Option<ProtoMessage>| value.is_some_and(|value| !values::is_null(value));
    match method.phase {
        Phase::Apply if !exists(planned) => Action::Delete,
        Phase::Apply if exists(prior) => Action::Update,
        Phase::Apply => Action::Create,
        Phase::Read | Phase::Import => Action::Read,
        _ => Action::NoOp,
    }
}

fn diagnostic(encoded: ProtoMessage) -> Diagnostic {
    const ERROR: u64 = 1;
    Diagnostic {
        error: encoded.number(1) == ERROR,
        summary: encoded.text(2),
        detail: encoded.text(3),
        pointer: Some(attribute_path(encoded.child(4))).filter(|path| !path.is_empty()),
    }
}

/// As a JSON Pointer.
fn attribute_path(encoded: ProtoMessage) -> String {
    let steps = encoded
        .all(1)
        .map(|step| match step.find(1).or(step.find(2)) {
            Some(name) => pointer::child("", &name.to_text()),
            None => format!("/{}", step.number(3)),
        });
    steps.collect()
}
