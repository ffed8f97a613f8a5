//! Follows values from variables through locals and module calls, as far as literals take them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::expr::{Expression, FuncCall, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::template::Element;
use hcl_edit::visit::{self, Visit};
use serde_json::Value;

use super::inputs::{Input, Inputs};
use super::module::{Block, Module};
use super::partial::Partial;
use crate::config::{file, hcl};
use crate::resource::Mode;
use crate::sensitive::{Sensitive, SensitiveAttribute};

/// Ends a module that calls itself.
const MAX_CALLS: usize = 5000;
/// Ends locals that double one another.
const MAX_TEXT: usize = 1 << 20;
/// Functions whose result holds their arguments in a form that a search finds.
const EMBEDDING: &str = "base64encode base64gzip format join jsonencode templatefile urlencode \
    yamlencode";
/// Functions whose result gives away an argument, or lets one test guesses at it.
const DISGUISING: &str = "base64decode base64sha256 base64sha512 bcrypt lower md5 regex replace \
    sha1 sha256 sha512 split strrev substr textencodebase64 title trim trimprefix trimsuffix upper";

pub fn find_sensitive(inputs: &Inputs) -> Sensitive {
    let mut search = Search::new(inputs);
    let module = search.module(&inputs.root);
    let mut scope = Scope::new(&mut search, &module, &inputs.root, "");
    scope.bind_inputs(inputs);
    scope.visit();
    let mut found = search.found;
    if !(found.values.is_empty() && found.attributes.is_empty()) {
        found.warnings.extend_from_slice(&inputs.warnings);
    }
    found
}

/// Null for an expression of the root module that is sensitive, or that only Terraform can work out.
pub fn public_values(inputs: &Inputs, expressions: &[Expression]) -> Vec<Value> {
    let mut search = Search::new(inputs);
    let module = search.module(&inputs.root);
    let mut scope = Scope::new(&mut search, &module, &inputs.root, "");
    scope.bind_inputs(inputs);
    let values = expressions
        .iter()
        .map(|expression| scope.evaluate(expression));
    let is_public = |value: &Partial| !value.has_secret() && value.text() != Some("");
    values
        .map(|value| {
            if is_public(&value) {
                value.to_json()
            } else {
                Value::Null
            }
        })
        .collect()
}

struct Search<'a> {
    root: &'a Path,
    installed: HashMap<String, PathBuf>,
    modules: HashMap<PathBuf, Rc<Module>>,
    calls: usize,
    found: Sensitive,
}

impl<'a> Search<'a> {
    fn new(inputs: &'a Inputs) -> Self {
        Self {
            root: &inputs.root,
            installed: hcl::installed_modules(&inputs.root, &inputs.data_folder),
            modules: HashMap::new(),
            calls: 0,
            found: Sensitive::default(),
        }
    }

    fn module(&mut self, folder: &Path) -> Rc<Module> {
        let read = || Rc::new(Module::read(folder, &mut self.found.warnings));
        let key = folder.canonicalize().unwrap_or_default();
        self.modules.entry(key).or_insert_with(read).clone()
    }

    fn mark(&mut self, value: &Partial) -> Partial {
        let known = value.to_json();
        if !known.is_null() {
            self.found.values.push(known);
        }
        value.marked("")
    }
}

/// One call of a module.
struct Scope<'a, 's> {
    search: &'a mut Search<'s>,
    module: &'a Module,
    folder: &'a Path,
    /// The names of the calls that lead here, each followed by a dot.
    prefix: &'a str,
    variables: HashMap<String, Partial>,
    locals: HashMap<String, Partial>,
}

impl<'a, 's> Scope<'a, 's> {
    fn new(
        search: &'a mut Search<'s>,
        module: &'a Module,
        folder: &'a Path,
        prefix: &'a str,
    ) -> Self {
        Self {
            search,
            module,
            folder,
            prefix,
            variables: HashMap::new(),
            locals: HashMap::new(),
        }
    }

    fn bind_inputs(&mut self, inputs: &Inputs) {
        let mut given = HashMap::new();
        for (name, all) in &inputs.given {
            if let Some(variable) = self.module.block(&["variable", name]) {
                let values = all.iter().map(|input| self.input(input, variable));
                given.insert(name.clone(), values.collect::<Vec<_>>());
            }
        }
        if !inputs.warnings.is_empty() {
            // The file that could not be read may set any variable.
            for (address, _) in self.module.blocks() {
                if let ["variable", name] = address[..] {
                    let values: &mut Vec<_> = given.entry(name.to_owned()).or_default();
                    values.push(Partial::Unknown);
                }
            }
        }
        self.bind(given);
    }

    fn input(&mut self, input: &Input, variable: &Block) -> Partial {
        match input {
            Input::Value(value) => Partial::from_json(value),
            Input::Expression(expression) => self.evaluate(expression),
            Input::Text(text) => {
                let is_string = |written: &Expression| {
                    let name = written.as_variable().map(|name| name.as_str());
                    name.or(written.as_str()) == Some("string")
                };
                let is_literal = variable.get("type").is_none_or(is_string);
                match hcl::parse_expression(text) {
                    Some(expression) if !is_literal => self.evaluate(&expression),
                    _ => Partial::Text(text.as_str().into()),
                }
            }
        }
    }

    fn bind(&mut self, mut given: HashMap<String, Vec<Partial>>) {
        let module = self.module;
        for (address, block) in module.blocks() {
            if let ["variable", name] = address[..] {
                let default = block.get("default").map(|value| self.evaluate(value));
                let values = given.remove(name).or(default.map(|value| vec![value]));
                let mut values = values.unwrap_or(vec![Partial::Unknown]);
                if block.is_sensitive() {
                    // A value that another overrides is a secret all the same.
                    values = values.iter().map(|v| self.search.mark(v)).collect();
                }
                let value = values.pop().unwrap_or_default();
                self.variables.insert(name.to_owned(), value);
            }
        }
    }

    fn visit(mut self) {
        for (address, block) in self.module.blocks() {
            match address[..] {
                ["module", name] => self.call(name, block),
                ["resource", type_name, _] => self.resource(Mode::Managed, type_name, block),
                ["data", type_name, _] => self.resource(Mode::Data, type_name, block),
                ["ephemeral", type_name, _] => self.resource(Mode::Other, type_name, block),
                ["output", _] if block.is_sensitive() => self.sensitive_output(block),
                // For the calls of `sensitive` in it.
                _ => block.0.iter().for_each(|(_, e)| drop(self.evaluate(e))),
            }
        }
    }

    fn call(&mut self, name: &str, block: &Block) {
        let arguments = block.0.iter().map(|(path, value)| {
            let value = self.evaluate(value);
            (path.join("."), vec![value])
        });
        let arguments = arguments.collect();
        let key = format!("{}{name}", self.prefix);
        let folder = match block.get("source").and_then(Expression::as_str) {
            Some(local) if local.starts_with('.') => self.folder.join(local).canonicalize().ok(),
            _ => self.search.installed.get(&key).cloned(),
        };
        self.search.calls += 1;
        if let Some(folder) = folder
            && self.search.calls <= MAX_CALLS
        {
            let module = self.search.module(&folder);
            let prefix = format!("{key}.");
            let mut scope = Scope::new(self.search, &module, &folder, &prefix);
            scope.bind(arguments);
            scope.visit();
        }
    }

    fn resource(&mut self, mode: Mode, type_name: &str, block: &Block) {
        for (path, expression) in &block.0 {
            let mut open = vec![(path.clone(), self.evaluate(expression))];
            while let Some((path, value)) = open.pop() {
                match &value {
                    _ if !value.escapes_search() => {}
                    Partial::List(items) => {
                        open.extend(items.iter().map(|item| (path.clone(), item.clone())));
                    }
                    Partial::Object(members) => open.extend(members.iter().map(|(key, member)| {
                        (
                            [&path[..], std::slice::from_ref(key)].concat(),
                            member.clone(),
                        )
                    })),
                    _ => self.add_attribute((mode, type_name, block), path, value.text()),
                }
            }
        }
    }

    fn sensitive_output(&mut self, output: &Block) {
        let Some(expression) = output.get("value") else {
            return;
        };
        let value = self.evaluate(expression);
        // An output must be declared sensitive for any secret in it, which says nothing of the rest.
        if !value.has_secret() {
            self.search.mark(&value);
        }
        let names = expression.as_traversal().map(names).unwrap_or_default();
        let (kind, mode, names) = match &names[..] {
            ["data", names @ ..] => ("data", Mode::Data, names),
            names => ("resource", Mode::Managed, names),
        };
        if let [type_name, name, path @ ..] = names
            && let Some(block) = self.module.block(&[kind, type_name, name])
            && !path.is_empty()
        {
            let path = path.iter().map(|name| (*name).to_owned()).collect();
            self.add_attribute((mode, type_name, block), path, None);
        }
    }

    fn add_attribute(
        &mut self,
        (mode, type_name, block): (Mode, &str, &Block),
        path: Vec<String>,
        value: Option<&str>,
    ) {
        // Terraform converts `"8"` and `"true"` where the schema asks for it.
        let is_string = |text: &&str| text.parse::<f64>().is_err() && text.parse::<bool>().is_err();
        let literals = block.0.iter().filter_map(|(path, value)| match &path[..] {
            [name] if name != "provider" => {
                Some((name.clone(), value.as_str().filter(is_string)?.to_owned()))
            }
            _ => None,
        });
        self.search.found.attributes.push(SensitiveAttribute {
            mode,
            type_name: type_name.to_owned(),
            path,
            value: value.map(str::to_owned),
            literals: literals.collect(),
        });
    }

    fn evaluate(&mut self, expression: &Expression) -> Partial {
        match expression {
            Expression::Null(_) | Expression::Bool(_) => Partial::Text("".into()),
            Expression::String(text) => Partial::Text(text.as_str().into()),
            Expression::Number(number) => Partial::Text(number.value().to_string().into()),
            Expression::Parenthesis(inner) => self.evaluate(inner.inner()),
            Expression::Array(items) => {
                Partial::List(items.iter().map(|item| self.evaluate(item)).collect())
            }
            Expression::Object(members) => {
                let members = members.iter().filter_map(|(key, member)| {
                    let member = self.evaluate(member.expr());
                    let key = match key {
                        ObjectKey::Ident(name) => name.as_str().to_owned(),
                        ObjectKey::Expression(key) => self.evaluate(key).text()?.to_owned(),
                    };
                    Some((key, member))
                });
                Partial::Object(Rc::new(members.collect()))
            }
            Expression::StringTemplate(template) => self.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter()),
            Expression::Traversal(traversal) => self.traverse(traversal),
            Expression::FuncCall(call) => self.function(call),
            Expression::Conditional(choice) => {
                let sides = [&choice.true_expr, &choice.false_expr].map(|e| self.evaluate(e));
                either(&sides)
            }
            _ => {
                visit::visit_expr(self, expression);
                Partial::Unknown
            }
        }
    }

    fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>) -> Partial {
        let parts = elements.map(|element| match element {
            Element::Literal(text) => Partial::Text(text.as_str().into()),
            Element::Interpolation(inner) => self.evaluate(&inner.expr),
            Element::Directive(_) => Partial::Unknown,
        });
        let parts: Vec<_> = parts.collect();
        if let [only] = &parts[..] {
            return only.clone();
        }
        let escapes_search = parts.iter().any(Partial::escapes_search);
        match parts.iter().map(Partial::text).collect::<Option<String>>() {
            Some(text) if text.len() > MAX_TEXT => Partial::hidden_if(escapes_search),
            Some(text) if escapes_search => Partial::Secret(text.into(), false),
            Some(text) => Partial::Text(text.into()),
            None => Partial::hidden_if(escapes_search),
        }
    }

    fn traverse(&mut self, traversal: &Traversal) -> Partial {
        let (mut value, used) = match names(traversal)[..] {
            ["var", name, ..] => (self.variables.get(name).cloned().unwrap_or_default(), 1),
            ["local", name, ..] => (self.local(name), 1),
            ["path", "module"] => return path_text(self.folder),
            ["path", "root" | "cwd"] => return path_text(self.search.root),
            _ => (self.evaluate(&traversal.expr), 0),
        };
        for operator in traversal.operators.iter().skip(used) {
            value = match operator.value() {
                TraversalOperator::GetAttr(name) => value.member(Some(name.as_str())),
                TraversalOperator::Index(key) => value.member(self.evaluate(key).text()),
                _ => value.member(None),
            };
        }
        value
    }

    fn local(&mut self, name: &str) -> Partial {
        if let Some(value) = self.locals.get(name) {
            return value.clone();
        }
        // What a local that refers to itself finds.
        self.locals.insert(name.to_owned(), Partial::Unknown);
        let written = self.module.block(&["locals"]).and_then(|all| all.get(name));
        let value = written.map(|e| self.evaluate(e)).unwrap_or_default();
        self.locals.insert(name.to_owned(), value.clone());
        value
    }

    fn function(&mut self, call: &FuncCall) -> Partial {
        let arguments: Vec<_> = call.args.iter().map(|e| self.evaluate(e)).collect();
        let name = call.name.name.as_str();
        let is_among = |names: &str| names.split(' ').any(|other| other == name);
        match (name, &arguments[..]) {
            ("sensitive", [value]) => self.search.mark(value),
            ("tostring" | "tonumber" | "tolist" | "toset" | "tomap", [value]) => value.clone(),
            ("trimspace" | "chomp", [Partial::Text(text)]) => Partial::Text(text.trim().into()),
            ("trimspace" | "chomp", [value]) => Partial::hidden_if(value.escapes_search()),
            ("file", [Partial::Text(path)]) => self.file(path).unwrap_or_default(),
            ("try" | "coalesce", _) => either(&arguments),
            ("merge", _) => {
                let objects = arguments.iter().filter_map(|argument| match argument {
                    Partial::Object(members) => Some((**members).clone()),
                    _ => None,
                });
                Partial::Object(Rc::new(objects.flatten().collect()))
            }
            ("lookup" | "element", [all, key, ..]) => all.member(key.text()),
            ("nonsensitive", _) => Partial::Unknown,
            (_, [Partial::Hidden | Partial::Secret(_, false), ..]) => Partial::Hidden,
            _ if is_among(EMBEDDING) => {
                Partial::hidden_if(arguments.iter().any(Partial::escapes_search))
            }
            _ => Partial::hidden_if(
                is_among(DISGUISING) && arguments.iter().any(Partial::has_secret),
            ),
        }
    }

    fn file(&self, path: &str) -> Option<Partial> {
        let path = self.search.root.join(path);
        let size = path.metadata().ok().filter(|about| about.is_file())?.len();
        let text = (size <= MAX_TEXT as u64).then(|| file::text(&path).ok())??;
        Some(Partial::Text(text.into()))
    }
}

/// Finds the calls of `sensitive` within expressions whose own value is not worked out.
impl Visit for Scope<'_, '_> {
    fn visit_expr(&mut self, expression: &Expression) {
        self.evaluate(expression);
    }
}

/// A value that is one of several.
fn either(choices: &[Partial]) -> Partial {
    let mut unsearchable = choices.iter().filter(|choice| choice.escapes_search());
    match (unsearchable.next(), unsearchable.next()) {
        (Some(only), None) => only.clone(),
        (first, _) => Partial::hidden_if(first.is_some()),
    }
}

fn path_text(path: &Path) -> Partial {
    let absolute = std::path::absolute(path).unwrap_or_default();
    Partial::Text(absolute.to_string_lossy().into())
}

/// `a.b[0].c` as `a`, `b` and `c`.
fn names(traversal: &Traversal) -> Vec<&str> {
    let Some(first) = traversal.expr.as_variable() else {
        return Vec::new();
    };
    let rest = traversal
        .operators
        .iter()
        .filter_map(|step| match step.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        });
    [first.as_str()].into_iter().chain(rest).collect()
}
