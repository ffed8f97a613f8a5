//! One operation of a document, compiled into a contract.

use super::followed;
use crate::spec::api::{
    Content, Contract, Dialect, ListStyle, Parameter, ParameterLocation, Statuses,
};
use crate::spec::route;
use crate::spec::schema::{Compiler, Documents, Flavor, Node, NodeId, Site, Types};

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];
/// Where version 3.2 lists any other method.
const OTHER_METHODS: &str = "additionalOperations";

/// OpenAPI says to ignore parameters that describe these.
const RESERVED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];

pub struct OpenApiOperation<'d> {
    documents: &'d Documents,
    root: Site<'d>,
    /// The path item, which holds what its operations share.
    pub item: Site<'d>,
    pub site: Site<'d>,
    parameters: Vec<Site<'d>>,
}

impl<'d> OpenApiOperation<'d> {
    /// The methods that a path item may have an operation for.
    pub fn methods(documents: &'d Documents, item: Site<'d>) -> impl Iterator<Item = &'d str> {
        let others = documents.follow(item).into_iter();
        let others = others.flat_map(|item| item.entries(OTHER_METHODS));
        METHODS.into_iter().chain(others.map(|(method, _)| method))
    }

    pub fn at(
        documents: &'d Documents,
        root: Site<'d>,
        item: Site<'d>,
        method: &str,
    ) -> Option<Self> {
        let item = documents.follow(item)?;
        let other = || followed(documents, item.get(OTHER_METHODS)?, method);
        let site = followed(documents, item, method).or_else(other)?;
        let identity = |site: &Site<'d>| (site.text("name"), site.text("in"));
        let mut parameters: Vec<Site<'d>> = Vec::new();
        // The operation's own come first, and override the path's.
        let declared = site.list("parameters").chain(item.list("parameters"));
        for parameter in declared.filter_map(|parameter| documents.follow(parameter)) {
            if !parameters
                .iter()
                .any(|p| identity(p) == identity(&parameter))
            {
                parameters.push(parameter);
            }
        }
        Some(Self {
            documents,
            root,
            item,
            site,
            parameters,
        })
    }

    pub fn parameter(&self, name: &str) -> Option<Site<'d>> {
        let mut all = self.parameters.iter().copied();
        all.find(|parameter| parameter.text("name") == Some(name))
    }

    /// OpenAPI has no word for it, so vendors have their own, or only a telling name.
    pub fn holds_slashes(&self, name: &str) -> bool {
        let marks = ["x-multi-segment", "x-ms-skip-url-encoding", "allowReserved"];
        let is_marked = |parameter: Site| marks.iter().any(|mark| parameter.is(mark));
        let lower = name.to_ascii_lowercase();
        lower.ends_with("path") || lower == "prefix" || self.parameter(name).is_some_and(is_marked)
    }

    pub fn contract(&self, method: &str, template: &str) -> Contract {
        let mut compiler = Compiler::new(self.documents);
        let is_kubernetes = self.site.get("x-kubernetes-action").is_some();
        let mut unchecked = Vec::new();
        let declared = self.parameters.iter();
        let parameters = declared.filter_map(|site| {
            let mut parameter = self.compile_parameter(&mut compiler, *site, template);
            if let Some(why) = why_unread(*site, parameter.as_ref()) {
                let name = site.text("name").unwrap_or_default();
                unchecked.push(format!("the parameter `{name}` {why}"));
                parameter.iter_mut().for_each(|p| p.schema = None);
            }
            parameter
        });
        let mut contract = Contract {
            name: format!("{} {template}", method.to_ascii_uppercase()),
            parameters: parameters.chain(self.keys_in_query()).collect(),
            responses: self.responses(&mut compiler),
            ..Contract::default()
        };
        (contract.request, contract.needs_body) = self.request(&mut compiler);
        contract.unchecked = unchecked;
        let mut places = self.parameters.iter().filter_map(|p| p.text("in"));
        contract.takes_any_query = places.any(|place| place == "querystring");
        if is_kubernetes {
            contract.dialect = Dialect::Kubernetes;
            // The declared body is an empty `Patch`; what is patched is what comes back.
            if let ("patch", [object, ..]) = (method, contract.response(200)) {
                contract.request = vec![Content::any(object.schema)];
            }
            // A deletion returns the object or a `Status`, whichever is declared.
            if method == "delete" {
                contract.responses.clear();
            }
        }
        contract.schemas = compiler.schemas;
        contract
    }

    fn compile_parameter(
        &self,
        compiler: &mut Compiler<'d>,
        site: Site<'d>,
        template: &str,
    ) -> Option<Parameter> {
        let name = site.text("name")?;
        let location = match site.text("in")? {
            "path" => ParameterLocation::Path(route::parameters(template).position(|p| p == name)?),
            "query" => ParameterLocation::Query,
            "header" if !RESERVED_HEADERS.contains(&&*name.to_ascii_lowercase()) => {
                ParameterLocation::Header
            }
            _ => return None,
        };
        // Version 2.0 has the schema's keywords on the parameter itself.
        let schema = compiler.compile(site.get("schema").unwrap_or(site), Flavor::Plain);
        let is = |types| {
            compiler
                .schemas
                .any_part(schema, |node| node.types.has(types))
        };
        // An object's fields may be spread over parameters with names of their own.
        let is_spread = is(Types::OBJECT) && location == ParameterLocation::Query;
        Some(Parameter {
            name: name.to_owned(),
            location,
            required: site.is("required") && !is_spread,
            schema: (!is(Types::OBJECT)).then_some(schema),
            items: if is(Types::ARRAY) {
                items(site, location)
            } else {
                ListStyle::One
            },
        })
    }

    /// API keys that travel in the query are known, though no operation lists them.
    fn keys_in_query(&self) -> impl Iterator<Item = Parameter> + use<'d> {
        let components = self.root.get("components").into_iter();
        let schemes = components.flat_map(|components| components.entries("securitySchemes"));
        let schemes = schemes.chain(self.root.entries("securityDefinitions"));
        let in_query = schemes.filter(|(_, scheme)| scheme.text("in") == Some("query"));
        in_query.filter_map(|(_, scheme)| {
            Some(Parameter {
                name: scheme.text("name")?.to_owned(),
                location: ParameterLocation::Query,
                required: false,
                schema: None,
                items: ListStyle::One,
            })
        })
    }

    /// The body's schemas, and whether there must be one.
    fn request(&self, compiler: &mut Compiler<'d>) -> (Vec<Content>, bool) {
        if let Some(body) = followed(self.documents, self.site, "requestBody") {
            return (
                self.contents(compiler, body, "consumes"),
                body.is("required"),
            );
        }
        let located = |place| {
            self.parameters
                .iter()
                .filter(move |p| p.text("in") == Some(place))
        };
        if let Some(body) = located("body").next() {
            return (
                self.contents(compiler, *body, "consumes"),
                body.is("required"),
            );
        }
        let mut form = Node::of(Types::OBJECT);
        for field in located("formData") {
            let name = field.text("name").unwrap_or_default().to_owned();
            form.required
                .extend(field.is("required").then(|| name.clone()));
            form.properties.insert(name, form_field(compiler, *field));
        }
        if form.properties.is_empty() {
            return (Vec::new(), false);
        }
        let needs_body = !form.required.is_empty();
        (vec![Content::any(compiler.schemas.add(form))], needs_body)
    }

    fn responses(&self, compiler: &mut Compiler<'d>) -> Vec<(Statuses, Vec<Content>)> {
        let responses = self
            .site
            .entries("responses")
            .filter_map(|(status, response)| {
                let contents =
                    self.contents(compiler, self.documents.follow(response)?, "produces");
                Some((Statuses::parse(status)?, contents))
            });
        responses.collect()
    }

    /// Version 2.0 has one schema, and lists its media types under `listed_as`.
    fn contents(
        &self,
        compiler: &mut Compiler<'d>,
        body: Site<'d>,
        listed_as: &str,
    ) -> Vec<Content> {
        let mut declared: Vec<_> = body.entries("content").collect();
        if body.get("schema").is_some() {
            let lister = if self.site.get(listed_as).is_some() {
                self.site
            } else {
                self.root
            };
            let media_types = lister.texts(listed_as).chain([Content::ANY]);
            declared.extend(media_types.map(|media_type| (media_type, body)));
        }
        let contents = declared.into_iter().filter_map(|(media_type, holder)| {
            let flavor = if media_type.contains("xml") {
                Flavor::Xml
            } else {
                Flavor::Plain
            };
            let holder = self.documents.follow(holder)?;
            let schema = match holder.get("schema") {
                Some(schema) => compiler.compile(schema, flavor),
                None => holder.get("itemSchema").map(|_| {
                    compiler.unchecked("tfwire does not check the `itemSchema` of a stream")
                })?,
            };
            Some(Content {
                media_type: media_type.split(';').next()?.trim().to_ascii_lowercase(),
                schema,
            })
        });
        contents.collect()
    }
}

/// A list in a version 2.0 form is one delimited text unless it says `multi`, and stays unread.
fn form_field<'d>(compiler: &mut Compiler<'d>, field: Site<'d>) -> NodeId {
    if field.text("type") == Some("array") && field.text("collectionFormat") != Some("multi") {
        return compiler.unchecked("a form's list is not split, unless it is `multi`");
    }
    compiler.compile(field, Flavor::Plain)
}

fn items(parameter: Site<'_>, location: ParameterLocation) -> ListStyle {
    let is_version_2 = parameter.get("schema").is_none();
    let style = parameter
        .text("style")
        .or(parameter.text("collectionFormat"));
    let is_form = style.map_or(!is_version_2, |style| style == "form");
    let explodes = parameter.value["explode"].as_bool().unwrap_or(is_form);
    match style {
        _ if location == ParameterLocation::Query && (explodes || style == Some("multi")) => {
            ListStyle::Repeated
        }
        Some("spaceDelimited" | "ssv") => ListStyle::Separated(' '),
        Some("pipeDelimited" | "pipes") => ListStyle::Separated('|'),
        Some("tsv") => ListStyle::Separated('\t'),
        _ => ListStyle::Separated(','),
    }
}

/// Completes "the parameter ...", if its value is not checked.
fn why_unread(site: Site<'_>, compiled: Option<&Parameter>) -> Option<&'static str> {
    Some(match (site.text("in")?, site.text("style")) {
        ("cookie", _) => "is a cookie",
        ("querystring", _) => "is the whole query",
        (_, Some("label" | "matrix")) => "has the style `label` or `matrix`",
        _ if site.get("content").is_some() => "has a `content`",
        _ if compiled?.schema.is_none() => "is an object",
        _ => return None,
    })
}
