//! Seeded fuzzing of ids, field paths and redaction. `PROPTEST_CASES` runs more.

use armature_api::{ArmId, FieldPath, Redactor, Segment};
use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

const ID: &str =
    "/subscriptions/s/resourceGroups/g/providers/A.B/things/t/parts/p/providers/C.D/locks/l";
const PATH: &str = r#"a.b[0][*]["c.d"]['e'][f].é"#;

/// Generates `valid` with a few ranges replaced by matches of `insertion_pattern`. This reaches
/// more of a parser than random text does.
fn generate_mutations(
    valid: &'static str,
    insertion_pattern: &'static str,
) -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, insertion_pattern), 0..4);
    edits.prop_map(move |edits| {
        let mut characters = Vec::from_iter(valid.chars());
        for (position, removed_count, insertion) in edits {
            let start = position.index(characters.len() + 1);
            characters
                .splice(start..characters.len().min(start + removed_count), insertion.chars());
        }
        String::from_iter(characters)
    })
}

#[test]
fn case_folding_applies_only_to_reversible_mappings() {
    let build_group_id = |letter: char| ArmId::from_resource_group("s", &format!("g{letter}")).ok();
    for letter in '\0'..=char::MAX {
        for lower in letter.to_lowercase().filter(|lower| *lower != letter) {
            let is_pair = lower.to_uppercase().eq([letter]);
            assert_eq!(
                build_group_id(letter) == build_group_id(lower),
                is_pair,
                "{letter:?} and {lower:?}"
            );
        }
    }
    assert!(
        build_group_id('É') == build_group_id('é')
            && build_group_id('\u{212a}') != build_group_id('k')
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2048, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn id_is_rejected_or_consistent(
        text in generate_mutations(ID, r"(/|\.\.|/providers/|/a/b|%2[eF]|[\\?# \n\x00İ\u{212a}]|\PC){0,3}"),
    ) {
        let Ok(id) = text.parse::<ArmId>() else { return Ok(()) };
        prop_assert_eq!(id.as_str(), text.trim_end_matches('/'));
        prop_assert!(id.segments().all(|part| !["", ".", ".."].contains(&part.trim())));
        prop_assert!(!id.as_str().contains(|character: char| character == '\\' || character.is_control()));
        prop_assert_eq!(id.to_normalized_string().parse().ok(), Some(id.clone()));
        prop_assert!(id.top_level().contains(&id) && id.resource_type().starts_with(id.provider()));
        for ancestor in id.ancestors() {
            prop_assert_eq!(ancestor.as_str().parse().ok(), Some(ancestor.clone()));
            prop_assert!(ancestor.contains(&id) && !id.contains(&ancestor));
            prop_assert_eq!(ancestor.subscription_id(), id.subscription_id());
        }
    }

    #[test]
    fn path_is_rejected_or_round_trips_and_finds_its_value(
        text in generate_mutations(PATH, r#"([.\[\]"'*\\\n+-]|\\u[dD]8|[0-9]{1,25}|\PC){0,3}"#),
    ) {
        let Ok(path) = text.parse::<FieldPath>() else { return Ok(()) };
        prop_assert_eq!(path.to_string().parse(), Ok(path.clone()));
        let root = path.0.iter().rev().try_fold(json!(7), |inner, segment| match segment {
            Segment::Key(key) => Some(json!({key: inner})),
            Segment::Index(index @ ..100) => Some(vec![json!(null); *index].into_iter().chain([inner]).collect()),
            Segment::Index(_) | Segment::Wildcard => None,
        });
        prop_assert_eq!(path.find_value(root.as_ref().unwrap_or(&json!([]))).cloned(), root.as_ref().map(|_| json!(7)));
    }

    #[test]
    fn redaction_leaves_no_eight_characters_of_a_secret_in_json_or_base64(
        secret in r#"[A-Z]{8}["\\\né ]{0,3}[A-Z]{8}"#,
        prefix in "[a-z]{0,5}",
    ) {
        let redactor = Redactor::new([secret.as_str()]);
        let body = json!({"password": format!("{prefix}{secret};")});
        for response in [body.to_string(), json!(body.to_string()).to_string()] {
            let redacted = redactor.redact(&response);
            prop_assert!(!redacted.contains(&secret[..8]) && !redacted.contains(&secret[secret.len() - 8..]));
        }
        let redacted = redactor.redact(&BASE64_STANDARD.encode(format!("{prefix}{secret};")));
        // The remainder encodes the surrounding text, and at most two bytes from each end of the secret.
        prop_assert!(redacted.replace("<redacted>", "").len() <= (prefix.len() + 5).div_ceil(3) * 4, "{redacted}");
    }
}
