//! The lines of a checksum list, as `sha256sum` and BSD's `sha256` write them.

use std::sync::Arc;

use crate::policy::columns::Columns;
use crate::policy::record::{Fields, Record};

pub struct Sums {
    pub columns: Arc<Columns>,
    is_in_signature: bool,
}

impl Sums {
    pub fn new() -> Self {
        Self { columns: Columns::of_checksums().into(), is_in_signature: false }
    }

    /// `None` for a comment, and for the lines that signing the list with PGP has added.
    pub fn record(&mut self, text: String) -> Option<Result<Record, String>> {
        if text.starts_with("-----") {
            self.is_in_signature = text == "-----BEGIN PGP SIGNATURE-----";
        }
        if self.is_in_signature
            || ["#", "-----BEGIN PGP ", "-----END PGP ", "Hash: "].iter().any(|s| text.starts_with(s))
        {
            return None;
        }
        Some(match sum_and_name(&text) {
            Some(cells) => Ok(Record { text, fields: Fields::Cells(Arc::clone(&self.columns), cells.into()) }),
            None => Err("it is not a checksum and a file's name, as sha256sum writes them".into()),
        })
    }
}

fn sum_and_name(line: &str) -> Option<[String; 2]> {
    let is_sum = |text: &str| text.len() >= 32 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let (is_escaped, line) = line.strip_prefix('\\').map_or((false, line), |rest| (true, rest));
    let (sum, name) = match line.split_once([' ', '\t']).filter(|(sum, _)| is_sum(sum)) {
        Some((sum, rest)) => (sum, rest.strip_prefix([' ', '*']).unwrap_or(rest)),
        None => {
            let (name, sum) = line.split_once('(')?.1.rsplit_once('=')?;
            (Some(sum.trim_start()).filter(|sum| is_sum(sum))?, name.trim_end().strip_suffix(')')?)
        }
    };
    let name = name.trim_start_matches("./");
    let unescape = |part: &str| part.replace("\\n", "\n").replace("\\r", "\r");
    let name = if is_escaped { name.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\") } else { name.into() };
    (!name.is_empty()).then(|| [sum.to_ascii_lowercase(), name])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn every_style_gives_the_same_sum_and_name(sum in "[0-9a-f]{64}", name in r"[a(=][a é()=*/\\n\n]{0,6}") {
            let escaped = name.replace('\\', r"\\").replace('\n', r"\n");
            let mark = if escaped == name { "" } else { "\\" };
            for line in [
                format!("{mark}{sum}  {escaped}"),
                format!("{mark}{} *./{escaped}", sum.to_uppercase()),
                format!("{mark}{sum} {escaped}"),
                format!("{mark}SHA256 ({escaped}) = {sum}"),
                format!("{mark}SHA2-256({escaped})= {sum}"),
            ] {
                prop_assert_eq!(sum_and_name(&line), Some([sum.clone(), name.clone()]));
            }
        }
    }
}
