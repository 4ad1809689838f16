//! The error of exporting to one destination.

use armature_api::Problem;
use armature_runtime::Error;

pub enum ExportError {
    /// Reported in the `OutputsExported` condition.
    Problem(Problem),
    /// A request to the API server failed.
    Kubernetes(Error),
}

impl From<Problem> for ExportError {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Error> for ExportError {
    fn from(error: Error) -> Self {
        Self::Kubernetes(error)
    }
}
