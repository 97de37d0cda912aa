//! The ids that tie spans into a trace, written as a `traceparent` of W3C Trace Context.

use std::fmt;

const SAMPLED: u8 = 1;
/// An odd step visits every id before it repeats one.
const CHILD_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpanContext {
    pub trace_id: u128,
    pub span_id: u64,
    flags: u8,
}

impl SpanContext {
    /// The first span of a new trace. An id of zero would be invalid.
    pub fn root(trace_id: u128, span_id: u64) -> Self {
        Self { trace_id: trace_id.max(1), span_id: span_id.max(1), flags: SAMPLED }
    }

    /// `None` for a value that the standard says to ignore. A later version may add fields.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.trim_ascii().split('-');
        let mut number = |digits: usize| {
            let is_hex = |field: &&str| field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(fields.next().filter(|field| field.len() == digits).filter(is_hex)?, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (number(2)?, number(32)?, number(16)? as u64, number(2)? as u8);
        let is_valid = version != 0xff && trace_id != 0 && span_id != 0 && (version > 0 || fields.next().is_none());
        is_valid.then_some(Self { trace_id, span_id, flags })
    }

    /// Whether whoever began the trace wants it recorded.
    pub fn is_sampled(self) -> bool {
        self.flags & SAMPLED != 0
    }

    /// Another span of the same trace.
    pub fn with_id(self, span_id: u64) -> Self {
        Self { span_id: span_id.max(1), ..self }
    }

    /// The id of a child follows from its number, so it is known before the child ends. Child 0 is the span itself.
    pub fn child(self, number: u64) -> Self {
        self.with_id(self.span_id.wrapping_add(number.wrapping_mul(CHILD_STEP)))
    }
}

impl fmt::Display for SpanContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_valid_value_is_joined() {
        let (trace, span) = ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331");
        for (text, is_valid) in [
            (format!(" 00-{trace}-{span}-01\r\n"), true),
            (format!("01-{trace}-{span}-01-more"), true),
            (format!("00-{trace}-{span}-01-more"), false),
            (format!("ff-{trace}-{span}-01"), false),
            (format!("00-{}-{span}-01", trace.to_uppercase()), false),
            (format!("00-{}-{span}-01", "0".repeat(32)), false),
            (format!("00-{trace}-{}-01", "0".repeat(16)), false),
            (format!("00-{trace}-{span}-+1"), false),
        ] {
            assert_eq!(SpanContext::parse(&text).is_some(), is_valid, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn each_child_has_a_valid_id_of_its_own(trace_id: u128, span_id: u64, number in 1..u64::MAX) {
            let parent = SpanContext::root(trace_id, span_id);
            let child = parent.child(number);
            prop_assert!(child.span_id != parent.span_id && child.trace_id == parent.trace_id);
            prop_assert_eq!(SpanContext::parse(&child.to_string()), Some(child));
        }
    }
}
