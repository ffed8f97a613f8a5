//! A process's environment, which remembers the user's own values of the variables that we replaced.
//!
//! The record travels in the environment itself, since a value may hold a proxy's password.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use crate::wire::value::fingerprint;

/// Lists each replaced variable as `NAME:FINGERPRINT`, with the fingerprint of our value.
const REPLACED: &str = "TFWIRE_REPLACED";
/// Before a name, holds the value that the user had.
const ORIGINAL: &str = "TFWIRE_ORIGINAL_";

pub type Variables = Vec<(OsString, OsString)>;

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<T: IntoIterator<Item = (OsString, OsString)>>(variables: T) -> Self {
        Self(variables.into_iter().collect())
    }
}

impl Environment {
    pub fn inherited() -> Self {
        std::env::vars_os().collect()
    }

    /// As it was when the process's program started. Only Linux tells.
    #[cfg(unix)]
    pub fn of_process(process: u32) -> std::io::Result<Self> {
        use std::os::unix::ffi::OsStrExt;

        let bytes = std::fs::read(format!("/proc/{process}/environ"))?;
        let variables = bytes.split(|byte| *byte == 0).filter_map(|variable| {
            let (name, value) = variable.split_at(variable.iter().position(|byte| *byte == b'=')?);
            Some((
                OsStr::from_bytes(name).into(),
                OsStr::from_bytes(&value[1..]).into(),
            ))
        });
        Ok(variables.collect())
    }

    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(OsStr::new(name)).cloned()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.into_string().ok()
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub fn variables(&self) -> Variables {
        self.0.clone().into_iter().collect()
    }

    /// Makes this the command's whole environment.
    pub fn give_to(&self, command: &mut Command) {
        command.env_clear().envs(&self.0);
    }

    /// `variables`, and those that let `restored` undo them.
    pub fn with_record(&self, mut variables: Variables) -> Variables {
        let mut record = Variables::new();
        let mut replaced = Vec::new();
        for (name, value) in &variables {
            let (name, value) = (name.to_string_lossy(), fingerprint(value));
            let original = self.get(&name);
            replaced.push(format!("{name}:{value:?}:{}", u8::from(original.is_some())));
            record.extend(original.map(|own| (format!("{ORIGINAL}{name}").into(), own)));
        }
        variables.extend(record);
        variables.push((REPLACED.into(), replaced.join(" ").into()));
        variables
    }

    pub fn replace(&mut self, variables: Variables) {
        self.0.extend(self.with_record(variables));
    }

    /// As `restored`, for these variables alone.
    pub fn restore(&mut self, names: &[&str]) {
        let own = self.clone().restored();
        for name in names {
            match own.get(name) {
                Some(value) => self.set(name, value),
                None => self.remove(name),
            }
        }
    }

    /// With the user's own values again. One that a script has changed since stays as it is.
    pub fn restored(mut self) -> Self {
        let replaced = self.text(REPLACED).unwrap_or_default();
        self.remove(REPLACED);
        for entry in replaced.split(' ') {
            let [name, ours, had_one] = entry.split(':').collect::<Vec<_>>()[..] else {
                continue;
            };
            let original = self.0.remove(OsStr::new(&format!("{ORIGINAL}{name}")));
            if self
                .get(name)
                .is_some_and(|now| format!("{:?}", fingerprint(now)) == ours)
            {
                match original.filter(|_| had_one == "1") {
                    Some(original) => self.set(name, original),
                    None => self.remove(name),
                }
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(text: &str) -> Variables {
        let pairs = text.split(' ').map(|pair| pair.split_once('=').unwrap());
        pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    #[test]
    fn restoring_undoes_our_values_and_keeps_those_of_a_script() {
        let mut environment = Environment::from_iter(variables("A=own B=own E="));
        environment.replace(variables("A=ours B=ours C=ours D=ours E=ours"));
        assert_eq!(environment.text("A").unwrap(), "ours");
        environment.set("B", "script");
        environment.set("D", "script");
        let expected = variables("A=own B=script D=script E=");
        assert_eq!(environment.restored().variables(), expected);
    }
}
