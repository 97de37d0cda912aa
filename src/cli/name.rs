//! The name that a run's state is kept under. Flags of several groups need it.

use super::flag::Flag;
use crate::store::Name;

pub const NAME: Flag<String> = Flag::new(
    "name",
    "NAME",
    |text| Name::new(text).map(|_| text.to_owned()).map_err(|error| error.to_string()),
    "Runs with the same name share their history and their guards [default: made from the command or the host]",
)
.private_env();
