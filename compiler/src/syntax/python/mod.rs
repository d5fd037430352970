//! `mcp/*.py`, read and never run. A file becomes the same table that a JSON file would give.

mod client;
mod expression;

use std::collections::HashMap;
use std::sync::Arc;

use agentbake_ir::{Code, Diagnostic, Source, Span};
use ruff_python_ast::{Expr, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;

use self::expression::Object;
use super::{Member, Node, invalid};

type Reading<T> = Result<T, Diagnostic>;

/// The table of the server that the file's `client()` returns.
pub fn parse(source: &Arc<Source>) -> Result<Node, Vec<Diagnostic>> {
    // Dropping the syntax tree recurses once for each bracket or operator, so the stack grows with the file.
    let reader = std::thread::Builder::new().stack_size((2 << 20) + source.text.len() * 1024);
    std::thread::scope(|scope| match reader.spawn_scoped(scope, || read(source)) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => {
            Err(vec![Diagnostic::about(Code::OverLimit, &source.path, "is too large for the memory at hand")])
        }
    })
}

fn read(source: &Arc<Source>) -> Result<Node, Vec<Diagnostic>> {
    let mut reader = Reader { source, names: HashMap::new(), faults: Vec::new(), copied: 0, depth: 0 };
    let module = ruff_python_parser::parse_module(&source.text).map_err(|error| {
        let fault = invalid("Python", &reader.span(&error.location), error.error.to_string());
        vec![super::slip::explain(
            fault.help("look for a missing quote, bracket or colon here or just before"),
        )]
    })?;
    let mut client = None;
    for statement in module.suite() {
        match statement {
            // A decorator sees the names above it, and the body those of the whole module.
            Stmt::FunctionDef(function) if function.name.as_str() == "client" => {
                let approval = reader.approval(&function.decorator_list);
                client = Some((function, reader.note(approval).unwrap_or_default()));
            }
            // Another function has no effect unless it is called, and a call is refused.
            Stmt::FunctionDef(function) => {
                _ = reader.names.insert(function.name.to_string(), Some(Object::Name(String::new())))
            }
            Stmt::If(block) if block.elif_else_clauses.is_empty() && is_never_true(&block.test, source) => {}
            statement => reader.statement(statement),
        }
    }
    let server = match client {
        Some((function, approval)) => reader.client_function(function, approval),
        None => Err(Diagnostic::about(Code::InvalidServer, &source.path, "defines no `client()`").help(
            "add `def client(): return MCPClient.stdio(…)`, or start the file's name with `_` if it is no connection",
        )),
    };
    match server {
        Ok(server) if reader.faults.is_empty() => Ok(server),
        server => Err(reader
            .faults
            .into_iter()
            .chain(server.err().filter(|fault| !fault.labels.is_empty()))
            .collect()),
    }
}

/// Whether a test is false whenever the module is imported.
fn is_never_true(test: &Expr, source: &Source) -> bool {
    let text = source.text[test.range()].replace('\'', "\"");
    ["TYPE_CHECKING", "typing.TYPE_CHECKING", "__name__ == \"__main__\""].contains(&text.as_str())
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    /// `None` for a name whose value has been reported already.
    names: HashMap<String, Option<Object>>,
    faults: Vec<Diagnostic>,
    /// How much has been copied out of names; `a = a + a` would otherwise double without end.
    copied: usize,
    depth: usize,
}

impl Reader<'_> {
    fn span(&self, node: &impl Ranged) -> Span {
        self.source.span(node.range().into())
    }

    fn dynamic(&self, node: &impl Ranged, label: &str) -> Diagnostic {
        Diagnostic::new(Code::DynamicPython, format!("`{}` cannot be read without running it", self.source.path))
            .label(&self.span(node), label)
            .help("use literals, constants, `os.environ[…]`, `os.getenv(…)`, f-strings, `+`, `sys.executable` or `Path(__file__)`")
    }

    /// Notes a fault and goes on. One without labels stands for a fault that was noted earlier.
    fn note<T>(&mut self, reading: Reading<T>) -> Option<T> {
        reading.map_err(|fault| self.faults.extend((!fault.labels.is_empty()).then_some(fault))).ok()
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Import(import) => {
                for alias in &import.names {
                    let top = alias.name.split('.').next().unwrap_or_default();
                    let (name, module) =
                        alias.asname.as_ref().map_or((top, top), |name| (name.as_str(), alias.name.as_str()));
                    self.names.insert(name.to_owned(), Some(Object::Name(module.to_owned())));
                }
            }
            Stmt::ImportFrom(import) => {
                for alias in &import.names {
                    let full = format!(
                        "{}.{}",
                        import.module.as_ref().map_or("", |module| module.as_str()),
                        alias.name
                    );
                    self.names.insert(
                        alias.asname.as_ref().unwrap_or(&alias.name).to_string(),
                        Some(Object::Name(full)),
                    );
                }
            }
            Stmt::Assign(assign) => {
                assign.targets.iter().for_each(|target| self.assign(target, &assign.value))
            }
            Stmt::AnnAssign(assign) => {
                assign.value.iter().for_each(|value| self.assign(&assign.target, value))
            }
            Stmt::Expr(docstring) if docstring.value.is_string_literal_expr() => {}
            Stmt::Pass(_) => {}
            other => {
                self.faults.push(self.dynamic(other, "only imports, assignments and one `return` are read"))
            }
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let Expr::Name(name) = target else {
            return self.faults.push(self.dynamic(target, "only a plain name can be assigned"));
        };
        let value = self.evaluate(value);
        let value = self.note(value);
        self.names.insert(name.id.to_string(), value);
    }

    fn client_function(&mut self, function: &StmtFunctionDef, approval: Vec<Member>) -> Reading<Node> {
        if function.is_async || !function.parameters.is_empty() {
            let fault = Diagnostic::new(
                Code::InvalidServer,
                "`client()` must be a plain function without parameters",
            );
            return Err(fault.label(&self.span(&function.name), "").help("write `def client():`"));
        }
        for statement in &function.body {
            let Stmt::Return(exit) = statement else {
                self.statement(statement);
                continue;
            };
            let Some(Object::Client(mut members, span)) =
                exit.value.as_ref().map(|value| self.evaluate(value)).transpose()?
            else {
                return Err(self.dynamic(exit, "this is not an `MCPClient`"));
            };
            members.extend(approval);
            return Ok(Node { span, value: super::Value::Table(members) });
        }
        Err(self.dynamic(&function.name, "this has no `return MCPClient…` of its own"))
    }
}
