//! A JSON Schema for request bodies, with no operations around it.

use serde_json::Value;

use super::{Content, Contract, Dialect, Scope};
use crate::exchange::Request;
use crate::schema::{Compiler, Documents, Flavor, Site};

pub struct BareSchema {
    scope: Scope,
    contract: Contract,
    /// The first keyword that checks nothing, and why.
    pub slip: Option<String>,
}

impl BareSchema {
    pub fn new(scope: Scope, dialect: Dialect, documents: &Documents, schema: Site<'_>) -> Self {
        let mut compiler = Compiler::new(documents);
        let root = compiler.compile(schema, Flavor::Plain);
        let contract = Contract {
            name: scope.to_string(),
            dialect,
            request: vec![Content::any(root)],
            schemas: compiler.schemas,
            ..Contract::default()
        };
        let slip = compiler.slips.into_iter().next();
        Self {
            scope,
            contract,
            slip,
        }
    }

    /// Tells a schema from JSON that is something else, such as a plan given by mistake.
    pub fn describes(root: &Value) -> bool {
        let typed = |name: &Value| {
            name.as_str()
                .and_then(crate::schema::Types::named)
                .is_some()
        };
        let keywords = [
            "$schema",
            "$ref",
            "properties",
            "patternProperties",
            "additionalProperties",
            "required",
            "allOf",
            "anyOf",
            "oneOf",
            "enum",
            "if",
            "not",
        ];
        typed(&root["type"])
            || typed(&root["type"][0])
            || keywords.iter().any(|k| root.get(k).is_some())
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
