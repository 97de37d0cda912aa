//! `--network`, with small programs in place of the real tools.

mod bash;
mod catalogue;
mod lasting;
mod real_tools;
mod shims;
mod wrapped;

use crate::harness::{Call, Scratch};

/// Notes its call in the file `calls`, prints a line, and fails as the network would on its first call with these
/// words.
pub const FLAKY: &str = r#"call="${0##*/} $*"; echo "$call" >>"$HOME/calls"; count=$(grep -cxF -- "$call" "$HOME/calls")
echo "output $count"
[ "$count" -gt 1 ] || { echo 'error: Connection reset by peer' >&2; exit 56; }"#;
/// As `FLAKY`, but every call fails.
const DOWN: &str = r#"echo "${0##*/} $*" >>"$HOME/calls"; echo 'error: Connection reset by peer' >&2; exit 56"#;

/// A scratch directory whose `bin` has these programs.
pub fn with_programs(names: &str, script: &str) -> Scratch {
    let dir = Scratch::new();
    names.split(' ').for_each(|name| dir.write_program(&format!("bin/{name}"), script));
    dir
}

/// Only `bin`, the binary under test and the system's own programs are found.
pub fn in_bin(dir: &Scratch, call: Call) -> Call {
    let (bin, binary) = (dir.path("bin"), crate::harness::binary());
    call.env("PATH", format!("{}:{}:/usr/bin:/bin", bin.display(), binary.parent().unwrap().display()))
}

fn job(dir: &Scratch, options: &str, shell: &str, script: &str) -> Call {
    in_bin(dir, dir.dobara(&format!("--network --delay 1ms {options} -- {shell} -c")).arg(script))
}

fn calls(dir: &Scratch) -> Vec<String> {
    dir.read("calls").lines().map(String::from).collect()
}
