//! The name that a run's state is kept under. Flags of several groups need it.

use super::flag::Flag;
use crate::store::Name;

pub const NAME: Flag<String> = Flag::new(
    "name",
    "NAME",
    |text| Name::new(text).map(|_| text.to_owned()).map_err(|error| error.to_string()),
    "Processes with one name share one state [default: from the command or host]",
)
.private_env();
