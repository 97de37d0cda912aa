//! The header of a table, and which column a field's name means.

use super::json_path::Step;
use super::record::{self, FieldName};
use crate::text::printable;

const MAX_LISTED: usize = 30;

#[derive(Debug)]
pub struct Columns {
    /// Each name as it is written, and as `simplified`.
    names: Vec<(String, String)>,
    /// The column of a checksum list that names files.
    file_names: Option<usize>,
}

/// Names that differ only in case, spaces, `_` or `-` are one name. A file that was joined to another leaves a byte
/// order mark before a name, and then that name keeps its quotes.
fn simplified(name: &str) -> String {
    let is_kept = |letter: &char| !letter.is_whitespace() && !"_-\"\u{feff}".contains(*letter);
    name.chars().filter(is_kept).flat_map(char::to_lowercase).collect()
}

impl Columns {
    /// Unnamed columns at the end are left out.
    pub fn new(names: &[String]) -> Self {
        let count = names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        Self {
            names: names[..count].iter().map(|name| (name.trim().into(), simplified(name))).collect(),
            file_names: None,
        }
    }

    pub fn of_checksums() -> Self {
        Self { file_names: Some(1), ..Self::new(&["sum".into(), "name".into()]) }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }

    /// The same for every way to save this header.
    pub fn simplified(&self) -> Vec<&str> {
        self.names.iter().map(|(_, name)| name.as_str()).collect()
    }

    pub fn has_file_names(&self, column: usize) -> bool {
        self.file_names == Some(column)
    }

    /// Whether the cells are the names of these columns, in any order.
    pub fn are_named_by(&self, cells: &[String]) -> bool {
        let is_name = |cell: &String| self.simplified().contains(&simplified(cell).as_str());
        if !cells.first().is_some_and(is_name) {
            return false;
        }
        let other = Self::new(cells);
        let (mut own, mut others) = (self.simplified(), other.simplified());
        own.sort_unstable();
        others.sort_unstable();
        own == others
    }

    /// Whether at least one column has the name.
    pub fn has(&self, field: &FieldName) -> bool {
        !self.matching(field).is_empty()
    }

    pub fn of_path(&self, path: &str) -> Result<usize, String> {
        self.find(&FieldName::Path(path.into()))
    }

    pub fn find(&self, field: &FieldName) -> Result<usize, String> {
        match self.matching(field)[..] {
            [column] => Ok(column),
            [] => Err(format!("no column matches {field}; the columns are {}", self.listed(field))),
            [one, other, ..] => Err(format!("columns {} and {} both match {field}; rename one", one + 1, other + 1)),
        }
    }

    /// An exact name wins over a similar one.
    fn matching(&self, field: &FieldName) -> Vec<usize> {
        let columns_where = |matches: &dyn Fn(&(String, String)) -> bool| -> Vec<usize> {
            (0..).zip(&self.names).filter(|(_, names)| matches(names)).map(|(column, _)| column).collect()
        };
        match field {
            FieldName::Variable(variable) => {
                columns_where(&|(own, _)| record::variable(own).as_ref() == Some(variable))
            }
            FieldName::Path(path) => {
                // A column may be called `address.city`.
                let name = match &record::steps(path)[..] {
                    [Step::Key(key)] => key.clone(),
                    _ => path.trim_start_matches('.').into(),
                };
                let exact = columns_where(&|(own, _)| *own == name);
                let name = if exact.is_empty() { simplified(&name) } else { return exact };
                columns_where(&|(_, own)| *own == name)
            }
        }
    }

    /// The columns as the user would write them, in the manner of `like`.
    pub fn listed(&self, like: &FieldName) -> String {
        let written = |name: &str| match like {
            FieldName::Variable(_) => record::variable(name),
            FieldName::Path(_) if name.is_empty() => None,
            FieldName::Path(_) if name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter)) => {
                Some(format!("{{.{name}}}"))
            }
            FieldName::Path(_) => Some(format!("{{.{}}}", serde_json::Value::from(name))),
        };
        let names: Vec<String> = self.names().filter_map(written).take(MAX_LISTED).collect();
        printable(&names.join(", ")) + if self.count() > MAX_LISTED { " and more" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_finds_its_column_or_says_why_not() {
        let columns = Columns::new(&["", " First Name ", "ID", "id", "a.b", "x", "x", ""].map(String::from));
        for (path, column) in [(".first_name", 1), (".First Name", 1), (".\"FIRSTNAME\"", 1), (".id", 3), (".A.b", 4)] {
            assert_eq!(columns.of_path(path), Ok(column), "{path}");
        }
        assert_eq!(columns.find(&FieldName::Variable("DOBARA_FIELD_FIRST_NAME".into())), Ok(1));
        assert_eq!(columns.of_path(".Id").unwrap_err(), "columns 3 and 4 both match {.Id}; rename one");
        assert!(columns.of_path(".x").is_err());
        assert!(columns.of_path(".y").unwrap_err().contains(r#"{."First Name"}, {.ID}"#));
    }
}
