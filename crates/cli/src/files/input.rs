//! Reads the files, directories and standard input that `-f` names.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use armature_dry_run::{Finding, Level, Manifest, Validation, validate_manifests};
use walkdir::{DirEntry, WalkDir};

use super::document::ParseError;
use super::manifest::parse_manifests;
use super::yaml::{DocumentParser, MAX_FILE_MIB};

const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

#[derive(clap::Args)]
pub struct FileArgs {
    /// A file, a directory (its .yaml, .yml and .json files, at any depth), or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
    /// The namespace of the objects that name none [default: the context's, if a cluster is read]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Accepted as by kubectl. Directories are always read recursively
    #[arg(short = 'R', long = "recursive", hide = true)]
    _recursive: bool,
}

/// The manifests and the errors of all input, in the order given.
#[derive(Default)]
pub struct Files {
    pub manifests: Vec<Manifest>,
    pub errors: Vec<ReadError>,
    /// The text of each file that is UTF-8, by its name.
    sources: HashMap<Rc<str>, String>,
    parser: DocumentParser,
}

/// A file or a document that could not be read.
pub struct ReadError {
    pub file: Option<String>,
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(formatter, "{file}: {}", self.message),
            (None, _) => formatter.write_str(&self.message),
        }
    }
}

impl Files {
    /// An object without a namespace gets that of `-n`, else `context_namespace`, else `default`.
    pub fn read(args: &FileArgs, context_namespace: Option<&str>) -> Self {
        let namespace = args.namespace.as_deref().or(context_namespace).unwrap_or("default");
        let mut files = Self::default();
        for path in &args.paths {
            match path.to_str() {
                Some("-") => files.add_file("<stdin>", Ok(io::stdin().lock()), namespace),
                _ => files.add_path(path, namespace),
            }
        }
        // Most likely the command before the pipe has failed.
        if files.manifests.is_empty() && files.errors.is_empty() {
            let message = "the input holds no object".to_owned();
            files.errors.push(ReadError { file: None, line: None, message });
        }
        files
    }

    fn add_path(&mut self, root: &Path, namespace: &str) {
        // Hidden directories have other tools' files, such as workflows, and duplicates in a mounted volume.
        let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(root).sort_by_file_name().into_iter();
        let mut has_input = false;
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            match entry {
                Ok(entry) if !is_input_file(&entry) => continue,
                Ok(entry) => {
                    let path = entry.path();
                    self.add_file(&path.display().to_string(), File::open(path), namespace);
                }
                Err(error) => {
                    let path = error.path().unwrap_or(root).display();
                    let cause = error.io_error().map_or(error.to_string(), io::Error::to_string);
                    self.add_error(path, None, cause);
                }
            }
            has_input = true;
        }
        if !has_input {
            self.add_error(root.display(), None, "it holds no .yaml, .yml or .json file");
        }
    }

    fn add_file(&mut self, name: &str, source: io::Result<impl Read>, namespace: &str) {
        let bytes = match source.and_then(read_within_limit) {
            Ok(bytes) => bytes,
            Err(error) => return self.add_error(name, None, error),
        };
        let file: Rc<str> = name.into();
        for document in self.parser.parse_documents(&bytes) {
            let manifests = match document {
                Ok(document) => parse_manifests(document, &file, namespace),
                Err(error) => vec![Err(error)],
            };
            for manifest in manifests {
                match manifest {
                    Ok(manifest) => self.manifests.push(manifest),
                    Err(ParseError { line, message }) => self.add_error(name, Some(line), message),
                }
            }
        }
        self.sources.extend(String::from_utf8(bytes).ok().map(|text| (file, text)));
    }

    fn add_error(
        &mut self,
        file: impl fmt::Display,
        line: Option<u64>,
        message: impl fmt::Display,
    ) {
        self.errors.push(ReadError {
            file: Some(file.to_string()),
            line,
            message: message.to_string(),
        });
    }

    /// Returns the findings for the manifests, together with the errors of reading them.
    pub fn validate_manifests(&self) -> Validation<'_> {
        let read_errors = self.errors.iter().map(|error| Finding {
            level: Level::Error,
            file: error.file.clone(),
            line: error.line,
            object: None,
            message: error.message.clone(),
            field_name: None,
        });
        validate_manifests(&self.manifests, read_errors.collect())
    }

    /// Returns the text of `file`, which is empty if it is not UTF-8.
    pub(super) fn get_source(&self, file: &str) -> &str {
        self.sources.get(file).map_or_default(String::as_str)
    }
}

fn is_input_file(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().and_then(|extension| extension.to_str());
    let is_manifest = extension.is_some_and(|extension| EXTENSIONS.contains(&extension));
    (entry.depth() == 0 || is_manifest) && !entry.path().is_dir()
}

fn read_within_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = MAX_FILE_MIB << 20;
    if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!("it is larger than {MAX_FILE_MIB} MiB; split it")));
    }
    Ok(bytes)
}
