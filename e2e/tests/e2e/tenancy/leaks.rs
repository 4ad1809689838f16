//! A secret that Azure echoes, in any encoding. The environment searches for it everywhere when it
//! ends.

use arm_sim::Style;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

#[test]
fn a_secret_in_an_encoded_error_or_a_failing_poll_reaches_no_status_log_or_command() {
    let environment = start_environment(TestEnvironment::builder(), &[Resolver, Reconciler]);
    let (sim, password) =
        (environment.sim(), format!("<&>{}", environment.track_secret("echoed-password-4711")));
    let secret = fixtures::secret("login", &[("password", &password)]);
    environment.apply_json(secret.clone());
    let encoded =
        ["", "a", "ab"].map(|start| BASE64_STANDARD.encode(format!("{start}{password};")));
    let escaped = [r"\u003C\u0026\u003E", "%3C%26%3E", "&lt;&amp;&gt;"]
        .map(|start| password.replace("<&>", start));
    let echo = [encoded, escaped].concat().join(" ");

    let rejection = sim.inject(Fault::error(Match::put("*"), 400, "Refused", &echo));
    let object = environment.apply_json(build_server("db", "login"));
    assert_eq!(object.wait_for_reason(READY, "Refused").message.matches("<redacted>").count(), 6);
    let file = environment
        .write_file("db.yaml", &format!("{}\n---\n{}", secret.0, build_server("db", "login").0));
    assert!(environment.run_armature(&["tree"]).stdout.contains("Refused"));
    for command in ["render", "plan"] {
        let output = environment.run_armature(&[command, "-f", &file]);
        assert!(output.stdout.contains("administratorLoginPassword"), "{output:?}");
    }

    sim.configure(|settings| settings.style = Some(Style::AsyncOperation));
    sim.inject(Fault::error(Match::polls(), 500, "PollFailed", &echo));
    rejection.clear();
    object.annotate(REFRESH, "now");
    assert_eq!(
        object.wait_for_reason(READY, "PollFailed").message.matches("<redacted>").count(),
        6
    );
}
