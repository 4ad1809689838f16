//! Flags and environment variables.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use clap::builder::BoolishValueParser;
use tracing_subscriber::filter::Targets;

/// The probe, metrics and log flags that every controller has.
#[derive(Clone, Debug, clap::Args)]
pub struct ProcessArgs {
    /// Where to serve /healthz and /readyz: HOST:PORT, :PORT, or 0 for nowhere
    #[arg(long, env = "ARMATURE_HEALTH_ADDR", default_value = "0", value_name = "ADDRESS")]
    pub(super) health_addr: ListenAddress,
    /// Where to serve /metrics: HOST:PORT, :PORT, or 0 for nowhere
    #[arg(long, env = "ARMATURE_METRICS_ADDR", default_value = "0", value_name = "ADDRESS")]
    pub(super) metrics_addr: ListenAddress,
    /// Log one JSON object a line
    #[arg(long, env = "ARMATURE_JSON_LOGGING", value_parser = BoolishValueParser::new())]
    pub(super) json_logging: bool,
    /// What to log: a level, or a list such as info,armature_arm=debug
    #[arg(long, env = "ARMATURE_LOG", default_value = "info", value_name = "FILTER")]
    pub(super) log: Targets,
}

/// Reads the command line and the environment, or exits with a usage message.
///
/// An empty variable counts as unset, since charts write one for each value left blank. `--help`
/// shows no variable's value.
pub fn parse_args<Args: clap::Parser>() -> Args {
    let mut command = Args::command().mut_args(|arg| {
        let is_empty =
            arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
        if is_empty { arg.env(None) } else { arg.hide_env_values(true) }
    });
    Args::from_arg_matches(&command.get_matches_mut())
        .unwrap_or_else(|error| error.format(&mut command).exit())
}

/// The addresses to try, in order. With none, nothing is served.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ListenAddress(pub Vec<SocketAddr>);

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(match text.strip_prefix(':').map(str::parse::<u16>) {
            _ if text == "0" => Vec::new(),
            // The first serves both IP families, on a host that has IPv6.
            Some(Ok(port)) => {
                vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]
            }
            _ => text
                .to_socket_addrs()
                .map_err(|error| format!("{error}; write HOST:PORT, :PORT or 0"))?
                .collect(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listen_address_is_zero_or_a_port_or_a_host_and_port() {
        let parse_addresses = |text: &str| {
            let parsed: ListenAddress = text.parse()?;
            Ok::<_, String>(parsed.0.iter().map(ToString::to_string).collect::<Vec<_>>())
        };
        assert!(parse_addresses("0").unwrap().is_empty());
        assert_eq!(parse_addresses(":8081").unwrap(), ["[::]:8081", "0.0.0.0:8081"]);
        assert_eq!(parse_addresses("127.0.0.1:9").unwrap(), ["127.0.0.1:9"]);
        assert!(parse_addresses("8081").unwrap_err().contains("write HOST:PORT"));
    }
}
