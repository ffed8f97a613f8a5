//! One copy in memory of what several calls repeat.
//!
//! A state that a refresh returns is also what the plan starts from and, as a rule, what it plans.
//! The start and the end of a call have it too.

use std::any::Any;
use std::num::NonZeroUsize;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// Terraform works on ten resources at once, and each has three or four steps.
const RECENT_COUNT: NonZeroUsize = NonZeroUsize::new(64).unwrap();
/// What is decoded from more bytes than this is not kept.
const RECENT_SIZE: usize = 64 << 10;

/// Stands for a `T`, which is copied only if it is changed while others share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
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

/// JSON that was read a moment ago is not parsed again.
impl<'de, T: DeserializeOwned + Send + Sync + 'static> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static PARSED: LazyLock<Recent<Arc<dyn Any + Send + Sync>>> =
            LazyLock::new(Recent::default);
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let text = json.get();
        if let Some(Ok(known)) = PARSED.get(text.as_bytes()).map(Arc::downcast) {
            return Ok(Self(known));
        }
        // A message that ends in a place would pass that off as a place in the whole text.
        let within = |error| Error::custom(format_args!("{error} of a member"));
        let parsed = Arc::<T>::new(serde_json::from_str(text).map_err(within)?);
        PARSED.keep(text.as_bytes(), parsed.clone());
        Ok(Self(parsed))
    }
}

/// What the last few byte strings were decoded to.
pub struct Recent<T>(Mutex<LruCache<Box<[u8]>, T>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(RECENT_COUNT)))
    }
}

impl<T: Clone> Recent<T> {
    pub fn get(&self, encoded: &[u8]) -> Option<T> {
        self.0.lock().get(encoded).cloned()
    }

    pub fn keep(&self, encoded: &[u8], decoded: T) {
        if encoded.len() <= RECENT_SIZE {
            self.0.lock().put(encoded.into(), decoded);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::model::resource::ResourceChange;

    #[test]
    fn a_change_to_one_step_reaches_neither_its_equal_nor_a_later_reading() {
        let step = json!({"value": {"port": 1}});
        let text = json!({"prior": step, "planned": step}).to_string();
        let read = || serde_json::from_str::<ResourceChange>(&text).unwrap();
        let mut change = read();
        change.prior.value["port"] = 2.into();
        assert_eq!(change.prior.value["port"], 2);
        assert_eq!(change.planned.value["port"], 1);
        assert_eq!(read().prior.value["port"], 1);
    }
}
