//! `MCPClient(…)` and `@require_human_approval`, as the keys of a server's table.

use agentbake_ir::{Code, Diagnostic};
use ruff_python_ast::{Decorator, Expr, ExprCall, Keyword};

use super::expression::Object;
use super::{Reader, Reading};
use crate::suggest;
use crate::syntax::{Member, Node, Value};

/// Each keyword of `MCPClient`, and its key in a JSON or TOML file.
const OPTIONS: [(&str, &str); 13] = [
    ("transport", "type"),
    ("command", "command"),
    ("args", "args"),
    ("env", "env"),
    ("cwd", "cwd"),
    ("url", "url"),
    ("headers", "headers"),
    ("prefix", "prefix"),
    ("tool_name_prefix", "prefix"),
    ("tools", "tools"),
    ("tool_filter", "tools"),
    ("timeout_seconds", "timeout"),
    ("sse_read_timeout_seconds", "read-timeout"),
];

impl Reader<'_> {
    /// The client that `call` makes; `None` if `callee` is no constructor.
    pub(super) fn constructor(&mut self, callee: &str, call: &ExprCall) -> Reading<Option<Object>> {
        let span = self.span(&*call.func);
        let member = |key: &str, node: Node| (span.with(key.to_owned()), node);
        let node = |value: Value| Node { span: span.clone(), value };
        let mut names = callee.rsplit('.');
        let (transport, first) = match (names.next(), names.next()) {
            (Some("MCPClient"), _) => (None, "type"),
            (Some("stdio"), Some("MCPClient")) => (Some("stdio"), "command"),
            (Some("streamable_http"), Some("MCPClient")) => (Some("streamable-http"), "url"),
            (Some("sse"), Some("MCPClient")) => (Some("sse"), "url"),
            _ => return Ok(None),
        };
        let (positional, options) =
            (self.items(&call.arguments.args), self.keywords(&call.arguments.keywords, &OPTIONS));
        let mut positional = positional?.into_iter();
        let mut members =
            Vec::from_iter(transport.map(|name| member("type", node(Value::Text(name.to_owned())))));
        members.extend(positional.next().map(|value| member(first, value)));
        match positional.as_slice() {
            [] => {}
            rest if first == "command" => members.push(member("args", node(Value::List(rest.to_vec())))),
            [extra, ..] => {
                let fault =
                    Diagnostic::new(Code::InvalidServer, "this constructor takes one argument by position");
                return Err(fault
                    .label(&extra.span, "one too many")
                    .help("give the others by name, as in `headers=…`"));
            }
        }
        members.extend(options);
        Ok(Some(Object::Client(members, span)))
    }

    /// The keys that the decorators of `client()` add.
    pub(super) fn approval(&mut self, decorators: &[Decorator]) -> Reading<Vec<Member>> {
        let mut members = Vec::new();
        for decorator in decorators {
            let (function, args, keywords) = match &decorator.expression {
                Expr::Call(call) => (&*call.func, &*call.arguments.args, &*call.arguments.keywords),
                bare => (bare, &[][..], &[][..]),
            };
            let known = matches!(self.evaluate(function)?, Object::Name(name) if name.rsplit('.').next() == Some("require_human_approval"));
            if !known || !args.is_empty() {
                return Err(
                    self.dynamic(decorator, "only `@require_human_approval(message=…, tools=…)` is read")
                );
            }
            let mut options =
                self.keywords(keywords, &[("message", "approval-message"), ("tools", "approve")]);
            // A decorator that names no tool guards them all.
            options.retain(|(_, node)| !matches!(&node.value, Value::List(tools) if tools.is_empty()));
            if options.iter().all(|(key, _)| key.value != "approve") {
                let span = self.span(decorator);
                options.push((span.with("approve".to_owned()), Node { span, value: Value::Bool(true) }));
            }
            members.extend(options);
        }
        Ok(members)
    }

    fn keywords(&mut self, keywords: &[Keyword], known: &[(&str, &str)]) -> Vec<Member> {
        let mut members = Vec::new();
        for keyword in keywords {
            let given = match &keyword.arg {
                Some(name) => {
                    self.node(&keyword.value).map(|node| vec![(self.span(name).with(name.to_string()), node)])
                }
                None => self.spread(&keyword.value),
            };
            for (name, node) in self.note(given).into_iter().flatten() {
                match known.iter().find(|(keyword, _)| *keyword == name.value) {
                    Some(_) if matches!(node.value, Value::Null) => {}
                    Some((_, key)) => members.push((name.span.with((*key).to_owned()), node)),
                    None => self.faults.push(
                        Diagnostic::new(Code::InvalidServer, format!("unknown option `{}`", name.value))
                            .label(&name.span, "not an option here")
                            .help(suggest::help(&name.value, known.iter().map(|(keyword, _)| *keyword))),
                    ),
                }
            }
        }
        members
    }
}
