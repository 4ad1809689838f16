//! `BadRequest` has the slowest retry class, unless a kind's rules classify it as transient.

use armature_api::{ArmId, RetryClass};

use super::load_cases;
use crate::list_all_versions;

#[test]
#[ignore = "needs the corpus"]
fn every_bad_request_that_later_succeeded_unchanged_has_a_retry_rule() {
    let mut transient_count = 0;
    for case in load_cases() {
        let exchanges = case.load_exchanges();
        for (line, failed) in
            exchanges.iter().enumerate().filter(|(_, exchange)| exchange.status >= 400)
        {
            let error = failed.response_body.get("error").unwrap_or(&failed.response_body);
            let succeeded_unchanged = exchanges[line..].iter().any(|later| {
                (&later.method, &later.url, &later.request_body)
                    == (&failed.method, &failed.url, &failed.request_body)
                    && later.status < 300
            });
            if error["code"] != "BadRequest" || failed.method != "PUT" || !succeeded_unchanged {
                continue;
            }
            let arm_type =
                failed.path_and_api_version().0.parse::<ArmId>().unwrap().resource_type();
            let version = list_all_versions()
                .find(|version| version.arm_type.eq_ignore_ascii_case(&arm_type));
            let message = error["message"].as_str().unwrap();
            let retry_class = version.unwrap().rules().classify_error("BadRequest", message);
            assert_eq!(
                retry_class,
                Some(RetryClass::Slow),
                "{}:{line}: {arm_type}: {message}",
                case.case
            );
            transient_count += 1;
        }
    }
    println!("{transient_count} transient errors");
    assert!(transient_count > 0);
}
