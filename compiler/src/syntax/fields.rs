//! Typed reads of a [`Node`] that note each fault and go on.

use std::collections::HashMap;

use agentbake_ir::{Code, Diagnostic, Span, Spanned};

use super::{Member, Node, Value};
use crate::suggest;

pub struct Fields {
    code: Code,
    pub faults: Vec<Diagnostic>,
}

impl Fields {
    pub fn new(code: Code) -> Self {
        Self { code, faults: Vec::new() }
    }

    pub fn fault(&mut self, span: &Span, message: impl Into<String>, label: &str, help: impl Into<String>) {
        self.faults.push(Diagnostic::new(self.code, message).label(span, label).help(help));
    }

    /// A fault whose place needs no words of its own.
    pub fn refuse(&mut self, span: &Span, message: impl Into<String>, help: impl Into<String>) {
        self.fault(span, message, "", help);
    }

    /// Gives the latest fault its repair.
    pub fn fix(&mut self, span: &Span, text: impl Into<String>) {
        let fault = self.faults.pop().map(|fault| fault.fix(span, text));
        self.faults.extend(fault);
    }

    /// Notes that the value of `key` is not `wanted`.
    pub fn mismatch<T>(&mut self, key: &str, node: &Node, wanted: &str) -> Option<T> {
        let help = match (&node.value, wanted) {
            (Value::Text(_), "a list of strings") => {
                "put it in square brackets, one string for each item".to_owned()
            }
            (Value::Text(_), "true or false") => "write it without quotes".to_owned(),
            (Value::Number(_) | Value::Bool(_), "a string") => "put it in quotes".to_owned(),
            _ => format!("make it {wanted}"),
        };
        self.fault(
            &node.span,
            format!("`{key}` must be {wanted}"),
            &format!("this is {}", node.kind()),
            help,
        );
        None
    }

    pub fn unknown_key(&mut self, key: &Spanned<String>, known: &[&str]) {
        let help = suggest::help(&key.value, known.iter().copied());
        self.fault(&key.span, format!("unknown key `{}`", key.value), "not a key here", help);
    }

    pub fn text(&mut self, key: &str, node: &Node) -> Option<Spanned<String>> {
        node.as_str()
            .map(|text| node.span.with(text.to_owned()))
            .or_else(|| self.mismatch(key, node, "a string"))
    }

    /// What `word` stands for among the `choices` of its `kind`.
    pub fn choice<T>(
        &mut self,
        kind: &str,
        word: &Spanned<String>,
        choices: impl IntoIterator<Item = (&'static str, T)> + Clone,
    ) -> Option<T> {
        let found = choices.clone().into_iter().find(|(name, _)| *name == word.value);
        if found.is_none() {
            let help = suggest::help(&word.value, choices.into_iter().map(|(name, _)| name));
            self.refuse(&word.span, format!("unknown {kind} `{}`", word.value), help);
        }
        found.map(|(_, choice)| choice)
    }

    pub fn count(&mut self, key: &str, node: &Node, least: u32) -> Option<u32> {
        match node.value {
            Value::Number(count) if count >= f64::from(least) && count.fract() == 0.0 => Some(count as u32),
            _ => self.mismatch(
                key,
                node,
                if least == 0 { "a whole number" } else { "a whole number above zero" },
            ),
        }
    }

    pub fn flag(&mut self, key: &str, node: &Node) -> Option<bool> {
        match node.value {
            Value::Bool(value) => Some(value),
            _ => self.mismatch(key, node, "true or false"),
        }
    }

    pub fn seconds(&mut self, key: &str, node: &Node) -> Option<f64> {
        match node.value {
            Value::Number(value) if value > 0.0 && value.is_finite() => Some(value),
            _ => self.mismatch(key, node, "a number of seconds above zero"),
        }
    }

    pub fn list<'a>(&mut self, key: &str, node: &'a Node) -> &'a [Node] {
        match &node.value {
            Value::List(items) => items,
            _ => self.mismatch(key, node, "a list of strings").unwrap_or_default(),
        }
    }

    pub fn texts(&mut self, key: &str, node: &Node) -> Vec<Spanned<String>> {
        let item = format!("{key}[…]");
        self.list(key, node).iter().filter_map(|node| self.text(&item, node)).collect()
    }

    pub fn table<'a>(&mut self, key: &str, node: &'a Node) -> &'a [Member] {
        let Value::Table(members) = &node.value else {
            return self.mismatch(key, node, "a table of keys and values").unwrap_or_default();
        };
        self.distinct(members.iter().map(|(key, _)| key), str::to_owned);
        members
    }

    /// Notes each key that equals an earlier one once both have been through `fold`.
    pub fn distinct<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a Spanned<String>>,
        fold: fn(&str) -> String,
    ) {
        let mut seen = HashMap::new();
        for key in keys {
            if let Some(first) = seen.insert(fold(&key.value), &key.span) {
                let fault = Diagnostic::new(self.code, format!("`{}` is given twice", key.value));
                self.faults
                    .push(fault.label(first, "here").label(&key.span, "and here").help("keep one of them"));
            }
        }
    }

    pub fn finish<T>(self, value: Option<T>) -> Result<T, Vec<Diagnostic>> {
        value.filter(|_| self.faults.is_empty()).ok_or(self.faults)
    }
}
