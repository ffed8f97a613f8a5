//! Where states are kept, by the settings of the backend and of `terraform_remote_state`.

use std::ffi::OsString;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use serde_json::{Map, Value};

use crate::terraform::hcl::key_name;
use crate::terraform::workspace::{Arguments, File, Workspace};

/// The settings that name a bucket or the like, and those that name the state within it.
const CONTAINERS: [&str; 2] = ["bucket", "container_name"];
const NAMES: [&str; 3] = ["key", "prefix", "secret_suffix"];

/// For `Sensitive::state_signs`.
pub fn state_signs(
    workspace: &Workspace,
    arguments: &Arguments,
    environment: &[(OsString, OsString)],
) -> Vec<Vec<String>> {
    let noted = workspace.initialised().unwrap_or_default()["backend"].take();
    let mut backends = vec![(noted["type"].clone(), noted["config"].clone())];
    let root = workspace.root_module();
    for block in root
        .blocks("terraform")
        .flat_map(|(_, own)| own.body.get_blocks("backend"))
    {
        let mut settings = literals(&block.body);
        for option in arguments.values_of("backend-config") {
            match option.split_once('=') {
                Some((name, text)) => drop(settings.insert(name.trim().into(), text.into())),
                None => settings.extend(
                    File::read(workspace.root.join(option))
                        .body()
                        .map(literals)
                        .unwrap_or_default(),
                ),
            }
        }
        backends.push((
            block.labels.first().map(|kind| kind.as_str()).into(),
            settings.into(),
        ));
    }
    let address = environment
        .iter()
        .find(|(name, _)| name == "TF_HTTP_ADDRESS");
    backends.extend(address.map(|(_, url)| {
        (
            "http".into(),
            Value::from_iter([("address", url.to_string_lossy())]),
        )
    }));
    for module in workspace.all_modules().unwrap_or_default() {
        let files = module
            .files
            .iter()
            .filter(|file| file.may_mention("terraform_remote_state"));
        for block in files.flat_map(|file| file.blocks("data")) {
            let settings = block
                .body
                .get_attribute("config")
                .and_then(|own| own.value.as_object());
            let settings = settings.into_iter().flatten();
            let settings =
                settings.filter_map(|(key, own)| Some((key_name(key)?, own.expr().as_str()?)));
            backends.push((
                literals(&block.body).remove("backend").into(),
                settings.collect(),
            ));
        }
    }
    let mut signs = Vec::from_iter(
        backends
            .iter()
            .flat_map(|(kind, settings)| signs(kind, settings)),
    );
    signs.dedup();
    signs
}

fn signs(kind: &Value, settings: &Value) -> Vec<Vec<String>> {
    let text = |name: &str| settings[name].as_str().filter(|text| !text.is_empty());
    let signs = match (kind.as_str(), text("address"), text("path")) {
        (Some("http"), Some(url), _) => {
            let url: http::Uri = url.parse().unwrap_or_default();
            vec![Vec::from_iter(
                url.host()
                    .into_iter()
                    .chain([url.path()])
                    .map(str::to_owned),
            )]
        }
        // Consul is read by its URL, and written in a transaction.
        (Some("consul"), _, Some(path)) => {
            let path = path.trim_matches('/');
            vec![
                vec![format!("/v1/kv/{path}")],
                vec!["/v1/txn".into(), path.into()],
            ]
        }
        (Some(_), ..) => vec![
            CONTAINERS
                .into_iter()
                .chain(NAMES)
                .filter_map(text)
                .map(str::to_owned)
                .collect(),
        ],
        (None, ..) => Vec::new(),
    };
    signs
        .into_iter()
        .filter(|all| all.iter().any(|sign| sign != "/"))
        .collect()
}

fn literals(body: &Body) -> Map<String, Value> {
    let strings = body.attributes().filter_map(|own| {
        Some((
            own.key.as_str().into(),
            Expression::as_str(&own.value)?.into(),
        ))
    });
    strings.collect()
}
