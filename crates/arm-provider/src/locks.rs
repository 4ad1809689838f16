//! Names the management locks that make Azure reject a deletion.

use armature_api::text::format_truncated_list;
use armature_api::{Problem, Redactor};
use armature_arm::{ArmError, Target};

use crate::read::ArmReader;
use crate::resource::ArmResourceHandle;

const LOCKS_API_VERSION: &str = "2020-05-01";

/// Returns the problem for the `ScopeLocked` `error`. Azure's message names only the locked scopes, so
/// the locks are listed too if the credential allows that.
pub async fn describe_lock(
    reader: &dyn ArmReader,
    handle: &ArmResourceHandle,
    error: &ArmError,
) -> Problem {
    let target = Target::from_provider(Some(&handle.id), "Microsoft.Authorization", "locks");
    let locks =
        reader.list_resources(&handle.client, target, LOCKS_API_VERSION).await.unwrap_or_default();
    let ids =
        Vec::from_iter(locks.iter().filter_map(|lock| lock["id"].as_str().map(str::to_owned)));
    let names =
        if ids.is_empty() { String::new() } else { format!(" ({})", format_truncated_list(&ids)) };
    let Problem { reason, message, .. } = error.to_problem(&Redactor::default());
    Problem::warning(
        reason,
        format!("A management lock{names} prevents the deletion; remove it in Azure. {message}"),
    )
}
