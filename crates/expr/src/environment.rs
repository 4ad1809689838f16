//! The CEL environment: the functions and macros that ASO provides, and the metering functions.

use std::sync::{Arc, LazyLock};
use std::thread;

use armature_api::ArmId;
use cel::common::types::{CelBool, CelList, CelString, DYN_TYPE, STRING_TYPE};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, ExecutionError, extensions};
use serde_json::{Value, json};

use crate::meter::{self, Args, CallResult};
use crate::{Error, format, values};

const PARSE_RESOURCE_ID: &str = "aso.parseResourceId";
/// Far above any real id. Each level of the result repeats its ancestors, so the cost is superlinear.
const MAX_ID_SEGMENTS: usize = 64;
/// Sufficient for the deepest expression that the limits allow. Only touched pages use memory.
const STACK_BYTES: usize = 32 * 1024 * 1024;

/// Returns the shared environment, which the first call initializes.
pub fn get_environment() -> Result<&'static Arc<Env>, Error> {
    static ENV: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
        let mut env = Env::stdlib();
        env.add_extension(extensions::strings)?;
        env.add_extension(extensions::two_var_comprehensions)?;
        env.add_extension(extensions::encoders)?;
        env.add_extension(add_metering_functions)?;
        env.add_overload(
            PARSE_RESOURCE_ID,
            PARSE_RESOURCE_ID,
            vec![STRING_TYPE],
            parse_resource_id,
        )?;
        Ok(Arc::new(env))
    });
    ENV.as_ref().map_err(|error| Error::Evaluation(error.to_string()))
}

/// Runs `task` on a thread with a stack of [`STACK_BYTES`]. A panic in the `cel` crate then fails
/// only this expression.
pub fn run_isolated<T: Send>(task: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, task);
        let thread = thread.map_err(|error| Error::Evaluation(error.to_string()))?;
        thread
            .join()
            .unwrap_or_else(|_| Err(Error::Evaluation("the CEL library panicked".to_owned())))
    })
}

fn add_metering_functions(env: &mut Env) -> Result<(), DeclarationError> {
    use meter::{METHOD_FUNCTION, RANGE_FUNCTION, VALUE_FUNCTION};
    let dyn_types = |count| (0..count).map(|_| DYN_TYPE).collect::<Vec<_>>();
    env.add_overload(VALUE_FUNCTION, VALUE_FUNCTION, dyn_types(1), meter::charge_value)?;
    env.add_overload(RANGE_FUNCTION, RANGE_FUNCTION, dyn_types(2), meter::charge_range)?;
    (1..=meter::MAX_METHOD_OPERANDS).try_for_each(|operand_count| {
        let id = format!("{METHOD_FUNCTION}{operand_count}");
        env.add_overload(METHOD_FUNCTION, &id, dyn_types(1 + operand_count), call_wrapped_method)
    })
}

/// Implements [`meter::METHOD_FUNCTION`]: charges for the method named by `args[0]`, then calls it.
fn call_wrapped_method<'b, 'v>(mut args: Args<'b, 'v>) -> CallResult<'b, 'v> {
    let name = meter::get_string_argument(&args, 0);
    let name = name.ok_or(ExecutionError::MissingArgumentOrTarget)?.to_owned();
    args.remove(0);
    if name == "matches"
        && args.len() == 2
        && let Some(text) = meter::get_string_argument(&args, 0)
        && let Some(pattern) = meter::get_string_argument(&args, 1)
    {
        return Ok(CowVal::owned(CelBool::from(meter::match_regex(text, pattern)?)));
    }
    meter::charge_method(&name, &args)?;
    if let ("format", [_, arguments]) = (name.as_str(), &mut args[..])
        && let Some(list) = arguments.downcast_ref::<CelList>()
    {
        *arguments = CowVal::owned(format::stringify_collections(list)?);
    }
    let declaration = get_environment().ok().and_then(|env| env.function(&name));
    let overload = declaration.and_then(|declaration| declaration.find_overload(true, &args));
    let Some(function) = overload else {
        let types = args.iter().map(|arg| arg.get_type().name().to_owned()).collect();
        return Err(ExecutionError::no_such_member_overload(&name, types));
    };
    function(args)
}

fn parse_resource_id<'b, 'v>(args: Args<'b, 'v>) -> CallResult<'b, 'v> {
    let text = args.first().and_then(|arg| arg.downcast_ref::<CelString>());
    let id = text.and_then(|text| text.parse::<ArmId>().ok());
    let id = id.filter(|id| id.segments().count() <= MAX_ID_SEGMENTS).ok_or_else(|| {
        ExecutionError::function_error(PARSE_RESOURCE_ID, "its argument is not an ARM id")
    })?;
    Ok(CowVal::Owned(values::from_json(&describe_resource_id(&id))))
}

fn describe_resource_id(id: &ArmId) -> Value {
    let resource_type = id.resource_type();
    let (namespace, type_name) = resource_type.split_once('/').unwrap_or_default();
    let segments: Vec<_> = id.segments().collect();
    // As in the Azure SDK, `provider` and `location` are set only directly below a subscription.
    let get_subscription_child = |collection: &str| match segments[..] {
        [_, _, segment, name, ..] if segment.eq_ignore_ascii_case(collection) => name,
        _ => "",
    };
    json!({
        "subscriptionId": id.subscription_id().unwrap_or_default(),
        "resourceGroupName": id.resource_group_name().unwrap_or_default(),
        "provider": if segments.len() == 4 { get_subscription_child("providers") } else { "" },
        "location": get_subscription_child("locations"),
        "name": id.name(),
        "resourceType": {"namespace": namespace, "type": type_name},
        "parent": id.parent().as_ref().map(describe_resource_id),
    })
}
