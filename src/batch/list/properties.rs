//! What must hold for any bytes that are given as a list.

use std::io::Read;

use super::{Format, ListPlan};
use crate::policy::record::FieldName;
use crate::policy::template::{self, Values};

/// In every format, the rows come in order, and each that can be read has the field that was asked for.
pub fn check(bytes: &[u8]) {
    let (first, rest) = bytes.split_at(bytes.len() / 2);
    for format in [Format::Csv, Format::Tsv, Format::Jsonl, Format::Sums] {
        let wanted = vec![FieldName::Path(".name".into())];
        let plan =
            ListPlan { path: "-".into(), format, key: None, wanted, lookalikes: Vec::new(), uses_whole_item: false };
        let mut last_line = 0;
        let _ = plan.parse(first.chain(rest), |rows| {
            for row in rows {
                assert!(row.line > std::mem::replace(&mut last_line, row.line));
                let Ok((_, record)) = row.item else { continue };
                assert!(record.value(Some(".name")).is_ok());
                assert!(template::in_json(br#"["{.name}"]"#, &record).into_iter().all(|json| template::is_json(&json)));
                record.variables();
            }
            true
        });
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn any_list_is_read_or_refused(text in r#"(name|[,;\t"\r\n \u{feff}é\\(=]|\{"name":|\}|0{32}){0,14}"#) {
        check(text.as_bytes());
    }
}
