//! The help of a subcommand: the short one that `-h` prints, and the definition behind `--help`.

use clap::{Arg, ArgAction, Command};

use super::spec::FlagSpec;
use super::subcommand::Subcommand;

const MAX_PLAIN_GROUPS: usize = 3;
const CURL_HEADING: &str = "More of curl's flags";
const DURATIONS: &str = "DUR is a time such as 500ms, 30s, 5m or 1h. A bare number is seconds.";

/// What each placeholder stands for.
const VALUES: [(&str, &str); 3] = [
    ("DUR", "  DUR     A time: 500ms, 1.5s, 5m, '2m 30s', or a number of seconds."),
    ("SCRIPT", "  SCRIPT  Shell commands, quoted as one argument."),
    (
        "COND",
        "  COND    One or more of these, with commas between them:
            1,75-78 or 429,5xx  exit codes, or HTTP statuses
            transient           a failure that looks temporary
            auto                for --retry-on: as transient, and a failure
                                that is not recognised gets one retry
            timeout, any        an attempt that timed out; anything at all
            signal[:KILL]       a command that a signal ended
            network             a request that got no whole reply
          The last one may be a pattern, which takes the rest of the value:
            output:REGEX        a command's output; also stdout: and stderr:
            body:REGEX          a reply's body; also header:NAME:REGEX
            json:.PATH=VALUE    a field of a JSON reply or output; also !=",
    ),
];

/// The whole definition of a subcommand, for `--help`, man pages, completions and the messages of the parser.
pub fn definition(subcommand: &Subcommand) -> Command {
    let help = Arg::new("help").short('h').long("help").action(ArgAction::Help);
    let help = help.help("Print the common options (-h), or all of them (--help)");
    let command = subcommand.with_flags(|_| false).args(in_order(subcommand)).disable_help_flag(true).arg(help);
    let command = command.about(subcommand.about).override_usage(subcommand.usage);
    let notes = notes(subcommand);
    let command = if notes.is_empty() { command } else { command.after_help(notes) };
    if subcommand.examples.is_empty() {
        return command;
    }
    command.help_template(format!(
        "{{about}}\n\nExamples:\n{}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}",
        subcommand.examples
    ))
}

/// The everyday flags come first, and curl's last. A few groups need no such order.
fn in_order(subcommand: &Subcommand) -> Vec<Arg> {
    let everyday = if subcommand.groups.len() > MAX_PLAIN_GROUPS { subcommand.common } else { &[] };
    let is_everyday = |spec: &FlagSpec| everyday.iter().any(|(long, _)| *long == spec.long);
    let is_curls = |spec: &FlagSpec| subcommand.curl_flags.split(' ').any(|long| long == spec.long);
    let first = everyday.iter().flat_map(|(long, _)| subcommand.args(move |spec| spec.long == *long));
    let others = subcommand.args(|spec| !is_everyday(spec) && !is_curls(spec));
    let last = subcommand.args(is_curls).map(|arg| arg.help_heading(CURL_HEADING));
    first.map(|arg| arg.help_heading("Everyday options")).chain(others).chain(last).collect()
}

/// What `--help` prints of a definition. curl's flags are only named.
pub fn long(definition: Command, subcommand: &Subcommand) -> String {
    let is_curls = |arg: &Arg| arg.get_help_heading() == Some(CURL_HEADING);
    let name = |arg: &Arg| match arg.get_short() {
        Some(short) => format!("-{short}/--{}", arg.get_id()),
        None => format!("--{}", arg.get_id()),
    };
    let names: Vec<String> = definition.get_arguments().filter(|arg| is_curls(arg)).map(name).collect();
    let mut shown = definition.mut_args(|arg| if is_curls(&arg) { arg.hide(true) } else { arg });
    if !names.is_empty() {
        let layout = textwrap::Options::new(80).initial_indent("  ").subsequent_indent("  ");
        let list = textwrap::fill(&names.join(" "), layout.word_splitter(textwrap::WordSplitter::NoHyphenation));
        let heading = format!("{CURL_HEADING}, which 'dobara man {}' describes", subcommand.name);
        shown = shown.after_help(paragraphs([section(&heading, list), notes(subcommand)]));
    }
    shown.render_help().to_string()
}

/// What closes `--help`: the placeholders that the subcommand's flags use, and its own notes.
pub fn notes(subcommand: &Subcommand) -> String {
    let is_used = |placeholder| subcommand.flags().any(|flag| flag.spec().value == Some(placeholder));
    let values: Vec<&str> = VALUES.iter().filter(|(name, _)| is_used(*name)).map(|(_, text)| *text).collect();
    paragraphs([section("Values", values.join("\n")), subcommand.notes.into()])
}

/// What `-h` prints. The layout is fixed, because the text is written to fit 80 columns and 45 lines.
/// `listed` are the subcommands to name in place of the arguments, and `command` is what the user typed before `-h`.
pub fn short(subcommand: &Subcommand, command: &str, listed: &[&Subcommand]) -> String {
    let options: Vec<(&FlagSpec, &str)> =
        subcommand.common.iter().filter_map(|(long, text)| Some((subcommand.spec(long)?, *text))).collect();
    let rows = options.iter().map(|(spec, text)| {
        let short = spec.short.map_or("    ".into(), |short| format!("-{short}, "));
        let value = spec.value.map(|value| format!(" {value}")).unwrap_or_default();
        let default = spec.default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
        (format!("{short}--{}{value}", spec.long), format!("{text}{default}"))
    });
    let arguments = (subcommand.positionals)().into_iter().map(|argument| {
        (argument.get_id().to_string(), argument.get_help().map(ToString::to_string).unwrap_or_default())
    });
    let mut closing = format!("For every option, run '{command} --help'.\n");
    if options.iter().any(|(spec, _)| spec.value == Some("DUR")) {
        closing = format!("{DURATIONS}\n{closing}");
    }
    paragraphs([
        subcommand.about.into(),
        section("Examples", subcommand.examples.into()),
        format!("Usage: {}", subcommand.usage),
        section("Arguments", columns(arguments.filter(|_| listed.is_empty()).collect())),
        section("Common options", columns(rows.collect())),
        section("Subcommands", columns(listed.iter().map(|one| (one.name.into(), one.about.into())).collect())),
        closing,
    ])
}

fn section(heading: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("{heading}:\n{body}") }
}

fn paragraphs<const N: usize>(parts: [String; N]) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn columns(rows: Vec<(String, String)>) -> String {
    let width = rows.iter().map(|(left, _)| left.len()).max().unwrap_or(0);
    let indent = " ".repeat(width + 4);
    let layout = textwrap::Options::new(80).subsequent_indent(&indent);
    let row = |(left, right): &(String, String)| textwrap::fill(&format!("  {left:width$}  {right}"), &layout);
    rows.iter().map(row).collect::<Vec<_>>().join("\n")
}
