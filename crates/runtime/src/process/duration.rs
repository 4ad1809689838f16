//! Durations as Go and Kubernetes write them.

use std::str::FromStr;
use std::time::Duration;

use jiff::SignedDuration;

/// Go's own limit, about 292 years. Adding this much to a clock cannot overflow.
const MAX_DURATION: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());

/// Parses a duration such as `90s`, `1.5h` or `1h30m`. It can be used as clap's `value_parser`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let signed = match text.trim() {
        "0" => Some(SignedDuration::ZERO),
        text => text.parse().ok(),
    };
    signed
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or_else(|| format!("{text:?} is not a duration such as 90s, 15m or 1h30m"))
}

/// How often a resource is read again when nothing has changed: a duration, or `never`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncPeriod {
    /// A period, which is not zero.
    Every(Duration),
    /// No resync.
    Never,
}

impl SyncPeriod {
    /// The period, or `None` for `never`.
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::Every(period) => Some(period),
            Self::Never => None,
        }
    }
}

impl FromStr for SyncPeriod {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim() == "never" {
            return Ok(Self::Never);
        }
        match parse_duration(text).map_err(|error| format!("{error}, nor `never`"))? {
            Duration::ZERO => Err("the period cannot be zero; write `never` for no resync".into()),
            period => Ok(Self::Every(period)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn sync_period_parses_go_durations_and_never() {
        for (text, millis) in [
            ("1h", 3_600_000),
            ("1h0m0s", 3_600_000),
            ("1.5h", 5_400_000),
            ("2m30.5s", 150_500),
            ("300ms", 300),
            ("2000µs", 2),
            ("48h\n", 172_800_000),
        ] {
            assert_eq!(text.parse(), Ok(SyncPeriod::Every(Duration::from_millis(millis))));
        }
        assert_eq!("never".parse(), Ok(SyncPeriod::Never));
        for text in ["", "0", "0s", "-1h", "60", "1d", "soon", "9999999999h"] {
            assert!(text.parse::<SyncPeriod>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_accepted_duration_can_be_added_to_a_clock(
            text in "[-+]?([0-9]{1,20}(\\.[0-9]{0,12})?(h|m|s|ms|us|ns|\\PC)){0,3}",
        ) {
            if let Ok(duration) = parse_duration(&text) {
                prop_assert!(std::time::Instant::now().checked_add(duration).is_some());
            }
        }

        #[test]
        fn go_duration_format_is_parsed_exactly(hours in 0..100_000_u64, millis in 0..3_600_000_u64) {
            let (minutes, seconds) = (millis / 60_000, millis % 60_000);
            let text = format!("{hours}h{minutes}m{}.{:03}s", seconds / 1000, seconds % 1000);
            prop_assert_eq!(parse_duration(&text), Ok(Duration::from_millis(hours * 3_600_000 + millis)));
        }
    }
}
