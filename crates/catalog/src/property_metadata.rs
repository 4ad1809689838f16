//! The secret, read-only and write-only properties of every known ARM type.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::OnceLock;

use flate2::bufread::DeflateDecoder;
use serde::{Deserialize, Serialize};

/// The bit in [`Member::flags`] for a sensitive value.
pub const SECRET: u8 = 1;
/// The bit in [`Member::flags`] for a value that only Azure sets.
pub const READ_ONLY: u8 = 2;
/// The bit in [`Member::flags`] for a value that a GET does not return.
pub const WRITE_ONLY: u8 = 4;
/// The [`Member::key`] that matches every key of a map.
pub const ANY_KEY: &str = "*";

/// The metadata of one resource provider: one line of `property_metadata/types.jsonl`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ProviderMetadata {
    /// Keyed by the ARM type in lower case.
    pub types: BTreeMap<String, TypeMetadata>,
    /// The members of each object type. Types can be recursive, so they refer to each other by
    /// index. The type at index 0 has no members.
    pub objects: Vec<Vec<Member>>,
}

/// One property of an object type. It is serialized as an array, to keep the table small.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Member {
    /// The property's name, or [`ANY_KEY`].
    pub key: Box<str>,
    /// A set of [`SECRET`], [`READ_ONLY`] and [`WRITE_ONLY`].
    pub flags: u8,
    /// The index in [`ProviderMetadata::objects`] of the value's type, or of a list's element type.
    pub object_index: u32,
}

impl Serialize for Member {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.key, self.flags, self.object_index).serialize(serializer)
    }
}

/// The metadata of one ARM type, merged across its api-versions.
#[derive(Debug, Serialize, Deserialize)]
pub struct TypeMetadata {
    /// The ARM type in its canonical letter case.
    pub name: Box<str>,
    /// The api-versions that the metadata comes from, oldest first.
    #[serde(rename = "versions")]
    pub api_versions: Vec<Box<str>>,
    /// A set of [`bicep::scope`](crate::bicep::scope) bits.
    pub scopes: u8,
    /// The only name that a resource of the type can have, if ARM restricts it to one.
    #[serde(rename = "fixed", default, skip_serializing_if = "Option::is_none")]
    pub fixed_name: Option<Box<str>>,
    /// The index of the body's type in [`ProviderMetadata::objects`].
    #[serde(rename = "body")]
    pub body_index: u32,
}

/// Each provider's name in lower case and its compressed [`ProviderMetadata`], sorted by name.
const PROVIDERS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/property_metadata.rs"));

/// Returns the metadata of `arm_type` (case-insensitive) and of its body's root. It decodes only
/// that type's provider.
pub fn find_type(arm_type: &str) -> Option<(&'static TypeMetadata, PropertyMetadata)> {
    let provider = find_provider(arm_type)?;
    let metadata = provider.types.get(&arm_type.to_lowercase())?;
    let root = PropertyMetadata {
        objects: &provider.objects,
        object_index: metadata.body_index,
        flags: 0,
    };
    Some((metadata, root))
}

/// Returns every known ARM type of the provider of `arm_type`.
pub fn list_provider_types(arm_type: &str) -> impl Iterator<Item = &'static str> + use<> {
    let types = find_provider(arm_type).into_iter().flat_map(|provider| provider.types.values());
    types.map(|metadata| &*metadata.name)
}

fn find_provider(arm_type: &str) -> Option<&'static ProviderMetadata> {
    static DECODED: [OnceLock<Option<ProviderMetadata>>; PROVIDERS.len()] =
        [const { OnceLock::new() }; PROVIDERS.len()];
    let arm_type = arm_type.to_lowercase();
    let (provider, _) = arm_type.split_once('/')?;
    let index = PROVIDERS.binary_search_by_key(&provider, |(name, _)| name).ok()?;
    let (_, compressed) = PROVIDERS.get(index)?;
    // A test decodes every provider, so decoding cannot fail here.
    let decode = || serde_json::from_reader(BufReader::new(DeflateDecoder::new(*compressed))).ok();
    DECODED.get(index)?.get_or_init(decode).as_ref()
}

/// The metadata of one path in a body. The elements of a list have the metadata of the list.
#[derive(Clone, Copy, Default)]
pub struct PropertyMetadata {
    objects: &'static [Vec<Member>],
    object_index: u32,
    flags: u8,
}

impl PropertyMetadata {
    fn members(self) -> &'static [Member] {
        self.objects.get(self.object_index as usize).map_or(&[], Vec::as_slice)
    }

    /// Returns the metadata of the member `key` (case-insensitive), which inherits the flags of `self`.
    pub fn get_member(self, key: &str) -> Self {
        let find_member =
            |key| self.members().iter().find(|member| member.key.eq_ignore_ascii_case(key));
        match find_member(key).or_else(|| find_member(ANY_KEY)) {
            Some(member) => {
                Self { object_index: member.object_index, flags: self.flags | member.flags, ..self }
            }
            None => Self { object_index: 0, ..self },
        }
    }

    /// Returns the keys of this object under which a PUT can send a secret.
    pub fn list_writable_secrets(self) -> impl Iterator<Item = &'static str> {
        let secrets =
            self.members().iter().filter(|member| member.flags & (SECRET | READ_ONLY) == SECRET);
        secrets.map(|member| &*member.key).filter(|key| *key != ANY_KEY)
    }

    /// Whether this property or an ancestor is marked sensitive.
    pub fn is_secret(self) -> bool {
        self.flags & SECRET != 0
    }

    /// Whether only Azure sets this property or an ancestor.
    pub fn is_read_only(self) -> bool {
        self.flags & READ_ONLY != 0
    }

    /// Whether a GET omits this property or an ancestor.
    pub fn is_write_only(self) -> bool {
        self.flags & WRITE_ONLY != 0
    }
}

impl std::fmt::Debug for PropertyMetadata {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.members()).finish()
    }
}

/// Whether `key` is a top-level property that Azure sets in every body. The table omits these.
pub fn is_envelope_key(key: &str) -> bool {
    let keys = ["id", "name", "type", "apiVersion", "etag", "systemData"];
    keys.iter().any(|envelope_key| envelope_key.eq_ignore_ascii_case(key))
}

/// Whether the name `key` suggests a secret. Azure's schemas leave many secrets unmarked.
pub fn is_secret_like_key(key: &str) -> bool {
    const SECRET_SUFFIXES: [&str; 12] = [
        "password",
        "pwd",
        "passphrase",
        "secret",
        "secretvalue",
        "token",
        "connectionstring",
        "credential",
        "key",
        "sasuri",
        "sasurl",
        "protectedsetting",
    ];
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    if key == "authorization" {
        return true;
    }
    let key = key.trim_end_matches(|c: char| c.is_ascii_digit() || c == 's');
    SECRET_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
        && !["publickey", "partitionkey"].iter().any(|suffix| key.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_provider_decodes_with_object_indices_in_bounds() {
        assert!(PROVIDERS.is_sorted_by_key(|(name, _)| name));
        for (name, compressed) in PROVIDERS {
            let reader = BufReader::new(DeflateDecoder::new(*compressed));
            let provider: ProviderMetadata = serde_json::from_reader(reader).unwrap();
            let member_indices =
                provider.objects.iter().flatten().map(|member| member.object_index);
            let body_indices = provider.types.values().map(|metadata| metadata.body_index);
            let max_index = member_indices.chain(body_indices).max();
            assert!((max_index.unwrap() as usize) < provider.objects.len(), "{name}");
            assert!(provider.objects[0].is_empty(), "{name}");
        }
    }

    #[test]
    fn lookup_is_case_insensitive_and_flags_are_inherited() {
        let (metadata, body) = find_type("microsoft.sql/SERVERS").unwrap();
        assert_eq!(&*metadata.name, "Microsoft.Sql/servers");
        let properties = body.get_member("properties");
        assert!(properties.get_member("AdministratorLoginPassword").is_secret());
        assert!(
            properties.get_member("privateEndpointConnections").get_member("id").is_read_only()
        );
        let login = properties.get_member("administratorLogin");
        assert!(!login.is_secret() && !login.is_read_only());
        assert!(find_type("Contoso.Widgets/widgets").is_none());
    }

    #[test]
    fn secret_like_keys_are_detected_by_suffix() {
        for key in ["adminPassword", "key1", "ConnectionStrings", "API_KEY", "protectedSettings"] {
            assert!(is_secret_like_key(key), "{key}");
        }
        for key in ["sshPublicKey", "keyVaultUri", "secretName", "endpoint"] {
            assert!(!is_secret_like_key(key), "{key}");
        }
    }
}
