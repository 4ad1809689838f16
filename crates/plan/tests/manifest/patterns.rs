//! Seeded fuzzing of the patterns that select kinds, against a regular expression.

use armature_catalog::{crd, list_builtin_kinds};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::RegexBuilder;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn pattern_is_accepted_only_if_each_part_matches_a_kind(
        parts in prop::collection::vec(r" ?(\*|\*|\*\*\*|\?|/|sql|SERVER|\.azure\.com|[\[\\.é]){0,5}", 1..3),
    ) {
        let armature_kinds = ["AnnotationBinding", "AzureResource", "ReferenceGrant"].map(|kind| ("armature.dev", kind));
        let kinds = Vec::from_iter(list_builtin_kinds().chain(armature_kinds).map(|(group, kind)| format!("{group}/{kind}")));
        let matches_any_kind = |part: &str| {
            let glob = regex::escape(part).replace(r"\*", ".*").replace(r"\?", ".");
            let glob = RegexBuilder::new(&format!("^{glob}$")).case_insensitive(true).build().unwrap();
            part.is_empty() || kinds.iter().any(|kind| glob.is_match(kind))
        };
        let expected = parts.iter().all(|part| matches_any_kind(part.trim()));
        prop_assert_eq!(crd::list_matching_crds(&parts.join(";")).is_ok(), expected);
    }
}
