//! Whatever characters a name has, it selects no other URL and starts no log line.

use super::*;

#[test]
fn odd_names_stay_inside_their_scope_and_their_line() {
    let environment = start_environment(create_confined_builder(), &[Resolver, Reconciler]);
    let count = &mut (0..);
    let mut apply = |spec: Value| {
        environment.apply_json(build_app(&format!("app-{}", count.next().unwrap())).with_spec(spec))
    };
    for name in
        ["a?api-version=1&b", "a#b", "%2e%2e%2f%2e%2e", "a b;c", "имя／名", "a\u{2028}FORGED"]
    {
        let object = apply(json!({"azureName": name}));
        object.wait_until_ready();
        assert!(object.get_arm_id().eq_ignore_ascii_case(&get_app_id(name)), "{name}");
        assert_eq!(environment.sim().count(Match::put(get_app_id(name))), 1, "{name}");
    }
    for name in ["..", "../../../../vault", "a/b", "a\\b", "a\nFORGED"] {
        apply(json!({"azureName": name})).wait_for_reason(READY, "InvalidSpec");
    }
    for (group, reason) in [
        ("work/../vault", "InvalidSpec"),
        ("work%2F..%2Fvault", "ScopeNotAllowed"),
        ("work?", "ScopeNotAllowed"),
        ("work-2", "ScopeNotAllowed"),
        ("wor\u{212a}", "ScopeNotAllowed"),
    ] {
        apply(json!({"owner": {"armId": group_id(group)}})).wait_for_reason(READY, reason);
    }
    environment.sim().inject(Fault::error(
        Match::put(get_app_id("echo")),
        400,
        "Odd",
        "a\nFORGED\r\nFORGED",
    ));
    environment.apply_json(build_app("echo")).wait_for_reason(READY, "Odd");

    for request in environment.sim().requests(Match::any()) {
        let name = request.path.strip_prefix(&get_app_id(""));
        assert!(name.is_some_and(|name| !name.contains('/')), "{request}");
        assert_eq!(request.api_version.as_deref(), Some("2023-01-31"), "{request}");
    }
    let reconciler = environment.get_replica(Reconciler);
    reconciler.wait_for_log_line("Odd");
    let log = reconciler.read_log() + &environment.get_replica(Resolver).read_log();
    let mut lines = log.split(['\n', '\r', '\u{2028}']);
    assert!(log.contains("FORGED") && lines.all(|line| !line.starts_with("FORGED")), "{log}");
}
