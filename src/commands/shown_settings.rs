//! The settings that are in force and where each came from, with nothing secret in them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::analysis::page::{Block, Column, Row, Table};
use crate::cli::flag::{AnyFlag, Reach};
use crate::cli::settings::Settings;

pub struct ShownSettings(Vec<Setting>);

struct Setting {
    flag: &'static str,
    value: String,
    source: String,
}

impl ShownSettings {
    /// Call it once the policy is resolved, which strikes out the settings that do not apply.
    pub fn new(settings: &Settings) -> Result<Self> {
        settings.flags().filter_map(|flag| setting(settings, flag).transpose()).collect::<Result<_>>().map(Self)
    }

    pub fn table(&self) -> Option<Block> {
        let row =
            |Setting { flag, value, source }: &Setting| Row::new([format!("--{flag}"), value.clone(), source.clone()]);
        let columns = ["setting", "value", "from"].map(Column::Words).into();
        (!self.0.is_empty()).then(|| Block::Table(Table { columns, rows: self.0.iter().map(row).collect() }))
    }

    pub fn to_json(&self) -> Value {
        self.0
            .iter()
            .map(|Setting { flag, value, source }| (*flag, json!({"value": value, "source": source})))
            .collect()
    }
}

fn setting(settings: &Settings, flag: &dyn AnyFlag) -> Result<Option<Setting>> {
    let spec = flag.spec();
    let Some((source, values)) = settings.raw(flag) else { return Ok(None) };
    for value in &values {
        flag.check(value).map_err(|why| settings.refusal(flag, value, &why))?;
    }
    // A script is as likely to hold a password as a command's arguments are.
    let value = if spec.secret || spec.value == Some("SCRIPT") {
        "(not shown)".into()
    } else {
        values.iter().map(|value| value.to_string_lossy()).collect::<Vec<_>>().join("; ")
    };
    // What can only be typed says what to run or to print, and is no part of a policy.
    Ok((spec.reach > Reach::CommandLine).then(|| Setting { flag: spec.long, value, source: source.to_string() }))
}
