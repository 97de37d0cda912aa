//! What holds of any text that is given as a condition.

use serde_json::Value;

use super::{Condition, ConditionList, PatternKind};
use crate::policy::json_condition::Undecided;
use crate::policy::signal::Signal;

/// `bytes` are a condition on one line, and then a document to try it on.
pub fn check(bytes: &[u8]) {
    let input = String::from_utf8_lossy(bytes);
    let (text, document) = input.split_once('\n').unwrap_or((&input, ""));
    let Ok(list) = parse(text) else { return };
    let items: Vec<&str> = text.splitn(list.conditions.len() + 1, ',').collect();
    assert_eq!(items.len(), list.conditions.len() + usize::from(list.pattern.is_some()), "an item was dropped");
    for (item, condition) in items.iter().zip(&list.conditions) {
        let alone = match condition {
            Condition::Codes(codes) => format!("{}-{}", codes.start(), codes.end()),
            _ => item.trim().to_owned(),
        };
        assert_eq!(parse(&alone).unwrap().conditions, std::slice::from_ref(condition));
    }
    let Some(pattern) = list.pattern else { return };
    match pattern.kind {
        PatternKind::Regex(regex) => assert!(text.ends_with(&format!(":{}", regex.as_str()))),
        PatternKind::Json(condition) => {
            let holds = condition.holds(document.as_bytes());
            // The search builds no tree, and must agree with a reader that does.
            if let Ok(tree) = serde_json::from_str::<Value>(document) {
                assert_ne!(holds, Err(Undecided::NotJson));
                assert_eq!(condition.holds(format!("{tree:#}").as_bytes()), holds);
            }
        }
    }
}

fn parse(text: &str) -> Result<ConditionList, String> {
    ConditionList::parse(text, |name| name.parse().map(|number| Signal { number, name: None }).map_err(|_| name.into()))
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn any_text_is_refused_or_means_something(text in "(signal:|stdout:|header:|xx|[0-9]{1,6}|[-,:(]|\\PC){0,6}") {
        check(text.as_bytes());
    }

    #[test]
    fn each_item_of_a_list_means_what_it_does_alone(
        items in "( ?(timeout|signal:9|[1-9]xx|0x1f|[0-9]-[1-9][0-9]) ?,){0,3}",
        last in r"any|stdout:a,b|header:x:a\{1,2\}|json:\.[ab](\[[01]\])?!?=(1|null|\[\])",
        document in r#"\{("[ab]":(1|1\.0|"1"|null|\[\]|\[1,\{\}\]),){0,3}"c":0\}"#,
    ) {
        assert!(parse(&format!("{items}{last}")).is_ok());
        check(format!("{items}{last}\n{document}").as_bytes());
    }
}
