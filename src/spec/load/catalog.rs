//! `--schema [SCOPE=]PATH`: what kind of description each file holds, and the files it refers to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::folder::DescriptionFolder;
use crate::files::user_file;
use crate::spec::api::{Aws, BareSchema, Catalog, Dialect, Discovery, OpenApi, Scope};
use crate::spec::schema::Documents;

/// Loads each `[SCOPE=]PATH`.
pub fn load_catalog(schemas: &[String]) -> anyhow::Result<Catalog> {
    let mut catalog = Catalog::default();
    catalog.fall_back_on(Aws::searching(super::botocore::search));
    for argument in schemas {
        let (scope, path) = split(argument)?;
        if path.is_dir() {
            add_folder(&mut catalog, &scope, path)?;
        } else {
            add_file(&mut catalog, scope, path, user_file::read(path)?)?;
        }
    }
    Ok(catalog)
}

/// A catalog of one description that is already in memory. `name` is for messages.
pub fn catalog_from(name: &str, bytes: &[u8]) -> anyhow::Result<Catalog> {
    let (mut catalog, path) = (Catalog::default(), Path::new(name));
    let root = user_file::parse(path, &user_file::whole_text(path, bytes)?)?;
    add_file(&mut catalog, Scope::default(), path, root)?;
    Ok(catalog)
}

fn split(argument: &str) -> anyhow::Result<(Scope, &Path)> {
    match argument.split_once('=') {
        Some((scope, path)) if !Path::new(argument).exists() => {
            let scope =
                Scope::parse(scope).with_context(|| format!("in the schema `{argument}`"))?;
            Ok((scope, Path::new(path)))
        }
        _ => Ok((Scope::default(), Path::new(argument))),
    }
}

fn add_file(catalog: &mut Catalog, scope: Scope, path: &Path, root: Value) -> anyhow::Result<()> {
    let name = path.display();
    if OpenApi::describes(&root) {
        let documents = link(catalog, vec![(path.to_owned(), root)])?;
        let description = OpenApi::new(documents, path, true);
        catalog.add(
            scope,
            description.with_context(|| format!("cannot use {name}"))?,
        );
    } else if Aws::describes(&root) {
        catalog.add(scope, Aws::single(path.to_owned(), root));
    } else if Discovery::describes(&root) {
        catalog.add(
            scope,
            Discovery::new(user_file::lazy(vec![path.to_owned()])),
        );
    } else if BareSchema::describes(&root) {
        let documents = link(catalog, vec![(path.to_owned(), root)])?;
        let schema = documents.root(path).context("it was not read")?;
        catalog.add_schema(BareSchema::new(scope, Dialect::Schema, &documents, schema));
    } else {
        bail!(
            "{name} is not an API description: expected OpenAPI, a JSON Schema, \
             a botocore service model or a Google Discovery document"
        );
    }
    Ok(())
}

fn add_folder(catalog: &mut Catalog, scope: &Scope, path: &Path) -> anyhow::Result<()> {
    let folder = DescriptionFolder::scan(path)?;
    let mut count = folder.aws.len() + folder.discovery.len();
    if !folder.aws.is_empty() {
        catalog.add(scope.clone(), Aws::new(user_file::lazy(folder.aws)));
    }
    if !folder.discovery.is_empty() {
        catalog.add(
            scope.clone(),
            Discovery::new(user_file::lazy(folder.discovery)),
        );
    }
    let paths: Vec<_> = folder
        .openapi
        .iter()
        .map(|(path, _)| path.clone())
        .collect();
    let documents = link(catalog, folder.openapi)?;
    for path in &paths {
        // A file of shared definitions has no operations, and is there to be referred to.
        if let Ok(description) = OpenApi::new(Arc::clone(&documents), path, paths.len() == 1) {
            catalog.add(scope.clone(), description);
            count += 1;
        }
    }
    ensure!(
        count > 0,
        "{} holds no OpenAPI document, botocore service model or Google Discovery document; \
         a bare JSON Schema must be named as a file",
        path.display()
    );
    Ok(())
}

/// Reads every file that these refer to. A reference that leads nowhere costs only itself.
fn link(catalog: &mut Catalog, roots: Vec<(PathBuf, Value)>) -> anyhow::Result<Arc<Documents>> {
    let mut documents = Documents::default();
    let mut pending = Vec::new();
    for (path, root) in roots {
        documents.insert(&path, root);
        pending.push(path);
    }
    let mut dangling = Vec::new();
    while let Some(path) = pending.pop() {
        let name = path.display();
        for (reference, neighbour) in documents.unresolved(&path) {
            // Reading a device or a pipe could wait for ever.
            let unread = |file: &PathBuf| documents.root(file).is_none() && file.is_file();
            if let Some(neighbour) = neighbour.filter(unread) {
                let root = user_file::read(&neighbour);
                let root = root.with_context(|| format!("{name} refers to `{reference}`"))?;
                documents.insert(&neighbour, root);
                pending.push(neighbour);
            }
        }
        let unresolved = documents.unresolved(&path).into_iter();
        dangling.extend(unresolved.map(|(reference, _)| format!("`{reference}` in {name}")));
    }
    if let [first, rest @ ..] = dangling.as_slice() {
        let more = match rest.len() {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        catalog.add_remark(format!(
            "the $ref {first}{more} leads nowhere, so it allows anything"
        ));
    }
    Ok(Arc::new(documents))
}
