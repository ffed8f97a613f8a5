//! Where a command's result goes, and in which of the two usual forms.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anstream::AutoStream;
use anyhow::{Context, anyhow, ensure};

use super::escape::Escaping;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct OutputArgs {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Let --output replace an existing file
    #[arg(long, requires = "output")]
    overwrite: bool,
}

impl OutputArgs {
    /// It must be new or empty, lest these files be mixed with a real configuration and its state.
    pub fn ensure_free_folder(&self, names: &[&str]) -> anyhow::Result<()> {
        let folder = self.output.clone().unwrap_or_default();
        let is_own = |name: &str| self.overwrite && folder.join(name).exists();
        let is_empty = !folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some());
        ensure!(
            is_empty || names.iter().all(|name| is_own(name)),
            "{} is not empty. Choose another folder, or pass --overwrite if it is an earlier export",
            folder.display()
        );
        Ok(())
    }

    pub fn write_folder(&self, files: &[(&str, Vec<u8>)]) -> anyhow::Result<()> {
        let folder = self.output.clone().unwrap_or_default();
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        files.iter().try_for_each(|(name, content)| {
            let output = Some(folder.join(name));
            Self { output, ..*self }.write(|out| out.write_all(content))
        })
    }

    /// A file appears whole or not at all, readable by its owner alone.
    pub fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let fill = |target: &mut dyn Write| {
            let mut out = BufWriter::new(target);
            content(&mut out).and_then(|()| out.flush())
        };
        let Some(path) = self.output.as_ref().filter(|path| path.as_os_str() != "-") else {
            return Ok(fill(&mut Escaping::new(io::stdout().lock()))?);
        };
        let unwritable = || format!("cannot write {}", path.display());
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return std::fs::File::create(path)
                .and_then(|mut device| fill(&mut device))
                .with_context(unwritable);
        }
        let folder = std::path::absolute(path)?.with_file_name("");
        let mut file = tempfile::NamedTempFile::new_in(folder)
            .map_err(|error| anyhow!("{}", error.kind()))
            .with_context(unwritable)?;
        fill(&mut file).with_context(unwritable)?;
        let kept = if self.overwrite {
            file.persist(path)
        } else {
            file.persist_noclobber(path)
        };
        kept.map(drop)
            .map_err(|failure| match failure.error.kind() {
                ErrorKind::AlreadyExists => anyhow!(
                    "{} already exists. Choose another name, or pass --overwrite",
                    path.display()
                ),
                _ => anyhow!("{}: {}", unwritable(), failure.error),
            })
    }
}

/// Standard output, with styles only where a terminal shows them.
pub fn stdout() -> impl Write {
    // Taking out the styles cuts the text into pieces, so there is a buffer on both sides of it.
    let styles = AutoStream::choice(&io::stdout());
    let buffered: Box<dyn Write> = Box::new(BufWriter::new(io::stdout().lock()));
    BufWriter::new(Escaping::new(AutoStream::new(buffered, styles)))
}

/// Standard error, for reports.
pub fn stderr() -> impl Write {
    Escaping::new(anstream::stderr().lock())
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum FindingsFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
    Junit,
    /// The [[ignore]] tables for tfwire.toml that accept these findings
    Ignore,
}
