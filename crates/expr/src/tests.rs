use cel::Context;
use serde_json::{Value, json};

use crate::{Error, Evaluator, Expression, Output, environment, format, limits, values};

const SECRET_VALUE: &str = "Zq7marker+/==";

fn build_object() -> Value {
    json!({
        "metadata": {"name": "db", "labels": {"a.b/c-d": "escaped", "in": "word"}},
        "spec": {"capacity": 2, "ratio": 0.5, "tags": {"d": "4", "b": "2", "e": "5", "a": "1", "c": "3"},
                 "secrets": [{"name": "one"}, {"name": "two"}]},
        "status": {"host": "db.example.test", "id":
            "/subscriptions/s1/resourceGroups/rg/providers/Microsoft.Sql/servers/srv/databases/db"},
    })
}

fn evaluate_source(source: &str) -> Result<Output, Error> {
    let expression = Expression::compile(source)?;
    Evaluator::new(&build_object())
        .evaluate(&expression, |key| (key == "key1").then(|| SECRET_VALUE.into()))
}

#[test]
fn aso_variables_and_functions_are_available() {
    for (source, expected) in [
        ("self.metadata.name", "db"),
        ("'%s:%d'.format([self.status.host, self.spec.capacity + 1])", "db.example.test:3"),
        ("string(self.spec.ratio < 1)", "true"),
        ("'key=' + secret.key1", "key=Zq7marker+/=="),
        ("secret.?key2.orValue('none')", "none"),
        ("self.status.?port.orValue('5432')", "5432"),
        ("self.status.?host.optMap(h, h.upperAscii()).value()", "DB.EXAMPLE.TEST"),
        ("has(self.status.port) ? 'yes' : 'no'", "no"),
        ("self.status.host.split('.')[1].replace('x', 'ks')", "eksample"),
        ("string(self.status.host.indexOf('.') + self.status.host.lastIndexOf('.'))", "12"),
        (r"string(self.status.host.matches('^\\w+\\.ex') && !matches('a', 'b'))", "true"),
        ("self.metadata.labels.a__dot__b__slash__c__dash__d", "escaped"),
        ("self.metadata.labels.__in__", "word"),
        ("self.spec.secrets.map(secret, secret.name).join('+')", "one+two"),
        ("string(self.spec.tags.exists(k, v, v == '3') && type(1) == int)", "true"),
        ("string(timestamp('2020-01-01T23:00:00Z').getHours())", "23"),
        ("base64.encode(bytes(strings.quote('a')))", "ImEi"),
        ("aso.parseResourceId(self.status.id).subscriptionId", "s1"),
        ("aso.parseResourceId(self.status.id).resourceType.type", "servers/databases"),
        ("aso.parseResourceId(self.status.id).parent.name", "srv"),
        ("aso.parseResourceId(self.status.id).parent.parent.resourceGroupName", "rg"),
    ] {
        assert_eq!(evaluate_source(source), Ok(Output::String(expected.to_owned())), "{source}");
    }
    assert_eq!(
        evaluate_source("self.spec.tags.transformMapEntry(k, v, k < 'b', {'tag-' + k: v})"),
        Ok(Output::Map([("tag-a".to_owned(), "1".to_owned())].into()))
    );
}

#[test]
fn maps_are_iterated_in_key_order() {
    for (source, expected) in [
        ("self.spec.tags.map(k, k).join()", "abcde"),
        ("self.spec.tags.filter(k, k != 'c').join()", "abde"),
        ("self.spec.tags.transformMap(k, v, k + v).transformList(k, v, v).join()", "a1b2c3d4e5"),
    ] {
        assert_eq!(evaluate_source(source), Ok(Output::String(expected.to_owned())), "{source}");
    }
}

#[test]
fn lists_and_maps_are_formatted_as_in_aso() {
    for (source, expected) in [
        ("'%s'.format([self.spec.tags])", r#"{"a":"1", "b":"2", "c":"3", "d":"4", "e":"5"}"#),
        ("'%s=%s'.format(['a', self.spec.secrets.map(s, s.name)])", r#"a=["one", "two"]"#),
        (r#"'%s'.format([[1, 0.5, true, null, ['"']]])"#, r#"[1, 0.500000, true, null, ["\""]]"#),
    ] {
        assert_eq!(evaluate_source(source), Ok(Output::String(expected.to_owned())), "{source}");
    }
}

#[test]
fn read_set_lists_secret_keys_and_fields() {
    let expression = Expression::compile(
        "secret.a + secret['b'] + secret.?c.value() + (has(secret.d) ? self.status.host : \
         self.spec.secrets.map(secret, secret.name)[0])",
    )
    .unwrap();
    assert_eq!(Vec::from_iter(expression.secret_keys()), ["a", "b", "c", "d"]);
    let object = build_object();
    assert_eq!(
        expression.select_inputs(&object),
        [Some(&object["spec"]["secrets"]), Some(&object["status"]["host"])]
    );
    for source in ["secret", ".secret", "secret['key' + '1']", "[secret][0].key1", "dyn(secret).a"]
    {
        assert_eq!(evaluate_source(source), Err(Error::DynamicSecretKey), "{source}");
    }
}

#[test]
fn error_messages_describe_the_cause() {
    for (source, expected) in [
        ("self.status.", "line 1, column 13"),
        ("", "not valid CEL"),
        ("self.status.hots", "no field \"hots\""),
        ("secret.key1 + self.status.hots", "no field \"hots\""),
        ("slef.status", "\"slef"),
        ("self.spec.capacity", "type int"),
        ("{'a': 1}", "holds other types"),
        ("'a' + 1", "convert"),
        ("'a'.replace(1)", "replace"),
        ("aso.parseResourceId('x').name", "not an ARM id"),
    ] {
        let message = evaluate_source(source).unwrap_err().to_string();
        assert!(message.contains(expected), "{source}: {message}");
    }
}

#[test]
fn no_error_contains_any_part_of_a_secret() {
    for secret in ["secret.key1", "secret.key1.substring(1)", "secret.key1.upperAscii()"] {
        for template in [
            "string(int(@))",
            "string(double(@))",
            "string(bool(@))",
            "string(timestamp(@))",
            "string(duration(@))",
            "self.spec.tags[@]",
            "[1][@]",
            "@ + 1",
            "@ - @",
            "string(@ < 1)",
            "{@: 'a', @: 'b'}",
            "{[@]: 'a'}",
            "string('a'.matches('(' + @))",
            "string(timestamp(0).getHours(@))",
            "@.nothing()",
            "@.field",
            "[@]",
            "aso.parseResourceId(@).name",
            "string(base64.decode('!' + @))",
        ] {
            let source = template.replace('@', secret);
            let message = evaluate_source(&source).unwrap_err().to_string();
            assert!(!message.to_lowercase().contains("marker"), "{source}: {message}");
        }
    }
}

#[test]
fn source_length_and_depth_are_limited() {
    assert_eq!(
        evaluate_source(&format!("'{}'", "x".repeat(limits::MAX_SOURCE_BYTES))),
        Err(Error::SourceTooLong)
    );
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("{1:", "}"),
        ("string(", ")"),
        ("1+", ""),
        ("", ".a"),
        ("", "[0]"),
        ("", ".trim()"),
        ("", ".map(a,a)"),
        ("true?1:", ""),
        ("1<", ""),
    ] {
        let count = (limits::MAX_SOURCE_BYTES - 4) / (open.len() + close.len());
        let source = format!("{}self{}", open.repeat(count), close.repeat(count));
        assert_eq!(evaluate_source(&source), Err(Error::NestingTooDeep), "{open}{close}");
    }
    let term_count = usize::from(limits::MAX_NESTING_DEPTH) - 5;
    assert_eq!(
        evaluate_source(&vec!["'a'"; term_count].join("+")),
        Ok(Output::String("a".repeat(term_count)))
    );
    let chain = format!("['a']{}[0]", ".map(a,a)".repeat(term_count));
    assert_eq!(evaluate_source(&chain), Ok(Output::String("a".to_owned())));
    let nested = format!("{}'a'{}", "string(".repeat(term_count), ")".repeat(term_count));
    assert_eq!(evaluate_source(&nested), Ok(Output::String("a".to_owned())));
}

#[test]
fn cost_and_output_size_are_limited() {
    let kilobyte = format!("'{}'", "x".repeat(1024));
    let megabyte = format!("{kilobyte}.replace('x', {kilobyte})");
    let ten_items = "[0,1,2,3,4,5,6,7,8,9]";
    for source in [
        format!("['x']{}[0]", ".map(a, a + a)".repeat(60)),
        format!("[[1]]{}[0]", ".map(a, [a, a])".repeat(60)),
        format!("{}true{}", format!("{ten_items}.all(a, ").repeat(12), ")".repeat(12)),
        format!(
            "{}nothing{} || true",
            format!("{ten_items}.exists(a, ").repeat(12),
            ")".repeat(12)
        ),
        format!("{megabyte}.replace('', {megabyte})"),
        format!("{kilobyte}.split('').join({megabyte})"),
        format!("{megabyte}.indexOf({megabyte})"),
        format!(r"{ten_items}.all(a, {ten_items}.all(b, !'a'.matches('\\w{{20}}')))"),
    ] {
        assert_eq!(evaluate_source(&source), Err(Error::CostLimitExceeded), "{source:.80}");
    }
    assert!(evaluate_source(&megabyte).is_ok());
    assert_eq!(evaluate_source(&format!("{megabyte} + 'x'")), Err(Error::OutputTooLarge));

    let (mut evaluator, expression) =
        (Evaluator::new(&build_object()), Expression::compile(&megabyte).unwrap());
    assert!(
        (0..20).any(|_| evaluator.evaluate(&expression, |_| None) == Err(Error::CostLimitExceeded))
    );
}

fn generate_source(random: &mut fastrand::Rng, depth: u8) -> String {
    const LEAVES: [&str; 9] =
        ["'é.b'", "''", "1", "-1", "9223372036854775807", "true", "x", "self.status.host", "[]"];
    const TEMPLATES: [&str; 16] = [
        "(@ + @)",
        "string(@)",
        "[@, @]",
        "@[@]",
        "(@ == @ ? @ : @)",
        "[@].map(x, @)",
        "[@].exists(x, @ == @)",
        "@.replace(@, @)",
        "@.split(@)",
        "[@, @].join(@)",
        "size(@)",
        "@.substring(@)",
        "@.indexOf(@)",
        "{'k': @}.k",
        "{'k': @}.?j.orValue(@)",
        "(@ || @)",
    ];
    if depth == 0 || random.u8(..4) == 0 {
        return format!("({})", random.choice(LEAVES).unwrap());
    }
    let template = random.choice(TEMPLATES).unwrap().chars();
    template
        .map(|character| {
            if character == '@' {
                generate_source(random, depth - 1)
            } else {
                character.to_string()
            }
        })
        .collect()
}

/// Instrumentation must not change any result, and no expression may make the `cel` crate panic.
#[test]
fn random_expressions_match_the_uninstrumented_result() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut success_count = 0;
    for _ in 0..400 {
        let list = format!("[{}]", generate_source(&mut random, 2));
        let source = format!("'%s'.format([{list}])");
        let expected = environment::run_isolated(|| {
            let env = environment::get_environment()?;
            let mut context = Context::with_env(env.clone());
            context.add_variable_as_val("self", values::from_json(&build_object()));
            let tree = env.parser().parse(&list).unwrap();
            let result = cel::Value::resolve_val(&tree, &context).ok();
            Ok(result.and_then(|value| format::format_literal(value.as_ref())).map(Output::String))
        });
        success_count += usize::from(matches!(expected, Ok(Some(_))));
        assert_eq!(Ok(evaluate_source(&source).ok()), expected, "{source}");
    }
    assert!(success_count > 100, "{success_count}");
}
