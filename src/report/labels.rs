//! The labels of log lines: where a run took place, as the CI system and the user say.

use std::collections::BTreeMap;

use crate::secrets::mask_label;

pub const MAX_LABELS: usize = 32;
const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 1024;

pub type Label = (String, String);
pub type Labels = BTreeMap<String, String>;

pub fn parse_key(key: &str) -> Result<String, String> {
    let is_plain = key.chars().all(|character| character.is_ascii_alphanumeric() || "_.-".contains(character));
    if !is_plain || !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        return Err(format!("a label's key is 1 to {MAX_KEY_BYTES} ASCII letters, digits, '_', '.' or '-'"));
    }
    Ok(key.into())
}

pub fn parse(text: &str) -> Result<Label, String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as team=payments")?;
    if ["name", "step"].contains(&key) {
        return Err(format!("every log line has a {key} already; set it with --name, or choose another key"));
    }
    if value.len() > MAX_VALUE_BYTES {
        return Err(format!("a label's value is at most {MAX_VALUE_BYTES} bytes"));
    }
    Ok((parse_key(key)?, value.into()))
}

/// A given label replaces the CI system's, and one with no value removes it.
pub fn resolve(given: Vec<Label>) -> Labels {
    let mut labels: Labels = from_ci().into_iter().chain(given).collect();
    labels.retain(|_, value| !value.is_empty());
    for value in labels.values_mut() {
        *value = mask_label(value);
        value.truncate(value.floor_char_boundary(MAX_VALUE_BYTES));
    }
    labels
}

pub fn is_on_github() -> bool {
    is_true("GITHUB_ACTIONS")
}

pub fn is_on_gitlab() -> bool {
    is_true("GITLAB_CI")
}

fn from_ci() -> Vec<Label> {
    let values = if is_on_github() {
        github()
    } else if is_on_gitlab() {
        gitlab()
    } else {
        return Vec::new();
    };
    // On GitHub, two workflows can have jobs of one name, and two steps can run the same runner.
    let places = [("workflow", "GITHUB_WORKFLOW"), ("ci_step", "GITHUB_ACTION")];
    let places = places.map(|(key, name)| (key, variable(name).filter(|_| is_on_github())));
    let labels = ["repo", "commit", "branch", "job", "url"].into_iter().zip(values).chain(places);
    labels.filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

fn github() -> [Option<String>; 5] {
    let repo = variable("GITHUB_REPOSITORY");
    // For a pull request, the ref's name is `NUMBER/merge`.
    let branch = variable("GITHUB_HEAD_REF").or_else(|| variable("GITHUB_REF_NAME"));
    let url = repo.as_ref().and_then(|repo| {
        let run = format!("{}/{repo}/actions/runs/{}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_RUN_ID")?);
        let rerun = variable("GITHUB_RUN_ATTEMPT").filter(|attempt| attempt != "1");
        Some(run + &rerun.map(|attempt| format!("/attempts/{attempt}")).unwrap_or_default())
    });
    [repo, variable("GITHUB_SHA"), branch, variable("GITHUB_JOB"), url]
}

/// `CI_REPOSITORY_URL` is not read, because it holds the job's token.
fn gitlab() -> [Option<String>; 5] {
    let branch = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME").or_else(|| variable("CI_COMMIT_REF_NAME"));
    [variable("CI_PROJECT_PATH"), variable("CI_COMMIT_SHA"), branch, variable("CI_JOB_NAME"), variable("CI_JOB_URL")]
}

fn is_true(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| value == "true")
}

/// An empty variable counts as one that is not set, for CI systems as for OpenTelemetry.
pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into())
}
