//! `status`, `pause` and `reset`: seeing and steering the state that runs share.

mod json;
mod names;
mod prometheus;
mod row;
mod show;
mod steer;
mod table;

pub use show::{Format, View, show};
pub use steer::{pause, reset};
