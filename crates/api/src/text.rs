//! String helpers for messages and Kubernetes names.

/// The number of items that [`format_truncated_list`] names.
const MAX_LISTED_ITEMS: usize = 10;

/// Returns `text` shortened to at most `max_bytes`, ending in an ellipsis if it was truncated.
pub fn truncate_with_ellipsis(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// Joins the first ten `items` with commas, and appends the count of the rest.
pub fn format_truncated_list(items: &[String]) -> String {
    match items.split_at_checked(MAX_LISTED_ITEMS) {
        Some((listed, omitted)) if !omitted.is_empty() => {
            format!("{} and {} more", listed.join(", "), omitted.len())
        }
        _ => items.join(", "),
    }
}

/// Splits an `apiVersion` into its group and version. The core group is the empty string.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_respects_character_boundaries() {
        assert_eq!(truncate_with_ellipsis("éééé", 8), "éééé");
        assert_eq!(truncate_with_ellipsis("éééé", 6), "é…");
    }

    #[test]
    fn list_names_at_most_ten_items() {
        let items = Vec::from_iter((0..12).map(|number| number.to_string()));
        assert!(format_truncated_list(&items[..10]).ends_with("8, 9"));
        assert!(format_truncated_list(&items).ends_with("8, 9 and 2 more"));
    }

    #[test]
    fn core_api_version_has_an_empty_group() {
        assert_eq!(split_api_version("v1"), ("", "v1"));
        assert_eq!(split_api_version("apps/v1"), ("apps", "v1"));
    }
}
