//! The settings that are in force and where each came from, with nothing secret in them.

use serde_json::{Value, json};

use crate::analysis::page::{Block, Column, Row, Table};
use crate::cli::settings::Settings;
use crate::cli::spec::Scope;
use crate::secret::masked_if_url;

pub struct ShownSettings(Vec<ShownSetting>);

struct ShownSetting {
    flag: &'static str,
    value: String,
    source: String,
}

impl ShownSettings {
    pub fn new(settings: &Settings) -> Self {
        // What can only be typed says what to run or to print, and is no part of a policy.
        let shown = settings.iter().filter(|setting| setting.spec.scope > Scope::CommandLine).map(|setting| {
            // A script is as likely to hold a password as a command's arguments are.
            let value = if setting.spec.secret || setting.spec.script {
                "(not shown)".into()
            } else {
                setting.words.iter().map(|word| masked_if_url(&word.to_string_lossy())).collect::<Vec<_>>().join("; ")
            };
            ShownSetting { flag: setting.spec.long, value, source: setting.place.clone() }
        });
        Self(shown.collect())
    }

    pub fn table(&self) -> Option<Block> {
        let row = |ShownSetting { flag, value, source }: &ShownSetting| {
            Row::new([format!("--{flag}"), value.clone(), source.clone()])
        };
        let columns = ["setting", "value", "from"].map(Column::Text).into();
        (!self.0.is_empty()).then(|| Block::Table(Table { columns, rows: self.0.iter().map(row).collect() }))
    }

    pub fn to_json(&self) -> Value {
        self.0
            .iter()
            .map(|ShownSetting { flag, value, source }| (*flag, json!({"value": value, "source": source})))
            .collect()
    }
}
