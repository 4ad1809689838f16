//! Unkeyed digests for public values, and keyed fingerprints for secrets.

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// Defines a newtype for the text of a hash, which serializes as that text.
macro_rules! define_hash_text {
    ($(#[$documentation:meta])* $name:ident) => {
        $(#[$documentation])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Wraps `text` that was computed earlier and stored. It is not validated.
            pub fn from_stored(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            /// The stored form.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl From<$name> for String {
            fn from(hash: $name) -> Self {
                hash.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

define_hash_text! {
    /// An unkeyed hash of a value that is not secret, as 16 hexadecimal digits.
    Digest
}

define_hash_text! {
    /// A keyed hash that reveals nothing about its input, as `KEY_ID:MAC`.
    Fingerprint
}

/// Hashes the JSON of `value`. The result is the same in every release. Never pass a secret.
pub fn compute_hash(value: &(impl Serialize + ?Sized)) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&to_json_bytes(value))
}

/// Returns [`compute_hash`] of `value` in the form that is stored. Never pass a secret.
pub fn compute_digest(value: &(impl Serialize + ?Sized)) -> Digest {
    Digest(format!("{:016x}", compute_hash(value)))
}

fn to_json_bytes(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    // Serializing fails only for a map with keys that are not strings, which JSON data never has.
    serde_json::to_vec(value).unwrap_or_default()
}

/// An HMAC key, generated at run time, that prevents guessing a secret from its [`Fingerprint`].
#[derive(Clone)]
pub struct FingerprintKey {
    mac: Hmac<Sha256>,
    key_id: String,
}

impl FingerprintKey {
    /// The size of a key in bytes.
    pub const LENGTH: usize = 64;

    /// Creates a key from `bytes`, which must be random.
    pub fn new(bytes: &[u8; Self::LENGTH]) -> Self {
        let mut key = Self { mac: Hmac::new(bytes.into()), key_id: String::new() };
        key.key_id =
            key.compute_mac("name")[..3].iter().map(|byte| format!("{byte:02x}")).collect();
        key
    }

    /// Computes the fingerprint of the JSON of `value`.
    ///
    /// Include the object's identity in `value`, so that equal secrets get different fingerprints.
    pub fn compute_fingerprint(&self, value: &(impl Serialize + ?Sized)) -> Fingerprint {
        let mac = BASE64_URL_SAFE_NO_PAD.encode(&self.compute_mac(value)[..15]);
        Fingerprint(format!("{}:{mac}", self.key_id))
    }

    /// Whether `fingerprint` has this key's id. If not, it cannot be compared with any value.
    pub fn is_signer_of(&self, fingerprint: impl AsRef<str>) -> bool {
        fingerprint.as_ref().split_once(':').is_some_and(|(key_id, _)| key_id == self.key_id)
    }

    fn compute_mac(&self, value: &(impl Serialize + ?Sized)) -> [u8; 32] {
        self.mac.clone().chain_update(to_json_bytes(value)).finalize().into_bytes().into()
    }
}

impl fmt::Debug for FingerprintKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "FingerprintKey({})", self.key_id)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Fails if any dependency enables serde_json's `preserve_order`.
    #[test]
    fn key_order_does_not_change_a_digest() {
        assert_eq!(
            compute_digest(&json!({"a": 1, "b": 2})),
            compute_digest(&json!({"b": 2, "a": 1}))
        );
    }

    #[test]
    fn fingerprint_depends_on_its_key_and_contains_the_key_id() {
        let (key, other_key) = (FingerprintKey::new(&[1; 64]), FingerprintKey::new(&[2; 64]));
        let fingerprint = key.compute_fingerprint("password");
        assert!(key.is_signer_of(&fingerprint) && !other_key.is_signer_of(&fingerprint));
        assert_ne!(fingerprint.0[7..], other_key.compute_fingerprint("password").0[7..]);
        assert_ne!(fingerprint, key.compute_fingerprint("Password"));
    }
}
