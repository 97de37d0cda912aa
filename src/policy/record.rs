//! One item of a batch with its fields: a line, a line of JSON, a row of a table, or an entry of a checksum list.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::columns::Columns;
use super::json_path::{self, Step};
use super::template::{self, Name, Value, Values};

/// Scripts get each field in a variable whose name starts with this.
pub const VARIABLE_PREFIX: &str = "DOBARA_FIELD_";

#[derive(Debug)]
pub struct Record {
    /// The whole item. For a table, it is the row as a line of CSV with commas, however the file was saved.
    pub text: String,
    pub fields: Fields,
}

#[derive(Debug)]
pub enum Fields {
    None,
    /// The text is one JSON value.
    Json,
    /// There is a cell for each column.
    Cells(Arc<Columns>, Vec<String>),
}

/// How a command line refers to a field.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldName {
    /// What a placeholder holds, such as `.id`.
    Path(String),
    /// The whole name of the variable that a script reads.
    Variable(String),
}

impl fmt::Display for FieldName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(&template::shown(Some(path))),
            Self::Variable(variable) => f.write_str(variable),
        }
    }
}

/// What is not a path, as `.First Name`, is one key.
pub fn steps(path: &str) -> Vec<Step> {
    match json_path::parse(path) {
        Some((steps, "")) => steps,
        _ => vec![Step::Key(path.trim_start_matches('.').into())],
    }
}

/// `First name` gives `DOBARA_FIELD_FIRST_NAME`.
pub fn variable(field: &str) -> Option<String> {
    let words: Vec<&str> = field.split(|letter: char| !letter.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    (!words.is_empty()).then(|| format!("{VARIABLE_PREFIX}{}", words.join("_").to_uppercase()))
}

impl Record {
    pub fn has(&self, field: &FieldName) -> bool {
        match field {
            FieldName::Path(path) => self.value(Some(path)).is_ok(),
            FieldName::Variable(variable) => self.variables().contains_key(variable),
        }
    }

    /// A name that two fields would share is left out. So is a null, and text that a variable cannot hold.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let fields: Vec<(String, Option<String>)> = match &self.fields {
            Fields::None => Vec::new(),
            Fields::Json => {
                let members = json_path::members(&self.text).into_iter().flatten();
                members.map(|(key, json)| (key, Value::Json(json.get()).into_text().ok().map(Into::into))).collect()
            }
            Fields::Cells(columns, cells) => {
                columns.names().map(String::from).zip(cells.iter().cloned().map(Some)).collect()
            }
        };
        let mut variables = BTreeMap::new();
        for (name, text) in fields.into_iter().filter_map(|(field, text)| Some((variable(&field)?, text))) {
            variables.entry(name).and_modify(|own| *own = None).or_insert(text.filter(|text| !text.contains('\0')));
        }
        variables.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }
}

impl Values for Record {
    fn value(&self, name: Name) -> Result<Value<'_>, String> {
        let Some(path) = name else { return Ok(Value::Text(&self.text)) };
        let found = match &self.fields {
            Fields::None => None,
            Fields::Json => json_path::find(&self.text, &steps(path)).map(Value::Json),
            Fields::Cells(columns, cells) => {
                let index = columns.of_path(path)?;
                let kind = if columns.has_file_names(index) { Value::Path } else { Value::Text };
                cells.get(index).map(|cell| kind(cell))
            }
        };
        found.ok_or_else(|| format!("the item has no {}", template::shown(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Record {
        Record { text: text.into(), fields: Fields::Json }
    }

    #[test]
    fn json_fields_keep_their_digits_and_types() {
        let record = json(r#"{"id": 12345678901234567890123, "p": 1.10, "s": "a\"b", "l": [{"k": null}]}"#);
        let filled = template::in_json(br#"[{.id},{.p},{.s},"{.s} {.p}",{.l[0].k},{.l}]"#, &record).unwrap();
        assert_eq!(filled, br#"[12345678901234567890123,1.10,"a\"b","a\"b 1.10",null,[{"k": null}]]"#);
        assert!(record.text(Some(".l[0].k")).is_err() && record.text(Some(".S")).is_err());
    }

    #[test]
    fn no_variable_could_mean_two_fields() {
        let variables = json(r#"{"a b": 1, "A-B": 2, "first name": "é", "n": null, "z": "\u0000", "": 3}"#).variables();
        assert_eq!(Vec::from_iter(variables), [("DOBARA_FIELD_FIRST_NAME".into(), "é".into())]);
    }
}
