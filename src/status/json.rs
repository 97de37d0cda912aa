//! Names or runs as a JSON array.

use serde::Serialize;

pub fn render(rows: &[impl Serialize]) -> serde_json::Result<String> {
    serde_json::to_string_pretty(rows).map(|json| json + "\n")
}
