use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

fn judge_in(catalogue: &Catalogue, line: &str) -> Safety {
    catalogue.judge(&line.split_whitespace().map(OsString::from).collect::<Vec<_>>())
}

/// Each row is a line, then `=>`, and then its step, or `!` and a part of the reason to leave it.
fn check_rows(catalogue: &Catalogue, rows: &str) {
    let rows = rows.lines().filter(|row| !row.trim().is_empty() && !row.starts_with('#'));
    let wrong: Vec<String> = rows
        .filter_map(|row| {
            let (line, expected) = row.split_once(" => ").unwrap();
            match (judge_in(catalogue, line), expected.strip_prefix('!')) {
                (Safety::Repeat(Download { step, .. }), None) if step == expected => None,
                (Safety::Leave { why }, Some(part)) if why.contains(part) => None,
                (other, _) => Some(format!("{row}: {other:?}")),
            }
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn changed(add: &[&str], remove: &[&str]) -> Result<Catalogue, String> {
    let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>();
    Catalogue::builtin().with_changes(&owned(add), &owned(remove))
}

#[test]
fn each_example_gets_its_verdict() {
    check_rows(&Catalogue::builtin(), include_str!("examples.txt"));
}

#[test]
fn a_team_adds_and_removes_commands() {
    let add = ["helm repo update", "fetch-data", "git pull --ff-only", "curl --unix-socket=", "npm i --odd"];
    let catalogue = changed(&add, &["pip3", "npm clean-install", "git submodule"]).unwrap();
    check_rows(
        &catalogue,
        "sudo helm repo update --debug => helm repo update
         helm install x => !does not have
         helm --kube-context repo update => !does not have
         fetch-data --all x => fetch-data
         git -C x pull --ff-only origin => git pull
         git pull origin => !only these
         git push --ff-only => !only these
         curl --unix-socket s http://x/y => curl
         curl --unix-socket s -d a http://x/y => !sends data
         npm install --odd => npm install
         npm install --odder => !--odder
         python3 -m pip install x => !--network-remove
         npm ci => !--network-remove
         git submodule update => !--network-remove
         git fetch => git fetch",
    );
    let programs = catalogue.programs();
    assert!(programs.contains(&"helm".into()) && programs.contains(&"npm".into()));
    assert!(!programs.iter().any(|name| name.starts_with("pip")));
    assert!(Catalogue::builtin().programs().contains(&"pip3".into()));
}

#[test]
fn a_bad_entry_is_refused() {
    let additions = [
        (" ", "name a program"),
        ("../x", "no folder"),
        ("a;b", "no folder"),
        ("sudo helm pull", "can run anything"),
        ("git", "name one subcommand"),
        ("curl https://x", "leave out its operands"),
        ("helm --debug pull", "options last"),
    ];
    for (text, part) in additions {
        assert!(changed(&[text], &[]).unwrap_err().contains(part), "{text}");
    }
    for (text, part) in [("pipp", "no such program"), ("git push", "no such command"), ("curl -f", "no option")] {
        assert!(changed(&[], &[text]).unwrap_err().contains(part), "{text}");
    }
}

#[test]
fn a_failed_update_is_recognised_in_any_language() {
    let Safety::Repeat(download) = judge_in(&Catalogue::builtin(), "apt update") else { panic!() };
    let pattern = regex::Regex::new(download.fail_on.unwrap()).unwrap();
    for failed in [
        "W: Failed to fetch http://127.0.0.1:1/dists/x/InRelease  Could not connect to 127.0.0.1:1",
        "W: Fehlschlag beim Holen von http://h/dists/x/InRelease Verbindung mit h nicht möglich",
        "W: http://h/./Packages.gz の取得に失敗しました  503",
        "W: 無法取得 http://h/dists/x/InRelease，503",
        "W: Failed to fetch mirror+file:/etc/apt/mirrors.txt/dists/x/main/i18n/Translation-en  503",
    ] {
        assert!(pattern.is_match(failed), "{failed}");
    }
    for fine in [
        "Get:1 http://h/debian bookworm InRelease [151 kB]",
        "Ign:2 http://h ./ Release.gpg",
        "Get:3 http://h/debian bookworm/main amd64 Packages [8 MB]",
        "W: https://h/dists/x/InRelease: Key is stored in legacy trusted.gpg keyring",
        "W: Target Packages (main/binary-amd64/Packages) is configured multiple times in /etc/apt/sources.list:1",
    ] {
        assert!(!pattern.is_match(fine), "{fine}");
    }
}

#[test]
fn no_command_lists_an_option_twice() {
    for program in PROGRAMS {
        for command in program.commands {
            let mut seen = std::collections::HashSet::new();
            for option in command.options.iter().chain([&program.options]).flat_map(|list| list.split_whitespace()) {
                let name = option.split('=').next().unwrap();
                assert!(options::is_option(name) && seen.insert(name), "{} {}: {option}", program.name, command.name());
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn curl_that_sends_is_left_wherever_the_option_stands(
        mut parts in vec(select(&["-fsSL", "-o f", "-H -d", "--url h", "h", "-X GET"][..]), 0..6),
        sends in select(&["-d a", "-sda", "--data=a", "-XPUT", "-fX POST", "-T f", "--json a", "--dat a"][..]),
        at in any::<prop::sample::Index>(),
    ) {
        parts.push("http://h/x");
        let line = |parts: &[&str]| judge_in(&Catalogue::builtin(), &format!("curl {}", parts.join(" ")));
        prop_assert!(matches!(line(&parts), Safety::Repeat(_)), "{parts:?}");
        parts.insert(at.index(parts.len() + 1), sends);
        prop_assert!(matches!(line(&parts), Safety::Leave { .. }), "{parts:?}");
    }

    #[test]
    fn any_line_is_judged_without_quoting_a_value(
        program in select(Catalogue::builtin().programs()),
        words in vec("install|fetch|SECRET|-[a-zé]{0,3}|-[uH]SECRET|--[a-z]{0,4}(=SECRET)?|\\PC{0,4}", 0..6),
        launcher in "(sudo |env A=SECRET |python3 -m )?",
    ) {
        let verdict = judge_in(&Catalogue::builtin(), &format!("{launcher}{program} {}", words.join(" ")));
        prop_assert!(!format!("{verdict:?}").contains("SECRET"), "{verdict:?}");
        let _ = changed(&[&words.join(" ")], &[&format!("{program} {}", words.join(" "))]);
    }
}
