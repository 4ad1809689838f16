//! Evaluation of compiled expressions against one object.

use cel::Context;
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use serde_json::Value;

use crate::environment::{get_environment, run_isolated};
use crate::instrument::{SECRET_VARIABLE, SELF_VARIABLE};
use crate::{Error, Expression, Output, limits, meter, values};

/// Evaluates expressions with one object as `self`. They share a budget of [`limits::MAX_COST`].
pub struct Evaluator {
    object: Box<dyn Val>,
    remaining_cost: usize,
}

impl Evaluator {
    /// Binds `object` to `self`, with a full cost budget.
    pub fn new(object: &Value) -> Self {
        Self { object: values::from_json(object), remaining_cost: limits::MAX_COST }
    }

    /// Evaluates `expression`. `get_secret` is called for each of [`Expression::secret_keys`], and
    /// returns a string, a structured value such as an action's response, or `None` if it is absent.
    pub fn evaluate(
        &mut self,
        expression: &Expression,
        get_secret: impl Fn(&str) -> Option<Value>,
    ) -> Result<Output, Error> {
        let secret_keys = expression.secret_keys();
        let secrets = secret_keys.iter().filter_map(|key| Some((key, get_secret(key)?)));
        let variables =
            Variables { object: &*self.object, secrets: values::from_json(&secrets.collect()) };
        let remaining_cost = &mut self.remaining_cost;
        run_isolated(|| {
            let mut context = Context::with_env(get_environment()?.clone());
            context.set_variable_resolver(&variables);
            meter::REMAINING_COST.set(*remaining_cost);
            let result = cel::Value::resolve_val(&expression.tree, &context);
            *remaining_cost = meter::REMAINING_COST.get();
            let reads_secret = !secret_keys.is_empty();
            let value = result.map_err(|error| {
                Error::from_execution_error(&error, &expression.source, reads_secret)
            })?;
            values::to_output(value.as_ref())
        })
    }
}

struct Variables<'a> {
    object: &'a (dyn Val + 'static),
    secrets: Box<dyn Val>,
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match name {
            SELF_VARIABLE => Some(CowVal::Borrowed(self.object)),
            SECRET_VARIABLE => Some(CowVal::Borrowed(&*self.secrets)),
            _ => None,
        }
    }
}
