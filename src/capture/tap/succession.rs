//! Terraform ends only after its providers have, and a host ends them only after Terraform has.
//! So the next command waits here for the last one's providers, which may hold a lock.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rustix::process::{Pid, test_kill_process};

/// In the hub's folder. It has a file for each host, named after the process of its Terraform.
const FOLDER: &str = "hosts";

/// Others wait until the file is closed.
pub fn register(hub: &Path, terraform: u32) -> io::Result<File> {
    fs::create_dir_all(hub.join(FOLDER))?;
    let file = File::create(hub.join(FOLDER).join(terraform.to_string()))?;
    file.lock()?;
    Ok(file)
}

/// Returns when every host whose Terraform has ended is done too.
pub fn await_predecessors(hub: &Path) {
    for entry in fs::read_dir(hub.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
    {
        let terraform = entry
            .file_name()
            .to_str()
            .and_then(|id| Pid::from_raw(id.parse().ok()?));
        if terraform
            .is_some_and(|process| test_kill_process(process) == Err(rustix::io::Errno::SRCH))
        {
            let _ = File::open(entry.path()).and_then(|file| file.lock());
            let _ = fs::remove_file(entry.path());
        }
    }
}
