//! Flags for the request's body.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use http::Method;
use http::header::HeaderValue;
use url::Url;

use super::form::{self, Field};
use super::urls::MIRROR_TRUSTED;
use super::{RequestFiles, path, split_once};
use crate::cli::flag::{Flag, Group};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::http::request::upload::{BodyFile, BodyFilter, BodyPart, HasCredential, Upload};
use crate::platform::files::NULL_DEVICE;
use crate::platform::paths::path_from_bytes;
use crate::platform::small_file;
use crate::policy::template::{self, Piece};
use crate::secrets::fields;

/// One value of a data flag: text, then perhaps a file's bytes.
#[derive(Clone)]
pub struct DataPart {
    text: Vec<u8>,
    file: Option<(PathBuf, BodyFilter)>,
    /// What separates this part from the previous part.
    separator: &'static str,
}

const fn data(long: &'static str, parse: fn(&[u8]) -> Result<DataPart, String>, help: &'static str) -> Flag<DataPart> {
    Flag::secret_bytes(long, "DATA", parse, help)
        .repeatable()
        .per_item(DataPart::with_item)
        .names_file(|part| Some(&part.file.as_ref()?.0))
}

pub const DATA: Flag<DataPart> = data(
    "data",
    |value| text_or_file(value, BodyFilter::OneLine),
    "POST this form data; @FILE or @- reads it, without line ends",
)
.short('d');
pub const DATA_ASCII: Flag<DataPart> =
    data("data-ascii", |value| text_or_file(value, BodyFilter::OneLine), "The same as --data");
pub const DATA_RAW: Flag<DataPart> = data("data-raw", |value| Ok(literal(value)), "As --data, but @ is only text");
pub const DATA_BINARY: Flag<DataPart> = data(
    "data-binary",
    |value| text_or_file(value, BodyFilter::Unchanged),
    "As --data, but a file is sent byte for byte",
);
pub const DATA_URLENCODE: Flag<DataPart> =
    data("data-urlencode", url_encoded, "As --data, but URL-encoded: TEXT, NAME=TEXT, @FILE or NAME@FILE")
        .per_item(DataPart::with_encoded_item);
pub const JSON: Flag<DataPart> = data(
    "json",
    |value| Ok(DataPart { separator: "", ..text_or_file(value, BodyFilter::Unchanged)? }),
    "POST this JSON, and accept JSON; @FILE or @- reads it",
)
.per_item(|part, item| part.filled(item.in_json(&part.text)?, item));
pub const GET: Flag<bool> = Flag::switch("get", "Put the data in the URL's query").short('G');
pub const FORM: Flag<Field> = Flag::secret_bytes(
    "form",
    "NAME=VALUE",
    form::field,
    "POST a multipart field; NAME=@FILE attaches a file, NAME=<FILE reads the text",
)
.short('F')
.names_file(Field::file)
.per_item(Field::with_item)
.repeatable()
.details("A field takes one file, and no ;headers= or ;encoder=.");
pub const FORM_STRING: Flag<Field> =
    Flag::secret_bytes("form-string", "NAME=VALUE", form::literal_field, "As --form, but @, < and ; are only text")
        .per_item(Field::with_item)
        .repeatable();
pub const UPLOAD_FILE: Flag<PathBuf> = path("upload-file", "FILE", "PUT this file; - is stdin")
    .short('T')
    .repeatable()
    .per_item(|path, item| item.in_input_path(path))
    .details(
        "A pipe is copied to TMPDIR so that it can be sent again, unless -n 1 is given with neither -L nor \
     --fallback. If a large file has changed by the time of a retry, the run fails with 26.",
    );

pub const GROUP: Group = Group {
    heading: "Request body",
    flags: &[
        &DATA,
        &DATA_ASCII,
        &DATA_RAW,
        &DATA_BINARY,
        &DATA_URLENCODE,
        &JSON,
        &GET,
        &FORM,
        &FORM_STRING,
        &UPLOAD_FILE,
    ],
};

const DATA_FLAGS: [&Flag<DataPart>; 6] = [&DATA, &DATA_ASCII, &DATA_RAW, &DATA_BINARY, &DATA_URLENCODE, &JSON];

/// The method that the body implies, or `None` if there is no body.
pub fn implied_method(settings: &Settings) -> Option<Method> {
    let has_data = !settings.is_on(&GET) && DATA_FLAGS.iter().any(|flag| settings.is_on(*flag));
    let posts = has_data || settings.is_on(&FORM) || settings.is_on(&FORM_STRING);
    settings.is_on(&UPLOAD_FILE).then_some(Method::PUT).or(posts.then_some(Method::POST))
}

/// The files of `--data`, `--json` and the like.
pub fn data_files(settings: &Settings) -> Vec<PathBuf> {
    settings.all_in_order(&DATA_FLAGS).into_iter().filter_map(|part| Some(part.file?.0)).collect()
}

/// `-G` and `-T` may add to the URLs.
pub fn resolve(
    settings: &Settings,
    urls: &mut [Url],
    typed_type: Option<&HeaderValue>,
    files: &RequestFiles,
) -> Result<Option<Upload>> {
    let data = settings.all_in_order(&DATA_FLAGS);
    let home = urls.first().filter(|_| urls.len() > 1 && !settings.is_on(&MIRROR_TRUSTED)).map(Url::origin);
    let is_untrusted = |url: &Url| home.as_ref().is_some_and(|home| url.origin() != *home);
    if settings.is_on(&GET) {
        return add_to_query(data, urls, is_untrusted, files).map(|()| None);
    }
    let fields = settings.all_in_order(&[&FORM, &FORM_STRING]);
    if urls.iter().any(is_untrusted) && (data.iter().any(DataPart::has_secret) || fields.iter().any(Field::is_secret)) {
        bail!(
            "the body has a field that looks like a credential, and a --mirror is at another origin; \
             add --mirror-trusted to send it there"
        );
    }
    let is_form =
        typed_type.is_none_or(|typed| typed.as_bytes().to_ascii_lowercase().starts_with(b"multipart/form-data"));
    Ok(match settings.all(&UPLOAD_FILE).as_slice() {
        [file] => Some(whole_file(file, urls)?),
        [_, _, ..] => bail!("--upload-file is given twice, and dobara http makes one request"),
        [] if !fields.is_empty() => Some(form::upload(fields, is_form)?),
        [] if !data.is_empty() => Some(joined(data, !settings.has(&JSON))?),
        [] => None,
    })
}

/// The files that the body is read from.
pub fn files(settings: &Settings) -> Vec<PathBuf> {
    let fields = settings.all(&FORM).into_iter().filter_map(|field| field.file().map(PathBuf::from));
    data_files(settings).into_iter().chain(fields).chain(settings.all(&UPLOAD_FILE)).collect()
}

/// Checks that each item of a batch can read the files of the body anew.
pub fn check_files_can_be_read_again(settings: &Settings) -> Result<()> {
    for path in files(settings) {
        let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file()) && path != Path::new(NULL_DEVICE);
        if is_special || path == *"-" || path == *"/dev/stdin" {
            bail!("every item of --each sends {}, so it must be a regular file; save it to one", path.display());
        }
    }
    Ok(())
}

impl DataPart {
    /// The item is encoded to suit the text around the placeholder. With no such text, it is unchanged.
    fn with_item(&self, item: Item) -> Result<Self, String> {
        let text = match self.text.as_slice() {
            text if template::only_name(text).is_some() => template::as_it_is(text, item.values)?,
            text if template::makes_json(text) => item.in_json(text)?,
            text => template::percent_encoded(text, item.values)?,
        };
        self.filled(text, item)
    }

    /// The placeholders were encoded along with the rest of the text, except in the field's name.
    fn with_encoded_item(&self, item: Item) -> Result<Self, String> {
        let (name, value) = self.text.split_at(self.text.iter().position(|byte| *byte == b'=').map_or(0, |at| at + 1));
        let value: Vec<u8> = percent_encoding::percent_decode(&template::replace(value, "+", b" ")).collect();
        let mut text = template::percent_encoded(name, item.values)?;
        for piece in template::pieces(&value) {
            match piece {
                Piece::Text(plain) => text.extend(BodyFilter::UrlEncoded.apply(plain.into())),
                Piece::Placeholder(name) => template::push_encoded_value(&mut text, &item.values.text(name)?),
            }
        }
        self.filled(text, item)
    }

    fn filled(&self, text: Vec<u8>, item: Item) -> Result<Self, String> {
        let file = self.file.as_ref().map(|(path, filter)| item.in_input_path(path).map(|path| (path, *filter)));
        Ok(Self { text, file: file.transpose()?, ..*self })
    }

    /// A pipe or a large file is not looked at, since a pipe cannot be read twice and a large file is not kept.
    fn has_secret(&self) -> bool {
        let file = self.file.as_ref().map(|(path, _)| path).filter(|path| *path != Path::new("-") && path.is_file());
        let contents = file.filter(|path| !path.starts_with("/dev")).and_then(|path| small_file::bytes(path).ok());
        fields::has_secret_field(&self.text) || contents.is_some_and(|contents| fields::has_secret_field(&contents))
    }
}

fn joined(data: Vec<DataPart>, is_form: bool) -> Result<Upload> {
    let mut parts = Vec::new();
    for DataPart { text, file, separator } in data {
        let separator = if parts.is_empty() { "" } else { separator };
        parts.push(BodyPart::Text([separator.as_bytes(), &text].concat().into()));
        if let Some((path, filter)) = file {
            parts.push(BodyPart::Content(BodyFile::open(&path)?, filter));
        }
    }
    Upload::new(parts, is_form.then_some(HeaderValue::from_static("application/x-www-form-urlencoded")))
}

fn add_to_query(
    data: Vec<DataPart>,
    urls: &mut [Url],
    is_untrusted: impl Fn(&Url) -> bool,
    files: &RequestFiles,
) -> Result<()> {
    let mut query: Vec<u8> = Vec::new();
    for DataPart { text, file, separator } in data {
        query.extend(if query.is_empty() { "" } else { separator }.bytes().chain(text));
        if let Some((path, filter)) = file {
            query.extend(filter.apply(files.read(&path, small_file::bytes)?));
        }
    }
    let query = percent_encoding::percent_encode(&query, percent_encoding::CONTROLS).to_string();
    let public_query = fields::public_query(&query);
    for url in urls {
        let query = if is_untrusted(url) { &public_query } else { &query };
        if query.is_empty() {
            continue;
        }
        let before = url.query().unwrap_or_default();
        let separator = if before.is_empty() || before.ends_with('&') { "" } else { "&" };
        url.set_query(Some(&format!("{before}{separator}{query}")));
    }
    Ok(())
}

fn whole_file(file: &Path, urls: &mut [Url]) -> Result<Upload> {
    let file = if file == "." { Path::new("-") } else { file };
    if let Some(name) = file.file_name().filter(|_| file != "-") {
        let name =
            String::from_utf8_lossy(&BodyFilter::UrlEncoded.apply(name.as_encoded_bytes().into())).replace('+', "%20");
        for url in urls.iter_mut().filter(|url| url.path().ends_with('/')) {
            url.set_path(&format!("{}{name}", url.path()));
        }
    }
    let source = BodyFile::open(file)?;
    let chunked = source.is_stream();
    let mut upload = Upload::new(vec![BodyPart::Content(source, BodyFilter::Unchanged)], None)?;
    upload.credential = HasCredential::Known(false);
    upload.chunked = chunked;
    Ok(upload)
}

fn literal(text: &[u8]) -> DataPart {
    DataPart { text: text.into(), file: None, separator: "&" }
}

fn text_or_file(value: &[u8], filter: BodyFilter) -> Result<DataPart, String> {
    match value.strip_prefix(b"@") {
        Some([]) => Err("there is no file's name after the @".into()),
        Some(file) => Ok(DataPart { file: Some((path_from_bytes(file).into(), filter)), ..literal(b"") }),
        None => Ok(literal(value)),
    }
}

fn url_encoded(value: &[u8]) -> Result<DataPart, String> {
    let named = |name: &[u8]| if name.is_empty() { Vec::new() } else { [name, b"="].concat() };
    let encoded = |text: &[u8]| BodyFilter::UrlEncoded.apply(text.into());
    Ok(match (split_once(value, b'='), split_once(value, b'@')) {
        (Some((name, text)), _) => literal(&[named(name), encoded(text)].concat()),
        (None, Some((name, _))) => {
            DataPart { text: named(name), ..text_or_file(&value[name.len()..], BodyFilter::UrlEncoded)? }
        }
        (None, None) => literal(&encoded(value)),
    })
}
