//! The file that holds the cluster as ASO had it. It is written before anything else.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It holds nothing from any Secret but the name of a policy.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Backup {
    /// By name.
    pub crds: BTreeMap<String, Value>,
    /// By UID.
    pub objects: BTreeMap<String, Value>,
    /// ASO's admission webhook configurations, by kind and name.
    pub webhooks: BTreeMap<String, Value>,
    /// `DEFAULT_RECONCILE_POLICY`, by the namespace of each ASO.
    pub default_policies: BTreeMap<String, String>,
}

impl Backup {
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let name = path.display();
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.with_context(|| format!("cannot read {name}"))?,
        };
        // The parser's message could quote a file that was named by mistake.
        let backup = serde_json::from_slice(&bytes).ok().map(Some);
        backup.with_context(|| format!("{name} is not a migration's backup; name another file"))
    }

    /// Replaces the file atomically, so that a crash leaves the old one or the new. Only its owner
    /// can read it.
    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        let save = || -> anyhow::Result<()> {
            let path = std::path::absolute(path)?;
            let directory = path.parent().context("it is a directory")?;
            let mut temporary_file = tempfile::NamedTempFile::new_in(directory)?;
            let mut writer = BufWriter::new(temporary_file.as_file_mut());
            serde_json::to_writer(&mut writer, self)?;
            writer.flush()?;
            drop(writer);
            temporary_file.as_file().sync_all()?;
            temporary_file.persist(&path)?;
            if cfg!(unix) {
                File::open(directory)?.sync_all()?;
            }
            Ok(())
        };
        save().with_context(|| format!("cannot write the backup {}", path.display()))
    }
}
