//! XML that is read in place. An element is a slice of its document, so a report takes no more memory than its text.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use regex::{Captures, Regex};

use crate::encoding::decode;

/// Suites are walked by recursion.
const MAX_DEPTH: usize = 100;

pub struct Element<'a> {
    tag: BytesStart<'a>,
    /// What is between the tags, as it was written.
    pub content: &'a str,
    /// The content with both tags.
    pub text: &'a str,
}

pub enum Node<'a> {
    Element(Element<'a>),
    /// Text, CDATA or a comment, still escaped.
    Markup(&'a str),
}

/// The nodes at the top level of the text, which `Parser::check` must have accepted as part of a document.
pub fn nodes(mut text: &str) -> impl Iterator<Item = Node<'_>> {
    std::iter::from_fn(move || {
        let node = first_node(text)?;
        text = text.get(node.text().len()..)?;
        Some(node)
    })
}

pub fn elements(text: &str) -> impl Iterator<Item = Element<'_>> {
    nodes(text).filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
}

fn first_node(text: &str) -> Option<Node<'_>> {
    if !text.starts_with('<') {
        return text.split('<').next().filter(|markup| !markup.is_empty()).map(Node::Markup);
    }
    let mut reader = Reader::from_str(text);
    let (content, tag) = match reader.read_event().ok()? {
        Event::Start(tag) => (reader.read_to_end(tag.name()).ok()?, tag),
        Event::Empty(tag) => (0..0, tag),
        _ => return text.get(..reader.buffer_position() as usize).map(Node::Markup),
    };
    let content = text.get(content.start as usize..content.end as usize)?;
    Some(Node::Element(Element { tag, content, text: text.get(..reader.buffer_position() as usize)? }))
}

impl<'a> Node<'a> {
    pub fn text(&self) -> &'a str {
        match self {
            Self::Element(element) => element.text,
            Self::Markup(text) => text,
        }
    }
}

impl<'a> Element<'a> {
    pub fn name(&self) -> &str {
        self.tag.name().0
    }

    /// An attribute that is absent is empty.
    pub fn attribute(&self, name: &str) -> Cow<'_, str> {
        match self.tag.try_get_attribute(name).ok().flatten().map(|attribute| attribute.value).unwrap_or_default() {
            Cow::Borrowed(value) => quick_xml::escape::unescape(value).unwrap_or(value.into()),
            owned => owned,
        }
    }

    /// The names and the values of the attributes. The values are still escaped.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.tag.attributes().flatten().map(|attribute| (attribute.key.0, attribute.value))
    }

    pub fn elements(&self) -> impl Iterator<Item = Element<'a>> + use<'a> {
        elements(self.content)
    }

    pub fn has(&self, name: &str) -> bool {
        self.elements().any(|child| child.name() == name)
    }
}

/// The values must be escaped already, as those of `Element::attributes` are.
pub fn start_tag<'a>(name: &str, attributes: impl Iterator<Item = (&'a str, Cow<'a, str>)>) -> String {
    let mut tag = format!("<{name}");
    for (name, value) in attributes {
        // `Element::attribute` takes a value with a stray `&` as it stands, and the written value must mean the same.
        let value = if quick_xml::escape::unescape(&value).is_ok() { value } else { quick_xml::escape::escape(value) };
        tag.extend([" ", name, "=\"", &value.replace('"', "&quot;").replace('<', "&lt;"), "\""]);
    }
    tag + ">"
}

pub struct Parser {
    declared_encoding: regex::bytes::Regex,
    forbidden: Regex,
}

impl Parser {
    pub fn new() -> Result<Self> {
        Ok(Self {
            declared_encoding: regex::bytes::Regex::new(r#"(?-u)^<\?xml[^>]*encoding=["']([\w-]+)"#)?,
            forbidden: Regex::new(r"[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]|&#x([0-9a-fA-F]+);|&#([0-9]+);")?,
        })
    }

    /// Returns the text of a document that is well-formed.
    pub fn check(&self, bytes: &[u8]) -> Result<String> {
        const MALFORMED: &str = "it is not well-formed XML";
        let text = self.decode(bytes);
        let (mut reader, mut depth, mut has_root) = (Reader::from_str(&text), 0_usize, false);
        loop {
            let event = reader.read_event().context(MALFORMED)?;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    tag.attributes().try_for_each(|attribute| attribute.map(drop)).context(MALFORMED)?;
                    ensure!(depth < MAX_DEPTH, "its elements are nested over {MAX_DEPTH} deep");
                    ensure!(depth > 0 || !has_root, "it holds several XML documents");
                    (depth, has_root) = (depth + usize::from(matches!(event, Event::Start(_))), true);
                }
                Event::End(_) => depth = depth.checked_sub(1).context(MALFORMED)?,
                Event::DocType(_) => bail!("it has a DOCTYPE, which dobara does not read"),
                Event::Eof => break,
                _ => {}
            }
        }
        ensure!(depth == 0, "it is cut short");
        ensure!(has_root, "it holds no XML");
        Ok(text)
    }

    /// A byte order mark overrides the declaration. Runners copy a test's output into their reports, so characters
    /// that XML forbids are common, and are replaced.
    fn decode(&self, bytes: &[u8]) -> String {
        let declared = self.declared_encoding.captures(bytes).and_then(|found| Encoding::for_label(&found[1]));
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        let decoded = decode(bytes, declared.map(Encoding::output_encoding));
        let text = String::from_utf8_lossy(&decoded);
        let replace = |found: &Captures| {
            let code = |group, radix| u32::from_str_radix(found.get(group)?.as_str(), radix).ok();
            match code(1, 16).or_else(|| code(2, 10)) {
                Some(9 | 10 | 13 | 0x20..=0xD7FF | 0xE000..=0xFFFD | 0x1_0000..=0x10_FFFF) => found[0].to_owned(),
                _ => char::REPLACEMENT_CHARACTER.into(),
            }
        };
        // The XML reader would skip a second mark, and its positions would then be wrong.
        self.forbidden.replace_all(text.trim_start_matches('\u{feff}'), replace).into_owned()
    }
}
