//! The help, the man pages, the completions and the examples in the docs say what the program does.

use std::path::{Path, PathBuf};

use crate::harness::Scratch;

const SUBCOMMANDS: [&str; 9] = ["run", "http", "wait", "status", "reset", "pause", "plan", "simulate", "stats"];

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Each generated file, with the arguments that print it.
fn generated() -> Vec<(String, String)> {
    let fixed = [
        ("completions/dobara.bash", "completions bash"),
        ("completions/_dobara", "completions zsh"),
        ("completions/dobara.fish", "completions fish"),
        ("completions/dobara.ps1", "completions powershell"),
        ("man/dobara.1", "man"),
    ];
    let pages = SUBCOMMANDS
        .iter()
        .chain(&["completions", "man", "help"])
        .map(|name| (format!("man/dobara-{name}.1"), format!("man {name}")));
    fixed.iter().map(|(file, arguments)| (file.to_string(), arguments.to_string())).chain(pages).collect()
}

/// The committed files have the defaults of Unix.
#[test]
#[cfg(unix)]
fn generated_files_have_not_drifted() {
    for (file, arguments) in generated() {
        let current = Scratch::new().dobara(&arguments).run().code(0).out;
        if std::env::var_os("REGENERATE").is_some() {
            std::fs::write(project(&file), &current).unwrap();
        }
        let committed = std::fs::read_to_string(project(&file)).unwrap_or_default();
        assert!(committed == current, "{file} is out of date; run REGENERATE=1 cargo test drifted");
    }
}

#[test]
fn the_help_opens_with_examples_and_groups_its_flags() {
    let dir = Scratch::new();
    let help =
        dir.dobara("--help").run().code(0).stderr("").stdout_has("\nRetries:\n").stdout_has("\nSubcommands:\n").out;
    assert!(help.find("Examples:").unwrap() < help.find("Usage:").unwrap());
    dir.dobara("help").run().code(0).stdout(&help);
    for name in SUBCOMMANDS {
        let help = dir.dobara(&format!("{name} --help")).run().code(0).out;
        dir.dobara(&format!("help {name}")).run().stdout(&help);
    }
    dir.dobara("--version").run().code(0).stdout(concat!("dobara ", env!("CARGO_PKG_VERSION"), "\n"));
    dir.dobara("help nope").run().refused("choose from run");
}

#[test]
fn everyday_options_come_first_and_curls_flags_are_only_named_at_the_end() {
    let dir = Scratch::new();
    let help = dir.dobara("http --help").run().code(0).out;
    let parts = ["Everyday options:", "--json <DATA>", "Retries:", "Profiles:", "curl's flags", " -m/--max-time"];
    assert!(parts.map(|part| help.find(part).expect(part)).is_sorted() && !help.contains("--max-time <"), "{help}");
    let page = dir.dobara("man http").run().code(0).stdout_has("The same as \\-\\-timeout").out;
    assert!(page.contains("time_namelookup") && page.contains("CONNECTIONS") && !help.contains("time_namelookup"));
}

/// The arguments that print each short help.
fn short_helps() -> impl Iterator<Item = String> {
    let named = SUBCOMMANDS.iter().chain(&["completions", "man", "help"]).map(|name| format!("{name} -h"));
    named.chain(["-h".into()])
}

fn assert_is_short(help: &str) {
    assert!(help.lines().count() <= 45 && help.lines().all(|line| line.chars().count() <= 80), "{help}");
    assert!(help.contains("Examples:") && help.trim_end().ends_with("--help'."), "{help}");
}

#[test]
fn the_short_help_fits_a_screen_when_piped() {
    let dir = Scratch::new();
    short_helps().for_each(|arguments| assert_is_short(&dir.dobara(&arguments).run().code(0).stderr("").out));
    dir.dobara("-qh").run().code(0).stdout_has("Common options:").stdout_has("\n  wait  ");
    dir.dobara("plan http -h").run().code(0).stdout_has("'dobara http --help'");
}

#[test]
#[cfg(unix)]
fn the_short_help_fits_a_terminal_of_80_columns() {
    let dir = Scratch::new();
    for arguments in short_helps() {
        let session = crate::terminal::Session::with_columns(dir.dobara(&arguments), 80);
        session.screen.wait_for("--help'.");
        assert_is_short(&session.screen.text());
        session.running.finish().code(0);
    }
}

#[test]
fn each_help_shows_its_subcommands_own_defaults() {
    for (arguments, flag, default) in [
        ("-h", "--attempts", "5"),
        ("wait -h", "--total-timeout", "1m"),
        ("wait --help", "--attempts", "unlimited"),
        ("run --help", "--retry-on", "any"),
        ("http --help", "--retry-on", "transient"),
    ] {
        let help = Scratch::new().dobara(arguments).env("COLUMNS", "400").run().code(0).out;
        let describes =
            |line: &str| line.contains(&format!(" {flag} ")) && line.ends_with(&format!("[default: {default}]"));
        assert!(help.lines().any(describes), "{flag} in {help}");
    }
}

#[test]
#[ignore = "needs mandoc"]
fn man_pages_pass_lint() {
    let pages = generated().into_iter().filter(|(file, _)| file.starts_with("man/")).map(|(file, _)| project(&file));
    Scratch::new().program("mandoc").args(["-T", "lint"]).args(pages).run().stdout("").code(0);
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_flags_and_their_values() {
    let script = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _dobara dobara "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    let complete = |line: &str| {
        Scratch::new()
            .program("bash")
            .args(["-c", script])
            .arg(project("completions/dobara.bash"))
            .args(line.split(' '))
            .run()
    };
    complete("dobara --total-t").stdout("--total-timeout\n");
    complete("dobara --backoff fib").stdout("fibonacci\n");
    complete("dobara http --idem").stdout("--idempotency-key\n");
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_flags_and_their_values() {
    let script = "source $argv[1]; complete -C $argv[2]";
    let complete = |line: &str| {
        Scratch::new().program("fish").args(["-c", script]).arg(project("completions/dobara.fish")).arg(line).run()
    };
    complete("dobara --total-t").stdout_has("--total-timeout\t");
    complete("dobara --backoff fib").stdout_has("fibonacci");
    complete("dobara http --idem").stdout_has("--idempotency-key\t");
}

#[test]
#[cfg(unix)]
#[ignore = "needs zsh"]
fn zsh_completes_flags_and_their_values() {
    let dir = Scratch::new();
    dir.write(
        ".zshrc",
        format!(
            "fpath=({} $fpath); autoload -U compinit; compinit -u; PS1='ready> '",
            project("completions").display()
        ),
    );
    let session = crate::terminal::Session::start(dir.program("zsh").args(["-d", "-i"]));
    session.screen.wait_for("ready> ");
    for (typed, offered) in
        [("dobara --total-t", "imeout"), ("dobara --backoff fib", "onacci"), ("dobara http --idem", "potency-key")]
    {
        session.press(&format!("{typed}\t"));
        session.screen.wait_for(offered);
        session.press("\x15");
    }
}

/// The anchor of each heading outside a code block, made as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |character: &char| character.is_alphanumeric() || "-_".contains(*character);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
}

#[test]
fn links_between_the_pages_lead_somewhere() {
    let manual = project("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(project));
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).iter().any(|found| found == anchor);
            if !target.exists() || !(anchor.is_empty() || has_anchor()) {
                broken.push(format!("{} links to {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
