//! ASO's syntax for selecting kinds.

use wildmatch::WildMatch;

use crate::unsupported;

/// Why a CRD pattern is rejected. Each variant contains the glob that caused it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPattern {
    #[error(
        "{0:?} matches no kind; write GROUP/KIND, such as storage.azure.com/StorageAccount or network.azure.com/*, with `;` between patterns"
    )]
    /// The glob matches no known kind.
    NoMatch(String),
    /// The glob matches only [unsupported kinds](crate::unsupported).
    #[error("{0:?} matches only kinds that are not supported: {explanation}", explanation = unsupported::EXPLANATION)]
    Unsupported(String),
}

pub(super) struct Pattern(Vec<Glob>);

struct Glob {
    text: String,
    matcher: WildMatch,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let globs = text.split(';').map(str::trim).filter(|glob| !glob.is_empty());
        let parse_glob =
            |text: &str| Glob { text: text.into(), matcher: WildMatch::new_case_insensitive(text) };
        Self(globs.map(parse_glob).collect())
    }

    pub fn matches(&self, group: &str, kind: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(group, kind))
    }

    /// Rejects a glob that matches none of `names`, because it is probably misspelled.
    pub fn check_every_glob_matches<'a>(
        &self,
        names: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    ) -> Result<(), InvalidPattern> {
        let is_unmatched =
            |glob: &&Glob| !names.clone().any(|(group, kind)| glob.matches(group, kind));
        let Some(glob) = self.0.iter().find(is_unmatched) else { return Ok(()) };
        if unsupported::KINDS.iter().any(|(group, kind)| glob.matches(group, kind)) {
            Err(InvalidPattern::Unsupported(glob.text.clone()))
        } else {
            Err(InvalidPattern::NoMatch(glob.text.clone()))
        }
    }
}

impl Glob {
    fn matches(&self, group: &str, kind: &str) -> bool {
        self.matcher.matches(&format!("{group}/{kind}"))
    }
}
