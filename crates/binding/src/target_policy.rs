//! Limits on targets and keys, so that a binding's author cannot use the syncer's permissions.

use armature_api::{Problem, Reason};
use wildmatch::WildMatch;

use crate::spec::{Field, Target};

/// The kinds that a binding may target by default, separated by commas.
pub const DEFAULT_TARGET_KINDS: &str = "ServiceAccount,Service,Ingress.networking.k8s.io,\
    Deployment.apps,StatefulSet.apps,DaemonSet.apps,CronJob.batch";

/// Keys that restart a workload, transfer an object to a tool that may then delete it, or inject
/// configuration into a shared proxy.
pub const DEFAULT_DENIED_KEYS: &str = "*reloader.stakater.com/*,helm.sh/*,meta.helm.sh/*,\
    app.kubernetes.io/managed-by,app.kubernetes.io/instance,argocd.argoproj.io/*,\
    *.toolkit.fluxcd.io/*,applyset.kubernetes.io/*,kubernetes.io/enforce-mountable-secrets,\
    *-snippet,*-snippets";

/// Policies, credentials and the state of Armature and Kubernetes. No setting allows these.
const RESERVED_KEYS: [&str; 7] = [
    "armature.dev/*",
    "*.armature.dev/*",
    "serviceoperator.azure.com/*",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/service-account.*",
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
];

/// The kinds that bindings may target, and the keys that they may not set.
#[derive(Debug)]
pub struct TargetPolicy {
    kinds: Vec<String>,
    denied_keys: Vec<WildMatch>,
}

impl TargetPolicy {
    /// A kind is `Kind` or `Kind.group`. In a key, `*` stands for any text.
    pub fn new<'a>(
        kinds: impl IntoIterator<Item = &'a str>,
        denied_keys: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let denied_keys = denied_keys.into_iter().map(str::trim).chain(RESERVED_KEYS);
        Self {
            kinds: kinds.into_iter().map(|kind| kind.trim().to_owned()).collect(),
            denied_keys: denied_keys.map(WildMatch::new_case_insensitive).collect(),
        }
    }

    /// Checks that the kind of `target` is allowed, and that its version is safe in a URL.
    pub fn check_target(&self, target: &Target) -> Result<(), Problem> {
        let (group, version) = target.split_api_version();
        if version.is_empty() || !version.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Problem::invalid(
                "spec.target.apiVersion",
                "write one such as v1 or apps/v1",
            ));
        }
        let matches_target = |allowed: &String| {
            allowed.split_once('.').unwrap_or((allowed, "")) == (&target.kind, group)
        };
        self.kinds.iter().any(matches_target).ok_or_else(|| {
            let message = format!(
                "spec.target: {} of {} is not among the kinds that the operator allows: {}",
                target.kind,
                target.api_version,
                self.kinds.join(", ")
            );
            Problem::error(Reason::TargetNotAllowed, message)
        })
    }

    pub(crate) fn check_key(&self, field: &Field) -> Result<(), Problem> {
        let (prefix, name) = field.key.split_once('/').unwrap_or(("a", &field.key));
        let is_dns_label = |label: &str| {
            is_valid_label_name(label)
                && !label
                    .contains(|character: char| character == '_' || character.is_ascii_uppercase())
        };
        if !(is_valid_label_name(name)
            && prefix.len() <= 253
            && prefix.split('.').all(is_dns_label))
        {
            return Err(Problem::invalid(
                field,
                "a key is at most 63 letters, digits, '-', '_' and '.', after an optional domain and '/'",
            ));
        }
        match self.denied_keys.iter().find(|pattern| pattern.matches(&field.key)) {
            None => Ok(()),
            Some(pattern) => Err(Problem::error(
                Reason::KeyNotAllowed,
                format!("{field}: a binding may not set {pattern}; set it on the target itself"),
            )),
        }
    }
}

/// Kubernetes' rule for a label's value, and for a key after its `/`.
pub(crate) fn is_valid_label_name(text: &str) -> bool {
    let is_separator = |character: char| matches!(character, '-' | '_' | '.');
    (1..=63).contains(&text.len())
        && text.trim_matches(is_separator) == text
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || is_separator(character))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Section;

    fn get_rejection_reason(policy: &TargetPolicy, key: &str) -> Option<Reason> {
        let field = Field { section: Section::Annotations, key: key.into() };
        policy.check_key(&field).err().map(|problem| problem.reason)
    }

    #[test]
    fn state_and_policy_keys_are_rejected_under_any_settings() {
        let (strict, permissive) =
            (TargetPolicy::new([], DEFAULT_DENIED_KEYS.split(',')), TargetPolicy::new([], []));
        for key in ["armature.dev/config-record", "serviceoperator.azure.com/credential-from"] {
            assert_eq!(get_rejection_reason(&permissive, key).unwrap(), Reason::KeyNotAllowed);
        }
        for key in ["secret.reloader.stakater.com/reload", "meta.helm.sh/release-name"] {
            assert_eq!(
                (
                    get_rejection_reason(&strict, key).is_some(),
                    get_rejection_reason(&permissive, key)
                ),
                (true, None)
            );
        }
        for key in [
            "team",
            "azure.workload.identity/client-id",
            "service.beta.kubernetes.io/azure-pip-name",
        ] {
            assert_eq!(get_rejection_reason(&strict, key), None);
        }
        for key in ["", "a b", "/a", "a/b/c", "Armature.dev/x", "a-"] {
            assert_eq!(get_rejection_reason(&permissive, key).unwrap(), Reason::InvalidSpec);
        }
    }

    #[test]
    fn a_target_needs_an_allowed_kind_in_its_own_group() {
        let policy = TargetPolicy::new(DEFAULT_TARGET_KINDS.split(','), []);
        let is_allowed = |api_version: &str, kind: &str| {
            let target =
                Target { api_version: api_version.into(), kind: kind.into(), name: "a".into() };
            policy.check_target(&target).is_ok()
        };
        assert!(is_allowed("v1", "Service") && is_allowed("networking.k8s.io/v1", "Ingress"));
        assert!(!is_allowed("v1", "Secret") && !is_allowed("serving.knative.dev/v1", "Service"));
        assert!(
            !is_allowed("apps/v1/../../x", "Deployment") && !is_allowed("v1", "Deployment.apps")
        );
    }
}
