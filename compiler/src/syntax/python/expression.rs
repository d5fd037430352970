//! The expressions whose value a build can know.

use agentbake_ir::{Anchor, Code, Diagnostic, Part, Span, Template};
use ruff_python_ast::{self as ast, Expr, FStringPart, InterpolatedStringElement, Number, Operator};

use super::{Reader, Reading};
use crate::syntax::{self, Member, Node, Value, placeholder, too_deep};
use crate::{limits, paths};

#[derive(Clone)]
pub(super) enum Object {
    Data(Node),
    /// Something imported, by its dotted name.
    Name(String),
    /// A `pathlib.Path` below the plugin or project; it may start with `..`.
    Path(Vec<String>),
    Client(Vec<Member>, Span),
}

impl Reader<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expr) -> Reading<Object> {
        if self.depth >= limits::DEPTH {
            return Err(too_deep(&self.span(expression)));
        }
        self.depth += 1;
        let object = self.object(expression);
        self.depth -= 1;
        object
    }

    fn object(&mut self, expression: &Expr) -> Reading<Object> {
        let value = match expression {
            Expr::NoneLiteral(_) => Value::Null,
            Expr::BooleanLiteral(literal) => Value::Bool(literal.value),
            Expr::StringLiteral(literal) => {
                Value::Text(syntax::string(literal.value.to_str(), &self.span(literal)))
            }
            Expr::NumberLiteral(literal) => Value::Number(match &literal.value {
                Number::Int(number) => number.as_u64().map_or(f64::NAN, |number| number as f64),
                Number::Float(number) => *number,
                Number::Complex { .. } => f64::NAN,
            }),
            Expr::FString(string) => text(self.f_string(string)?),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => Value::List(self.items(elts)?),
            Expr::Dict(dict) => Value::Table(self.dict(dict)?),
            Expr::Name(name) => return self.name(name),
            Expr::Attribute(access) => return self.attribute(access),
            Expr::Subscript(access) => return self.subscript(access),
            Expr::BinOp(operation) => return self.operation(operation),
            Expr::Call(call) => return self.call(call),
            _ => return Err(self.dynamic(expression, "this kind of expression is not read")),
        };
        Ok(self.data(expression, value))
    }

    fn data(&self, at: &impl ruff_text_size::Ranged, value: Value) -> Object {
        Object::Data(Node { span: self.span(at), value })
    }

    pub(super) fn node(&mut self, expression: &Expr) -> Reading<Node> {
        match self.evaluate(expression)? {
            Object::Data(node) => Ok(node),
            Object::Path(names) => Ok(Node {
                span: self.span(expression),
                value: text(Template::under(Anchor::PluginRoot, &names.join("/"))),
            }),
            _ => Err(self.dynamic(expression, "its value is not in this file")),
        }
    }

    /// The value as `str()` would give it.
    fn template(&mut self, expression: &Expr) -> Reading<Template> {
        let node = self.node(expression)?;
        match node.value {
            Value::Text(text) => Ok(Template::literal(text)),
            Value::Template(template) => Ok(template),
            Value::Number(_) => Ok(Template::literal(node.span.text().replace('_', ""))),
            _ => Err(self.dynamic(expression, "this is not text")),
        }
    }

    fn literal(&mut self, expression: &Expr) -> Reading<String> {
        let template = self.template(expression)?;
        template
            .as_literal()
            .map(str::to_owned)
            .ok_or_else(|| self.dynamic(expression, "this must be fixed text"))
    }

    fn name(&mut self, name: &ast::ExprName) -> Reading<Object> {
        let object = match self.names.get(name.id.as_str()) {
            Some(Some(object)) => object.clone(),
            Some(None) => return Err(Diagnostic::new(Code::DynamicPython, "")),
            None if name.id == "__file__" => {
                Object::Path(vec!["mcp".to_owned(), paths::split(&self.source.path).1.to_owned()])
            }
            None if ["str", "MCPClient", "require_human_approval"].contains(&name.id.as_str()) => {
                Object::Name(name.id.to_string())
            }
            None => return Err(self.dynamic(name, "this name is not defined above")),
        };
        let (size, depth) = match &object {
            Object::Data(node) => measure(node),
            Object::Client(members, _) => (members.iter().map(|(_, node)| measure(node).0).sum(), 0),
            Object::Path(names) => (names.iter().map(|name| name.len() + 32).sum(), 0),
            Object::Name(name) => (name.len(), 0),
        };
        self.copied += size;
        if depth >= limits::DEPTH {
            return Err(too_deep(&self.span(name)));
        }
        if self.copied as u64 > limits::PARSED_BYTES {
            self.names.values_mut().for_each(|value| *value = None);
            let message = format!(
                "the values in `{}` grow past the limit of {}",
                self.source.path,
                limits::size(limits::PARSED_BYTES)
            );
            return Err(Diagnostic::new(Code::OverLimit, message)
                .label(&self.span(name), "here")
                .help("shorten them"));
        }
        Ok(object)
    }

    fn attribute(&mut self, access: &ast::ExprAttribute) -> Reading<Object> {
        match (self.evaluate(&access.value)?, access.attr.as_str()) {
            (Object::Name(module), "executable") if module == "sys" => {
                Ok(self.data(access, text(Template::under(Anchor::Python, ""))))
            }
            (Object::Name(owner), name) => Ok(Object::Name(format!("{owner}.{name}"))),
            (Object::Path(names), "parent") => Ok(joined(names, "..")),
            _ => Err(self.dynamic(access, "this attribute is not read")),
        }
    }

    fn subscript(&mut self, access: &ast::ExprSubscript) -> Reading<Object> {
        if let Expr::Attribute(parents) = &*access.value
            && parents.attr.as_str() == "parents"
            && let Object::Path(names) = self.evaluate(&parents.value)?
            && let Ok(index) = self.literal(&access.slice)?.parse::<u8>()
        {
            return Ok(joined(names, &"../".repeat(usize::from(index) + 1)));
        }
        match self.evaluate(&access.value)? {
            Object::Name(name) if name == "os.environ" => self.variable(access, &access.slice, None),
            _ => Err(self.dynamic(access, "only `os.environ` can be indexed")),
        }
    }

    fn variable(
        &mut self,
        at: &impl ruff_text_size::Ranged,
        name: &Expr,
        default: Option<String>,
    ) -> Reading<Object> {
        let variable = self.literal(name)?;
        if !placeholder::is_variable_name(&variable) {
            return Err(self.dynamic(name, "this is not the name of an environment variable"));
        }
        Ok(self.data(at, text(Template::from_iter([Part::Variable { name: variable, default }]))))
    }

    fn operation(&mut self, operation: &ast::ExprBinOp) -> Reading<Object> {
        let refused = |reader: &Self| {
            reader.dynamic(operation, "only `+` on text or lists, and `/` on paths, are read")
        };
        let left = match (self.evaluate(&operation.left)?, operation.op) {
            (Object::Path(names), Operator::Div) => {
                return self.join_path(names, std::slice::from_ref(&operation.right));
            }
            (Object::Data(left), Operator::Add) => left,
            _ => return Err(refused(self)),
        };
        let as_template = |value| match value {
            Value::Text(text) => Some(Template::literal(text)),
            Value::Template(template) => Some(template),
            _ => None,
        };
        let value = match (left.value, self.node(&operation.right)?.value) {
            (Value::List(left), Value::List(right)) => Value::List([left, right].concat()),
            (left, right) => {
                let (mut left, right) =
                    as_template(left).zip(as_template(right)).ok_or_else(|| refused(self))?;
                left.extend(right.parts().iter().cloned());
                text(left)
            }
        };
        Ok(self.data(operation, value))
    }

    fn join_path(&mut self, names: Vec<String>, parts: &[Expr]) -> Reading<Object> {
        let mut relative = String::new();
        for part in parts {
            let name = self.literal(part)?;
            if name.starts_with('/') {
                return Err(self.dynamic(part, "write an absolute path as plain text"));
            }
            relative = paths::join(&relative, &name);
        }
        Ok(joined(names, &relative))
    }

    fn call(&mut self, call: &ast::ExprCall) -> Reading<Object> {
        let (args, keywords) = (&*call.arguments.args, &*call.arguments.keywords);
        let refused = |reader: &Self| reader.dynamic(call, "a build cannot know what this call returns");
        let callee = match &*call.func {
            Expr::Attribute(method) => match (self.evaluate(&method.value)?, method.attr.as_str(), args) {
                (Object::Name(owner), name, _) => format!("{owner}.{name}"),
                (path @ Object::Path(_), "resolve" | "absolute", []) => return Ok(path),
                (Object::Path(names), "joinpath", parts) => return self.join_path(names, parts),
                (Object::Path(names), "with_name", [name]) => {
                    return Ok(joined(names, &format!("../{}", self.literal(name)?)));
                }
                _ => return Err(refused(self)),
            },
            function => match self.evaluate(function) {
                Ok(Object::Name(name)) => name,
                Err(noted) if noted.labels.is_empty() => return Err(noted),
                _ => return Err(refused(self)),
            },
        };
        let default =
            keywords.first().filter(|keyword| keyword.arg.as_ref().is_some_and(|name| name == "default"));
        match (callee.as_str(), args, keywords.len()) {
            ("os.getenv" | "os.environ.get", [name, rest @ ..], count)
                if count == default.iter().len() && rest.len() + count <= 1 =>
            {
                let default = rest
                    .first()
                    .or(default.map(|keyword| &keyword.value))
                    .filter(|value| !value.is_none_literal_expr());
                let default = default.map(|value| self.literal(value)).transpose()?;
                self.variable(call, name, Some(default.unwrap_or_default()))
            }
            ("str" | "os.fspath", [value], 0) => {
                let value = text(self.template(value)?);
                Ok(self.data(call, value))
            }
            (
                "pathlib.Path" | "os.path.join" | "os.path.abspath" | "os.path.dirname",
                [first, parts @ ..],
                0,
            ) => match self.evaluate(first)? {
                Object::Path(names) if callee == "os.path.dirname" => Ok(joined(names, "..")),
                Object::Path(names) => self.join_path(names, parts),
                _ => Err(self.dynamic(first, "a path must start from `__file__`")),
            },
            _ => self.constructor(&callee, call)?.ok_or_else(|| refused(self)),
        }
    }

    fn f_string(&mut self, string: &ast::ExprFString) -> Reading<Template> {
        let mut template = Template::default();
        for part in &string.value {
            let elements = match part {
                FStringPart::FString(string) => &string.elements,
                FStringPart::Literal(literal) => {
                    template.push(Part::Literal(syntax::string(&literal.value, &self.span(literal))));
                    continue;
                }
            };
            for element in elements {
                match element {
                    InterpolatedStringElement::Literal(literal) => {
                        template.push(Part::Literal(syntax::string(&literal.value, &self.span(literal))))
                    }
                    InterpolatedStringElement::Interpolation(field) => {
                        if field.format_spec.is_some()
                            || field.debug_text.is_some()
                            || !field.conversion.is_none()
                        {
                            return Err(self.dynamic(field, "formatting is not read"));
                        }
                        template.extend(self.template(&field.expression)?.parts().iter().cloned());
                    }
                }
            }
        }
        Ok(template)
    }

    /// The items of a list or of a call, with each `*list` spread out.
    pub(super) fn items(&mut self, expressions: &[Expr]) -> Reading<Vec<Node>> {
        let mut items = Vec::new();
        for expression in expressions {
            match expression {
                Expr::Starred(starred) => match self.node(&starred.value)?.value {
                    Value::List(more) => items.extend(more),
                    _ => return Err(self.dynamic(starred, "only a list can be spread")),
                },
                _ => items.push(self.node(expression)?),
            }
        }
        Ok(items)
    }

    pub(super) fn spread(&mut self, expression: &Expr) -> Reading<Vec<Member>> {
        match self.node(expression)?.value {
            Value::Table(members) => Ok(members),
            _ => Err(self.dynamic(expression, "only a dict can be spread")),
        }
    }

    fn dict(&mut self, dict: &ast::ExprDict) -> Reading<Vec<Member>> {
        let mut members = std::collections::BTreeMap::new();
        for item in &dict.items {
            let more = match &item.key {
                Some(key) => vec![(self.span(key).with(self.literal(key)?), self.node(&item.value)?)],
                None => self.spread(&item.value)?,
            };
            // As in Python, the last value of a key wins.
            members.extend(more.into_iter().map(|member| (member.0.value.clone(), member)));
        }
        Ok(members.into_values().collect())
    }
}

fn text(template: Template) -> Value {
    template.as_literal().map(str::to_owned).map_or(Value::Template(template), Value::Text)
}

fn joined(mut names: Vec<String>, relative: &str) -> Object {
    for name in relative.split('/').filter(|name| !["", "."].contains(name)) {
        if name != ".." || names.pop_if(|last| last != "..").is_none() {
            names.push(name.to_owned());
        }
    }
    Object::Path(names)
}

/// Roughly the bytes that a copy takes, and how deep it is nested.
fn measure(node: &Node) -> (usize, usize) {
    let add =
        |(size, depth): (usize, usize), (more, below): (usize, usize)| (size + more, depth.max(below + 1));
    match &node.value {
        Value::Text(text) => (64 + text.len(), 0),
        Value::Template(template) => (64 * template.parts().len() + template.unmasked().len(), 0),
        Value::List(items) => items.iter().map(measure).fold((64, 1), add),
        Value::Table(members) => {
            let keys: usize = members.iter().map(|(key, _)| key.value.len()).sum();
            members.iter().map(|(_, node)| measure(node)).fold((64 + keys, 1), add)
        }
        _ => (64, 0),
    }
}
