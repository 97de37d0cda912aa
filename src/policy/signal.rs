//! A signal as a plain value. Which number has which name is for the platform layer to say.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal {
    pub number: i32,
    /// Such as `KILL`. A real-time signal has none.
    pub name: Option<&'static str>,
}

/// Reads a signal's name or number, or says why it is none.
pub type ParseSignal = fn(&str) -> Result<Signal, String>;

impl std::fmt::Display for Signal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name {
            Some(name) => f.write_str(name),
            None => self.number.fmt(f),
        }
    }
}

#[cfg(test)]
pub const KILL: Signal = Signal { number: 9, name: Some("KILL") };
