//! The resource: what all the spans of a process have in common.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::proto::{KeyValue, Resource, Value};
use crate::report::labels::{Labels, variable};
use crate::secrets::mask_label;

const ATTRIBUTES_VARIABLE: &str = "OTEL_RESOURCE_ATTRIBUTES";

/// Reads `key=value,key=value`, with percent-encoding. The error quotes nothing, because a value may be a secret.
pub fn pairs(name: &str, text: &str) -> Result<Vec<(String, String)>, String> {
    let decoded = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
    let pair = |text: &str| {
        let (key, value) = text.split_once('=')?;
        decoded(key).filter(|key| !key.is_empty()).zip(decoded(value))
    };
    let pairs = text.split(',').filter(|text| !text.trim().is_empty()).map(pair).collect::<Option<_>>();
    pairs.ok_or_else(|| format!("{name} is not valid; write KEY=VALUE,KEY=VALUE, with %2C for a comma in a value"))
}

/// Also says why the user's attributes were left out, if they were.
pub fn describe(labels: &Labels) -> (Resource, Option<String>) {
    let mut attributes = BTreeMap::from([("service.name".to_owned(), "dobara".to_owned())]);
    for (key, value) in labels {
        let (owner, name) = value.rsplit_once('/').filter(|_| key == "repo").unwrap_or(("", value));
        attributes.extend((!owner.is_empty()).then(|| ("vcs.owner.name".into(), owner.into())));
        let key = match key.as_str() {
            "repo" => "vcs.repository.name".into(),
            "commit" => "vcs.ref.head.revision".into(),
            "branch" => "vcs.ref.head.name".into(),
            "url" => "cicd.pipeline.run.url.full".into(),
            key => format!("dobara.label.{key}"),
        };
        attributes.insert(key, name.into());
    }
    let given = pairs(ATTRIBUTES_VARIABLE, &variable(ATTRIBUTES_VARIABLE).unwrap_or_default());
    let service = variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name));
    attributes.extend(given.iter().flatten().cloned().chain(service).map(|(key, value)| (key, mask_label(&value))));
    let attributes = attributes.into_iter().map(|(key, value)| KeyValue::new(key, Value::Text(value))).collect();
    (Resource { attributes }, given.err())
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_keeps_its_equals_signs_and_a_bad_list_is_not_quoted() {
        assert_eq!(pairs("V", " a = Basic x== ,\r\n").unwrap(), [("a".into(), "Basic x==".into())]);
        for text in ["a=1,S3CR3T", "=S3CR3T", "a=S3CR3T%ff"] {
            assert!(!pairs("V", text).unwrap_err().contains("S3CR3T"));
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn encoded_pairs_are_read_back(given in prop::collection::vec((".{1,5}", ".{0,5}"), 0..4)) {
            let encoded = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let text: Vec<_> = given.iter().map(|(key, value)| format!("{}={}", encoded(key), encoded(value))).collect();
            prop_assert_eq!(pairs("V", &text.join(",")), Ok(given));
        }
    }
}
