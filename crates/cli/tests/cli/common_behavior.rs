//! Behavior that printed commands share.

use arm_sim::{Fault, Match, Sim, group_id};
use serde_json::json;

use crate::process::{build_command, build_sim_command, format_manifest, run_with_stdin};

#[test]
fn every_command_has_examples_and_shell_completion() {
    let help = run_with_stdin(&mut build_command(&["--help"]), "").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names = Vec::from_iter(names.filter(|name| *name != "help"));
    assert!(names.contains(&"plan"));
    let script = run_with_stdin(&mut build_command(&["completion", "bash"]), "");
    for name in names {
        run_with_stdin(&mut build_command(&[name, "--help"]), "")
            .assert_output(0, &["Examples:", "armature "]);
        script.assert_output(0, &[&format!("armature,{name})")]);
    }
}

#[test]
fn a_usage_error_exits_1_and_not_2() {
    run_with_stdin(&mut build_command(&["plan", "-f", "-", "--prune"]), "")
        .assert_output(1, &["--all"]);
}

#[test]
fn color_follows_the_environment_variables() {
    let is_colored = |variables: &[(&str, &str)]| {
        let output = run_with_stdin(
            build_command(&["validate", "-f", "-"]).envs(variables.iter().copied()),
            "- a",
        );
        output.stdout.contains('\u{1b}')
    };
    assert!(is_colored(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_colored(&[]) && !is_colored(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn help_shows_no_secret_from_the_environment() {
    for command in ["plan", "import"] {
        let names = ["SECRET", "CERTIFICATE", "CERTIFICATE_PASSWORD"];
        let variables = names.map(|name| (format!("AZURE_CLIENT_{name}"), "hunter2"));
        let help = run_with_stdin(build_command(&[command, "--help"]).envs(variables), "").stdout;
        assert!(help.contains("AZURE_CLIENT_SECRET") && !help.contains("hunter2"), "{help}");
    }
}

#[test]
fn control_characters_from_files_and_azure_are_escaped() {
    let control_characters = ['\r', '\u{1b}', '\u{7f}', '\u{85}', '\u{9b}', '\u{2028}', '\u{202e}'];
    let mut texts = Vec::from_iter(control_characters.map(|character| format!("x{character}mark")));
    texts.push("mark\nforged".to_owned());
    let tags = serde_json::Map::from_iter(texts.iter().map(|text| (text.clone(), json!(text))));
    let (sim, id, text) = (Sim::start().unwrap(), group_id("shop"), texts.concat());
    sim.seed(&id, json!({"location": "westus", "tags": tags})).unwrap();
    let format_group = |name: &str, spec| {
        let json = format_manifest("resources/v1api20200601", "ResourceGroup", name, spec);
        let escape = |character: char| {
            if control_characters.contains(&character) {
                format!("\\u{:04x}", u32::from(character))
            } else {
                character.into()
            }
        };
        json.chars().map(escape).collect::<String>()
    };
    let assert_escaped = |arguments: &[&str], formats: &[&str], input: &str| {
        for format in formats {
            let output =
                run_with_stdin(build_sim_command(&sim, arguments).args(["-o", format]), input);
            let printed = output.stdout + &output.stderr;
            assert!(
                printed.contains("mark") && !printed.contains(control_characters),
                "{arguments:?} {format}: {printed:?}"
            );
            assert!(
                !printed.lines().any(|line| line.trim_start().starts_with("forged")),
                "{printed}"
            );
        }
    };
    let (valid, invalid) = (
        format_group("new", json!({"location": "westus", "tags": tags})),
        format_group(&text, json!({&text: 1})),
    );
    assert_escaped(&["validate", "-f", "-"], &["text", "json"], &invalid);
    for input in [&valid, &invalid] {
        assert_escaped(&["render", "-f", "-"], &["yaml", "json"], input);
        assert_escaped(&["plan", "-f", "-"], &["text", "json", "markdown"], input);
    }
    assert_escaped(&["import", &id], &["yaml", "json"], "");
    let imported = run_with_stdin(&mut build_sim_command(&sim, &["import", &id]), "").stdout;
    let rendered =
        run_with_stdin(&mut build_command(&["render", "-f", "-", "-o", "json"]), &imported)
            .parse_json();
    assert_eq!(rendered[0]["body"]["tags"], json!(tags));

    sim.inject(Fault::error(Match::any(), 403, &text, &text));
    assert_escaped(&["plan", "-f", "-"], &["text", "json", "markdown"], &valid);
    assert_escaped(&["import", &id], &["yaml"], "");
    assert_escaped(&["migrate", "--kubeconfig", &text], &["text"], "");
}
