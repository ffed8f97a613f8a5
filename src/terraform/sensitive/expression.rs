//! What is sensitive in one expression or block, given what its references lead to.

use hcl_edit::expr::{
    Expression, ForExpr, FuncCall, Object, ObjectKey, Traversal, TraversalOperator,
};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::{Directive, Element};
use serde_json::Value;

use crate::terraform::marks::{Parts, Traced};
use crate::wire::value::text;

/// Ends locals that double one another.
const MAX_TEXT: usize = 1 << 20;

/// The module around an expression.
pub trait ModuleScope {
    /// For `var.a.b`, `names` is `var`, `a` and `b`. Returns what some of the first lead to, and how many.
    fn resolve(&mut self, names: &[&str]) -> (Traced, usize);
    /// Notes what is known of a value that is being made sensitive.
    fn mark(&mut self, value: &Traced);
    fn read_file(&self, path: &str) -> Option<String>;
}

pub struct Tracer<'a> {
    scope: &'a mut dyn ModuleScope,
    /// `each`, the variables of `for`, and the like. The last counts.
    bound: Vec<(String, Traced)>,
}

impl<'a> Tracer<'a> {
    pub fn new(scope: &'a mut dyn ModuleScope) -> Self {
        let bound = Vec::new();
        Self { scope, bound }
    }

    pub fn bind(&mut self, name: &str, value: Traced) {
        self.bound.push((name.to_owned(), value));
    }

    /// Binds `each` for the body of a resource or a module call.
    pub fn enter(&mut self, block: &Block) {
        if let Some(collection) = block.body.get_attribute("for_each") {
            // Terraform refuses sensitive keys here.
            let each = iterator(Traced::Public, self.trace(&collection.value).item());
            self.bind("each", each);
        }
    }

    /// The attributes and nested blocks of a body, but for those that are `skipped`.
    pub fn body(&mut self, body: &Body, skipped: &[&str]) -> Parts {
        let mut parts = Parts::new(false);
        for attribute in body
            .attributes()
            .filter(|own| !skipped.contains(&own.key.as_str()))
        {
            parts.add(Some(&attribute.key), self.trace(&attribute.value));
        }
        let mut lists = indexmap::IndexMap::<&str, Parts>::new();
        for block in body
            .blocks()
            .filter(|own| !skipped.contains(&own.ident.as_str()))
        {
            let dynamic = block.labels.first().filter(|_| block.has_ident("dynamic"));
            let name = dynamic.map_or(block.ident.as_str(), |label| label.as_str());
            let item = match dynamic {
                Some(_) => self.dynamic(name, &block.body),
                None => self.body(&block.body, &[]).into(),
            };
            let list = lists.entry(name).or_insert(Parts::new(true));
            // After generated blocks, no index is known.
            let index =
                (dynamic.is_none() && list.others.is_none()).then(|| list.named.len().to_string());
            list.add(index.as_deref(), item);
        }
        lists
            .into_iter()
            .for_each(|(name, list)| parts.add(Some(name), list.into()));
        parts
    }

    fn dynamic(&mut self, name: &str, body: &Body) -> Traced {
        let argument = |name| Some(&body.get_attribute(name)?.value);
        let collection = argument("for_each").map_or(Traced::Secret, |own| self.trace(own));
        let named = argument("iterator")
            .and_then(|own| own.as_variable().map(|name| name.as_str()).or(own.as_str()));
        if collection == Traced::Secret {
            return collection;
        }
        self.bind(
            named.unwrap_or(name),
            iterator(Traced::Public, collection.item()),
        );
        let content = body
            .get_blocks("content")
            .next()
            .map(|own| self.body(&own.body, &[]));
        self.bound.pop();
        content.unwrap_or_default().into()
    }

    pub fn trace(&mut self, expression: &Expression) -> Traced {
        match expression {
            Expression::Null(_) => Traced::Public,
            Expression::Bool(flag) => Traced::Known((**flag).into()),
            Expression::String(text) => Traced::Known(text.as_str().into()),
            Expression::Number(number) => {
                Traced::Known(serde_json::from_str(&number.value().to_string()).unwrap_or_default())
            }
            Expression::Parenthesis(inner) => self.trace(inner.inner()),
            Expression::Array(items) => Traced::list(items.iter().map(|item| self.trace(item))),
            Expression::Object(members) => self.object(members),
            Expression::StringTemplate(template) => self.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter()),
            Expression::Variable(name) => self.reference(name, &[]),
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::FuncCall(call) => self.function(call),
            Expression::ForExpr(each) => self.for_each(each),
            Expression::UnaryOp(operation) => self.derived([&operation.expr]),
            Expression::BinaryOp(operation) => {
                self.derived([&operation.lhs_expr, &operation.rhs_expr])
            }
            Expression::Conditional(choice) => {
                let either = self
                    .trace(&choice.true_expr)
                    .or(&self.trace(&choice.false_expr));
                if self.trace(&choice.cond_expr).has_secret() {
                    Traced::Secret
                } else {
                    either
                }
            }
        }
    }

    /// A value that is made from these.
    fn derived<'e>(&mut self, sources: impl IntoIterator<Item = &'e Expression>) -> Traced {
        let secrets = sources
            .into_iter()
            .filter(|own| self.trace(own).has_secret());
        Traced::secret_if(secrets.count() > 0)
    }

    fn object(&mut self, members: &Object) -> Traced {
        let (mut parts, mut has_secret_key) = (Parts::new(false), false);
        for (key, member) in members {
            let key = match key {
                ObjectKey::Ident(name) => Traced::Known(name.as_str().into()),
                ObjectKey::Expression(key) => self.trace(key),
            };
            has_secret_key |= key.has_secret();
            parts.add(known_text(&key).as_deref(), self.trace(member.expr()));
        }
        if has_secret_key {
            Traced::Secret
        } else {
            parts.into()
        }
    }

    fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>) -> Traced {
        let mut is_stripped = false;
        let parts = Vec::from_iter(elements.map(|element| match element {
            Element::Literal(text) => Traced::Known(text.as_str().into()),
            Element::Interpolation(inner) => {
                is_stripped |= inner.strip != Default::default();
                self.trace(&inner.expr)
            }
            Element::Directive(directive) => Traced::secret_if(self.directive(directive)),
        }));
        let start = String::from_iter(parts.iter().map_while(known_text));
        match &parts[..] {
            [only] => only.clone(),
            _ if parts.iter().any(Traced::has_secret) => Traced::Secret,
            _ if is_stripped || start.is_empty() || start.len() > MAX_TEXT => Traced::Public,
            _ if parts.iter().all(|part| matches!(part, Traced::Known(_))) => {
                Traced::Known(start.into())
            }
            _ => Traced::Starting(start.into()),
        }
    }

    /// Whether its text is sensitive.
    fn directive(&mut self, directive: &Directive) -> bool {
        match directive {
            Directive::If(choice) => {
                let otherwise = choice.else_expr.iter().flat_map(|own| own.template.iter());
                let both = choice.if_expr.template.iter().chain(otherwise);
                self.trace(&choice.if_expr.cond_expr).has_secret()
                    | self.template(both).has_secret()
            }
            Directive::For(each) => {
                let each = &each.for_expr;
                let key = each.key_var.as_ref().map(|name| name.as_str());
                let trace = |this: &mut Self| this.template(each.template.iter());
                self.iterate(&each.collection_expr, key, &each.value_var, trace)
                    .has_secret()
            }
        }
    }

    fn iterate(
        &mut self,
        collection: &Expression,
        key: Option<&str>,
        value: &str,
        trace: impl FnOnce(&mut Self) -> Traced,
    ) -> Traced {
        let (collection, outer) = (self.trace(collection), self.bound.len());
        key.iter().for_each(|key| self.bind(key, Traced::Public));
        self.bind(value, collection.item());
        let result = trace(self);
        self.bound.truncate(outer);
        if collection == Traced::Secret {
            collection
        } else {
            result
        }
    }

    fn for_each(&mut self, each: &ForExpr) -> Traced {
        let (intro, key) = (&each.intro, each.intro.key_var.as_ref());
        self.iterate(
            &intro.collection_expr,
            key.map(|name| name.as_str()),
            &intro.value_var,
            |this| {
                let mut item = this.trace(&each.value_expr);
                if each.grouping {
                    item = Traced::collection(item, true);
                }
                match this.derived(
                    each.key_expr
                        .iter()
                        .chain(each.cond.iter().map(|own| &own.expr)),
                ) {
                    Traced::Secret => Traced::Secret,
                    _ => Traced::collection(item, each.key_expr.is_none()),
                }
            },
        )
    }

    fn function(&mut self, call: &FuncCall) -> Traced {
        let arguments = Vec::from_iter(call.args.iter().map(|own| self.trace(own)));
        match (call.name.name.as_str(), &arguments[..]) {
            ("sensitive", [value]) => {
                self.scope.mark(value);
                Traced::Secret
            }
            // It takes the mark off the value, and not off its parts.
            ("nonsensitive", [Traced::Secret]) => Traced::Public,
            ("nonsensitive", [value]) => value.clone(),
            // Tags are merged everywhere, and one sensitive tag should not hide the others.
            ("merge", _) if !call.args.expand_final() => arguments
                .into_iter()
                .reduce(|all, own| all.or(&own))
                .unwrap_or_default(),
            ("lookup", [map, Traced::Known(key), default]) => map.member(&text(key)).or(default),
            // For `sensitive(file(...))`, whose value a log or a HAR file has no other way to learn.
            ("file", [Traced::Known(Value::String(path))]) => (self.scope.read_file(path))
                .map_or(Traced::Public, |text| Traced::Known(text.into())),
            _ => Traced::secret_if(arguments.iter().any(Traced::has_secret)),
        }
    }

    fn traversal(&mut self, traversal: &Traversal) -> Traced {
        let steps = Vec::from_iter(traversal.operators.iter().map(|step| step.value()));
        match traversal.expr.as_variable() {
            Some(name) => self.reference(name, &steps),
            None => {
                let start = self.trace(&traversal.expr);
                self.follow(start, &steps)
            }
        }
    }

    fn reference(&mut self, first: &str, steps: &[&TraversalOperator]) -> Traced {
        if let Some((_, value)) = self.bound.iter().rfind(|(name, _)| name == first) {
            return self.follow(value.clone(), steps);
        }
        let later = steps.iter().filter_map(|step| match step {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            TraversalOperator::Index(key) => {
                key.as_str().filter(|_| matches!(first, "var" | "local"))
            }
            _ => None,
        });
        let (value, used) = self
            .scope
            .resolve(&Vec::from_iter([first].into_iter().chain(later)));
        self.follow(
            value,
            steps.get(used.saturating_sub(1)..).unwrap_or_default(),
        )
    }

    fn follow(&mut self, mut value: Traced, steps: &[&TraversalOperator]) -> Traced {
        for (at, step) in steps.iter().enumerate() {
            value = match step {
                TraversalOperator::GetAttr(name) => value.member(name),
                TraversalOperator::LegacyIndex(index) => value.member(&index.to_string()),
                TraversalOperator::Index(key) => match self.trace(key) {
                    key if key.has_secret() => Traced::Secret,
                    key => known_text(&key).map_or_else(|| value.item(), |key| value.member(&key)),
                },
                TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {
                    // A splat takes anything else as a list of one.
                    let is_list = value.parts().is_some_and(|parts| parts.is_list);
                    let item = if is_list { value.item() } else { value };
                    return Traced::collection(self.follow(item, &steps[at + 1..]), true);
                }
            };
        }
        value
    }
}

fn iterator(key: Traced, value: Traced) -> Traced {
    let mut parts = Parts::new(false);
    parts.add(Some("key"), key);
    parts.add(Some("value"), value);
    parts.into()
}

fn known_text(value: &Traced) -> Option<String> {
    match value {
        Traced::Known(value) => Some(text(value).into()),
        _ => None,
    }
}
