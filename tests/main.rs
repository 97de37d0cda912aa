//! Tests through the real binary, one file a feature.

mod harness;

mod grammar;
mod guards;
