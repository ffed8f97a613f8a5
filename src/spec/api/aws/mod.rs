//! botocore's service models: which service a request is for.

mod service;
mod shapes;

use std::path::PathBuf;

use serde_json::Value;

use super::{CatalogMiss, Description, FoundOperation, LazyBody, Lookup, Scope};
use crate::files::lazy::{LazyFiles, peek};
use crate::model::exchange::Request;
use service::Service;

/// Looks for models on this machine, and returns their folder with them.
pub type ModelSearch = fn() -> Option<(PathBuf, LazyFiles)>;

#[derive(Default)]
pub struct Aws {
    files: Option<LazyFiles>,
    search: Option<ModelSearch>,
    /// Filled when the first AWS request comes.
    models: Option<Vec<Model>>,
    remarks: Vec<String>,
}

struct Model {
    path: PathBuf,
    metadata: Value,
    /// `Some(None)` if it could not be read.
    service: Option<Option<Service>>,
}

impl Aws {
    pub fn describes(root: &Value) -> bool {
        ["metadata", "operations", "shapes"]
            .iter()
            .all(|key| root[key].is_object())
    }

    pub fn new(files: LazyFiles) -> Self {
        Self {
            files: Some(files),
            ..Self::default()
        }
    }

    /// One model that has been read already.
    pub fn single(path: PathBuf, root: Value) -> Self {
        let metadata = root["metadata"].clone();
        let model = Model {
            path,
            metadata,
            service: Some(Some(Service::new(root))),
        };
        Self {
            models: Some(vec![model]),
            ..Self::default()
        }
    }

    pub fn searching(search: ModelSearch) -> Self {
        Self {
            search: Some(search),
            ..Self::default()
        }
    }

    pub fn is_own_host(host: &str) -> bool {
        host.contains(".amazonaws.") || host.ends_with(".api.aws")
    }

    fn index(&mut self) -> Vec<Model> {
        if let Some(search) = self.search {
            let (folder, files) = search().unzip();
            self.files = files;
            self.remarks.push(match folder {
                Some(folder) => format!("using AWS's models in {}", folder.display()),
                None => "to check AWS calls against AWS's models, install the AWS CLI or botocore"
                    .into(),
            });
        }
        let models = self.files.iter().flat_map(|files| {
            files.paths.iter().map(|path| Model {
                metadata: peek(&(files.head)(path), "metadata")
                    .or_else(|| Some((files.read)(path).ok()?.get("metadata")?.clone()))
                    .unwrap_or_default(),
                path: path.clone(),
                service: None,
            })
        });
        models.collect()
    }
}

impl Description for Aws {
    fn find<'r>(&mut self, request: &'r Request, body: LazyBody, scope: &Scope) -> Lookup<'r> {
        let signed_for = signing_name(request);
        if signed_for.is_none() && !Self::is_own_host(request.url.host()) && !scope.names_host() {
            return Err(CatalogMiss::Host);
        }
        if self.models.is_none() {
            self.models = Some(self.index());
        }
        let models = self.models.iter_mut().flatten();
        let ranked = models
            .filter_map(|model| Some((model.rank(request, body(), signed_for, scope)?, model)));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        let miss = if ranked.is_empty() {
            CatalogMiss::Host
        } else {
            CatalogMiss::Operation
        };
        for (_, model) in ranked {
            let service = model.service.get_or_insert_with(|| {
                let root = (self.files.as_ref()?.read)(&model.path);
                root.map_err(|error| self.remarks.push(format!("{error:#}")))
                    .ok()
                    .map(Service::new)
            });
            if let Some(contract) = service
                .as_mut()
                .and_then(|service| service.contract(request))
            {
                return Ok(FoundOperation {
                    contract,
                    captures: Default::default(),
                    closeness: usize::MAX,
                    guess: None,
                });
            }
        }
        Err(miss)
    }

    fn remarks(&self) -> Vec<String> {
        self.remarks.clone()
    }
}

impl Model {
    /// `None` if the request is not for this service. Several share a name, as RDS and Neptune do.
    fn rank(
        &self,
        request: &Request,
        body: Option<&Value>,
        signed_for: Option<&str>,
        scope: &Scope,
    ) -> Option<[bool; 3]> {
        let says = |key: &str| self.metadata[key].as_str().unwrap_or_default();
        let (host, prefix) = (request.url.host(), says("endpointPrefix"));
        let on_host = !prefix.is_empty() && format!(".{host}").contains(&format!(".{prefix}."));
        let is_signed =
            signed_for.is_some_and(|name| name == says("signingName") || name == prefix);
        let target = request
            .headers
            .get("x-amz-target")
            .and_then(|target| target.rsplit_once('.'));
        let is_target = target.map(|(service, _)| service == says("targetPrefix"));
        let version = body
            .filter(|body| body.get("Action").is_some())
            .and_then(|body| body["Version"].as_str());
        let by_name = signed_for.map_or(on_host || scope.names_host(), |_| is_signed);
        let fits = is_target.unwrap_or(by_name)
            && version.is_none_or(|version| version == says("apiVersion"));
        fits.then(|| {
            [
                on_host,
                is_signed,
                says("serviceId").eq_ignore_ascii_case(prefix),
            ]
        })
    }
}

/// The service in a signature's scope: `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn signing_name(request: &Request) -> Option<&str> {
    let (scope, _) = request
        .headers
        .get("authorization")?
        .split_once("/aws4_request")?;
    scope.rsplit('/').next()
}
