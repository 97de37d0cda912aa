//! `--dry-run`.
