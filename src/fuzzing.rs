//! The entry points of the targets in `fuzz/`.
//! Each gives any bytes to one parser, and panics if an invariant is broken.
//! The property test beside the parser calls the same function.

pub use crate::batch::journal::properties::check as journal;
pub use crate::batch::list::properties::check as list;
pub use crate::cli::profile_file::properties::check as profile;
pub use crate::command::junit::properties::check as junit;
pub use crate::http::request::header_files::properties::check as header_file;
pub use crate::http::transport::proxy::properties::check as no_proxy;
pub use crate::policy::condition::properties::check as condition;
pub use crate::secrets::properties::check as masking;
pub use crate::wait::properties::{check_postgres as postgres_reply, check_redis as redis_reply};
