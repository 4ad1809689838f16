//! ARM resource ids.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Real ids are shorter than 1,000 characters.
const MAX_LENGTH: usize = 2048;

/// The id of a subscription, a resource group or a resource.
///
/// It preserves letter case and compares case-insensitively, as ARM does. No segment is empty, `.`
/// or `..`, so an id whose segments are percent-encoded always addresses the resource that it names.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ArmId(String);

/// Why a string is not an [`ArmId`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidArmId {
    /// The id exceeds the length limit.
    #[error("an ARM id has at most {MAX_LENGTH} characters")]
    TooLong,
    /// This segment could change which resource a URL addresses.
    #[error(
        "{0:?} cannot be part of an ARM id: a name is not empty, `.` or `..`, and has no `/`, `\\` or control character"
    )]
    Segment(String),
    /// This text does not have the structure of an id.
    #[error(
        "{0:?} is not an ARM id; write /subscriptions/ID[/resourceGroups/NAME][/providers/NAMESPACE/TYPE/NAME[/TYPE/NAME...]]"
    )]
    Malformed(String),
}

/// One level of an id's hierarchy: a subscription, a resource group, or a type and a name.
#[derive(Clone, Copy)]
struct Level<'a> {
    /// Set if the level starts with `/providers/NAMESPACE`.
    provider: Option<&'a str>,
    collection: &'a str,
    name: &'a str,
    /// The length of the id that ends with this level.
    end: usize,
}

impl ArmId {
    /// Returns the id of the subscription whose GUID is `subscription`.
    pub fn from_subscription(subscription: &str) -> Result<Self, InvalidArmId> {
        format!("/subscriptions/{}", validate_segment(subscription)?).parse()
    }

    /// Returns the id of the resource group `name` in `subscription`.
    pub fn from_resource_group(subscription: &str, name: &str) -> Result<Self, InvalidArmId> {
        Self::from_subscription(subscription)?.join_child("resourceGroups", name)
    }

    /// Returns the id of a resource of the provider `namespace`, in `scope` or else in the tenant.
    pub fn from_scope(
        scope: Option<&Self>,
        namespace: &str,
        collection: &str,
        name: &str,
    ) -> Result<Self, InvalidArmId> {
        let scope = scope.map_or_default(Self::as_str);
        format!(
            "{scope}/providers/{}/{}/{}",
            validate_segment(namespace)?,
            validate_segment(collection)?,
            validate_segment(name)?
        )
        .parse()
    }

    /// Returns the id of the child resource `collection`/`name`, of the same provider.
    pub fn join_child(&self, collection: &str, name: &str) -> Result<Self, InvalidArmId> {
        format!("{self}/{}/{}", validate_segment(collection)?, validate_segment(name)?).parse()
    }

    /// The id in its original letter case, without a trailing slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the id in lower case, so that equal ids are equal strings.
    pub fn to_normalized_string(&self) -> String {
        self.normalized_chars().collect()
    }

    /// The parts between slashes, not percent-encoded.
    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').skip(1)
    }

    /// The last segment.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The subscription, or `None` for a tenant-level resource.
    pub fn subscription_id(&self) -> Option<&str> {
        self.levels().next().filter(|level| level.provider.is_none()).map(|level| level.name)
    }

    /// The resource group, or `None` for a resource outside any.
    pub fn resource_group_name(&self) -> Option<&str> {
        self.levels().take_while(|level| level.provider.is_none()).nth(1).map(|level| level.name)
    }

    /// Whether this is the id of a resource group itself.
    pub fn is_resource_group(&self) -> bool {
        self.resource_group_name().is_some() && self.levels().count() == 2
    }

    /// The namespace of the provider that serves the resource, such as `Microsoft.Network`.
    pub fn provider(&self) -> &str {
        self.levels().filter_map(|level| level.provider).last().unwrap_or("Microsoft.Resources")
    }

    /// The full type, such as `Microsoft.Network/virtualNetworks/subnets`.
    pub fn resource_type(&self) -> String {
        let mut nested: Option<String> = None;
        let mut container = "";
        for level in self.levels() {
            match (level.provider, &mut nested) {
                (Some(provider), _) => nested = Some(format!("{provider}/{}", level.collection)),
                (None, Some(path)) => path.extend(["/", level.collection]),
                (None, None) => container = level.collection,
            }
        }
        nested.unwrap_or_else(|| format!("Microsoft.Resources/{container}"))
    }

    /// Every scope whose deletion also deletes this resource, outermost first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.levels()
            .filter(|level| level.end < self.0.len())
            .map(|level| self.truncate_to_level(level))
    }

    /// The innermost ancestor.
    pub fn parent(&self) -> Option<Self> {
        self.ancestors().last()
    }

    /// The outermost provider resource in this id. For a subscription or a group, the id itself.
    pub fn top_level(&self) -> Self {
        self.levels()
            .find(|level| level.provider.is_some())
            .map_or_else(|| self.clone(), |level| self.truncate_to_level(level))
    }

    /// Whether `other` is this resource or one of its descendants.
    pub fn contains(&self, other: &Self) -> bool {
        let mut rest = other.normalized_chars();
        self.normalized_chars().all(|character| rest.next() == Some(character))
            && matches!(rest.next(), None | Some('/'))
    }

    fn truncate_to_level(&self, level: Level) -> Self {
        Self(self.0[..level.end].to_owned())
    }

    fn normalized_chars(&self) -> impl Iterator<Item = char> {
        self.0.chars().map(fold_case)
    }

    fn levels(&self) -> impl Iterator<Item = Level<'_>> {
        let mut segments = self.segments();
        let mut end = 0;
        std::iter::from_fn(move || {
            let mut next_segment = || segments.next().inspect(|segment| end += 1 + segment.len());
            let (first, second) = (next_segment()?, next_segment()?);
            let (provider, collection, name) = if first.eq_ignore_ascii_case("providers") {
                (Some(second), next_segment()?, next_segment()?)
            } else {
                (None, first, second)
            };
            Some(Level { provider, collection, name, end })
        })
    }

    fn is_well_formed(&self) -> bool {
        let mut containers = ["subscriptions", "resourceGroups"].into_iter();
        let mut outside_providers = self.levels().take_while(|level| level.provider.is_none());
        outside_providers.all(|level| {
            containers.next().is_some_and(|name| name.eq_ignore_ascii_case(level.collection))
        }) && self.levels().last().is_some_and(|level| level.end == self.0.len())
    }
}

/// Returns the lower case of `letter` only if the mapping is reversible. The Kelvin sign maps to
/// `k`, and treating them as equal would put another resource group inside an allowed scope.
fn fold_case(letter: char) -> char {
    if letter.is_ascii() {
        return letter.to_ascii_lowercase();
    }
    letter.to_lowercase().find(|lower| lower.to_uppercase().eq([letter])).unwrap_or(letter)
}

fn validate_segment(text: &str) -> Result<&str, InvalidArmId> {
    let is_unsafe = |character: char| matches!(character, '/' | '\\') || character.is_control();
    if matches!(text.trim(), "" | "." | "..") || text.contains(is_unsafe) {
        return Err(InvalidArmId::Segment(text.chars().take(100).collect()));
    }
    Ok(text)
}

impl FromStr for ArmId {
    type Err = InvalidArmId;

    fn from_str(text: &str) -> Result<Self, InvalidArmId> {
        if text.len() > MAX_LENGTH {
            return Err(InvalidArmId::TooLong);
        }
        let id = Self(text.trim_end_matches('/').to_owned());
        if !text.starts_with('/') || !id.is_well_formed() {
            return Err(InvalidArmId::Malformed(text.to_owned()));
        }
        id.segments().try_for_each(|text| validate_segment(text).map(drop))?;
        Ok(id)
    }
}

impl TryFrom<String> for ArmId {
    type Error = InvalidArmId;

    fn try_from(text: String) -> Result<Self, InvalidArmId> {
        text.parse()
    }
}

impl From<ArmId> for String {
    fn from(id: ArmId) -> Self {
        id.0
    }
}

impl fmt::Display for ArmId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl PartialEq for ArmId {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.normalized_chars().eq(other.normalized_chars())
    }
}

impl Eq for ArmId {}

impl Hash for ArmId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_normalized_string().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VNET: &str =
        "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v";

    fn parse_id(text: &str) -> ArmId {
        text.parse().unwrap()
    }

    #[test]
    fn extension_resource_on_a_child_reports_its_parts() {
        let subnet = parse_id(VNET).join_child("subnets", "providers").unwrap();
        let role =
            ArmId::from_scope(Some(&subnet), "Microsoft.Authorization", "roleAssignments", "r")
                .unwrap();
        assert_eq!(subnet.resource_type(), "Microsoft.Network/virtualNetworks/subnets");
        assert_eq!(role.resource_type(), "Microsoft.Authorization/roleAssignments");
        assert_eq!(
            (role.subscription_id(), role.resource_group_name(), role.name()),
            (Some("s"), Some("g"), "r")
        );
        assert_eq!(
            (role.top_level(), role.parent(), role.ancestors().count()),
            (parse_id(VNET), Some(subnet), 4)
        );
    }

    #[test]
    fn resource_groups_and_tenant_resources_are_distinguished() {
        let group = ArmId::from_resource_group("s", "g").unwrap();
        assert!(group.is_resource_group() && !parse_id(VNET).is_resource_group());
        assert_eq!(group.resource_type(), "Microsoft.Resources/resourceGroups");
        let alias = parse_id("/providers/Microsoft.Subscription/aliases/a");
        assert_eq!(
            (alias.subscription_id(), alias.resource_group_name(), alias.parent()),
            (None, None, None)
        );
    }

    #[test]
    fn equality_ignores_case_and_a_trailing_slash() {
        assert_eq!(parse_id(&format!("{}/", VNET.to_uppercase())), parse_id(VNET));
        assert!(parse_id("/subscriptions/S/resourcegroups/G").contains(&parse_id(VNET)));
        assert!(!parse_id(VNET).contains(&parse_id(&format!("{VNET}2"))));
    }

    #[test]
    fn malformed_ids_are_rejected() {
        for text in [
            "",
            "/",
            "subscriptions/s",
            "/subscriptions",
            "/resourceGroups/g",
            "/subscriptions/s/a/b",
            "/subscriptions//resourceGroups/g",
        ] {
            assert!(text.parse::<ArmId>().is_err(), "{text}");
        }
        for suffix in
            ["/subnets", "/../x", "/subnets/..", "/providers/Microsoft.Sql", "/subnets/a\nb"]
        {
            assert!(format!("{VNET}{suffix}").parse::<ArmId>().is_err(), "{suffix}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn child_name_is_rejected_or_is_one_segment(name in r"[a-cİß./\\?#% ]{0,6}") {
            if let Ok(child) = parse_id(VNET).join_child("subnets", &name) {
                prop_assert_eq!(child.name(), name);
                prop_assert_eq!(child.parent(), Some(parse_id(VNET)));
            }
        }

        #[test]
        fn parsed_id_is_contained_in_its_ancestors(text in "(/(subscriptions|resourceGroups|providers|é|x|)){0,9}") {
            if let Ok(parsed) = text.parse::<ArmId>() {
                prop_assert!(parsed.ancestors().all(|ancestor| parse_id(ancestor.as_str()).contains(&parsed)));
            }
        }
    }
}
