//! The manual against the code: its examples, its links and the names that it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use armature_api::names::ADDED_GROUP;
use armature_api::{ConditionType, Reason};
use armature_e2e::yaml::{expect_str, parse_documents};
use armature_e2e::{CommandOutput, TestEnvironment, fixtures, get_binary_path, get_project_path};
use regex::Regex;
use serde_json::{Value, json};

const FENCED: &str = r"(?ms)^```(\w*)\n(.*?)^```$";

/// Each page's text, by its path.
static PAGES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let front = ["README.md", "CHANGELOG.md"].map(|page| (page.to_owned(), read_file(page)));
    list_files("docs").filter(|(path, _)| path.ends_with(".md")).chain(front).collect()
});

/// Each Rust file of the product, without its tests.
static SOURCES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let inline_tests = Regex::new(r"(?s)#\[cfg\(test\)\]\nmod \w+ \{.*").unwrap();
    let crates = list_file_names("crates").into_iter();
    (crates.flat_map(|name| list_files(&format!("crates/{name}/src"))))
        .filter(|(path, _)| path.ends_with(".rs") && !path.contains("/tests"))
        .map(|(path, code)| (path, inline_tests.replace(&code, "").into_owned()))
        .collect()
});

fn read_file(path: &str) -> String {
    std::fs::read_to_string(get_project_path(path)).expect(path)
}

fn list_file_names(directory: &str) -> BTreeSet<String> {
    let entries = std::fs::read_dir(get_project_path(directory)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn list_files(directory: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let entries =
        walkdir::WalkDir::new(get_project_path(directory)).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|file| {
        let path = file.path().strip_prefix(get_project_path("")).unwrap().display().to_string();
        let content = read_file(&path);
        (path, content)
    })
}

/// The first group of each match.
fn find_matches(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn read_prose(page: &str) -> String {
    Regex::new(FENCED).unwrap().replace_all(page, "").into_owned()
}

/// The names in the first column of each table that starts with one of these headings.
fn read_first_column(page: &str, headings: &str) -> BTreeSet<String> {
    let tables = find_matches(&format!(r"(?m)^\| (?:{headings}) \|.*\n((?:\|.*\n)+)"), page);
    let cells = find_matches(r"(?m)^\|([^|]*)", &String::from_iter(tables));
    find_matches(r"`(\w+)`", &String::from_iter(cells))
}

/// Fails with each page's names that are not known. Some page must match.
#[track_caller]
fn assert_known(names: impl Fn(&str) -> BTreeSet<String>, is_known: impl Fn(&str) -> bool) {
    let named =
        PAGES.iter().flat_map(|(path, page)| names(page).into_iter().map(move |name| (path, name)));
    let (known, unknown): (Vec<_>, Vec<_>) = named.partition(|(_, name)| is_known(name));
    assert!(unknown.is_empty() && !known.is_empty(), "the code lacks {unknown:#?}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchors = |page: &str| {
        let anchor = |heading: String| {
            let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
            String::from_iter(heading.chars().filter(is_kept)).to_lowercase().replace(' ', "-")
        };
        Vec::from_iter(find_matches(r"(?m)^#+ (.*)", &read_prose(page)).into_iter().map(anchor))
    };
    let mut broken = Vec::new();
    for (path, page) in PAGES.iter() {
        for link in find_matches(r"\]\(([^):]+)\)", &read_prose(page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let here = Path::new(path);
            let target = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let target = target.to_str().unwrap();
            if !Path::new(&get_project_path(target)).exists()
                || !(anchor.is_empty()
                    || anchors(&read_file(target)).iter().any(|heading| heading == anchor))
            {
                broken.push(format!("{path}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page_and_the_architecture_every_crate() {
    assert_eq!(
        find_matches(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", &PAGES["README.md"]),
        list_file_names("docs")
    );
    let table = PAGES["docs/architecture.md"].split_once("| Layer | Crate |").unwrap().1;
    let cells = String::from_iter(find_matches(r"(?m)^\|[^|]*\|([^|]*)", table));
    assert_eq!(
        find_matches("`(.*?)`", &cells),
        &list_file_names("crates") | &["e2e".to_owned()].into()
    );
}

#[test]
fn every_condition_reason_and_event_has_its_remedy_and_no_page_names_another() {
    let reasons = Reason::ALL.iter().filter(|reason| !reason.is_cli_only()).map(Reason::as_str);
    let condition_types = ConditionType::ALL.iter().map(|condition_type| condition_type.as_str());
    let in_code = BTreeSet::from_iter(reasons.chain(condition_types).map(str::to_owned));

    let headings = "Condition|Reason|Event";
    let explained = read_first_column(&PAGES["docs/troubleshooting.md"], headings);
    assert_eq!(&in_code - &explained, BTreeSet::new(), "docs/troubleshooting.md lacks these");
    assert_known(|page| read_first_column(page, headings), |name| in_code.contains(name));
}

#[test]
fn every_variable_metric_key_and_make_target_that_a_page_names_exists() {
    let product = String::from_iter(SOURCES.values().cloned());
    let harness = ["e2e/src", "e2e/tests", "crates/plan/tests"].into_iter().flat_map(list_files);
    let with_harness =
        String::from_iter(harness.map(|(_, code)| code)) + &read_file("Makefile") + &product;
    for (pattern, code) in [
        (r"\b((?:ARMATURE|AZURE)_[A-Z_]+)\b", &with_harness),
        (r"\b((?:armature|azure)_\w+_(?:total|seconds|quota|held|waiting|depth))\b", &product),
        (
            r"((?:armature\.dev|azure\.com|stakater\.com)/[a-z][a-z-]+)[`:= ]",
            &product.replace('"', " "),
        ),
    ] {
        let in_code = find_matches(pattern, code);
        assert_known(|page| find_matches(pattern, page), |name| in_code.contains(name));
    }
    let targets = find_matches(r"(?m)^([a-z-]+):", &read_file("Makefile"));
    assert_known(
        |page| find_matches(r"(?m)(?:^|`)make ([a-z-]+)", page),
        |name| targets.contains(name),
    );
}

#[test]
fn every_command_and_flag_that_a_page_shows_is_in_the_help() {
    let lines = |page: &str| {
        let blocks = Regex::new(FENCED).unwrap();
        let blocks =
            blocks.captures_iter(page).filter(|block| ["sh", "console"].contains(&&block[1]));
        let shell = String::from_iter(blocks.map(|block| block[2].to_owned()));
        &find_matches(r"(?m)(?:^|[$|)] )armature ([a-z][^|#>\n]*)", &shell)
            | &find_matches(r"`armature ([a-z][^`|]*)", &read_prose(page))
    };
    assert_known(lines, |line| {
        let depth = if line.starts_with("catalog") { 2 } else { 1 };
        let mut command = std::process::Command::new(get_binary_path("armature"));
        let help =
            CommandOutput::from(command.args(line.split_whitespace().take(depth)).arg("--help"));
        let flags = |text| find_matches(r"\s(--?[a-zA-Z][a-z-]*)", text);
        help.exit_code == Some(0) && flags(line).is_subset(&flags(&help.stdout))
    });
}

#[test]
fn every_yaml_example_is_accepted() {
    let environment = TestEnvironment::new(&[]);
    let (mut manifests, mut values) = (Vec::new(), Vec::new());
    for (path, page) in PAGES.iter() {
        for (number, mut example) in extract_examples(page).into_iter().enumerate() {
            let has = |key: &str| example.get(key).is_some();
            let name = format!("{}-{number}", path.replace('/', "-"));
            if has("jobs") || has("steps") || example.is_array() {
                // A CI workflow.
            } else if !(has("spec") || has("metadata")) {
                values.push(environment.write_file(&format!("{name}.yaml"), &example.to_string()));
            } else {
                if !has("kind") {
                    example = fixtures::storage_account("files", "shop").with_patch(example).into();
                }
                manifests.push((name, example));
            }
        }
    }
    assert!(!manifests.is_empty() && !values.is_empty());

    for file in values {
        environment
            .run_helm(&["template", &get_project_path("charts/armature"), "--values", &file])
            .expect_success();
    }
    // An added kind has no CRD without Bicep's types.
    manifests.retain(|(_, manifest)| !expect_str(&manifest["apiVersion"]).starts_with(ADDED_GROUP));
    let mut all = String::new();
    for (name, mut manifest) in manifests {
        let file = environment.write_file(&format!("{name}.json"), &manifest.to_string());
        environment.run_armature(&["validate", "-f", &file]).expect_success();
        manifest["metadata"]["namespace"] = json!(environment.name());
        all += &format!("---\n{manifest}\n");
    }
    environment
        .run_kubectl_with_manifests(&["apply", "--server-side", "--dry-run=server"], &all)
        .expect_success();
}

/// The documents of each YAML block, and of each here-document that kubectl is given.
fn extract_examples(page: &str) -> Vec<Value> {
    let blocks = &find_matches(r"(?ms)^```yaml\n(.*?)^```$", page)
        | &find_matches(r"(?ms)<<YAML\n(.*?)^YAML$", page);
    blocks.iter().flat_map(|block| parse_documents(block)).collect()
}
