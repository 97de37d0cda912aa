//! What holds of any text that is given as a file of profiles.

use std::ffi::OsString;

use super::{ProfileFile, ProfileTable};
use crate::cli::flag::AnyFlag;
use crate::cli::{cache, conditions, guards, http, reporting, retry, scripts, signals, streams, timeouts};

/// `bytes` are the file.
pub fn check(bytes: &[u8]) {
    let general = [retry::GROUP, timeouts::GROUP, conditions::GROUP, guards::GROUP, cache::GROUP, signals::GROUP];
    let others = [reporting::GROUP, scripts::GROUP, streams::GROUP, http::headers::GROUP, http::connection::GROUP];
    let known: Vec<&dyn AnyFlag> = general.iter().chain(&others).flat_map(|group| group.flags).copied().collect();
    let file = file(String::from_utf8_lossy(bytes).into());
    let check_error = |error: anyhow::Error| {
        let message = error.to_string();
        line_at(&file, message.split(": ").next().unwrap());
        assert!(!message.contains(char::is_control));
    };
    for (name, keys) in file.profiles().map_err(check_error).unwrap_or_default() {
        let Ok(table) = file.table(&name, &known).map_err(check_error) else { continue };
        let table = table.expect("a listed profile is found");
        assert_eq!(table.entries.len() + usize::from(table.extends.is_some()), keys.len(), "a key was dropped");
        for entry in &table.entries {
            let line = line_at(&file, &entry.place);
            assert!(line.contains(entry.key) || line.contains('\\'), "{} is not on {line:?}", entry.key);
        }
        assert_eq!(values(written_as_strings(&table).table("p", &known).unwrap().unwrap()), values(table));
    }
}

fn file(text: String) -> ProfileFile {
    ProfileFile { path: "file".into(), text }
}

fn line_at<'a>(file: &'a ProfileFile, place: &str) -> &'a str {
    let number: usize = place.strip_prefix("file:").unwrap().parse().unwrap();
    file.text.split('\n').nth(number - 1).expect("the file has the line")
}

/// A number, a truth value or a list means what its words do.
fn written_as_strings(table: &ProfileTable) -> ProfileFile {
    let quoted = |word: &OsString| {
        let escapes: String =
            word.to_str().unwrap().chars().map(|letter| format!("\\U{:08x}", letter as u32)).collect();
        format!("\"{escapes}\"")
    };
    let lines = table.entries.iter().map(|entry| match &entry.values[..] {
        [word] => format!("{} = {}\r\n", entry.key, quoted(word)),
        words => format!("{} = [{}]\r\n", entry.key, words.iter().map(quoted).collect::<Vec<_>>().join(", ")),
    });
    file(format!("[p]\r\n{}", lines.collect::<String>()))
}

fn values(table: ProfileTable) -> Vec<(&'static str, Vec<OsString>)> {
    table.entries.into_iter().map(|entry| (entry.key, entry.values)).collect()
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn each_key_is_read_or_refused_with_its_line(
        text in r#"(\[[ab]\]\r?\n(((attempts|delays?|header|extends|"\\u001b") = (3|1_0|0\.5|"1"|\[1, '2'\]|true)|quiet = true|#é|=)\n){0,3}){1,2}"#,
    ) {
        check(text.as_bytes());
    }
}
