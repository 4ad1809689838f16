//! The trait and the serialization rules that all blocks share.

/// One controller's part of `status.armature`.
pub trait Block: serde::Serialize + serde::de::DeserializeOwned {
    /// The block's key in `status.armature`.
    const NAME: &'static str;
}

/// The key of `annotation-syncer`'s block, whose type no other controller reads.
pub const ANNOTATED_BLOCK_NAME: &str = "annotated";

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Serializes an absent digest or fingerprint as the empty string, and the reverse.
pub(super) mod empty_as_none {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: AsRef<str>, S: Serializer>(
        hash: &Option<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(hash.as_ref().map_or_default(T::as_ref))
    }

    pub fn deserialize<'de, T: AsRef<str> + Deserialize<'de>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<T>, D::Error> {
        Ok(Option::<T>::deserialize(deserializer)?.filter(|hash| !hash.as_ref().is_empty()))
    }
}
