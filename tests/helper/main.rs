//! The command that the tests run under dobara, in place of a shell and its tools, on every system.
//!
//! The arguments are steps with a comma after each but the last: `helper echo try @DOBARA_ATTEMPT, fail-until 3`.
//! The words need no quotes in `sh` or in `cmd`. In a step's text, `@NAME` is a variable, which reads `unset` if it
//! is, and `\xFF` is a byte. `perform` lists the steps.
//!
//! Under the name of a Unix tool, such as `false` or `touch`, the program performs the step of that name.

#[path = "../harness/process.rs"]
#[allow(dead_code, reason = "the harness uses the rest")]
mod process;
mod system;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Command, exit};
use std::time::{Duration, Instant};

use process::Process;

fn main() {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let (name, text) = (Path::new(&words[0]).file_stem().unwrap().to_string_lossy(), words[1..].join(" "));
    let steps = if name == "helper" { text } else { format!("{name} {text}") };
    let [stdin, stdout, stderr] = system::standard_streams();
    let mut helper = Helper { stdin, stderr, variables: HashMap::new() };
    for step in steps.split(", ") {
        match helper.perform(step, &stdout) {
            Ok(()) => {}
            // This is what a shell reports for a program that SIGPIPE ended.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => exit(141),
            Err(error) => panic!("{step}: {error}"),
        }
    }
}

struct Helper {
    stdin: File,
    stderr: File,
    variables: HashMap<&'static str, String>,
}

impl Helper {
    fn perform(&mut self, step: &str, mut out: &File) -> io::Result<()> {
        let (verb, text) = first_word(step);
        let (word, rest) = first_word(text);
        match verb {
            "true" => {}
            "false" => exit(1),
            "exit" => exit(String::from_utf8_lossy(&self.expand(text)).parse().expect("a status")),
            "fail-until" if attempt() < number(text) => exit(1),
            "fail-until" => {}
            "fail-if-missing" if !Path::new(&*String::from_utf8_lossy(&self.expand(text))).exists() => exit(1),
            "fail-if-missing" => {}
            "on-attempt" if attempt() == number(word) => self.perform(rest, out)?,
            "on-attempt" => {}
            "repeat" => {
                for _ in 0..number(word) {
                    rest.split(" then ").try_for_each(|step| self.perform(step, out))?;
                }
            }

            "echo" => out.write_all(&[&self.expand(text)[..], b"\n"].concat())?,
            "print" => out.write_all(&self.expand(text))?,
            "zeros" => drop(io::copy(&mut io::repeat(0).take(number(text)), &mut out)?),
            "seq" => {
                let mut buffered = BufWriter::new(out);
                (1..=number(text)).try_for_each(|line| writeln!(buffered, "{line}"))?;
                buffered.flush()?;
            }
            "yes" => loop {
                out.write_all("y\n".repeat(4096).as_bytes())?;
            },
            // The words after this one, exactly as they arrived. It ends the program, since they are not steps.
            "arguments" => {
                for argument in std::env::args_os().skip(2) {
                    out.write_all(&[b"[", argument.as_encoded_bytes(), b"]"].concat())?;
                }
                exit(0)
            }

            "cat" if text.is_empty() => copy(&self.stdin, out)?,
            "cat" => copy(File::open(text)?, out)?,
            "head" => copy((&self.stdin).take(number(text)), out)?,
            // Sets `@LINE`, and reads nothing past the line.
            "read" => {
                let (mut line, mut byte) = (String::new(), [0]);
                while self.stdin.read(&mut byte)? == 1 && byte != *b"\n" {
                    line.push(byte[0].into());
                }
                self.variables.insert("LINE", line);
            }

            // These send the output of the step that follows elsewhere.
            "stderr" => self.perform(text, &self.stderr.try_clone()?)?,
            "discard" => self.perform(text, &null()?)?,
            "write" => self.perform(rest, &File::create(word)?)?,
            "append" => self.perform(rest, &File::options().create(true).append(true).open(word)?)?,

            "touch" => drop(File::options().create(true).append(true).open(text)?),
            // Plays a test runner.
            // Its Nth run copies N.in to r.xml, if there is one, and exits with what N.status holds.
            "run-tests" => {
                let ran = format!("{}{text} ", fs::read_to_string("ran")?);
                let count = ran.split_whitespace().count();
                fs::write("ran", ran)?;
                if let Ok(report) = fs::read(format!("{count}.in")) {
                    fs::write("r.xml", report)?;
                }
                exit(fs::read_to_string(format!("{count}.status"))?.parse().expect("a status"));
            }
            "rename" => fs::rename(word, rest)?,
            "sleep" => std::thread::sleep(Duration::from_secs_f64(text.parse().expect("seconds"))),
            // Waits until the file exists, but not for so long that a failed test leaves it behind for good.
            // Aloud, it keeps an idle timeout away meanwhile.
            "await" | "await-aloud" => {
                let began = Instant::now();
                while !Path::new(text).exists() {
                    assert!(began.elapsed() < Duration::from_secs(300), "{text} never came");
                    if verb == "await-aloud" {
                        out.write_all(b"\n")?;
                    }
                    std::thread::sleep(Duration::from_millis(5));
                }
            }

            // Runs a program to its end, and sets `@STATUS`.
            "run" => {
                let rest = String::from_utf8_lossy(&self.expand(rest)).into_owned();
                let status = Command::new(word).args(rest.split_whitespace()).stdout(out.try_clone()?).status()?;
                self.variables.insert("STATUS", status.code().expect("an exit status").to_string());
            }
            // These start another helper, with `then` between its steps, and do not wait for it.
            "spawn" => drop(another(text)?.stdout(out.try_clone()?).spawn()?),
            "spawn-silent" => drop(another(text)?.stdout(null()?).stderr(null()?).spawn()?),
            "spawn-detached" => drop(system::detached(another(text)?.stdout(out.try_clone()?)).spawn()?),
            // Notes this process in the file, for `Process::noted`. The file is whole once it exists.
            "note" => {
                fs::write(format!("{text}.new"), process::own_note())?;
                fs::rename(format!("{text}.new"), text)?;
            }
            // A zombie exists, but is not alive.
            "fail-if-alive" | "fail-if-exists" => {
                for file in text.split(' ') {
                    let process = Process::noted(&fs::read_to_string(file)?);
                    if process.is_alive() || (verb == "fail-if-exists" && process.exists()) {
                        exit(1);
                    }
                }
            }
            "ignore-stop" => system::ignore_requests_to_stop(),
            _ => panic!("no such step: {step}"),
        }
        Ok(())
    }

    fn expand(&self, text: &str) -> Vec<u8> {
        let mut pieces = text.split('@');
        let mut filled = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (name, rest) =
                piece.split_at(piece.find(|c: char| !c.is_ascii_uppercase() && c != '_').unwrap_or(piece.len()));
            let own = (name == "PID").then(|| std::process::id().to_string()).or(self.variables.get(name).cloned());
            filled += &own.or(std::env::var(name).ok()).unwrap_or("unset".into());
            filled += rest;
        }
        let mut pieces = filled.split(r"\x");
        let mut bytes = Vec::from(pieces.next().unwrap());
        for piece in pieces {
            bytes.push(u8::from_str_radix(&piece[..2], 16).expect("two hex digits"));
            bytes.extend(piece[2..].bytes());
        }
        bytes
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn number(text: &str) -> u64 {
    text.parse().expect("a number")
}

fn attempt() -> u64 {
    number(&std::env::var("DOBARA_ATTEMPT").expect("DOBARA_ATTEMPT"))
}

/// Unlike `io::copy`, this reads and writes on every system, and never splices.
fn copy(mut from: impl Read, mut to: &File) -> io::Result<()> {
    let mut buffer = vec![0; 65536];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count])?,
        }
    }
}

fn null() -> io::Result<File> {
    File::options().write(true).open(if cfg!(windows) { r"\\.\NUL" } else { "/dev/null" })
}

fn another(steps: &str) -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(steps.replace(" then ", ", ")).stdin(std::process::Stdio::null());
    Ok(command)
}
