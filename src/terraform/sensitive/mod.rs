//! What a configuration makes sensitive.
//!
//! In Terraform a mark survives every function, template and `for`. So an attribute is sensitive if
//! its expression refers to anything that is, and no value has to be worked out: `references` follows
//! those, `expression` reads one expression, and the plugin tap supplies the values.

mod backend;
mod expression;
mod references;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, thread};

use hcl_edit::expr::Expression;
use serde_json::Value;

use crate::model::resource::Mode;
use crate::model::sensitive::Sensitive;
use crate::terraform::marks::{MarkedBlocks, Traced};
use crate::terraform::workspace::{Arguments, Inputs, Workspace};
use references::Follower;

/// Following a reference recurses, as far as `references::MAX_DEPTH`.
const STACK: usize = 256 << 20;

/// Which attributes a provider's schema marks in a type. `None` if the type is not known.
pub type SchemaMarks<'a> = &'a (dyn Fn(Mode, &str) -> Option<Traced> + Sync);

/// What can be said without the providers.
pub struct Declared {
    pub sensitive: Sensitive,
    /// Some sensitive value is in no state and no plan, and is not known either.
    pub has_unstored_secret: bool,
    pub has_data_source: bool,
    /// The files of the root module and of its variables that could not be read.
    pub unreadable: Vec<PathBuf>,
}

pub fn declared(
    workspace: &Workspace,
    arguments: &Arguments,
    environment: &[(OsString, OsString)],
) -> Declared {
    let inputs = Inputs::gather(&workspace.root, arguments, environment);
    let found = on_deep_stack(|| {
        let follower = Follower::new(workspace, arguments, &|_, _| Some(Traced::Public), &inputs);
        let root = workspace.root_module();
        let broken = root.files.iter().filter(|file| file.body().is_err());
        (
            follower.finish(),
            Vec::from_iter(broken.map(|file| file.path.clone())),
        )
    });
    let (found, broken) = found.unwrap_or_default();
    Declared {
        sensitive: Sensitive {
            values: found.values,
            resources: Vec::new(),
            state_signs: backend::state_signs(workspace, arguments, environment),
        },
        has_unstored_secret: !found.stores_every_secret || !found.unread.is_empty(),
        has_data_source: found.blocks.iter().any(|block| block.mode == Mode::Data),
        unreadable: [broken, inputs.unreadable].concat(),
    }
}

/// For the configuration in this process's folder, with its environment.
pub fn here() -> Declared {
    let environment = Vec::from_iter(env::vars_os());
    declared(
        &Workspace::at(".".as_ref()),
        &Arguments::default(),
        &environment,
    )
}

/// Every block, with what is sensitive in it. The variables' values play no part.
pub fn blocks(workspace: &Workspace, arguments: &Arguments, schemas: SchemaMarks) -> MarkedBlocks {
    let found = on_deep_stack(|| {
        Follower::new(workspace, arguments, schemas, &Inputs::default())
            .without_defaults()
            .finish()
    });
    let found = found.unwrap_or_default();
    let mut blocks = MarkedBlocks::from_iter(found.blocks);
    blocks.unread = found.unread;
    blocks
}

/// Null for an expression of the root module that is sensitive, or that only Terraform can work out.
pub fn public_values(root: &Path, expressions: &[Expression]) -> Vec<Value> {
    let (workspace, arguments) = (Workspace::at(root), Arguments::default());
    let inputs = Inputs::gather(root, &arguments, &Vec::from_iter(env::vars_os()));
    let values = on_deep_stack(|| {
        let mut follower = Follower::new(&workspace, &arguments, &|_, _| None, &inputs);
        let traced = expressions.iter().map(|own| follower.in_root(own));
        Vec::from_iter(traced.map(|own| {
            if own.has_secret() {
                Value::Null
            } else {
                own.to_json()
            }
        }))
    });
    values.unwrap_or_default()
}

fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, work);
        worker.ok()?.join().ok()
    })
}
