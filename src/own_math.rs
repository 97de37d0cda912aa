//! The three functions of the C math library that the charts and statistics use.
//!
//! With them in the binary, that library need not be loaded at the start of every run.

// SAFETY: these have the names, signatures and meanings that C gives them, so it is sound for them to stand in.

#[unsafe(no_mangle)]
extern "C" fn exp(x: f64) -> f64 {
    libm::exp(x)
}

#[unsafe(no_mangle)]
extern "C" fn log(x: f64) -> f64 {
    libm::log(x)
}

#[unsafe(no_mangle)]
extern "C" fn pow(x: f64, y: f64) -> f64 {
    libm::pow(x, y)
}
