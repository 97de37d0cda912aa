//! An XML tree that keeps its text as it was written, so that writing it back loses nothing.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use regex::{Captures, Regex};

/// The tree is walked by recursion.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Default)]
pub struct Element {
    pub name: String,
    /// The values are still escaped.
    attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
}

#[derive(Clone)]
pub enum Node {
    Element(Element),
    /// Text, CDATA or comments, still escaped.
    Markup(String),
}

impl Element {
    pub fn new(name: &str, children: Vec<Node>) -> Self {
        Self { name: name.into(), attributes: Vec::new(), children }
    }

    /// An attribute that is absent is empty.
    pub fn attribute(&self, name: &str) -> Cow<'_, str> {
        let value = self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value);
        quick_xml::escape::unescape(value).unwrap_or(value.into())
    }

    pub fn set_count(&mut self, name: &str, count: usize) {
        match self.attributes.iter_mut().find(|(key, _)| key == name) {
            Some((_, value)) => *value = count.to_string(),
            None => self.attributes.push((name.into(), count.to_string())),
        }
    }

    pub fn elements(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.children.iter_mut().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn retain_elements(&mut self, mut keeps: impl FnMut(&mut Self) -> bool) {
        self.children.retain_mut(|node| if let Node::Element(element) = node { keeps(element) } else { true });
    }

    pub fn has(&self, name: &str) -> bool {
        self.elements().any(|child| child.name == name)
    }

    /// Whether the element's own text, still escaped, has these words.
    pub fn mentions(&self, words: &str) -> bool {
        self.children.iter().any(|node| matches!(node, Node::Markup(text) if text.contains(words)))
    }

    pub fn to_document(&self) -> String {
        let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        self.write(&mut text);
        text + "\n"
    }

    fn write(&self, text: &mut String) {
        text.extend(["<", &self.name]);
        for (name, value) in &self.attributes {
            text.extend([" ", name, "=\"", &value.replace('"', "&quot;").replace('<', "&lt;"), "\""]);
        }
        if self.children.is_empty() {
            return text.push_str("/>");
        }
        text.push('>');
        for child in &self.children {
            match child {
                Node::Element(element) => element.write(text),
                Node::Markup(markup) => text.push_str(markup),
            }
        }
        text.extend(["</", &self.name, ">"]);
    }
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

    /// Returns the root element.
    pub fn parse(&self, bytes: &[u8]) -> Result<Element> {
        let text = self.decode(bytes);
        let mut reader = Reader::from_str(&text);
        let (mut open, mut root) = (Vec::<Element>::new(), None);
        loop {
            let start = reader.buffer_position() as usize;
            let closed = match reader.read_event().context("it is not well-formed XML")? {
                Event::Start(tag) => {
                    ensure!(open.len() < MAX_DEPTH, "its elements are nested over {MAX_DEPTH} deep");
                    open.push(element(&tag)?);
                    continue;
                }
                Event::Empty(tag) => element(&tag)?,
                Event::End(_) => open.pop().context("it is not well-formed XML")?,
                Event::DocType(_) => bail!("it has a DOCTYPE, which dobara does not read"),
                Event::Eof if open.is_empty() => return root.context("it holds no XML"),
                Event::Eof => bail!("it is cut short"),
                _ => {
                    let markup = text.get(start..reader.buffer_position() as usize).unwrap_or_default();
                    let Some(parent) = open.last_mut() else { continue };
                    match parent.children.last_mut() {
                        Some(Node::Markup(before)) => before.push_str(markup),
                        _ => parent.children.push(Node::Markup(markup.into())),
                    }
                    continue;
                }
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(Node::Element(closed)),
                None => ensure!(root.replace(closed).is_none(), "it holds several XML documents"),
            }
        }
    }

    /// A byte order mark overrides the declaration. Runners copy a test's output into their reports, so characters
    /// that XML forbids are common, and are replaced.
    fn decode(&self, bytes: &[u8]) -> String {
        let declared = self.declared_encoding.captures(bytes).and_then(|found| Encoding::for_label(&found[1]));
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        let (text, ..) = declared.map_or(UTF_8, Encoding::output_encoding).decode(bytes);
        let replace = |found: &Captures| {
            let code = |group, radix| u32::from_str_radix(found.get(group)?.as_str(), radix).ok();
            match code(1, 16).or_else(|| code(2, 10)) {
                Some(9 | 10 | 13 | 0x20..=0xD7FF | 0xE000..=0xFFFD | 0x1_0000..=0x10_FFFF) => found[0].to_owned(),
                _ => char::REPLACEMENT_CHARACTER.into(),
            }
        };
        self.forbidden.replace_all(text.trim_start_matches('\u{feff}'), replace).into_owned()
    }
}

fn element(tag: &BytesStart) -> Result<Element> {
    let mut element = Element::new(tag.name().as_ref(), Vec::new());
    for attribute in tag.attributes() {
        let attribute = attribute.context("it is not well-formed XML")?;
        element.attributes.push((attribute.key.as_ref().into(), attribute.value.into()));
    }
    Ok(element)
}
