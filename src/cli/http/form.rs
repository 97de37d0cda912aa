//! The syntax of `-F`, and the multipart body that its fields make.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rand::RngExt;

use super::split_once;
use crate::cli::item::Item;
use crate::http::request::upload::{BodyFile, BodyFilter, BodyPart, HasCredential, Upload};
use crate::platform::paths::path_from_bytes;
use crate::policy::template;
use crate::secrets::fields::has_secret_field;
use crate::secrets::names;

#[derive(Clone, Debug, Default)]
pub struct Field {
    name: Vec<u8>,
    text: Vec<u8>,
    file: Option<PathBuf>,
    filename: Option<Vec<u8>>,
    content_type: Option<Vec<u8>>,
}

/// The types that curl guesses from a file's name.
const TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".pdf", "application/pdf"),
    (".xml", "application/xml"),
];

impl Field {
    pub fn with_item(&self, item: Item) -> Result<Self, String> {
        let fill = |text: &Vec<u8>| template::as_it_is(text, item.values);
        let file = self.file.as_ref().map(|path| item.in_input_path(path)).transpose()?;
        let own_name = |path: &Option<PathBuf>| Some(path.as_ref()?.file_name()?.as_encoded_bytes().to_vec());
        // A name that comes from the path has none of the item's folders.
        let is_from_path = self.filename.is_some() && self.filename == own_name(&self.file);
        let filename = if is_from_path { own_name(&file) } else { self.filename.as_ref().map(fill).transpose()? };
        if self.content_type.as_deref().is_some_and(template::is_template) {
            return Err("a field's type cannot have {}".into());
        }
        Ok(Self {
            name: fill(&self.name)?,
            text: fill(&self.text)?,
            file,
            filename,
            content_type: self.content_type.clone(),
        })
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn is_secret(&self) -> bool {
        names::is_secret(&String::from_utf8_lossy(&self.name))
    }
}

pub fn literal_field(value: &[u8]) -> Result<Field, String> {
    let (name, text) = split_once(value, b'=').ok_or("write it as NAME=VALUE")?;
    Ok(Field { name: name.into(), text: text.into(), ..Field::default() })
}

pub fn field(value: &[u8]) -> Result<Field, String> {
    let (name, value) = split_once(value, b'=').ok_or("write it as NAME=VALUE, NAME=@FILE or NAME=<FILE")?;
    let mut field = Field { name: name.into(), ..Field::default() };
    let sigil = value.first().filter(|sigil| b"@<".contains(sigil));
    let (content, mut rest) = word(&value[usize::from(sigil.is_some())..]);
    if sigil.is_none() {
        field.text = content;
    } else if content.is_empty() {
        return Err("there is no file's name after the @ or <".into());
    } else {
        let file = path_from_bytes(&content);
        field.filename = file.file_name().filter(|_| sigil == Some(&b'@')).map(|name| name.as_encoded_bytes().into());
        field.file = Some(file.into());
    }
    while let Some(option) = rest.strip_prefix(b";").map(<[u8]>::trim_ascii_start) {
        let (whole, after) = option.split_at(memchr::memchr(b';', option).unwrap_or(option.len()));
        rest = after;
        match (split_once(whole, b'='), &mut field.content_type) {
            (Some((b"filename", _)), _) => {
                let (filename, after) = word(&option[b"filename=".len()..]);
                (field.filename, rest) = (Some(filename), after);
            }
            (Some((b"type", content_type)), slot) => *slot = Some(content_type.trim_ascii().into()),
            (Some((b"headers" | b"encoder", _)), _) => return Err(";headers= and ;encoder= are not supported".into()),
            (Some(_), Some(content_type)) => content_type.extend([b"; ", whole].concat()),
            _ if whole.is_empty() => {}
            _ => return Err("a ; starts type= or filename=; for text that has one, use --form-string".into()),
        }
    }
    if field.content_type.iter().flatten().any(u8::is_ascii_control) {
        return Err("its type has a control character".into());
    }
    Ok(field)
}

/// The text up to a `;`, or within double quotes, and what follows it.
fn word(text: &[u8]) -> (Vec<u8>, &[u8]) {
    let text = text.trim_ascii_start();
    if let Some(mut rest) = text.strip_prefix(b"\"") {
        let mut quoted = Vec::new();
        loop {
            match rest {
                [b'"', after @ ..] if matches!(after.trim_ascii_start(), [] | [b';', ..]) => {
                    return (quoted, after.trim_ascii_start());
                }
                [] | [b'"', ..] => break,
                [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] => {
                    quoted.push(*byte);
                    rest = after;
                }
            }
        }
    }
    let (bare, rest) = text.split_at(memchr::memchr(b';', text).unwrap_or(text.len()));
    (bare.trim_ascii_end().into(), rest)
}

/// Under a type other than a form's, such as `multipart/related`, curl calls each part an attachment.
pub fn upload(fields: Vec<Field>, is_form: bool) -> Result<Upload> {
    let boundary = format!("{:-<8}{:032x}", "", crate::platform::random_generator()?.random::<u128>());
    let disposition = if is_form { "form-data" } else { "attachment" };
    let mut parts = Vec::new();
    let has_credential = fields.iter().any(|field| field.is_secret() || has_secret_field(&field.text));
    for field in fields {
        parts.push(BodyPart::Text([b"--", boundary.as_bytes(), &field.head(disposition), &field.text].concat().into()));
        if let Some(file) = &field.file {
            parts.push(BodyPart::Content(BodyFile::open(file)?, BodyFilter::Unchanged));
        }
        parts.push(BodyPart::Text("\r\n".into()));
    }
    parts.push(BodyPart::Text(format!("--{boundary}--\r\n").into()));
    let mut upload = Upload::new(parts, Some(format!("multipart/form-data; boundary={boundary}").try_into()?))?;
    upload.credential = HasCredential::Known(has_credential);
    Ok(upload)
}

impl Field {
    fn head(&self, disposition: &str) -> Vec<u8> {
        let mut head = format!("\r\nContent-Disposition: {disposition}").into_bytes();
        for (key, value) in
            [("name", Some(&self.name).filter(|name| !name.is_empty())), ("filename", self.filename.as_ref())]
        {
            let Some(value) = value else { continue };
            head.extend(format!("; {key}=\"").bytes());
            for byte in value {
                if b"\"\r\n".contains(byte) { head.extend(format!("%{byte:02X}").bytes()) } else { head.push(*byte) }
            }
            head.push(b'"');
        }
        if let Some(content_type) = self.content_type.as_deref().or(self.guessed_type().map(str::as_bytes)) {
            head.extend([b"\r\nContent-Type: ", content_type].concat());
        }
        head.extend(b"\r\n\r\n");
        head
    }

    fn guessed_type(&self) -> Option<&'static str> {
        let by_name = |name: &[u8]| {
            let name = name.to_ascii_lowercase();
            TYPES.iter().find(|(ending, _)| name.ends_with(ending.as_bytes())).map(|(_, known)| *known)
        };
        let file = self.file.as_ref().filter(|file| *file != "-");
        let by_file = file.and_then(|file| by_name(file.as_os_str().as_encoded_bytes()));
        match &self.filename {
            Some(filename) => by_name(filename).or(by_file).or(file.map(|_| "application/octet-stream")),
            None => by_file.filter(|known| *known != "text/plain"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_field_can_add_a_line_to_its_head(text in "[a\"\n]{0,2}=(@|<|;|\"|\\\\|;type=|;filename=|a|=|\r\n| ){0,8}") {
            if let Ok(field) = field(text.as_bytes()) {
                let lines = field.head("form-data").iter().filter(|byte| **byte == b'\n').count();
                prop_assert_eq!(lines, 3 + usize::from(field.content_type.is_some() || field.guessed_type().is_some()));
            }
        }
    }
}
