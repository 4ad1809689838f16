//! Conversions from JSON to CEL values, and from CEL values to [`Output`].

use std::collections::{BTreeMap, HashMap};

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString,
};
use cel::common::value::Val;
use serde_json::Value;

use crate::{Error, limits};

/// The result of an expression. It may contain secrets, so it implements `Debug` only in tests.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub enum Output {
    /// The value for one key.
    String(String),
    /// Several keys with their values.
    Map(BTreeMap<String, String>),
}

/// Integers become `int`. The `cel` crate's own conversion makes them `uint`, which breaks `n + 1`.
pub fn from_json(value: &Value) -> Box<dyn Val> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => Box::new(CelInt::from(integer)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
        },
        Value::String(text) => Box::new(CelString::from(text.clone())),
        Value::Array(items) => {
            Box::new(CelList::from(items.iter().map(from_json).collect::<Vec<_>>()))
        }
        Value::Object(fields) => {
            let convert_entry =
                |(key, value): (&String, _)| (CelMapKey::from(key.clone()), from_json(value));
            Box::new(CelMap::from(fields.iter().map(convert_entry).collect::<HashMap<_, _>>()))
        }
    }
}

/// Fails unless `value` is a string or a map of strings within [`limits::MAX_OUTPUT_BYTES`].
pub fn to_output(value: &dyn Val) -> Result<Output, Error> {
    let to_string =
        |value: &dyn Val| value.downcast_ref::<CelString>().map(|text| text.inner().to_owned());
    let (output, byte_count) = if let Some(text) = to_string(value) {
        let byte_count = text.len();
        (Output::String(text), byte_count)
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        let entries =
            map.iter().map(|(key, value)| to_string(key.inner()).zip(to_string(value.as_ref())));
        let entries: BTreeMap<_, _> = entries
            .collect::<Option<_>>()
            .ok_or_else(|| Error::InvalidOutputType("a map that holds other types".to_owned()))?;
        let byte_count = entries.iter().map(|(key, value)| key.len() + value.len()).sum();
        (Output::Map(entries), byte_count)
    } else {
        return Err(Error::InvalidOutputType(format!(
            "a value of type {}",
            value.get_type().name()
        )));
    };
    (byte_count <= limits::MAX_OUTPUT_BYTES).then_some(output).ok_or(Error::OutputTooLarge)
}
