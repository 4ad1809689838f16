//! The parsing of input files.

use std::fs;

use serde_json::json;

use crate::render_output::{render_input, run_render};

const GROUP: &str = "\
apiVersion: resources.azure.com/v1api20200601
kind: ResourceGroup
metadata:
  name: shop
spec:
  location: westus
  tags: {since: 2023-01-31}
";

#[test]
fn every_encoding_of_a_manifest_gives_the_same_request() {
    let json = json!({
        "apiVersion": "resources.azure.com/v1api20200601",
        "kind": "ResourceGroup",
        "metadata": {"name": "shop"},
        "spec": {"location": "westus", "tags": {"since": "2023-01-31"}},
    });
    let other = json!({"apiVersion": "karpenter.azure.com/v1beta1", "kind": "AKSNodeClass"});
    let exported = "  name: shop\n  uid: '1'\n  creationTimestamp: null\n  managedFields: [{}]\n  \
        annotations: {armature.dev/claim: '{\"version\": \"v1api19990101\"}'}\n";
    let encodings = [
        GROUP.replace('\n', "\r\n"),
        format!("\u{feff}{GROUP}"),
        format!("---\n# Source: a.yaml\n---\n{GROUP}...\n---\n"),
        format!("{other}\n---\n{GROUP}"),
        GROUP.replace("v1api2020", "v1beta2020"),
        GROUP.replace("  name: shop\n", exported) + "status: {id: /elsewhere}\n",
        GROUP.replace("location: westus", "<<: {location: westus}"),
        format!("{json:#}").replace("  ", "\t"),
        format!("{other}\n{json}\n"),
        json!({"apiVersion": "v1", "kind": "List", "items": [other, json]}).to_string(),
    ];
    let expected = [json!({
        "kind": "ResourceGroup",
        "name": "shop",
        "namespace": "default",
        "id": "/subscriptions/sub/resourceGroups/shop",
        "apiVersion": "2020-06-01",
        "body": {"name": "shop", "location": "westus", "tags": {"since": "2023-01-31"}},
    })];
    for encoding in encodings {
        assert_eq!(render_input(&encoding).expect_entries(), expected, "{encoding}");
    }
    let utf16 = "\u{feff}".encode_utf16().chain(GROUP.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(render_input(Vec::from_iter(utf16)).expect_entries(), expected);
}

/// The expected values are those that kubectl 1.34 gives.
#[test]
fn values_are_read_as_kubectl_reads_them() {
    let entries = render_input(
        "
apiVersion: compute.azure.com/v1api20220301
kind: VirtualMachinesExtension
metadata: {name: agent}
spec:
  owner: {name: vm}
  location: westus
  settings:
    booleans: [yes, No, ON, off, y, 'yes']
    numbers: [0755, 0x1F, 0X1F, 1_000, 1e3, 2.0, 1.10]
    texts: [2023-01-31, 12:30, 1.2.3, inf, !!str 1]
    keys: {on: 1, 2: 1, twice: 1, twice: 2}
    base: &base {a: 1, b: 1}
    merged: {a: 2, <<: [*base, {a: 3, c: 3}], b: 2}
",
    )
    .expect_entries();
    let expected = json!({
        "booleans": [true, false, true, false, true, "yes"],
        "numbers": [493, 31, 31, 1000, 1000, 2, 1.1],
        "texts": ["2023-01-31", "12:30", "1.2.3", "inf", "1"],
        "keys": {"true": 1, "2": 1, "twice": 2},
        "base": {"a": 1, "b": 1},
        "merged": {"a": 1, "b": 2, "c": 3},
    });
    assert_eq!(entries[0]["body"]["properties"]["settings"], expected);
}

#[test]
fn a_directory_is_read_recursively_and_in_order() {
    let directory = tempfile::tempdir().unwrap();
    for file in ["b/deep/c.yml", "a.yaml", "notes.txt", ".github/ci.yaml"] {
        let path = directory.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap();
        fs::write(&path, GROUP.replace("shop", name)).unwrap();
    }
    let root = directory.path().to_str().unwrap();
    let notes = format!("{root}/notes.txt");
    let entries =
        run_render(&["-f", root, "-f", "-", "-f", &notes], GROUP.as_bytes()).expect_entries();
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| &entry["name"])),
        ["a", "c", "shop", "notes"]
    );

    let missing = format!("{root}/missing");
    assert!(run_render(&["-f", &missing], b"").expect_errors().contains(&missing));
    fs::create_dir(&missing).unwrap();
    assert!(run_render(&["-f", &missing], b"").expect_errors().contains("holds no .yaml"));
}

#[test]
fn a_parse_error_reports_its_line_and_keeps_earlier_documents() {
    let cases = [
        ("a: [1\n", "9: unclosed bracket"),
        ("a: {{ .Values.a }}\n", "9: a key has to be text"),
        ("password: *hunter2\n", "9: this alias has no anchor"),
        ("password: 2e999\n", "9: this number is out of range"),
        ("kind: Secret\n", "9: apiVersion: every Kubernetes object needs this"),
        ("- a\n", "9: this is not a Kubernetes object"),
        (
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: 7\n",
            "12: metadata.name: this has to be text",
        ),
        ("apiVersion: v1\nkind: ConfigMap\ndata:\n  a: no\n", "12: data.a: this has to be text"),
    ];
    for (document, expected) in cases {
        let rendered = render_input(format!("{GROUP}---\n{document}"));
        assert_eq!(rendered.entries.len(), 1, "{document}");
        let errors = rendered.expect_errors();
        assert!(errors.starts_with(&format!("error: <stdin>:{expected}")), "{errors}");
        assert!(!errors.contains("hunter2") && !errors.contains("2e999"), "{errors}");
    }
    assert!(
        render_input("a:\u{a0}1\nb: 2\n").expect_errors().contains("line 1 has a no-break space")
    );
    assert!(render_input("# nothing\n---\n").expect_errors().contains("holds no object"));
    assert!(render_input(b"a: caf\xe9\n").expect_errors().contains("not valid UTF-8"));
}

#[test]
fn input_over_a_limit_is_rejected() {
    let build_nested = |depth| {
        format!("{{apiVersion: v1, kind: A, a: {}{}}}", "[".repeat(depth), "]".repeat(depth))
    };
    assert!(render_input(build_nested(63)).success);
    assert!(render_input(build_nested(72)).expect_errors().contains("nests more than 72 deep"));

    // Each document is within the parser's own limits.
    let (text, aliases) = ("x".repeat(1000), "*a,".repeat(500));
    let document = format!("---\n{{apiVersion: v1, kind: A, a: &a {text}, b: [{aliases}]}}\n");
    assert!(render_input(&document).success);
    assert!(render_input(document.repeat(3)).expect_errors().contains("aliases may repeat"));

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((64 << 20) + 1).unwrap();
    let errors = run_render(&["-f", file.path().to_str().unwrap()], b"").expect_errors();
    assert!(errors.contains("larger than 64 MiB"));
}
