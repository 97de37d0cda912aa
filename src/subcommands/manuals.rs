//! `help`, `man` and `completions`, all drawn from the one definition of the command line.

use std::io::Write;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{GRAMMAR, print};
use crate::cli::help;
use crate::cli::settings::Settings;
use crate::cli::subcommand::{Subcommand, positional};
use crate::exit::Exit;

/// Closes the help of a run.
pub const NOTES: &str = "\
Environment:
  Options for retries, timeouts, guards and the log can also be variables:
  DOBARA_ATTEMPTS=3 means --attempts 3. A typed option wins over a variable.
  The command and scripts get DOBARA_ATTEMPT, and under --each DOBARA_ITEM and
  a field such as {.id} in DOBARA_FIELD_ID. 'dobara man' lists the others.

Exit status:
  0         an attempt succeeded, or --once-per or --min-interval skipped the run
  75        nothing ran, because of a pause or a guard such as --lock
  123       with --each, at least one item failed
  124       the total timeout passed, or a command's last attempt timed out
  125       dobara itself failed, or was used wrongly
  126, 127  the command cannot be run, or was not found
  other     the last attempt's status";

/// Replaces the generated function, which gives up while a flag lacks its value. A subcommand is always the first word.
const FISH_SUBCOMMAND: &str = "
function __fish_dobara_needs_command
    set -l words (commandline -opc)
    set -q words[2]; and not string match -q -- '-*' $words[2]; or return 0
    echo $words[2]
    return 1
end
";

const TOPIC: &str = "SUBCOMMAND";
const SHELL: &str = "SHELL";

pub const HELP: Subcommand = Subcommand {
    name: "help",
    about: "Print the help of dobara or of a subcommand",
    usage: "dobara help [SUBCOMMAND]",
    examples: "  dobara help http",
    positionals: || vec![positional(TOPIC, "The subcommand to describe")],
    run: |settings| print(GRAMMAR.help(topic(&settings)?, true)),
    ..Subcommand::BASE
};

pub const MAN: Subcommand = Subcommand {
    name: "man",
    about: "Print a man page",
    usage: "dobara man [SUBCOMMAND]",
    examples: "  dobara man http | man -l -",
    run: |settings| print(man_page(topic(&settings)?)?),
    ..HELP
};

pub const COMPLETIONS: Subcommand = Subcommand {
    name: "completions",
    about: "Print a completion script for bash, zsh, fish or powershell",
    usage: "dobara completions SHELL",
    examples: "  dobara completions fish > ~/.config/fish/completions/dobara.fish",
    positionals: || {
        let shell = Arg::new(SHELL).help("bash, zsh, fish or powershell").hide_possible_values(true).required(true);
        vec![shell.value_parser(PossibleValuesParser::new(["bash", "zsh", "fish", "powershell"]))]
    },
    run: completions,
    ..HELP
};

fn topic(settings: &Settings) -> Result<Option<&'static Subcommand>> {
    let names = || GRAMMAR.all().map(|subcommand| subcommand.name).collect::<Vec<_>>().join(", ");
    let found = |word| {
        GRAMMAR
            .find(&word)
            .with_context(|| format!("there is no subcommand '{}'; choose from {}", word.display(), names()))
    };
    settings.words(TOPIC).pop().map(found).transpose()
}

fn completions(settings: Settings) -> Result<Exit> {
    let name = settings.words(SHELL).pop().unwrap_or_default();
    let shell: Shell = name.to_string_lossy().parse().map_err(|error: String| anyhow!(error))?;
    let mut script: Vec<u8> = Vec::new();
    clap_complete::generate(shell, &mut completable(), "dobara", &mut script);
    if shell == Shell::Fish {
        script.extend(FISH_SUBCOMMAND.as_bytes());
    }
    print(script)
}

/// The definition without what the generators get wrong: a positional argument beside subcommands, and `-#`.
fn completable() -> Command {
    let plain_short = |arg: Arg| if arg.get_short() == Some('#') { arg.short(None) } else { arg };
    let subcommands = GRAMMAR.all().map(|subcommand| help::definition(subcommand).mut_args(plain_short));
    let whole = GRAMMAR.definition();
    let flags = whole.get_arguments().filter(|arg| !arg.is_positional());
    Command::new("dobara")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .disable_help_flag(true)
        .args(flags)
        .subcommands(subcommands)
}

fn man_page(topic: Option<&'static Subcommand>) -> Result<Vec<u8>> {
    let subcommand = topic.unwrap_or(GRAMMAR.default);
    let definition: Command = match topic {
        Some(topic) => help::definition(topic).display_name(format!("dobara-{}", topic.name)),
        None => GRAMMAR.definition(),
    };
    let title = definition.get_display_name().unwrap_or("dobara").to_uppercase();
    let with_details = |arg: Arg| match subcommand.spec(arg.get_id().as_str()).zip(arg.get_help()) {
        Some((spec, help)) if !spec.details.is_empty() => {
            let text = format!("{help}. {}", spec.details);
            arg.help(text)
        }
        _ => arg,
    };
    let man = Man::new(definition.mut_args(with_details))
        .title(title)
        .date("2026-12-31")
        .source(concat!("dobara ", env!("CARGO_PKG_VERSION")))
        .manual("General Commands");
    let mut page: Vec<u8> = Vec::new();
    man.render_title(&mut page)?;
    let mut name: Vec<u8> = Vec::new();
    man.render_name_section(&mut name)?;
    write_wrapped(&mut page, &String::from_utf8(name)?)?;
    verbatim_section(&mut page, "SYNOPSIS", subcommand.usage.lines().map(str::trim_start))?;
    verbatim_section(&mut page, "EXAMPLES", subcommand.examples.lines().map(str::trim_start))?;
    let mut options: Vec<u8> = Vec::new();
    man.render_options_section(&mut options)?;
    if topic.is_none() {
        man.render_subcommands_section(&mut options)?;
    }
    write_wrapped(&mut page, &String::from_utf8(options)?)?;
    for note in
        help::notes(subcommand).split("\n\n").chain(subcommand.reference.split("\n\n")).filter(|note| !note.is_empty())
    {
        let (heading, body) = note.split_once(":\n").unwrap_or(("Notes", note));
        let lines = body.lines().map(|line| line.strip_prefix("  ").unwrap_or(line));
        verbatim_section(&mut page, &heading.to_uppercase(), lines)?;
    }
    Ok(page)
}

/// Keeps lines of running text short, as `mandoc -T lint` asks. `\&` stops a dot from being taken for a request.
fn write_wrapped(page: &mut dyn Write, roff: &str) -> Result<()> {
    let options = textwrap::Options::new(76)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .subsequent_indent("\\&");
    let mut previous = "";
    for line in roff.lines().filter(|line| !line.is_empty()) {
        // A request, and the tag that follows `.TP`, must each stay on one line.
        let is_whole = line.starts_with('.') || previous == ".TP";
        writeln!(page, "{}", if is_whole { line.into() } else { textwrap::fill(line, &options) })?;
        previous = line;
    }
    Ok(())
}

fn verbatim_section<'a>(page: &mut dyn Write, heading: &str, lines: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut lines = lines.peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    let mut roff = Roff::new();
    roff.control("SH", [heading]).control("nf", []);
    for line in lines {
        roff.text([roman(line)]);
    }
    Ok(roff.control("fi", []).to_writer(page)?)
}
