//! Pipes among a command's words, such as `<(...)`. A second reader would find one empty, or wait for it for ever.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::platform::files::is_input_pipe;
use crate::target::cache_key::named_files;

/// Says which pipe the words name, if any, and what to do about it. It looks at the disk, so it may block.
pub fn find_pipe(words: &[OsString]) -> Option<String> {
    let pipe: PathBuf = named_files::in_command(words).into_iter().find(|path| is_input_pipe(path))?;
    Some(format!(
        "{} is a pipe, which can be read only once; save it to a file, or put the <(...) inside -c '...'",
        pipe.display()
    ))
}
