use armature_api::status::Destination;
use armature_api::{ConfigKind, Object, ObjectKey, OwnerReference};
use serde_json::Value;

use super::fixtures::*;
use crate::destination::DestinationObject;
use crate::merge::DestinationWriter;
use crate::render::RenderedExport;

/// One Secret in the namespace `home`.
#[derive(Default)]
struct Secret(Option<DestinationObject>);

fn build_account(name: &str) -> Object {
    build_object(get_storage_account_version(), name, Value::Null, Value::Null)
}

fn build_export(data: &[(&str, &str)], labels: &[(&str, &str)]) -> RenderedExport {
    let to_string_map = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
    };
    RenderedExport {
        data: to_string_map(data),
        labels: to_string_map(labels),
        ..RenderedExport::default()
    }
}

fn build_destination() -> Destination {
    Destination { kind: ConfigKind::Secret, namespace: "home".into(), name: "out".into() }
}

impl Secret {
    fn merge_export(&mut self, object: &Object, export: RenderedExport) -> Result<(), String> {
        self.merge_export_with(object, export, false, &[])
    }

    fn merge_export_with(
        &mut self,
        object: &Object,
        export: RenderedExport,
        is_uid_verified: bool,
        deleted_owners: &[ObjectKey],
    ) -> Result<(), String> {
        let writer =
            DestinationWriter { object, destination: &build_destination(), is_uid_verified };
        self.0
            .iter()
            .try_for_each(|current| writer.check_writable(current))
            .map_err(|problem| problem.message)?;
        let merged = writer.merge_export(self.0.as_ref(), export, deleted_owners, false);
        self.0 = merged.desired;
        match merged.conflict {
            Some(conflict) => Err(conflict.message),
            None => Ok(()),
        }
    }

    fn object_mut(&mut self) -> &mut DestinationObject {
        self.0.get_or_insert_default()
    }

    fn format_data(&self) -> String {
        let pairs = self.0.iter().flat_map(|current| &current.data);
        let pairs: Vec<_> =
            pairs.map(|(key, value)| format!("{key}={}", str::from_utf8(value).unwrap())).collect();
        pairs.join(" ")
    }

    fn list_owner_uids(&mut self) -> Vec<&str> {
        self.object_mut().owner_references.iter().map(|owner| owner.uid.as_str()).collect()
    }
}

#[test]
fn conflict_overwrites_and_adds_no_key() {
    let (mut secret, a, b) = (Secret::default(), build_account("a"), build_account("b"));
    secret.merge_export(&a, build_export(&[("x", "1")], &[])).unwrap();
    secret.object_mut().data.insert("manual".into(), b"mine".into());
    let before = secret.0.clone();
    let message =
        secret.merge_export(&b, build_export(&[("x", "2"), ("y", "2")], &[])).unwrap_err();
    assert!(message.contains("key \"x\" belongs to StorageAccount home/a"), "{message}");
    assert!(secret.merge_export(&b, build_export(&[("manual", "2")], &[])).is_err());
    assert!(secret.merge_export(&a, build_export(&[("x", "1"), ("manual", "1")], &[])).is_err());
    assert_eq!(secret.0, before);

    secret.merge_export(&a, RenderedExport::default()).unwrap();
    let expected = DestinationObject {
        data: [("manual".into(), b"mine".into())].into(),
        ..DestinationObject::default()
    };
    assert_eq!(secret.0, Some(expected));
}

#[test]
fn non_export_or_non_opaque_secret_is_rejected() {
    let (mut secret, a) = (Secret::default(), build_account("a"));
    secret.object_mut().labels.insert("armature.dev/export".into(), "true".into());
    assert!(
        secret
            .merge_export(&a, build_export(&[("x", "1")], &[]))
            .unwrap_err()
            .contains("not an export")
    );

    let mut secret = Secret::default();
    secret.merge_export(&a, build_export(&[("x", "1")], &[])).unwrap();
    secret.object_mut().non_opaque_type = Some("kubernetes.io/service-account-token".into());
    assert!(
        secret.merge_export(&a, build_export(&[("x", "2")], &[])).unwrap_err().contains("Opaque")
    );
}

#[test]
fn aso_destination_is_adopted_only_by_its_owner() {
    let mut secret = Secret::default();
    secret
        .object_mut()
        .data
        .extend([("x".into(), b"old".into()), ("dropped".into(), b"old".into())]);
    secret.object_mut().owner_references.push(OwnerReference {
        api_version: "storage.azure.com/v1api20230101storage".into(),
        kind: "StorageAccount".into(),
        name: "a".into(),
        uid: "under-aso".into(),
        ..OwnerReference::default()
    });
    let mut same_name = build_account("a");
    same_name.metadata.namespace = "other".into();
    for non_owner in [build_account("b"), same_name] {
        assert!(secret.merge_export(&non_owner, build_export(&[("y", "1")], &[])).is_err());
    }
    secret.merge_export(&build_account("a"), build_export(&[("x", "new")], &[])).unwrap();
    assert_eq!((secret.format_data().as_str(), secret.list_owner_uids()), ("x=new", vec!["uid-a"]));
}

#[test]
fn owners_recover_after_a_restore_and_after_metadata_is_removed() {
    let (mut secret, mut a, b) = (Secret::default(), build_account("a"), build_account("b"));
    secret.merge_export(&a, build_export(&[("x", "1")], &[])).unwrap();
    secret.merge_export(&b, build_export(&[("y", "2")], &[])).unwrap();
    a.metadata.uid = "recurrent".into();
    secret.merge_export(&a, build_export(&[("x", "1")], &[])).unwrap();
    assert_eq!(secret.list_owner_uids(), ["uid-b", "recurrent"]);

    let data = [("x".into(), b"edited".into()), ("y".into(), b"edited".into())].into();
    secret.0 = Some(DestinationObject { data, ..DestinationObject::default() });
    secret.merge_export_with(&a, build_export(&[("x", "1")], &[]), true, &[]).unwrap();
    secret.merge_export_with(&b, build_export(&[("y", "2")], &[]), true, &[]).unwrap();
    assert_eq!(secret.format_data(), "x=1 y=2");
}

#[test]
fn keys_of_a_deleted_owner_are_removed() {
    let (mut secret, a, b, mut c) =
        (Secret::default(), build_account("a"), build_account("b"), build_account("c"));
    c.metadata.namespace = "other".into();
    for (object, key) in [(&a, "x"), (&b, "y"), (&c, "z")] {
        secret
            .merge_export(object, build_export(&[(key, "1")], &[(key, "1"), ("all", "1")]))
            .unwrap();
    }
    assert_eq!(secret.list_owner_uids(), ["uid-a", "uid-b"]);
    let writer =
        DestinationWriter { object: &a, destination: &build_destination(), is_uid_verified: true };
    assert_eq!(writer.list_unconfirmed_owners(secret.object_mut()), []);
    secret.object_mut().owner_references.pop();
    let deleted_owners = writer.list_unconfirmed_owners(secret.object_mut());
    assert_eq!(deleted_owners, [ObjectKey::from_object(&b)]);
    secret.merge_export_with(&a, build_export(&[("x", "1")], &[]), true, &deleted_owners).unwrap();
    assert_eq!(secret.format_data(), "x=1 z=1");
    assert_eq!(
        Vec::from_iter(secret.object_mut().labels.keys()),
        ["all", "armature.dev/export", "z"]
    );
}

/// From any state, compatible exports all succeed, further merges change nothing, and removing the
/// last owner deletes the Secret.
#[test]
fn compatible_exports_converge() {
    let objects = ["a", "b", "c"].map(build_account);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let mut secret = Secret::default();
        for _ in 0..8 {
            let object = random.choice(&objects).unwrap();
            let keys = ["x", "y", "z"].into_iter().filter(|_| random.bool());
            let data: Vec<_> = keys.map(|key| (key, object.metadata.name.as_str())).collect();
            let list_foreign_pairs = |secret: &Secret| {
                let data = secret.format_data();
                let pairs =
                    data.split_whitespace().filter(|pair| !pair.ends_with(&object.metadata.name));
                pairs.map(str::to_owned).collect::<Vec<_>>()
            };
            let before = list_foreign_pairs(&secret);
            let label = ("tier", random.choice(["1", "2"]).unwrap());
            secret.merge_export(object, build_export(&data, &[label])).ok();
            assert_eq!(list_foreign_pairs(&secret), before);
        }
        let merge_all = |secret: &mut Secret| {
            let merge_one = |(object, key): (&Object, _)| {
                secret.merge_export(
                    object,
                    build_export(&[(key, &object.metadata.name)], &[("tier", "3")]),
                )
            };
            objects.iter().zip(["x", "y", "z"]).map(merge_one).filter(Result::is_err).count()
        };
        merge_all(&mut secret);
        assert_eq!((merge_all(&mut secret), secret.format_data().as_str()), (0, "x=a y=b z=c"));
        let converged = secret.0.clone();
        merge_all(&mut secret);
        assert_eq!(secret.0, converged);
        objects
            .iter()
            .for_each(|object| secret.merge_export(object, RenderedExport::default()).unwrap());
        assert_eq!(secret.0, None);
    }
}
