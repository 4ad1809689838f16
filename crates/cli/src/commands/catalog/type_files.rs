//! Finds a type among the Bicep type files in a directory.

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use armature_catalog::any_type::is_arm_type;
use armature_catalog::bicep::{Resource, TypesFile};
use flate2::read::GzDecoder;
use walkdir::WalkDir;

/// A compressed file can stand for any amount of text.
const MAX_FILE_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub struct TypeVersion {
    pub arm_type: String,
    api_version: String,
}

impl FromStr for TypeVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('@') {
            Some((arm_type, api_version)) if is_arm_type(arm_type) && !api_version.is_empty() => {
                Ok(Self { arm_type: arm_type.to_owned(), api_version: api_version.to_owned() })
            }
            _ => Err(
                "write a type and an api-version, such as Microsoft.Dashboard/grafana@2025-08-01",
            ),
        }
    }
}

pub struct TypeFiles {
    root: PathBuf,
    files: Vec<LazyFile>,
}

/// One file, read when it is first needed.
struct LazyFile {
    path: PathBuf,
    /// The names of the two directories above it, in lower case: a provider and an api-version.
    /// `None` if it is too near the root for that, and so may define any type.
    directory_names: Option<(String, String)>,
    file: OnceCell<TypesFile>,
}

impl TypeFiles {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let mut files = Vec::new();
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry.with_context(|| format!("--types {}", root.display()))?;
            if entry.file_name() == "types.json" || entry.file_name() == "types.json.gz" {
                let mut names = entry.path().iter().rev().map(|name| name.display().to_string());
                let (version, provider) = (names.nth(1), names.next());
                let directory_names = provider.zip(version).filter(|_| entry.depth() > 2);
                let directory_names = directory_names
                    .map(|(provider, version)| (provider.to_lowercase(), version.to_lowercase()));
                files.push(LazyFile {
                    path: entry.into_path(),
                    directory_names,
                    file: OnceCell::new(),
                });
            }
        }
        ensure!(
            !files.is_empty(),
            "--types: there is no types.json in {}; name a checkout of Azure/bicep-types-az",
            root.display()
        );
        Ok(Self { root: root.to_owned(), files })
    }

    pub fn find(&self, type_version: &TypeVersion) -> anyhow::Result<Resource<'_>> {
        let TypeVersion { arm_type, api_version } = type_version;
        let provider = arm_type.split('/').next().unwrap_or_default().to_lowercase();
        let version = api_version.to_lowercase();
        let has_provider = |file: &&LazyFile| {
            file.directory_names.as_ref().is_none_or(|names| names.0 == provider)
        };
        let (likely, others): (Vec<_>, Vec<_>) = (self.files.iter().filter(has_provider))
            .partition(|lazy_file| {
                lazy_file.directory_names.as_ref().is_none_or(|names| names.1.starts_with(&version))
            });
        let mut available_versions = Vec::new();
        for lazy_file in likely.into_iter().chain(others) {
            let resources = lazy_file.read()?.list_resources();
            for resource in
                resources.filter(|resource| resource.arm_type.eq_ignore_ascii_case(arm_type))
            {
                if resource.api_version.eq_ignore_ascii_case(api_version) {
                    return Ok(resource);
                }
                available_versions.push(resource.api_version);
            }
        }
        available_versions.sort_unstable();
        available_versions.dedup();
        let root = self.root.display();
        match available_versions.join(", ").as_str() {
            "" => bail!("{root} has no type {arm_type}; check its spelling, or use AzureResource"),
            available_versions => bail!(
                "{root} has no api-version {api_version} of {arm_type}; use {available_versions}"
            ),
        }
    }
}

impl LazyFile {
    fn read(&self) -> anyhow::Result<&TypesFile> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let file = parse_file(&self.path).with_context(|| self.path.display().to_string())?;
        Ok(self.file.get_or_init(|| file))
    }
}

fn parse_file(path: &Path) -> anyhow::Result<TypesFile> {
    let opened = std::fs::File::open(path)?;
    let reader: Box<dyn Read> = if path.extension().is_some_and(|extension| extension == "gz") {
        Box::new(GzDecoder::new(opened))
    } else {
        Box::new(opened)
    };
    let mut json = Vec::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= MAX_FILE_BYTES, "it has more than {MAX_FILE_BYTES} bytes");
    serde_json::from_slice(&json).context("it is not a file of Bicep types")
}
