//! Formatting of lists and maps in CEL's `format`. ASO's version of CEL prints them as literals with
//! quoted strings. The `cel` crate follows a later version, which omits the quotes.

use cel::ExecutionError;
use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use serde_json::Value;

/// Returns the `arguments` of `format` with each list and map replaced by its literal.
pub fn stringify_collections<'v>(arguments: &CelList<'v>) -> Result<CelList<'v>, ExecutionError> {
    let mut converted: Vec<Box<dyn Val + 'v>> = Vec::new();
    for argument in arguments.inner() {
        let argument = argument.as_ref();
        if argument.downcast_ref::<CelList>().is_none()
            && argument.downcast_ref::<CelMap>().is_none()
        {
            converted.push(argument.clone_as_boxed());
            continue;
        }
        let text = format_literal(argument).ok_or_else(|| {
            let message =
                "a list or a map holds a value that has no text; convert it with string()";
            ExecutionError::function_error("format", message)
        })?;
        converted.push(Box::new(CelString::from(text)));
    }
    Ok(converted.into())
}

/// Returns `value` as a CEL literal, or `None` if it contains a type such as bytes or a timestamp.
pub fn format_literal(value: &dyn Val) -> Option<String> {
    if let Some(list) = value.downcast_ref::<CelList>() {
        let items: Option<Vec<_>> =
            list.inner().iter().map(|item| format_literal(item.as_ref())).collect();
        return Some(format!("[{}]", items?.join(", ")));
    }
    if let Some(map) = value.downcast_ref::<CelMap>() {
        let pairs = map
            .inner()
            .iter()
            .map(|(key, value)| format_literal(key.inner()).zip(format_literal(value.as_ref())));
        let mut pairs: Vec<_> = pairs.collect::<Option<_>>()?;
        pairs.sort();
        let pairs = Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}:{value}")));
        return Some(format!("{{{}}}", pairs.join(", ")));
    }
    (value.downcast_ref::<CelString>().map(|text| Value::from(text.inner()).to_string()))
        .or_else(|| value.downcast_ref::<CelInt>().map(|number| number.inner().to_string()))
        .or_else(|| value.downcast_ref::<CelUInt>().map(|number| number.inner().to_string()))
        .or_else(|| {
            value.downcast_ref::<CelDouble>().map(|number| format!("{:.6}", number.inner()))
        })
        .or_else(|| value.downcast_ref::<CelBool>().map(|flag| flag.inner().to_string()))
        .or_else(|| value.downcast_ref::<CelNull>().map(|_| "null".to_owned()))
}
