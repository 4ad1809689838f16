//! Compresses each kind file and each provider's property metadata, and generates the tables that
//! embed them and Armature's own CRDs.

use std::error::Error;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;

fn main() -> Result<(), Box<dyn Error>> {
    let output_directory = PathBuf::from(env::var("OUT_DIR")?);
    write_crd_table(&output_directory)?;
    write_metadata_table(&output_directory)?;
    write_kind_table(&output_directory)
}

fn write_kind_table(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=kinds");
    let to_string = |name: Option<&OsStr>| name.unwrap_or_default().display().to_string();
    let mut kinds = Vec::new();
    for directory in list_directory(Path::new("kinds"))?.into_iter().filter(|path| path.is_dir()) {
        for file in list_files(&directory, "json")? {
            kinds.push((to_string(directory.file_name()), to_string(file.file_stem()), file));
        }
    }
    kinds.sort();

    let mut rows = String::new();
    for (group, kind, file) in kinds {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        let json = fs::read_to_string(file)?;
        let arm_type = json.split('"').skip_while(|part| *part != "armType").nth(2);
        let arm_type = arm_type.ok_or_else(|| format!("{group}/{kind} has no armType"))?;
        for line in json.lines() {
            encoder.write_all(line.trim_start().as_bytes())?;
        }
        let file_name = format!("{group}.{kind}.deflate");
        fs::write(output_directory.join(&file_name), encoder.finish()?)?;
        rows += &format!(
            "EmbeddedKind {{ group: {group:?}, kind: {kind:?}, arm_type: {arm_type:?}, \
             compressed_json: include_bytes!({file_name:?}) }},\n"
        );
    }
    Ok(fs::write(output_directory.join("kinds.rs"), format!("&[\n{rows}]"))?)
}

fn write_metadata_table(output_directory: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=property_metadata");
    let mut rows = String::new();
    for line in fs::read_to_string("property_metadata/types.jsonl")?.lines() {
        let (provider, metadata) = line
            .strip_circumfix("[\"", ']')
            .and_then(|elements| elements.split_once("\","))
            .ok_or("each line of types.jsonl must be [provider, metadata]")?;
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(metadata.as_bytes())?;
        let file_name = format!("metadata.{provider}.deflate");
        fs::write(output_directory.join(&file_name), encoder.finish()?)?;
        rows += &format!("({provider:?}, include_bytes!({file_name:?})),\n");
    }
    Ok(fs::write(output_directory.join("property_metadata.rs"), format!("&[\n{rows}]"))?)
}

fn write_crd_table(output_directory: &Path) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=crds");
    let mut files = list_files(&std::path::absolute("crds")?, "yaml")?;
    files.sort();
    let rows: String = files.iter().map(|file| format!("include_str!({file:?}),\n")).collect();
    fs::write(output_directory.join("crds.rs"), format!("&[\n{rows}]"))
}

fn list_files(directory: &Path, extension: &str) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = list_directory(directory)?;
    paths.retain(|path| path.extension() == Some(OsStr::new(extension)));
    Ok(paths)
}

fn list_directory(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect()
}
