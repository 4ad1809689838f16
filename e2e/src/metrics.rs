//! Reads values from the Prometheus text format.

/// Sums the series of the metric `name` that have all of `labels`. `None` if no series matches.
pub(crate) fn sum_series(metrics: &str, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let values = metrics.lines().filter_map(|line| {
        let (label_set, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
        let label_pairs = match label_set {
            "" => "",
            _ => label_set.strip_circumfix('{', '}')?,
        };
        let has_label = |(key, value): &(&str, &str)| {
            format!(",{label_pairs}").contains(&format!(",{key}=\"{value}\""))
        };
        labels.iter().all(has_label).then(|| value.parse::<f64>().ok())?
    });
    values.reduce(|total, value| total + value)
}

#[cfg(test)]
mod tests {
    use super::sum_series;

    #[test]
    fn sum_matches_only_complete_names_and_labels() {
        let metrics = "# HELP n n\nn{kind=\"A\",x=\"1\"} 1\nn{kind=\"AB\"} 2\nn{subkind=\"A\"} 4\nn_sum 8\nm 16";
        assert_eq!(sum_series(metrics, "n", &[]), Some(7.0));
        assert_eq!(sum_series(metrics, "n", &[("kind", "A")]), Some(1.0));
        assert_eq!(sum_series(metrics, "m", &[]), Some(16.0));
        assert_eq!(sum_series(metrics, "absent", &[]), None);
    }
}
