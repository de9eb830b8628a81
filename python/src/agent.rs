//! The calls on an agent. A tool's arguments and its answer cross as JSON.

use std::path::PathBuf;

use exitmark::agent::TOOLS;
use exitmark::check::AllowList;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{Options, Program, Seconds, given};
use crate::errors;
use crate::operation::Operation;
use crate::owner::Owned;

/// Each tool's name, its description, its schema as JSON, and whether it only reads.
#[pyfunction]
pub(crate) fn tools() -> Vec<(&'static str, &'static str, String, bool)> {
    let schemas = TOOLS.iter().map(|it| serde_json::Value::from(it.schema()));
    (TOOLS.iter().zip(schemas))
        .map(|(it, schema)| (it.name, it.description, schema.to_string(), it.is_read_only))
        .collect()
}

/// A model's shells.
#[pyclass(frozen, module = "exitmark._native")]
pub(crate) struct Agent(Owned<exitmark::agent::Agent>);

#[pymethods]
impl Agent {
    #[new]
    fn new(
        program: &Program,
        options: &Options,
        cwd: Option<PathBuf>,
        allow: Option<Vec<String>>,
        max_output: Option<usize>,
        max_wait: Option<Seconds>,
    ) -> Self {
        let mut agent = exitmark::agent::Agent::open(program.0.clone(), options.0.clone());
        agent = given(agent, cwd, |it, folder| it.cwd(folder));
        agent = given(agent, allow, |it, names| it.allow(AllowList::new(names)));
        agent = given(agent, max_output, |it, bytes| it.max_output(bytes));
        agent = given(agent, max_wait, |it, limit| it.max_wait(limit.0));
        Self(Owned::new(agent))
    }

    fn instructions(&self) -> PyResult<String> {
        Ok(self.0.get()?.instructions())
    }

    /// Gives the answer's text, its JSON, its exit code, and whether it is an error.
    fn call(&self, tool: String, arguments: &str) -> PyResult<Operation> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| errors::invalid(format!("the arguments are not JSON: {error}")))?;
        let agent = self.0.get()?.as_async().clone();
        let answer = async move { agent.call(&tool, arguments).await };
        Ok(Operation::new(None, answer, |_, answer| {
            let json = serde_json::to_string(&answer);
            let json = json.map_err(|error| PyValueError::new_err(error.to_string()))?;
            Ok((
                answer.to_string(),
                json,
                answer.exit_code(),
                answer.is_error(),
            ))
        }))
    }

    fn close(&self) -> PyResult<Operation> {
        let agent = self.0.get()?.as_async().clone();
        let closed = async move { agent.close().await };
        Ok(Operation::new(None, closed, |py, ()| Ok(py.None())))
    }
}
