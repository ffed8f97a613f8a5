//! One copy in memory of the steps that a call repeats. A refresh returns, as a rule, the state that
//! it was given, and a clean plan plans that state again.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ResourceChange;

/// Stands for a `T`, which is copied only if it is changed while others share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shared<T>(Arc<T>);

impl<T> Shared<T> {
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl ResourceChange {
    pub fn share_equal_steps(&mut self) {
        let mut earlier = Vec::<&Shared<_>>::new();
        for step in [
            &mut self.configured,
            &mut self.prior,
            &mut self.planned,
            &mut self.new,
        ] {
            if let Some(&equal) = earlier.iter().find(|other| **other == step) {
                *step = equal.clone();
            }
            earlier.push(step);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_steps_are_one_copy_until_one_is_changed() {
        let step = json!({"value": {"port": 1}});
        let mut change: ResourceChange =
            serde_json::from_value(json!({"prior": step, "planned": step})).unwrap();
        change.share_equal_steps();
        assert!(change.prior.is_same(&change.planned));
        change.prior.value["port"] = 2.into();
        assert_eq!(change.prior.value["port"], 2);
        assert_eq!(change.planned.value["port"], 1);
    }
}
