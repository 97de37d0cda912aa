//! An item's command or request as `--dry-run` shows it, without secrets.
//!
//! Unlike a message, a preview keeps the values of a query and the ids in a path: they are what the user wants to check.

use std::ffi::OsStr;

use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use url::Url;

use crate::command::CommandPlan;
use crate::http::address;
use crate::http::request::Request;
use crate::http::target::RequestPlan;
use crate::http::target::reply_output::BodyDestination;
use crate::output::destination::Destination;
use crate::platform::Launch;
use crate::policy::http::IDEMPOTENCY_KEY;
use crate::run::plan::RunPlan;
use crate::secrets::names::{is_harmless_header, is_secret, is_secret_in_query, suggests_secret};
use crate::secrets::{Credentials, MASK, mask_preview};
use crate::text::printable_document;

/// `sample` is the plan of a made-up item, which tells what is the same for all items.
pub fn of_item(plan: &RunPlan, sample: &RunPlan) -> String {
    // A field with the name of a secret is hidden wherever the item puts it.
    let credentials = Credentials::default();
    let fields = plan.item.iter().filter_map(|item| serde_json::to_vec(&item.variables()).ok());
    fields.for_each(|json| credentials.add_body(&json.into()));
    if let Some((planned, sample)) = plan.request().zip(sample.request()) {
        return of_request(planned, &sample.request);
    }
    plan.command().zip(sample.command()).map(|(own, sample)| of_command(plan, own, sample)).unwrap_or_default()
}

/// One line for a Unix shell.
fn of_command(plan: &RunPlan, command: &CommandPlan, sample: &CommandPlan) -> String {
    let mut launch = Launch::new(&command.words);
    launch.is_script = command.is_script;
    let mut variables = Vec::new();
    if let Some(item) = plan.item.as_deref().filter(|_| command.is_script) {
        launch.set_script_argument(&item.text);
        variables.push(("DOBARA_ITEM".to_owned(), item.text.clone()));
        variables.extend(item.variables());
    }
    let _credentials = credentials_of_urls(&urls_in(launch.words()), &urls_in(&sample.words));
    let shown = |word: &OsStr| quoted(&mask_preview(word.as_encoded_bytes()));

    let mut line: Vec<String> =
        variables.iter().map(|(name, text)| format!("{name}={}", shown(text.as_ref()))).collect();
    let mut follows_secret_flag = false;
    for word in launch.words() {
        let text = word.to_string_lossy();
        line.push(if follows_secret_flag && !text.starts_with('-') { quoted(MASK.as_bytes()) } else { shown(word) });
        follows_secret_flag = text.starts_with("--") && !text.contains('=') && is_secret(&text);
    }
    if let Some(Destination::File(path) | Destination::Special(path)) = &command.destination {
        line.extend([">".into(), shown(path.as_os_str())]);
    }
    line.join(" ") + "\n"
}

/// The method and the URL, and below them the headers, the body and the files.
fn of_request(RequestPlan { request, output, .. }: &RequestPlan, sample: &Request) -> String {
    let urls = |request: &Request| std::iter::once(&request.url).chain(&request.mirrors).cloned().collect::<Vec<_>>();
    let credentials = credentials_of_urls(&urls(request), &urls(sample));
    let shown_url = |url: &Url| match request.has_secret_url {
        true => request.shown(url),
        false => address::without_login(url).into(),
    };
    let mut lines = vec![format!("{} {}", request.method, shown_url(&request.url))];
    lines.extend(request.mirrors.iter().map(|url| format!("(mirror) {}", shown_url(url))));

    let fixed = headers(sample);
    for (name, value) in &headers(request) {
        let is_credential = name != IDEMPOTENCY_KEY && suggests_secret(name.as_str());
        if is_credential {
            credentials.add_header(name, value);
        }
        // As under `-v`, any name may carry a credential. A value that changes with the item is data.
        let is_data = !is_credential && !fixed.get_all(name).iter().any(|own| own == value);
        let value = match name {
            _ if name == IDEMPOTENCY_KEY && request.has_random_key => "(auto)".into(),
            _ if is_harmless_header(name) || is_data => String::from_utf8_lossy(value.as_bytes()),
            _ => MASK.into(),
        };
        lines.push(format!("{name}: {value}"));
    }
    if let Some(upload) = &request.upload {
        upload.texts().for_each(|text| credentials.add_body(text));
        lines.push(format!("(body) {}", printable_document(&mask_preview(&upload.outline()))));
    }
    match (&output.payload, &output.file_name) {
        (BodyDestination::ServerNamed(folder), _) => {
            lines.push(format!(
                "(output) the file that the server names, in {}",
                std::path::Path::new(".").join(folder).display()
            ));
        }
        (_, Some(file)) => lines.push(format!("(output) {}", file.display())),
        _ => {}
    }
    // Only the first line of a request begins at the margin, even if its body has several.
    printable_document(&mask_preview(lines.join("\n").as_bytes())).replace('\n', "\n  ") + "\n"
}

fn headers(request: &Request) -> HeaderMap {
    let mut headers = request.headers_for(&request.url, &request.url);
    headers.extend(request.precondition.headers());
    headers.extend(request.upload.iter().filter_map(|upload| Some((CONTENT_TYPE, upload.content_type.clone()?))));
    headers.extend(request.bearer.iter().map(|_| (AUTHORIZATION, HeaderValue::from_static(MASK))));
    headers
}

fn urls_in(words: &[impl AsRef<OsStr>]) -> Vec<Url> {
    let texts = words.iter().filter_map(|word| word.as_ref().to_str());
    let pieces = texts.flat_map(|text| text.split([' ', '\n', '"', '\''])).filter_map(|piece| {
        let before = &piece[..piece.find("://")?];
        Some(&piece[before.rfind('=').map_or(0, |at| at + 1)..])
    });
    pieces.filter_map(|piece| Url::parse(piece).ok()).collect()
}

/// Whatever looks like a token is a secret in the `fixed` URLs, and in a URL that the list gives whole. Where an item
/// only fills in a fixed URL, such text is more likely an id, so only the login and the fields' names count.
fn credentials_of_urls(own: &[Url], fixed: &[Url]) -> Credentials {
    let credentials = Credentials::default();
    fixed.iter().for_each(|url| credentials.add_url(url));
    for mut url in own.iter().cloned() {
        if fixed.iter().any(|other| other.host() == url.host()) {
            let is_named = |field: &&str| field.split_once('=').is_some_and(|(name, _)| is_secret_in_query(name));
            let query = url.query().unwrap_or_default().split('&').filter(is_named).collect::<Vec<_>>().join("&");
            url.set_query(Some(&query));
            url.set_path("");
        }
        credentials.add_url(&url);
        address::login(&url)
            .into_iter()
            .filter(|_| address::is_web(&url))
            .for_each(|login| credentials.add_login(login));
    }
    credentials
}

/// One word for a shell, on one line. What a terminal or a CI runner would obey is escaped, in `$'...'`.
fn quoted(word: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+./:,@%".contains(byte);
    match str::from_utf8(word).ok().filter(|text| crate::text::printable(text) == *text) {
        Some(text) if !word.is_empty() && word.iter().all(is_plain) => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            let escaped = |byte: &u8| match byte {
                b'\n' => r"\n".into(),
                _ if *byte != b':' && (is_plain(byte) || b" $\"(){};|&<>=*".contains(byte)) => char::from(*byte).into(),
                _ => format!("\\{byte:03o}"),
            };
            format!("$'{}'", word.iter().map(escaped).collect::<String>())
        }
    }
}
