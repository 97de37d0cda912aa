//! The condition `json:PATH=VALUE`: its syntax, and how it finds and compares a field.
//!
//! No tree is built. The parser follows the path and skips all else, so memory does not grow with the document.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::json_path::{self, Step};

/// The parser recurses once for each step, and allows 128 levels. What it skips needs no recursion.
const MAX_STEPS: usize = 100;
const FORM: &str = "write it like json:.items[0].state=ready or json:.state!=pending, \
    and put a key with dots or spaces in double quotes, like json:.\"a.b\"=1";

#[derive(Clone, Debug)]
pub struct JsonCondition {
    /// As the user wrote it.
    pub path: String,
    steps: Vec<Step>,
    wants_equal: bool,
    /// The value as a string.
    text: String,
    /// What an unquoted value means as JSON, if anything.
    literal: Option<Value>,
}

/// Why neither `=` nor `!=` holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Undecided {
    NotJson,
    Missing,
    NotScalar,
}

/// What is at the end of a path.
enum Field {
    /// A scalar, `[]` or `{}`.
    Simple(Value),
    /// An array or an object that is not empty.
    Filled,
}

impl JsonCondition {
    pub fn parse(source: &str) -> Result<Self, String> {
        let (steps, rest) = json_path::parse(source).ok_or(FORM)?;
        if steps.len() > MAX_STEPS {
            return Err(format!("its path has more than {MAX_STEPS} steps"));
        }
        let (wants_equal, value) = match rest.trim().split_once('=') {
            Some(("", value)) => (true, value.trim_start()),
            Some(("!", value)) => (false, value.trim_start()),
            _ => return Err(FORM.into()),
        };
        let (text, literal) = match value.chars().next() {
            None => return Err("it has no value; for an empty string, write \"\"".into()),
            Some('=') => return Err("write = or != with one =, and put a value that starts with = in quotes".into()),
            Some('"') => {
                let why = "a value that starts with a quote must be one JSON string, with nothing after it";
                (serde_json::from_str(value).map_err(|_| why)?, None)
            }
            _ if value.contains(",json:") => {
                return Err("the value takes the rest of the argument; repeat the flag for each json:".into());
            }
            _ => (value.to_owned(), serde_json::from_str(value).ok()),
        };
        Ok(Self { path: source[..source.len() - rest.len()].into(), steps, wants_equal, text, literal })
    }

    pub fn holds(&self, document: &[u8]) -> Result<bool, Undecided> {
        let mut parser = serde_json::Deserializer::from_slice(document);
        let found = Lookup(&self.steps).deserialize(&mut parser).and_then(|found| parser.end().map(|()| found));
        let is_equal = match (found.map_err(|_| Undecided::NotJson)?.ok_or(Undecided::Missing)?, &self.literal) {
            (Field::Simple(Value::String(text)), _) => text == self.text,
            (Field::Simple(Value::Number(found)), Some(Value::Number(wanted))) => is_same_number(&found, wanted),
            // `.status!=pending` must not pass because the path stops short of `.status.phase`.
            (Field::Filled | Field::Simple(Value::Array(_) | Value::Object(_)), _)
                if !matches!(&*self.text, "null" | "[]" | "{}") =>
            {
                return Err(Undecided::NotScalar);
            }
            (Field::Filled, _) => false,
            (Field::Simple(found), wanted) => Some(&found) == wanted.as_ref(),
        };
        Ok(is_equal == self.wants_equal)
    }
}

/// Integers are compared exactly, because ids are often too long for a float.
fn is_same_number(one: &Number, other: &Number) -> bool {
    if one.is_f64() || other.is_f64() { one.as_f64() == other.as_f64() } else { one == other }
}

/// Reads one value, and gives what is at these steps below it.
#[derive(Clone, Copy)]
struct Lookup<'a>(&'a [Step]);

impl Lookup<'_> {
    fn scalar<E>(self, value: impl Into<Value>) -> Result<Option<Field>, E> {
        Ok(self.0.is_empty().then(|| Field::Simple(value.into())))
    }

    fn container(self, length: usize, empty: Value) -> Option<Field> {
        self.0.is_empty().then_some(if length == 0 { Field::Simple(empty) } else { Field::Filled })
    }
}

impl<'de> DeserializeSeed<'de> for Lookup<'_> {
    type Value = Option<Field>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Lookup<'_> {
    type Value = Option<Field>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        self.scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let (mut found, mut length) = (None, 0);
        loop {
            let item = match self.0 {
                [Step::Index(wanted), rest @ ..] if *wanted == length => items.next_element_seed(Lookup(rest))?,
                _ => items.next_element::<IgnoredAny>()?.map(|_| None),
            };
            let Some(below) = item else { return Ok(found.or(self.container(length, Value::Array(Vec::new())))) };
            (found, length) = (found.or(below), length + 1);
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut found, mut length) = (None, 0);
        while let Some(key) = fields.next_key::<String>()? {
            match self.0 {
                [Step::Key(wanted), rest @ ..] if *wanted == key => found = fields.next_value_seed(Lookup(rest))?,
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
            length += 1;
        }
        Ok(found.or(self.container(length, Value::Object(Default::default()))))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DOCUMENT: &str = r#"{"a": {"status": "up"}, "status": "down", "n": 3.0, "s": "3", "t": true, "z": null,
        "id": 9007199254740993, "x.y z": "a,b=c", "items": [{"k": 1}, {"k": ""}], "none": [], "d": 1, "d": 2}"#;

    fn holds(test: &str, document: &str) -> Result<bool, Undecided> {
        JsonCondition::parse(test).unwrap().holds(document.as_bytes())
    }

    #[test]
    fn fields_are_found_and_compared() {
        let tests = r#".status=down|.status!=up|.a.status = up|.n=3|.s=3|.s="3"|.n!="3"|.s!=3.0|.t=true|.t!="true"|.z=null|
            .z!=up|.id=9007199254740993|.id!=9007199254740992|."x.y z"=a,b=c|.["x.y z"]="a,b=c"|.items[0].k=1|
            .items[1]["k"]=""|.none=[]|.items!=[]|.a!=null|.d=2"#;
        for test in tests.split('|') {
            assert_eq!(holds(test.trim(), DOCUMENT), Ok(true), "{test}");
        }
        assert_eq!(holds(".status=up", DOCUMENT), Ok(false));
        assert_eq!(holds(".=up", r#""up""#), Ok(true));
        assert_eq!(holds(".[1]=5", "[4, 5]"), Ok(true));
    }

    #[test]
    fn what_cannot_be_compared_is_neither_equal_nor_unequal() {
        for test in [".b!=1", ".b=null", ".items[2].k!=1", ".status.b!=1", ".a[0]!=1", ".z.b!=1"] {
            assert_eq!(holds(test, DOCUMENT), Err(Undecided::Missing), "{test}");
        }
        assert_eq!(holds(".a!=down", DOCUMENT), Err(Undecided::NotScalar));
        for document in ["", "<html>", r#"{"a":1"#, r#"{"a":1} {"a":1}"#, &"[".repeat(100_000)] {
            assert_eq!(holds(".a!=2", document), Err(Undecided::NotJson));
        }
    }

    #[test]
    fn depth_is_limited_only_along_the_path() {
        let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(holds(".[1]=2", &format!("[{},2]", nested(100_000))), Ok(true));
        assert_eq!(holds(&format!(".{}=1", "[0]".repeat(MAX_STEPS)), &nested(MAX_STEPS)), Ok(true));
        assert!(JsonCondition::parse(&format!(".{}=1", "[0]".repeat(MAX_STEPS + 1))).is_err());
    }

    #[test]
    fn likely_mistakes_are_refused() {
        for test in r#"|a=1|.a|.a=|.a==1|.a>=1|.a.=1|..a=1|.a b=1|.a[-1]=1|.a[]=1|.a="b|.a=1,json:.b=2"#.split('|') {
            assert!(JsonCondition::parse(test).is_err(), "{test}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn any_key_and_string_can_be_quoted(key: String, text: String, other: String) {
            let document = serde_json::json!({ &key: [&text] }).to_string();
            let test = |operator| format!(".{}[0]{operator}{}", Value::from(&*key), Value::from(&*other));
            prop_assert_eq!(holds(&test("="), &document), Ok(text == other));
            prop_assert_eq!(holds(&test("!="), &document), Ok(text != other));
        }

        #[test]
        fn any_text_is_refused_or_can_be_tried(test in r#"\.([.\[\]"=!0a\\ ]|\PC){0,8}"#) {
            if let Ok(test) = JsonCondition::parse(&test) {
                prop_assert_ne!(test.holds(DOCUMENT.as_bytes()), Err(Undecided::NotJson));
            }
        }
    }
}
