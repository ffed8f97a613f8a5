//! A JSON Schema for request bodies, with no operations around it.

use serde_json::{Map, Value};

use super::{Content, Contract, Dialect, Scope};
use crate::model::exchange::Request;
use crate::spec::schema::{Compiler, Documents, Flavor, Site, Types, asserts};

pub struct BareSchema {
    scope: Scope,
    contract: Contract,
}

impl BareSchema {
    pub fn new(scope: Scope, dialect: Dialect, documents: &Documents, schema: Site<'_>) -> Self {
        let mut compiler = Compiler::new(documents);
        let flavor = match dialect {
            Dialect::Schema => Flavor::Standard,
            _ => Flavor::Plain,
        };
        let root = compiler.compile(schema, flavor);
        let contract = Contract {
            name: scope.to_string(),
            dialect,
            request: vec![Content::any(root)],
            // Its author wants to know of every slip, also where no body leads.
            unchecked: compiler.schemas.unchecked().collect(),
            schemas: compiler.schemas,
            ..Contract::default()
        };
        Self { scope, contract }
    }

    pub fn unchecked(&self) -> &[String] {
        &self.contract.unchecked
    }

    /// Tells a schema from JSON that is something else, such as a plan given by mistake.
    pub fn describes(root: &Value) -> bool {
        let is_type = |name: &Value| name.as_str().and_then(Types::named).is_some();
        let mut keys = root.as_object().into_iter().flat_map(Map::keys);
        is_type(&root["type"])
            || is_type(&root["type"][0])
            || root.is_boolean()
            || keys.any(|key| key.starts_with('$') || (key != "type" && asserts(key)))
    }

    /// A request without a body is covered only if the scope names its method and that takes one.
    pub fn contract(&self, request: &Request) -> Option<&Contract> {
        let expects_body = || self.scope.names_method() && super::takes_body(&request.method);
        let covered = (!request.body.is_absent() || expects_body()) && self.scope.matches(request);
        covered.then_some(&self.contract)
    }

    pub fn is_for_everything(&self) -> bool {
        self.scope.is_everything()
    }
}
