//! `status`, `pause` and `reset`: seeing and steering the state that runs share.

mod check;
mod json;
mod names;
mod prometheus;
mod row;
mod show;
mod steer;
mod table;

pub use check::check;
pub use show::{Format, View, show};
pub use steer::{pause, reset};
