//! Requests note their credentials as they are sent, so these have nothing left to add.

use super::request::Request;
use super::transport::Transport;
use crate::secrets::known::Secrets;

pub fn add_credentials(_: &mut Secrets, _: &Request, _: &Transport) {}

pub fn follow_credentials(_: &mut Secrets, _: &Request) {}
