//! Flags for the request's method.

use http::Method;

use super::body;
use crate::cli::flag::Flag;
use crate::cli::settings::Settings;

pub const METHOD: Flag<Method> = Flag::new(
    "request",
    "METHOD",
    |text| text.parse().map_err(|_| "write one word, such as PUT".into()),
    "The method [default: GET; POST with -d, --json or -F; PUT with -T]",
)
.choices(&["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
.short('X')
.curl_style();
pub const HEAD: Flag<bool> = Flag::switch("head", "Send HEAD, and show the reply's headers").short('I');

pub fn resolve(settings: &Settings) -> Method {
    let implied = settings.is_on(&HEAD).then_some(Method::HEAD).or_else(|| body::implied_method(settings));
    settings.get(&METHOD).or(implied).unwrap_or(Method::GET)
}
