//! A traversal of the syntax tree that records what it reads and inserts calls to the [`meter`].

use std::collections::BTreeSet;
use std::mem;

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators as op,
};

use crate::{Error, limits, meter};

pub const SELF_VARIABLE: &str = "self";
pub const SECRET_VARIABLE: &str = "secret";
/// The variable in which a macro accumulates its result.
const ACCUMULATOR_VARIABLE: &str = "@result";

/// The inputs that an expression can access.
#[derive(Debug, Default)]
pub struct ReadSet {
    pub secret_keys: BTreeSet<String>,
    /// Paths below `self`. The whole subtree at each path counts as read.
    pub field_paths: BTreeSet<Vec<String>>,
}

/// Inserts the metering calls into `tree`, and returns the inputs that it reads.
pub fn instrument_tree(tree: &mut IdedExpr) -> Result<ReadSet, Error> {
    let mut instrumenter = Instrumenter::default();
    instrumenter.visit_node(tree)?;
    Ok(instrumenter.read_set)
}

#[derive(Default)]
struct Instrumenter {
    read_set: ReadSet,
    /// The variables that the enclosing comprehensions bind.
    locals: Vec<String>,
    depth: usize,
    node_count: i64,
}

impl Instrumenter {
    fn visit_node(&mut self, node: &mut IdedExpr) -> Result<(), Error> {
        self.depth += 1;
        self.node_count += 1;
        if self.depth > limits::MAX_TREE_HEIGHT {
            return Err(Error::NestingTooDeep);
        }
        if self.visit_children(node)? {
            wrap_in_call(node, meter::VALUE_FUNCTION, None);
        }
        self.depth -= 1;
        Ok(())
    }

    /// Visits the children of `node`. Returns whether its own value still has to be charged.
    fn visit_children(&mut self, node: &mut IdedExpr) -> Result<bool, Error> {
        if let Some((root, path)) = self.extract_global_path(node, limits::MAX_TREE_HEIGHT) {
            match (root.as_str(), path.first()) {
                (SELF_VARIABLE, _) => self.read_set.field_paths.insert(path),
                (SECRET_VARIABLE, Some(key)) => self.read_set.secret_keys.insert(key.clone()),
                (SECRET_VARIABLE, None) => return Err(Error::DynamicSecretKey),
                // A type or a function namespace, which would not resolve inside a call.
                _ => return Ok(false),
            };
            return Ok(true);
        }
        match &mut node.expr {
            Expr::Ident(name) => Ok(name != ACCUMULATOR_VARIABLE),
            Expr::Literal(literal) => {
                Ok(matches!(literal, LiteralValue::String(_) | LiteralValue::Bytes(_)))
            }
            Expr::Select(select) => {
                select.field = unescape_field_name(&select.field);
                self.visit_node(&mut select.operand).map(|()| true)
            }
            Expr::List(list) => {
                list.elements.iter_mut().try_for_each(|item| self.visit_node(item)).map(|()| false)
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit_node(&mut entry.key)?;
                        self.visit_node(&mut entry.value)?;
                    }
                }
                Ok(false)
            }
            Expr::Call(call) => self.visit_call(call),
            Expr::Comprehension(comprehension) => {
                self.visit_comprehension(comprehension).map(|()| true)
            }
            Expr::Struct(_) | Expr::Unspecified => {
                Err(Error::Syntax("there are no message types; write a map".to_owned()))
            }
        }
    }

    fn visit_call(&mut self, call: &mut CallExpr) -> Result<bool, Error> {
        // The `cel` crate updates a macro's accumulator in place only if the step is not wrapped.
        let accumulates = call.args.first().is_some_and(
            |first| matches!(&first.expr, Expr::Ident(name) if name == ACCUMULATOR_VARIABLE),
        );
        let passes_through = accumulates || call.func_name == op::CONDITIONAL;
        let operand_count = call.args.len() + usize::from(call.target.is_some());
        for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
            self.visit_node(operand)?;
        }
        if meter::WRAPPED_METHODS.contains(&call.func_name.as_str())
            && (1..=meter::MAX_METHOD_OPERANDS).contains(&operand_count)
        {
            let name = mem::replace(&mut call.func_name, meter::METHOD_FUNCTION.to_owned());
            let target = call.target.take().map(|target| *target);
            let name = build_literal(LiteralValue::String(name.into()));
            call.args.splice(0..0, [name].into_iter().chain(target));
        }
        Ok(!passes_through)
    }

    fn visit_comprehension(&mut self, comprehension: &mut ComprehensionExpr) -> Result<(), Error> {
        let ComprehensionExpr { iter_range, iter_var, iter_var2, accu_var, .. } = comprehension;
        self.visit_node(iter_range)?;
        self.visit_node(&mut comprehension.accu_init)?;
        let (outer_local_count, outer_node_count) = (self.locals.len(), self.node_count);
        self.locals.extend([iter_var.clone(), accu_var.clone()]);
        self.locals.extend(iter_var2.clone());
        self.visit_node(&mut comprehension.loop_cond)?;
        self.visit_node(&mut comprehension.loop_step)?;
        self.visit_node(&mut comprehension.result)?;
        self.locals.truncate(outer_local_count);
        let loop_node_count = LiteralValue::Int((self.node_count - outer_node_count).into());
        wrap_in_call(iter_range, meter::RANGE_FUNCTION, Some(build_literal(loop_node_count)));
        Ok(())
    }

    /// Returns the variable and the field path of `a.b["c"].?d`, or `None` if a macro binds `a`.
    fn extract_global_path(
        &self,
        node: &mut IdedExpr,
        remaining_depth: usize,
    ) -> Option<(String, Vec<String>)> {
        let (operand, field) = match &mut node.expr {
            Expr::Ident(name) if !self.locals.contains(name) => {
                // `.self` refers to the global variable even where a local one shadows it.
                return Some((name.trim_start_matches('.').to_owned(), Vec::new()));
            }
            Expr::Select(select) => {
                select.field = unescape_field_name(&select.field);
                (&mut *select.operand, select.field.clone())
            }
            Expr::Call(CallExpr { func_name, args, .. })
                if [op::INDEX, op::OPT_INDEX, op::OPT_SELECT].contains(&func_name.as_str()) =>
            {
                let [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] =
                    &mut args[..]
                else {
                    return None;
                };
                if func_name == op::OPT_SELECT {
                    *field = unescape_field_name(field).into();
                }
                (operand, field.inner().to_owned())
            }
            _ => return None,
        };
        let (root, mut path) =
            self.extract_global_path(operand, remaining_depth.checked_sub(1)?)?;
        path.push(field);
        Some((root, path))
    }
}

fn build_literal(value: LiteralValue) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(value) }
}

fn wrap_in_call(node: &mut IdedExpr, function: &str, argument: Option<IdedExpr>) {
    let args = [mem::take(node)].into_iter().chain(argument).collect();
    node.expr = Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args });
}

/// Decodes ASO's escapes for field names that are not CEL identifiers.
fn unescape_field_name(field: &str) -> String {
    match field {
        "__true__" | "__false__" | "__null__" | "__in__" => field.trim_matches('_').to_owned(),
        _ => field
            .replace("__dot__", ".")
            .replace("__dash__", "-")
            .replace("__slash__", "/")
            .replace("__underscores__", "__"),
    }
}
