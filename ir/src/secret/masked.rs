//! The type of what may be shown.

use derive_more::{Deref, Display};
use serde::Serialize;
use serde_json::Value;

use super::prose;
use crate::Diagnostic;
use crate::text::shortened;

/// A name that a message quotes can be as long as its file.
const MAX_SENTENCE: usize = 1000;

/// Something from which credentials can be taken out.
pub trait Mask {
    fn mask(&mut self);
}

/// A value without its credentials. It is made only by masking, and cannot be changed after.
#[derive(Clone, Debug, Deref, Display, Serialize)]
#[serde(transparent)]
pub struct Masked<T = String>(pub(super) T);

impl<T: Mask> Masked<T> {
    pub fn new(mut value: T) -> Self {
        value.mask();
        Self(value)
    }
}

impl Mask for String {
    fn mask(&mut self) {
        if let std::borrow::Cow::Owned(masked) = prose(self) {
            *self = masked;
        }
    }
}

/// String by string, since a mask over the whole text could take a quote or a backslash with it.
impl Mask for Value {
    fn mask(&mut self) {
        match self {
            Self::String(text) => text.mask(),
            Self::Array(items) => items.iter_mut().for_each(Mask::mask),
            Self::Object(members) => {
                let member = |(key, value)| (Masked::new(key).0, Masked::new(value).0);
                *members = std::mem::take(members).into_iter().map(member).collect();
            }
            _ => {}
        }
    }
}

/// Whatever it is about: the line that a syntax error quotes may hold a credential too, and one
/// can be pasted where a name belongs.
impl Mask for Diagnostic {
    fn mask(&mut self) {
        let sentence = |text: &mut String| *text = shortened(text, MAX_SENTENCE).into_owned();
        sentence(&mut self.message);
        self.help.iter_mut().for_each(Mask::mask);
        for label in &mut self.labels {
            sentence(&mut label.message);
            label.span.source = label.span.source.masked();
        }
        self.settings.clear();
        self.fix.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::KEY;
    use super::*;
    use crate::{Code, Source};

    #[test]
    fn a_diagnostic_keeps_its_places_and_loses_every_credential() {
        let source = Source::new(format!("token={KEY}"), "a = 'sésame'\npassword = 'open' oops");
        source.span(4..13).mark_secret();
        let span = source.span(32..36);
        let fault = Diagnostic::new(Code::InvalidServer, format!("https://host/{KEY}")).label(&span, "");
        let masked = Masked::new(fault.fix(&span, KEY));
        let shown = &masked.labels[0].span;
        assert_eq!(shown.source.text, "a = '*·****'\npassword = '****' oops");
        assert_eq!((shown.start(), shown.text()), (span.start(), "oops"));
        assert!(!format!("{masked:?}").contains(KEY));
    }

    #[test]
    fn json_is_masked_in_keys_and_strings() {
        let url = format!("https://host/{KEY}");
        let masked = Masked::new(serde_json::json!({&url: [format!("\n{url}\""), 1]}));
        assert_eq!(*masked, serde_json::json!({"https://host/********": ["\nhttps://host/********\"", 1]}));
    }
}
