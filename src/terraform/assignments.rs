//! Follows a value back from a resource's attribute, through variables and locals, to the user's line that gives it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use hcl_edit::Span;
use hcl_edit::structure::{Block, Body};
use regex::Regex;

use crate::files::toml_error::line_at;
use crate::terraform::workspace::{File, Module};
use crate::wire::pattern::pattern;
use crate::wire::value::contains_word;

static REFERENCE: LazyLock<Regex> = pattern!(r"(?-u:\b)(var|local)\.([A-Za-z_][A-Za-z0-9_-]*)");

/// One of the modules that lead to a resource, the root first.
#[derive(Clone)]
pub struct Level {
    pub module: Arc<Module>,
    /// The name of the `module` block that calls it.
    pub call: String,
    /// It was not downloaded, and nor was any module above it.
    pub is_users: bool,
}

/// What is searched for.
pub struct Assignment<'a> {
    /// The attribute's last name, or its key in a map.
    pub key: &'a str,
    pub value: Option<&'a str>,
}

/// The files beside the root module that can give its variables their values.
pub struct InputFiles(Vec<File>);

impl InputFiles {
    pub fn of(root: &Module) -> Self {
        let mut files = File::all_in(&root.folder, &["terragrunt.hcl", ".tfvars"]);
        // Terraform reads any other file of variables only if the command names it.
        files.sort_by_key(|file| {
            !["terraform.tfvars", "auto.tfvars", ".hcl"]
                .iter()
                .any(|name| file.path.to_string_lossy().ends_with(name))
        });
        Self(files)
    }
}

/// An expression that the value may come from.
struct Expression<'a> {
    file: &'a File,
    span: Range<usize>,
    /// The name that it is assigned to.
    name: &'a str,
    /// For the argument of a `module` block, the depth of that block.
    argument_depth: Option<usize>,
}

struct Trace<'a> {
    levels: &'a [Level],
    inputs: &'a InputFiles,
    visited: HashSet<(usize, &'a str)>,
    pending: Vec<(usize, &'a str)>,
    found: Vec<Expression<'a>>,
}

impl Assignment<'_> {
    /// For an attribute that is written at `span` of the resource's block.
    pub fn in_modules<'a>(
        &self,
        levels: &'a [Level],
        inputs: &'a InputFiles,
        file: &'a File,
        block: &Block,
        span: Range<usize>,
    ) -> Option<(&'a File, usize)> {
        let written = Expression {
            file,
            span: span.clone(),
            name: "",
            argument_depth: None,
        };
        if self.best_line(&[written], true).is_some() {
            return None;
        }
        let mut trace = Trace::new(levels, inputs);
        trace.start(levels.len().checked_sub(1)?, file, &block.body, span);
        let found = trace.finish();
        self.best_line(&found, true)
            .or_else(|| self.argument(&found))
    }

    /// For an attribute that the resource's block does not have.
    pub fn in_provider_block<'a>(
        &self,
        levels: &'a [Level],
        inputs: &'a InputFiles,
        provider: &str,
    ) -> Option<(&'a File, usize)> {
        let mut trace = Trace::new(levels, inputs);
        let blocks = levels.first()?.module.blocks("provider");
        for (file, block) in blocks.filter(|(_, block)| block.has_exact_labels(&[provider])) {
            let span = block.span()?;
            trace.found.push(Expression {
                file,
                span: span.clone(),
                name: "",
                argument_depth: None,
            });
            trace.start(0, file, &block.body, span);
        }
        let mut found = trace.finish();
        let has_key = found
            .iter()
            .any(|own| contains_word(&own.file.text()[own.span.clone()], self.key));
        found.retain(|_| has_key);
        self.best_line(&found, true)
            .or_else(|| self.best_line(&found, false))
    }

    /// The line with the value, or else with the key. Of several, one that has both, and then the first.
    fn best_line<'a>(&self, found: &[Expression<'a>], by_value: bool) -> Option<(&'a File, usize)> {
        let lines = found.iter().flat_map(|own| {
            let (text, first) = (
                own.file.text().get(own.span.clone()).unwrap_or_default(),
                line_at(own.file.text(), own.span.start),
            );
            (first..)
                .zip(text.lines())
                .map(move |(number, line)| (own, number, line))
        });
        let fitting = lines.filter(|(_, _, line)| match by_value {
            true => self.value.is_some_and(|value| has_literal(line, value)),
            false => contains_word(line, self.key),
        });
        let has_name = |(own, _, line): &(&Expression, usize, &str)| {
            contains_word(line, self.key) || (!own.name.is_empty() && contains_word(line, own.name))
        };
        let best = fitting.min_by_key(|line| (!contains_word(line.2, self.key), !has_name(line)));
        best.map(|(own, number, _)| (own.file, number))
    }

    /// For a value that is worked out: the outermost module's only argument that leads to it, or that with its name.
    fn argument<'a>(&self, found: &[Expression<'a>]) -> Option<(&'a File, usize)> {
        let depth = found.iter().filter_map(|own| own.argument_depth).min()?;
        let arguments =
            Vec::from_iter(found.iter().filter(|own| own.argument_depth == Some(depth)));
        let chosen = match arguments[..] {
            [only] => only,
            _ => arguments.iter().find(|own| own.name == self.key)?,
        };
        Some((chosen.file, line_at(chosen.file.text(), chosen.span.start)))
    }
}

/// In quotes, or bare as a number or a flag is.
fn has_literal(line: &str, value: &str) -> bool {
    let is_bare = value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
    let mut words = line.split([' ', '=', ',', '[', ']', '{', '}', '(', ')', ':']);
    !line.trim_start().starts_with('#')
        && (line.contains(&format!("\"{value}\"")) || (is_bare && words.any(|word| word == value)))
}

impl<'a> Trace<'a> {
    fn new(levels: &'a [Level], inputs: &'a InputFiles) -> Self {
        Self {
            levels,
            inputs,
            visited: HashSet::new(),
            pending: Vec::new(),
            found: Vec::new(),
        }
    }

    /// `each.value`, and the `value` of a dynamic block, come from a `for_each` of the block around.
    fn start(&mut self, depth: usize, file: &'a File, around: &Body, span: Range<usize>) {
        let text = file.text().get(span).unwrap_or_default();
        self.pending.push((depth, text));
        if text.contains(".value") || text.contains("each.key") {
            self.start_from_collections(depth, file, around);
        }
    }

    fn start_from_collections(&mut self, depth: usize, file: &'a File, body: &Body) {
        if let Some(span) = body
            .get_attribute("for_each")
            .and_then(|own| own.value.span())
        {
            self.add(depth, file, "", span, None);
        }
        for nested in body.blocks() {
            self.start_from_collections(depth, file, &nested.body);
        }
    }

    fn add(
        &mut self,
        depth: usize,
        file: &'a File,
        name: &'a str,
        span: Range<usize>,
        argument_depth: Option<usize>,
    ) {
        self.pending
            .extend(file.text().get(span.clone()).map(|text| (depth, text)));
        if self.levels[depth].is_users {
            self.found.push(Expression {
                file,
                span,
                name,
                argument_depth,
            });
        }
    }

    fn finish(mut self) -> Vec<Expression<'a>> {
        while let Some((depth, text)) = self.pending.pop() {
            for found in REFERENCE.captures_iter(text) {
                let (whole, [kind, name]) = found.extract();
                match kind {
                    _ if !self.visited.insert((depth, whole)) => {}
                    "local" => self.follow_local(depth, name),
                    _ if depth == 0 => self.follow_input(name),
                    _ => drop(self.follow_argument(depth, name)),
                }
            }
        }
        self.found
    }

    fn follow_local(&mut self, depth: usize, name: &'a str) {
        for (file, block) in self.levels[depth].module.blocks("locals") {
            if let Some(span) = assigned(&block.body, name) {
                self.add(depth, file, name, span, None);
            }
        }
    }

    fn follow_argument(&mut self, depth: usize, name: &'a str) -> Option<()> {
        let (levels, above) = (self.levels, depth - 1);
        let mut calls = levels[above].module.blocks("module");
        let (file, call) =
            calls.find(|(_, block)| block.has_exact_labels(&[&levels[depth].call]))?;
        match assigned(&call.body, name) {
            Some(span) => {
                self.add(above, file, name, span.clone(), Some(above));
                self.start(above, file, &call.body, span);
            }
            None => self.follow_default(depth, name),
        }
        Some(())
    }

    fn follow_input(&mut self, name: &'a str) {
        for file in &self.inputs.0 {
            let body = file.body().ok();
            let of_terragrunt =
                |body| assigned(body, "inputs").filter(|_| file.path.ends_with("terragrunt.hcl"));
            if let Some(span) = body.and_then(|body| assigned(body, name).or(of_terragrunt(body))) {
                self.found.push(Expression {
                    file,
                    span,
                    name,
                    argument_depth: None,
                });
            }
        }
        self.follow_default(0, name);
    }

    fn follow_default(&mut self, depth: usize, name: &'a str) {
        let mut variables = self.levels[depth].module.blocks("variable");
        if let Some((file, block)) = variables.find(|(_, block)| block.has_exact_labels(&[name]))
            && let Some(span) = assigned(&block.body, "default")
        {
            self.add(depth, file, "default", span, None);
        }
    }
}

fn assigned(body: &Body, name: &str) -> Option<Range<usize>> {
    let attribute = body.get_attribute(name)?;
    Some(attribute.key.span()?.start..attribute.value.span()?.end)
}
