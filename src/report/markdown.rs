//! Escapes text for Markdown, as GitHub and GitLab read it.

use crate::text::printable;

/// Character references show as text wherever they stand, and also keep a bare URL from becoming a link.
pub fn escape(text: &str) -> String {
    let escape = |character: char| -> String {
        if "\\`*_[]<>|&~$!@#".contains(character) { format!("&#{};", u32::from(character)) } else { character.into() }
    };
    printable(text).chars().map(escape).collect::<String>().replace("://", "&#58;//").replace("www.", "www&#46;")
}
