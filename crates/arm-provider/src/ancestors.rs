//! What the objects of a resource's ancestors mean for its deletion.

use armature_api::{Problem, Reason};
use armature_plan::claim_entry::ClaimEntry;
use armature_plan::succession::{Succession, find_successor};
use armature_plan::teardown::{AncestorEffect, compute_ancestor_effect};

use crate::cluster_view::{ClusterView, NamespaceSettings};

/// The strongest effect of the ancestors that are being deleted, with the text that describes it.
pub(crate) enum Teardown {
    /// The object follows its own policy.
    None,
    /// The object waits for an ancestor.
    Wait(Problem),
    /// The resource is kept with an ancestor.
    Release(Problem),
}

/// Evaluates the ancestors in the object's `namespace`, and its owner in any namespace.
pub(crate) async fn check_teardown<V: ClusterView>(
    view: &V,
    entry: &ClaimEntry<V::Kind>,
    namespace: &NamespaceSettings,
) -> Result<Teardown, V::Error> {
    let own_namespace = entry.key.namespace();
    let inherited = namespace.policy.clone().ok().flatten();
    let ancestors: Vec<_> = view.query_claims(|claims| {
        let is_relevant = |ancestor: &&ClaimEntry<V::Kind>| {
            let is_owner = entry.owner.as_ref().is_some_and(|owner| owner.uid == ancestor.uid);
            let is_handed_over =
                || matches!(find_successor(claims, ancestor, inherited), Succession::Found(_));
            ancestor.summary.is_manager
                && (is_owner || ancestor.key.namespace() == own_namespace)
                && !is_handed_over()
        };
        claims.list_ancestors(&entry.id).filter(is_relevant).cloned().collect()
    });
    let mut strongest = (AncestorEffect::None, String::new());
    for ancestor in ancestors {
        let is_local = ancestor.key.namespace() == own_namespace;
        let policy = if is_local {
            namespace.policy.clone()
        } else {
            view.get_namespace_settings(ancestor.key.namespace()).await?.policy
        };
        let permissions =
            ancestor.summary.to_effective_permissions(Some(&policy), ancestor.version);
        let effect = compute_ancestor_effect(&ancestor, permissions, own_namespace);
        // Each kind has its own watch, so the index may lag behind a deletion that came first.
        if effect > strongest.0
            && (ancestor.summary.is_deleting
                || is_local && namespace.is_terminating
                || effect >= AncestorEffect::Blocked && view.is_terminating(&ancestor.key).await?)
        {
            strongest = (effect, ancestor.key.to_string());
        }
    }
    let (effect, ancestor) = strongest;
    Ok(match effect {
        AncestorEffect::None => Teardown::None,
        AncestorEffect::Undecided => {
            let message =
                format!("Waiting for the deletion of {ancestor}, which holds the resource");
            Teardown::Wait(Problem::info(Reason::Deleting, message))
        }
        AncestorEffect::Blocked => {
            let message = format!(
                "The resource is kept while the deletion of {ancestor}, which holds it, is blocked or paused; see that object's Ready condition"
            );
            Teardown::Wait(Problem::warning(Reason::DeletionBlocked, message))
        }
        AncestorEffect::Kept => {
            let message = format!(
                "{} stays in Azure, because its object was deleted along with {ancestor}, whose policy keeps it",
                entry.id
            );
            Teardown::Release(Problem::warning(Reason::ResourceReleased, message))
        }
    })
}
