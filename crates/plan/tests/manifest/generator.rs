//! Generates a valid spec for any version. The end-to-end tests use it too.
//!
//! Every Secret and ConfigMap that it names is `vault`, and every key is `password`.

use std::collections::HashMap;

use armature_catalog::{Limits, Node, Owner, Scalar, Type, Version};
use regex::Regex;
use serde_json::{Map, Value, json};

const CANDIDATE_STRINGS: &[&str] = &[
    "abcdefgh",
    "abc",
    "00000000-0000-0000-0000-000000000000",
    "1.2.3.4",
    "5.6.7.8",
    "10:00",
    "+01:00",
    "https://a",
];

#[derive(Default)]
pub struct Generator {
    /// Selects which variant, and which of two alternative fields, is set.
    pub round: usize,
    /// How many rounds cover every variant that has been seen so far.
    pub round_count: usize,
    /// Omits every optional field.
    pub only_required: bool,
    /// Uses the second valid value for a field, where there is one.
    pub other_values: bool,
    /// The `armId` of every reference. If it is `None`, references name an object.
    pub arm_id: Option<String>,
    regex_cache: HashMap<&'static str, Regex>,
}

impl Generator {
    pub fn generate_spec(&mut self, version: &Version) -> Value {
        let mut spec = self.generate_object(version.spec);
        match version.owner {
            Owner::None => {}
            Owner::Any => spec["owner"] = json!({"armId": "/subscriptions/s/resourceGroups/g"}),
            Owner::Kind { .. } => spec["owner"] = json!({"name": "o"}),
        }
        spec
    }

    fn generate_object(&mut self, body: &'static Type) -> Value {
        let is_variant = |node: &Node| matches!(node, Node::Variant { .. });
        let variants: Vec<_> = body.fields.iter().filter(|field| is_variant(&field.node)).collect();
        self.round_count = self.round_count.max(variants.len());
        let mut members = Map::new();
        for field in body.fields.iter().filter(|field| field.is_in_arm_body()) {
            let is_chosen = match field.alternative {
                Some(alternative) => (field.name < alternative) == self.round.is_multiple_of(2),
                None if is_variant(&field.node) => {
                    variants[self.round % variants.len()].name == field.name
                }
                None => true,
            };
            let has_required_alternative = field
                .alternative
                .and_then(|alternative| body.find_field(alternative))
                .is_some_and(|alternative| alternative.required);
            let is_needed = field.required || has_required_alternative || is_variant(&field.node);
            if is_chosen && (is_needed || !self.only_required) {
                members.insert(field.name.to_owned(), self.generate_value(&field.node));
            }
        }
        members.into()
    }

    fn generate_value(&mut self, node: &Node) -> Value {
        let reference = match &self.arm_id {
            Some(id) => json!({"armId": id}),
            None => json!({"group": "g", "kind": "K", "name": "n"}),
        };
        match *node {
            Node::Scalar(_, limits) if !limits.enum_values.is_empty() => {
                self.select_candidate(limits.enum_values.iter()).cloned().unwrap_or_default()
            }
            Node::Scalar(Scalar::String, limits) => self.generate_string(limits).into(),
            Node::Scalar(Scalar::Boolean, _) => (!self.other_values).into(),
            Node::Scalar(_, limits) => limits.minimum.clone().map_or(json!(0), Value::Number),
            Node::Any => json!({"any": [1]}),
            Node::List(item, limits) => {
                vec![self.generate_value(item); limits.min_items.unwrap_or(0).max(1)].into()
            }
            Node::Map(member) => json!({"a.key": self.generate_value(member)}),
            Node::Object(body) | Node::Variant { body, .. } => self.generate_object(body),
            Node::Reference { .. } => reference,
            Node::UserAssignedIdentities => json!([{"reference": reference}]),
            Node::FromConfig | Node::Secret => json!({"name": "vault", "key": "password"}),
            Node::SecretMap => json!({"name": "vault"}),
            Node::AzureName | Node::Owner | Node::OperatorSpec | Node::Body => Value::Null,
        }
    }

    pub fn generate_string(&mut self, limits: &'static Limits) -> &'static str {
        let pattern = limits.pattern.as_deref().unwrap_or_default();
        let regex = self.regex_cache.entry(pattern).or_insert_with(|| Regex::new(pattern).unwrap());
        let lengths = limits.min_length.unwrap_or(0)..=limits.max_length.unwrap_or(usize::MAX);
        let candidates = CANDIDATE_STRINGS.iter().chain(&["ab", "a"]);
        let is_valid = |text: &&str| lengths.contains(&text.len()) && regex.is_match(text);
        let valid_candidates = Vec::from_iter(candidates.copied().filter(is_valid));
        self.select_candidate(valid_candidates.into_iter())
            .unwrap_or_else(|| panic!("no candidate string satisfies {limits:?}"))
    }

    fn select_candidate<T>(&self, values: impl Iterator<Item = T>) -> Option<T> {
        values.take(1 + usize::from(self.other_values)).last()
    }
}
