//! Parses resource ids, which ARM compares case-insensitively.

pub const RESOURCE_GROUP_TYPE: &str = "Microsoft.Resources/resourceGroups";
pub const SUBSCRIPTION_TYPE: &str = "Microsoft.Resources/subscriptions";

/// The id of a resource, a resource group or a subscription.
#[derive(Clone, Debug)]
pub struct ResourceId {
    /// The id with its names in their original case.
    pub text: String,
    /// `text` in lower case, for comparisons and lookups.
    pub key: String,
    /// The full resource type, for example `Microsoft.Network/virtualNetworks/subnets`.
    pub arm_type: String,
    /// The length of the parent's id, which is a prefix of this one.
    parent_len: usize,
    /// Whether the parent is a resource of the same provider, as opposed to a scope.
    pub is_nested: bool,
}

impl ResourceId {
    pub fn parse(path: &str) -> Option<Self> {
        let mut segments = path.split('/').filter(|segment| !segment.is_empty());
        let mut text = String::new();
        let mut arm_type = String::new();
        let mut parent_len = 0;
        let mut is_nested = false;
        while let Some(first_segment) = segments.next() {
            let second_segment = segments.next()?;
            parent_len = text.len();
            is_nested = false;
            match (first_segment.to_ascii_lowercase().as_str(), arm_type.as_str()) {
                ("subscriptions", "") => {
                    arm_type = SUBSCRIPTION_TYPE.into();
                    text = format!("/subscriptions/{second_segment}");
                }
                ("resourcegroups", SUBSCRIPTION_TYPE) => {
                    arm_type = RESOURCE_GROUP_TYPE.into();
                    text += &format!("/resourceGroups/{second_segment}");
                }
                ("providers", _) => {
                    let (collection, name) = (segments.next()?, segments.next()?);
                    arm_type = format!("{second_segment}/{collection}");
                    text += &format!("/providers/{second_segment}/{collection}/{name}");
                }
                (_, "" | SUBSCRIPTION_TYPE | RESOURCE_GROUP_TYPE) => return None,
                _ => {
                    is_nested = true;
                    arm_type += &format!("/{first_segment}");
                    text += &format!("/{first_segment}/{second_segment}");
                }
            }
        }
        (!text.is_empty()).then(|| Self {
            key: text.to_lowercase(),
            text,
            arm_type,
            parent_len,
            is_nested,
        })
    }

    /// Returns the parent resource or scope, or `None` for a tenant-level resource.
    pub fn parent(&self) -> Option<Self> {
        Self::parse(self.text.get(..self.parent_len)?)
    }

    /// Iterates over the ancestors, starting with the parent.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// Appends `relative_path`, which is a collection and a name, for example `subnets/a`.
    pub fn child(&self, relative_path: &str) -> Option<Self> {
        Self::parse(&format!("{}/{relative_path}", self.text))
    }

    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.arm_type.split('/').next().unwrap_or_default()
    }

    pub fn subscription(&self) -> Option<&str> {
        parse_subscription_id(&self.text)
    }

    pub fn resource_group(&self) -> Option<&str> {
        let mut segments = self.text.split('/').skip(3);
        (segments.next()? == "resourceGroups").then(|| segments.next())?
    }

    /// Whether this is a subscription or a provider's location: a scope that needs no PUT.
    pub fn always_exists(&self) -> bool {
        self.has_type(SUBSCRIPTION_TYPE)
            || (!self.is_nested
                && self.resource_group().is_none()
                && self.arm_type.to_lowercase().ends_with("/locations"))
    }

    pub fn has_type(&self, arm_type: &str) -> bool {
        self.arm_type.eq_ignore_ascii_case(arm_type)
    }
}

pub fn parse_subscription_id(path: &str) -> Option<&str> {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    segments.next()?.eq_ignore_ascii_case("subscriptions").then(|| segments.next())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extension_resource_has_own_type_and_scope_as_parent() {
        let id = ResourceId::parse(
            "//Subscriptions/s/resourcegroups/G/providers/A.B/x/1/y/2/providers/C.D/z/Ü",
        )
        .unwrap();
        assert_eq!(
            id.key,
            "/subscriptions/s/resourcegroups/g/providers/a.b/x/1/y/2/providers/c.d/z/ü"
        );
        assert_eq!(
            (id.arm_type.as_str(), id.name(), id.resource_group(), id.is_nested),
            ("C.D/z", "Ü", Some("G"), false)
        );
        let types: Vec<_> = id.ancestors().map(|ancestor| ancestor.arm_type).collect();
        assert_eq!(types, ["A.B/x/y", "A.B/x", RESOURCE_GROUP_TYPE, SUBSCRIPTION_TYPE]);
    }

    #[test]
    fn collection_paths_and_unknown_roots_do_not_parse() {
        for path in [
            "",
            "/",
            "/a/b",
            "/subscriptions",
            "/subscriptions/s/providers/A.B",
            "/providers/A.B/x",
        ] {
            assert!(ResourceId::parse(path).is_none(), "{path}");
        }
    }
}
