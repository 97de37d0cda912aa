//! The settings that are in force and where each came from, with nothing secret in them.

use serde_json::{Value, json};

use crate::analysis::page::{Block, Column, Row, Table};
use crate::cli::settings::Settings;
use crate::cli::spec::AllowedSources;
use crate::secrets::urls::masked_if_url;

/// Yields the name, value and origin of each setting. A flag that can only be typed is no part of a policy.
fn shown(settings: &Settings) -> impl Iterator<Item = [String; 3]> {
    settings.iter().filter(|setting| setting.spec.scope > AllowedSources::CommandLine).map(|setting| {
        // A script is as likely to hold a password as a command's arguments are.
        let value = if setting.spec.secret || setting.spec.script {
            "(not shown)".into()
        } else {
            setting.words.iter().map(|word| masked_if_url(&word.to_string_lossy())).collect::<Vec<_>>().join("; ")
        };
        [setting.spec.long.into(), value, setting.place.clone()]
    })
}

pub fn table(settings: &Settings) -> Option<Block> {
    let rows: Vec<Row> =
        shown(settings).map(|[flag, value, source]| Row::new([format!("--{flag}"), value, source])).collect();
    let columns = ["setting", "value", "from"].map(Column::Text).into();
    (!rows.is_empty()).then_some(Block::Table(Table { columns, rows }))
}

pub fn to_json(settings: &Settings) -> Value {
    shown(settings).map(|[flag, value, source]| (flag, json!({"value": value, "source": source}))).collect()
}
