//! Knows the credentials of the process, and keeps them out of the text that dobara emits.
//!
//! Nothing is searched or decoded until some text has to be masked, so a run that prints nothing pays nothing.

mod ambient;
pub mod fields;
mod known;
mod masking;
pub mod names;
#[cfg(any(test, feature = "fuzzing"))]
pub mod properties;
mod tokens;
pub mod urls;

pub use ambient::set_arguments;
pub use known::Credentials;
pub use masking::{
    mask, mask_credentials, mask_error, mask_fields, mask_label, mask_preview, mask_quoted, mask_reply, masked_tail,
    serialize,
};

pub const MASK: &str = "***";
