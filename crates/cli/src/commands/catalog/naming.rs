//! The Kubernetes names of an added kind. They follow from the ARM type alone.

/// With `List` after it, a kind must fit in 63 characters.
const MAX_KIND_LENGTH: usize = 59;
const DIGEST_LENGTH: usize = 6;

/// `Microsoft.Dashboard/grafana/managedPrivateEndpoints` is `DashboardGrafanaManagedPrivateEndpoint`.
pub fn format_kind(arm_type: &str) -> String {
    let name = format_base_kind(arm_type);
    // Some providers have both `usage` and `usages`, or both `a/bC` and `a/b/character`.
    let mut siblings = armature_catalog::property_metadata::list_provider_types(arm_type);
    let is_taken = siblings.any(|other| {
        other.to_lowercase() < arm_type.to_lowercase()
            && format_plural(&format_base_kind(other)) == format_plural(&name)
    });
    if name.len() <= MAX_KIND_LENGTH && !is_taken {
        return name;
    }
    let digest = format!("{:016x}", armature_api::compute_hash(&arm_type.to_lowercase()));
    let name_length = MAX_KIND_LENGTH - DIGEST_LENGTH;
    // The provider is at the start, and the type's own name at the end.
    let (start, end) = name.split_at(name.len().min(name_length / 3));
    let end = &end[end.len().saturating_sub(name_length - start.len())..];
    format!("{start}{end}{}", &digest[..DIGEST_LENGTH])
}

fn format_base_kind(arm_type: &str) -> String {
    let words = arm_type.split(|character: char| !character.is_ascii_alphanumeric());
    let words = words
        .enumerate()
        .filter(|(index, word)| *index > 0 || !word.eq_ignore_ascii_case("microsoft"));
    to_singular(words.map(|(_, word)| capitalize(word)).collect())
}

pub fn capitalize(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

fn to_singular(mut name: String) -> String {
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let (removed_length, suffix) = match () {
        () if ends_with_any(&["ies"]) => (3, "y"),
        () if ends_with_any(&["sses", "xes", "shes", "tches", "nches", "tatuses", "liases"]) => {
            (2, "")
        }
        () if ends_with_any(&["ss", "tatus", "Bus", "edis", "ysis"]) => (0, ""),
        () if ends_with_any(&["s"]) => (1, ""),
        () => (0, ""),
    };
    name.truncate(name.len() - removed_length);
    name + suffix
}

pub fn format_plural(kind: &str) -> String {
    let name = kind.to_lowercase();
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if ["s", "x", "sh", "ch"].iter().any(|ending| name.ends_with(ending)) => name + "es",
        _ => name + "s",
    }
}

/// `2023-09-01-preview` is `v20230901preview`.
pub fn format_version(api_version: &str) -> String {
    let letters = api_version.chars().filter(char::is_ascii_alphanumeric);
    format!("v{}", letters.collect::<String>().to_lowercase())
}
