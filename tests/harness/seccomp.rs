//! Takes a system call away from a program, as a sandbox does.

use std::os::unix::process::CommandExt;

use super::Call;

/// Makes the system call `number` fail with EINVAL when its second argument is from `least` to `most`.
pub fn refusing(mut call: Call, number: libc::c_long, least: u32, most: u32) -> Call {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

    let step = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let second_argument = if cfg!(target_endian = "little") { 24 } else { 28 };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JEQ, number as u32, 0, 4),
        step(BPF_LD | BPF_W | BPF_ABS, second_argument, 0, 0),
        step(BPF_JMP | BPF_JGE, least, 0, 2),
        step(BPF_JMP | BPF_JGT, most, 1, 0),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    // SAFETY: these are plain system calls, and the filter outlives the one that reads it.
    unsafe {
        call.command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            let result = libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as libc::c_ulong, &program);
            Ok(nix::errno::Errno::result(result).map(drop)?)
        });
    }
    call
}
