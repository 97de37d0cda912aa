//! The test runners of Node, reached by a `--require` in `NODE_OPTIONS`.

use anyhow::{Context, Result};

use super::Adapter;
use super::session::Session;

const FILES: &[(&str, &str)] = &[
    // Without this, a `package.json` above the temporary folder could make ES modules of these files.
    ("node/package.json", r#"{"type": "commonjs"}"#),
    ("node/modules.js", include_str!("node/modules.js")),
    ("node/session.js", include_str!("node/session.js")),
    ("node/jest.js", include_str!("node/jest.js")),
    ("node/vitest.js", include_str!("node/vitest.js")),
    ("node/mocha.js", include_str!("node/mocha.js")),
    ("node/playwright.js", include_str!("node/playwright.js")),
];

pub(super) struct Node;

impl Adapter for Node {
    fn install(&self, session: &mut Session) -> Result<()> {
        for (name, contents) in FILES {
            session.write(name, contents)?;
        }
        let preload = std::path::absolute(session.write("node/preload.js", include_str!("node/preload.js"))?)?;
        let preload = preload
            .to_str()
            .with_context(|| format!("Node cannot load {}, as its path is not UTF-8", preload.display()))?;
        // Between quotes in NODE_OPTIONS, a backslash escapes the next character.
        let escaped = preload.replace('\\', r"\\").replace('"', r#"\""#);
        session.append_to_variable("NODE_OPTIONS", " ", format!(r#"--require "{escaped}""#));
        Ok(())
    }
}
