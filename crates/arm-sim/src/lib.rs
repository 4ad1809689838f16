//! A simulator of Azure Resource Manager and its token endpoint.
//!
//! ```
//! use arm_sim::{Fault, Match, Sim, group_id};
//!
//! let sim = Sim::start()?;
//! sim.seed(&group_id("shop"), serde_json::json!({"location": "westeurope"}))?;
//! sim.inject(Fault::error(Match::put("*/storageAccounts/*"), 409, "Conflict", "Not now.").once());
//! // Run the program under test with `sim.env()`, and then:
//! assert_eq!(sim.count(Match::delete("*")), 0);
//! # Ok::<(), arm_sim::Error>(())
//! ```
//!
//! [`Sim`] starts an HTTPS server (`server`) and shares its in-memory state with it (`state`).
//! The server logs each request (`log`), applies the matching faults (`faults`), authenticates
//! and throttles it (`entra`, `throttle`), and passes it to [`Cloud`], which applies the behavior
//! of the resource type (`kinds`). Requests under `/_sim/` configure and inspect the same state.
//!
//! The crate shares no code with the controllers, so that a bug in them is not duplicated here.

mod cloud;
mod entra;
mod error;
mod faults;
mod id;
mod kinds;
mod log;
mod matching;
mod message;
mod pointer;
mod request;
mod server;
mod settings;
mod sim;
mod state;
mod throttle;

pub use cloud::{Cloud, Quirk};
pub use entra::Credential;
pub use error::Error;
pub use faults::Fault;
pub use kinds::Respelling;
pub use matching::Match;
pub use request::{Outcome, Request};
pub use server::tls::Identity;
pub use settings::{Settings, Style};
pub use sim::{Injected, Sim};
pub use throttle::{Bucket, Throttle};

/// The subscription id in [`Sim::env`]. Any other subscription id is also accepted.
pub const SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";
/// The tenant id of every identity.
pub const TENANT: &str = "11111111-1111-1111-1111-111111111111";
/// The client id in [`Sim::env`], and of the system-assigned managed identity.
pub const CLIENT: &str = "22222222-2222-2222-2222-222222222222";

/// Returns the id of the resource group named `group` in [`SUBSCRIPTION`].
pub fn group_id(group: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}")
}

/// Returns the id of a resource in `group`. `path` is the part after `/providers/`, for example
/// `Microsoft.Storage/storageAccounts/logs`.
pub fn resource_id(group: &str, path: &str) -> String {
    format!("{}/providers/{path}", group_id(group))
}
