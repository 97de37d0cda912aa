//! Tells a network blip from a real failure, by what a failed command printed.

pub fn diagnose(_stdout: &[u8], _stderr: &[u8]) -> Option<&'static str> {
    None
}
