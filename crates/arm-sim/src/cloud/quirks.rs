//! Per-resource behavior that a test adds to that of the resource type.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{Match, Respelling, Style, id::ResourceId, message::HandlerResult};

/// Additional behavior for matching resources. Fields are identified by JSON pointers such as
/// `/properties/sku/name`, where `*` matches every element.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Quirk {
    /// Writes succeed, but set the field to this value regardless of the request body.
    Forces(String, Value),
    /// A write that omits the field sets it to this value.
    Defaults(String, Value),
    /// Responses omit the field.
    WriteOnly(String),
    /// Responses return the field in another format.
    Respells(String, Respelling),
    /// List responses omit the field, but a GET of the resource includes it.
    ListOmits(String),
    /// After each change, this many GETs return the previous state.
    StaleReads(u32),
    /// Writes and actions use this operation style.
    Style(Style),
    /// A POST to the named action returns this body.
    Action(String, Value),
}

#[derive(Clone, Default)]
pub struct QuirkRegistry {
    rules: Vec<(Match, Quirk)>,
    /// A previous response and the number of reads that will still return it, by resource key.
    stale_responses: HashMap<String, (HandlerResult, u32)>,
}

impl QuirkRegistry {
    pub fn add(&mut self, matcher: Match, quirk: Quirk) {
        self.rules.push((matcher, quirk));
    }

    pub fn find_matching<'a>(&'a self, id: &ResourceId) -> impl Iterator<Item = &'a Quirk> {
        self.rules
            .iter()
            .filter(|(matcher, _)| matcher.matches_resource(id))
            .map(|(_, quirk)| quirk)
    }

    pub fn find_style(&self, id: &ResourceId) -> Option<Style> {
        self.find_matching(id)
            .filter_map(|quirk| if let Quirk::Style(style) = quirk { Some(*style) } else { None })
            .last()
    }

    pub fn find_action_body(&self, id: &ResourceId, action: &str) -> Option<&Value> {
        let bodies = self.find_matching(id).filter_map(|quirk| match quirk {
            Quirk::Action(name, body) if name.eq_ignore_ascii_case(action) => Some(body),
            _ => None,
        });
        bodies.last()
    }

    /// Returns how many reads of `id` are stale after each change, or `None` if none are.
    pub fn get_stale_read_count(&self, id: &ResourceId) -> Option<u32> {
        let counts = self.find_matching(id).filter_map(|quirk| match quirk {
            Quirk::StaleReads(count) => Some(*count),
            _ => None,
        });
        counts.last().filter(|count| *count > 0)
    }

    /// Makes the next `read_count` reads of `id` return `result`.
    pub fn set_stale_response(&mut self, id: &ResourceId, result: HandlerResult, read_count: u32) {
        self.stale_responses.insert(id.key.clone(), (result, read_count));
    }

    pub fn take_stale_response(&mut self, id: &ResourceId) -> Option<HandlerResult> {
        let (result, remaining_reads) = self.stale_responses.remove(&id.key)?;
        if remaining_reads > 1 {
            self.stale_responses.insert(id.key.clone(), (result.clone(), remaining_reads - 1));
        }
        Some(result)
    }
}
