//! Description files: JSON or YAML, gzipped or not, in any Unicode encoding, within limits.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use flate2::bufread::MultiGzDecoder;
use serde_json::Value;

use crate::files::lazy::LazyFiles;

/// Several times the largest description known, after decompression.
const MAX_BYTES: usize = 64 << 20;
/// Keys and values in one file. Each costs about a hundred bytes once parsed.
const MAX_NODES: usize = 2_000_000;
/// Enough for the metadata that AWS's and Google's descriptions start with.
const HEAD_BYTES: usize = 8 << 10;

pub fn read(path: &Path) -> anyhow::Result<Value> {
    parse(path, &text(path)?)
}

pub fn lazy(paths: Vec<PathBuf>) -> LazyFiles {
    LazyFiles {
        paths,
        head: |path| head(path).unwrap_or_default(),
        read,
    }
}

pub fn text(path: &Path) -> anyhow::Result<String> {
    whole_text(path, open(path)?)
}

/// The start of a file, which is much cheaper than all of it.
pub fn head(path: &Path) -> anyhow::Result<String> {
    let bytes = inflate(path, open(path)?, HEAD_BYTES)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn whole_text(path: &Path, source: impl BufRead) -> anyhow::Result<String> {
    let bytes = inflate(path, source, MAX_BYTES + 1)?;
    let (name, limit) = (path.display(), MAX_BYTES >> 20);
    ensure!(
        bytes.len() <= MAX_BYTES,
        "{name} is over {limit} MiB, the limit for a schema"
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn open(path: &Path) -> anyhow::Result<BufReader<File>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(BufReader::new(file))
}

fn inflate(path: &Path, mut source: impl BufRead, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let is_gzip = source
        .fill_buf()
        .map(|start| start.starts_with(&[0x1f, 0x8b]));
    let read = is_gzip.and_then(|is_gzip| match is_gzip {
        true => MultiGzDecoder::new(source)
            .take(limit as u64)
            .read_to_end(&mut bytes),
        false => source.take(limit as u64).read_to_end(&mut bytes),
    });
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn parse(path: &Path, text: &str) -> anyhow::Result<Value> {
    let name = path.display();
    ensure!(!text.trim().is_empty(), "{name} is empty");
    let is_named_yaml = name.to_string().contains(".yaml") || name.to_string().contains(".yml");
    if is_named_yaml || !text.trim_start().starts_with(['{', '[']) {
        return super::yaml::parse(text, MAX_NODES)
            .map_err(|error| anyhow!("{name} is not valid YAML: {error}"));
    }
    let nodes = text.bytes().filter(|byte| b",:[{".contains(byte)).count();
    ensure!(
        nodes <= MAX_NODES,
        "{name} has over {MAX_NODES} values, the limit for a schema"
    );
    serde_json::from_str(text).with_context(|| format!("{name} is not valid JSON"))
}
