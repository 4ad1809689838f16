//! ASO's own samples.

use std::collections::BTreeSet;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::render_output::run_render;

#[test]
#[ignore = "needs the corpus"]
fn every_sample_set_renders() {
    let samples = PathBuf::from(std::env::var_os("ARMATURE_CORPUS").unwrap()).join("samples");
    let files = WalkDir::new(samples).into_iter().map(|entry| entry.unwrap().into_path());
    let files = Vec::from_iter(files.filter(|path| path.is_file()));
    let sets = files
        .iter()
        .map(|file| file.ancestors().skip(1).find(|directory| !directory.ends_with("refs")));
    let sets = BTreeSet::from_iter(sets.flatten());
    let (mut object_count, mut all_errors) = (0, Vec::new());
    for set in &sets {
        let rendered = run_render(&["-f", set.to_str().unwrap()], b"");
        let errors =
            Vec::from_iter(rendered.entries.iter().filter_map(|entry| entry["error"].as_str()));
        assert_eq!(rendered.success, errors.is_empty(), "{}", rendered.stderr);
        all_errors.extend(errors.into_iter().map(str::to_owned));
        object_count += rendered.entries.len();
    }
    let is_azure = |line: &&str| line.starts_with("apiVersion:") && line.contains(".azure.com/");
    let texts = files.iter().map(|file| std::fs::read_to_string(file).unwrap());
    assert_eq!(
        object_count,
        texts.map(|text| text.lines().filter(is_azure).count()).sum::<usize>()
    );
    // ASO's own CRDs reject the twelve too. The plan crate's tests name each of their fields.
    let count_errors =
        |fragment| all_errors.iter().filter(|error| error.contains(fragment)).count();
    let counts =
        (count_errors("unknown field"), count_errors("is not supported"), all_errors.len());
    assert_eq!(counts, (12, 2, 14), "{all_errors:#?}");
    println!("{} sets, {object_count} objects", sets.len());
}
