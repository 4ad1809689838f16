//! Which sources a workload follows: Configurator's contract and Reloader's annotations.

use std::collections::BTreeSet;

use armature_api::text::truncate_with_ellipsis;
use armature_api::{ConfigKind, Problem, Reason};
use jiff::SignedDuration;
use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::{Source, SourceId, Workload};

/// `enabled` or `disabled` as a Namespace's label; `disabled` as a workload's annotation.
pub const CONFIG_SYNC: &str = "armature.dev/config-sync";
const AUTO: &str = "reloader.stakater.com/auto";
const SEARCH: &str = "reloader.stakater.com/search";
const PAUSE_PERIOD: &str = "deployment.reloader.stakater.com/pause-period";
/// Keeps the record well inside the limit on an object's annotations.
pub(crate) const MAX_SOURCES: usize = 256;
const MAX_PATTERN_BYTES: usize = 4096;
const MAX_COMPILED_BYTES: usize = 256 << 10;

/// The operator's settings for workloads without annotations of their own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Defaults {
    /// Whether a Namespace without the [`CONFIG_SYNC`] label counts as `enabled`.
    pub config_sync_everywhere: bool,
    /// Whether a workload without Reloader's `auto` annotation counts as having it.
    pub auto_reload_all: bool,
}

/// Which sources one workload follows.
#[derive(Debug)]
pub struct Triggers {
    /// Configurator's contract applies: the template always has its stamps.
    pub(crate) requires_stamps: bool,
    pub(crate) pause_period: Option<SignedDuration>,
    /// The annotations that are invalid, and ignored.
    pub problems: Vec<Problem>,
    referenced: BTreeSet<SourceId>,
    config_maps: Rules,
    secrets: Rules,
}

/// What Reloader's annotations say about one kind of source.
#[derive(Debug, Default)]
struct Rules {
    auto: bool,
    search: bool,
    named: BTreeSet<SourceId>,
    patterns: Option<RegexSet>,
    excluded: BTreeSet<String>,
}

impl Triggers {
    /// `namespace_label` is the value of [`CONFIG_SYNC`] on the workload's Namespace.
    pub fn from_workload(
        workload: &Workload,
        namespace_label: Option<&str>,
        defaults: Defaults,
    ) -> Self {
        let in_namespace = match namespace_label {
            Some("enabled") => true,
            Some("disabled") => false,
            _ => defaults.config_sync_everywhere,
        };
        let mut problems = Vec::new();
        let [config_maps, secrets] = ConfigKind::ALL
            .map(|kind| Rules::from_workload(workload, kind, defaults, &mut problems));
        Self {
            requires_stamps: in_namespace
                && workload.object.annotation(CONFIG_SYNC) != Some("disabled"),
            pause_period: parse_pause_period(workload)
                .map_err(|problem| problems.push(problem))
                .ok()
                .flatten(),
            problems,
            referenced: workload.list_referenced_sources(),
            config_maps,
            secrets,
        }
    }

    fn get_rules(&self, kind: ConfigKind) -> &Rules {
        match kind {
            ConfigKind::ConfigMap => &self.config_maps,
            ConfigKind::Secret => &self.secrets,
        }
    }

    /// Whether [`Self::list_candidates`] needs the names of the namespace's sources of this kind.
    pub fn has_patterns(&self, kind: ConfigKind) -> bool {
        self.get_rules(kind).patterns.is_some()
    }

    /// Returns the sources to read. [`Self::follows`] decides on each once it has been read.
    pub fn list_candidates(
        &self,
        in_namespace: impl IntoIterator<Item = SourceId>,
    ) -> Result<BTreeSet<SourceId>, Problem> {
        let known =
            self.referenced.iter().chain(&self.config_maps.named).chain(&self.secrets.named);
        let all = known.cloned().chain(in_namespace);
        let candidates: BTreeSet<_> = all.filter(|id| self.may_follow(id)).collect();
        match candidates.len() {
            ..=MAX_SOURCES => Ok(candidates),
            count => Err(Problem::error(
                Reason::TooManySources,
                format!(
                    "It would follow {count} ConfigMaps and Secrets, and the limit is \
                     {MAX_SOURCES}; exclude some, or narrow the patterns"
                ),
            )),
        }
    }

    /// Whether a change to `source` rolls the workload.
    pub fn follows(&self, id: &SourceId, source: &Source) -> bool {
        !source.is_ignored && self.selects(id, source.matches_search)
    }

    pub(crate) fn may_follow(&self, id: &SourceId) -> bool {
        self.selects(id, true)
    }

    fn selects(&self, id: &SourceId, matches_search: bool) -> bool {
        let rules = self.get_rules(id.kind);
        let is_selected_by_name = rules.named.contains(id)
            || rules
                .patterns
                .as_ref()
                .is_some_and(|patterns| patterns.is_match(id.name.as_bytes()));
        let is_selected_by_reference =
            self.requires_stamps || rules.auto || (rules.search && matches_search);
        !rules.excluded.contains(&id.name)
            && (is_selected_by_name || (is_selected_by_reference && self.referenced.contains(id)))
    }
}

impl Rules {
    fn from_workload(
        workload: &Workload,
        kind: ConfigKind,
        defaults: Defaults,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let [reload, typed_auto, exclude] = match kind {
            ConfigKind::ConfigMap => [
                "configmap.reloader.stakater.com/reload",
                "configmap.reloader.stakater.com/auto",
                "configmaps.exclude.reloader.stakater.com/reload",
            ],
            ConfigKind::Secret => [
                "secret.reloader.stakater.com/reload",
                "secret.reloader.stakater.com/auto",
                "secrets.exclude.reloader.stakater.com/reload",
            ],
        };
        let keys = [reload, typed_auto, AUTO, SEARCH];
        let [names, typed_auto, auto, search] =
            match keys.map(|key| workload.object.annotation(key)) {
                [None, None, None, None] => keys.map(|key| workload.template_annotation(key)),
                on_workload => on_workload,
            }
            .map(Option::unwrap_or_default);
        let is_true = |text| matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE");
        let patterns =
            compile_patterns(split_list(names).filter(|name| SourceId::new(kind, name).is_none()));
        let invalid = |error| {
            let message =
                format!("annotation {reload}: {error}; write names or regular expressions");
            problems.push(Problem::error(Reason::InvalidAnnotation, message));
        };
        Self {
            auto: is_true(auto)
                || is_true(typed_auto)
                || (defaults.auto_reload_all && auto.is_empty() && typed_auto.is_empty()),
            search: search == "true",
            named: split_list(names).filter_map(|name| SourceId::new(kind, name)).collect(),
            patterns: patterns.map_err(invalid).ok().flatten(),
            excluded: split_list(workload.object.annotation(exclude).unwrap_or_default())
                .map(str::to_owned)
                .collect(),
        }
    }
}

fn parse_pause_period(workload: &Workload) -> Result<Option<SignedDuration>, Problem> {
    let text = workload.object.annotation(PAUSE_PERIOD).filter(|text| !matches!(*text, "" | "0"));
    let period = text.map(str::parse::<SignedDuration>).transpose().map_err(|_| {
        let message = format!("annotation {PAUSE_PERIOD} is ignored: write a duration such as 5m");
        Problem::error(Reason::InvalidAnnotation, message)
    })?;
    Ok(period.filter(SignedDuration::is_positive))
}

fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn compile_patterns<'a>(
    patterns: impl Iterator<Item = &'a str>,
) -> Result<Option<RegexSet>, String> {
    let anchored: Vec<_> = patterns.map(|pattern| format!("^(?:{pattern})$")).collect();
    if anchored.iter().map(String::len).sum::<usize>() > MAX_PATTERN_BYTES {
        return Err(format!("the patterns are longer than {MAX_PATTERN_BYTES} bytes"));
    }
    // Names are ASCII, and so is `\w` in Go. With Unicode, a few of those would pass the size limit.
    let build =
        || RegexSetBuilder::new(&anchored).unicode(false).size_limit(MAX_COMPILED_BYTES).build();
    (!anchored.is_empty())
        .then(build)
        .transpose()
        .map_err(|error| truncate_with_ellipsis(&error.to_string(), 300))
}

#[cfg(test)]
mod tests {
    use armature_api::Object;
    use serde_json::{Value, json};

    use super::*;
    use crate::WorkloadKind;

    fn build_triggers(
        workload_annotations: Value,
        template: Value,
        label: Option<&str>,
        defaults: Defaults,
    ) -> Triggers {
        let volumes = json!([
            {"configMap": {"name": "used"}},
            {"configMap": {"name": "matching"}},
            {"configMap": {"name": "ignored"}},
            {"secret": {"secretName": "key"}},
        ]);
        let object = json!({
            "metadata": {"annotations": workload_annotations},
            "spec": {"template": {"metadata": {"annotations": template}, "spec": {"volumes": volumes}}},
        });
        let object: Object = serde_json::from_value(object).unwrap();
        Triggers::from_workload(&Workload::new(WorkloadKind::Deployment, &object), label, defaults)
    }

    fn list_followed(triggers: &Triggers) -> String {
        let others = ["other-1", "other-10"]
            .map(|number| SourceId::new(ConfigKind::ConfigMap, number).unwrap());
        let follows = |id: &SourceId| {
            let (is_ignored, matches_search) = (id.name == "ignored", id.name == "matching");
            triggers.follows(id, &Source { is_ignored, matches_search, ..Source::default() })
        };
        let candidates = triggers.list_candidates(others).unwrap().into_iter();
        candidates.filter(follows).map(|id| id.name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn reloaders_annotations_select_the_same_sources_as_in_reloader() {
        let reload = "configmap.reloader.stakater.com/reload";
        let exclude = "configmaps.exclude.reloader.stakater.com/reload";
        for (workload_annotations, template, expected) in [
            (json!({}), json!({}), ""),
            (json!({AUTO: "true"}), json!({}), "matching used key"),
            (json!({}), json!({AUTO: "true", exclude: "used"}), "matching used key"),
            (json!({AUTO: "false"}), json!({AUTO: "true"}), ""),
            (json!({"secret.reloader.stakater.com/auto": "True", AUTO: "false"}), json!({}), "key"),
            (json!({AUTO: "true", exclude: "used, key"}), json!({}), "matching key"),
            (json!({SEARCH: "true"}), json!({}), "matching"),
            (json!({reload: "unused, ignored,other-."}), json!({}), "other-1 unused"),
            (json!({reload: r"\w{5}-\w\w?\w?\w?"}), json!({}), "other-1 other-10"),
            (json!({reload: "used"}), json!({AUTO: "true"}), "used key"),
        ] {
            let triggers =
                build_triggers(workload_annotations.clone(), template, None, Defaults::default());
            assert_eq!(list_followed(&triggers), expected, "{workload_annotations}");
        }
    }

    #[test]
    fn a_namespace_or_a_workload_overrides_the_operators_defaults() {
        let everywhere = Defaults { config_sync_everywhere: true, auto_reload_all: false };
        let reload_all = Defaults { config_sync_everywhere: false, auto_reload_all: true };
        for (workload_annotations, label, defaults, expected) in [
            (json!({}), Some("enabled"), Defaults::default(), "matching used key"),
            (json!({CONFIG_SYNC: "disabled"}), Some("enabled"), everywhere, ""),
            (json!({}), None, everywhere, "matching used key"),
            (json!({}), Some("disabled"), everywhere, ""),
            (json!({}), None, reload_all, "matching used key"),
            (json!({AUTO: "false"}), None, reload_all, ""),
        ] {
            assert_eq!(
                list_followed(&build_triggers(workload_annotations, json!({}), label, defaults)),
                expected
            );
        }
    }

    #[test]
    fn a_bad_pattern_is_reported_and_the_plain_names_still_apply() {
        for pattern in ["(", "(a{999}){999}", &"a?".repeat(3000)] {
            let workload_annotations =
                json!({"configmap.reloader.stakater.com/reload": format!("used,{pattern}")});
            let triggers =
                build_triggers(workload_annotations, json!({}), None, Defaults::default());
            assert_eq!((list_followed(&triggers).as_str(), triggers.problems.len()), ("used", 1));
        }
    }

    #[test]
    fn a_pause_period_is_a_go_duration() {
        for (text, seconds, problems) in [("1h30m", Some(5400), 0), ("0", None, 0), ("5", None, 1)]
        {
            let triggers =
                build_triggers(json!({PAUSE_PERIOD: text}), json!({}), None, Defaults::default());
            let period = triggers.pause_period.map(|period| period.as_secs());
            assert_eq!((period, triggers.problems.len()), (seconds, problems), "{text}");
        }
    }

    #[test]
    fn too_many_sources_are_rejected() {
        let workload_annotations = json!({"secret.reloader.stakater.com/reload": "s.*"});
        let all =
            (0..257).filter_map(|number| SourceId::new(ConfigKind::Secret, &format!("s{number}")));
        let result = build_triggers(workload_annotations, json!({}), None, Defaults::default())
            .list_candidates(all);
        assert_eq!(result.unwrap_err().reason, Reason::TooManySources);
    }
}
