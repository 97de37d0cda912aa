//! Other tools' words for dobara's options, and likely typing mistakes. They only ever lead to a message: the command
//! line and profiles both refuse the word, and say what to write.

use crate::spelling::normalised;

/// Words that mean one of dobara's options.
pub struct Synonym {
    /// Separated by spaces, without dashes. A single letter is a short option.
    words: &'static str,
    /// The option that does the job. The entry applies only where this option exists.
    pub flag: &'static str,
    pub advice: &'static str,
    /// The subcommands in which the words have this meaning, or none for all of them.
    only_in: &'static [&'static str],
}

const fn synonym(words: &'static str, flag: &'static str, advice: &'static str) -> Synonym {
    Synonym { words, flag, advice, only_in: &[] }
}

const fn in_run(words: &'static str, flag: &'static str, advice: &'static str) -> Synonym {
    Synonym { words, flag, advice, only_in: &["run", "plan"] }
}

const fn in_http(words: &'static str, flag: &'static str, advice: &'static str) -> Synonym {
    Synonym { words, flag, advice, only_in: &["http"] }
}

const fn in_wait(words: &'static str, flag: &'static str, advice: &'static str) -> Synonym {
    Synonym { words, flag, advice, only_in: &["wait"] }
}

/// The first entry that applies wins.
pub const SYNONYMS: &[Synonym] = &[
    // wait-for-it, wait4x and dockerize.
    in_wait("host port p wait", "cmd", "give each target as an argument, as in: dobara wait db:5432"),
    in_wait("strict s", "cmd", "leave it out, because the command runs only if every target is ready"),
    in_wait("parallel", "cmd", "leave it out, because all targets are checked at once"),
    in_wait("i", "delay", "for the same wait between checks, use --delays DUR"),
    in_wait("max-wait max-time m w", "total-timeout", "--total-timeout DUR limits the whole wait"),
    in_wait("connect-timeout connection-timeout", "timeout", "-t DUR limits each check"),
    in_wait("c command exec", "cmd", "--cmd SCRIPT waits until a script succeeds; a command to run then goes after --"),
    in_wait("invert-check reverse", "cmd", "to wait until something is down, use --cmd '! CHECK'"),
    synonym("expect-status-code expect-status status-code exit-code", "until", "use --until CODE, as in --until 204"),
    synonym("expect-body-regex expect-body", "until", "use --until 'body:REGEX'"),
    synonym("expect-body-json", "until", "use --until json:.PATH=VALUE"),
    synonym("expect-header", "until", "use --until 'header:NAME:REGEX'"),
    synonym("request-header headers", "header", "use -H 'Name: value'"),
    synonym("no-check-certificate insecure-skip-tls-verify no-verify", "insecure", "-k accepts any certificate"),
    synonym("ca-certificate ca-file", "cacert", "use --cacert FILE"),
    // It means one thing in flock, and another in wget.
    in_run("wait", "delays", "--delays DUR waits between attempts, and --lock --max-wait DUR waits for a lock"),
    // Both `retry` programs, wget, curl and nick-fields/retry.
    synonym(
        "retry retries times tries count max-attempts max-retries max-tries retry-count num-retries",
        "attempts",
        "-n N sets the number of attempts, the first included",
    ),
    synonym("forever infinite unlimited", "attempts", "-n unlimited retries until an attempt succeeds"),
    synonym(
        "sleep interval wait retry-delay retry-wait retry-wait-seconds retry-interval poll-interval constant fixed",
        "delays",
        "--delays DUR waits that long between attempts, and --delay DUR sets the first of growing waits",
    ),
    synonym(
        "min min-delay min-sleep min-wait initial-delay initial-interval",
        "delay",
        "--delay DUR sets the first wait",
    ),
    synonym(
        "max max-sleep max-interval max-backoff waitretry backoff-exponential-max-interval",
        "max-delay",
        "--max-delay DUR sets the longest wait between attempts",
    ),
    synonym(
        "multiplier backoff-factor backoff-multiplier backoff-exponential-coefficient",
        "factor",
        "--factor X multiplies each wait",
    ),
    synonym("exponential backoff-policy strategy", "backoff", "--backoff CURVE sets how the waits grow"),
    synonym("no-jitter", "jitter", "--jitter none makes the waits exact"),
    synonym("random-wait", "jitter", "the waits are random by default, and --jitter says how much"),
    synonym("random-delay randomized-delay", "splay", "--splay DUR waits a random time before the first attempt"),
    synonym(
        "timeout-seconds timeout-minutes attempt-timeout max-time time-limit",
        "timeout",
        "-t DUR limits each attempt, as in -t 10m, and --total-timeout DUR limits the whole run",
    ),
    synonym(
        "deadline retry-max-time max-elapsed max-elapsed-time max-duration overall-timeout",
        "total-timeout",
        "--total-timeout DUR limits the whole run; add -n unlimited to use all of that time",
    ),
    synonym("read-timeout no-output-timeout", "idle-timeout", "--idle-timeout DUR ends an attempt that goes silent"),
    synonym(
        "while retry-if retry-on-exit-code retry-on-http-error retry-codes",
        "retry-on",
        "--retry-on COND retries only those failures, as in --retry-on 1,75 or, for a request, --retry-on 5xx",
    ),
    in_run("retry-all-errors", "retry-on", "leave it out, because every failure of a command is retried by default"),
    synonym("abort-on no-retry-on", "stop-on", "--stop-on COND names the failures that are never retried"),
    synonym("on-retry-command before-retry cleanup", "on-retry", "--on-retry SCRIPT runs between attempts"),
    synonym(
        "new-command-on-retry",
        "retry-command",
        "--retry-command SCRIPT starts each retry, and the whole command follows if it passes",
    ),
    synonym("continue-on-error ignore-errors", "fallback", "--fallback 'exit 0' makes a failed run succeed"),
    synonym(
        "warning-on-retry",
        "no-annotations",
        "the warnings are on by default, and --no-annotations turns them off",
    ),
    in_run("fail", "on-failure", "--on-failure SCRIPT runs after the last failure, and --fallback SCRIPT replaces it"),
    synonym("on-fail on-error", "on-failure", "--on-failure SCRIPT runs after the last failure"),
    in_run("message", "name", "--name NAME names the run in the log and in 'dobara status'"),
    in_run("cmd script exec", "command", "-c SCRIPT runs a line of shell"),
    // A letter means different things in different tools.
    in_run("d", "delays", "--delays DUR waits that long between attempts"),
    in_run("s", "delays", "--delays DUR sets the wait between attempts, and --signal SIG the signal of a timeout"),
    in_run("i", "delays", "--delays DUR sets the wait between attempts"),
    in_run("m", "delay", "--delay DUR sets the first wait, and -t DUR limits each attempt"),
    in_run("x", "max-delay", "--max-delay DUR sets the longest wait, and --lock allows one run at a time"),
    in_run("w", "max-wait", "--lock --max-wait DUR waits for a lock, and --retry-on COND picks what to retry"),
    in_run("f", "on-failure", "--on-failure SCRIPT runs after the last failure"),
    in_run("u", "until", "--until COND retries until it holds"),
    in_run("k", "kill-after", "--kill-after DUR sets the time until KILL, and --keep-order orders a batch's output"),
    // timeout, flock and chronic.
    in_run("foreground", "timeout", "leave it out, because a command keeps the terminal under -t"),
    in_run("preserve-status", "timeout", "a command that times out always gives status 124"),
    synonym(
        "nonblock nonblocking nb exclusive lockfile lock-file flock mutex singleton no-overlap",
        "lock",
        "--name NAME --lock allows one run at a time and needs no lock file; add --max-wait DUR to wait for a turn",
    ),
    synonym("conflict-exit-code", "rejected-exit", "--rejected-exit N sets the status when --lock turns a run away"),
    in_run("E", "rejected-exit", "--rejected-exit N sets the status when --lock turns a run away"),
    synonym("semaphore max-concurrent", "concurrency", "--concurrency N allows N runs of a name at once"),
    synonym("chronic cronic quiet-on-success", "show", "--show failure prints the output only if the run fails"),
    in_run("e", "show", "--show failure prints only if the run fails; add --fail-on stderr:. to fail on any stderr"),
    in_run("silent", "quiet", "-q hides dobara's messages, and --show failure hides the output of a success"),
    synonym("no-verbose", "quiet", "-q hides dobara's messages"),
    synonym("debug", "verbose", "-v says more"),
    synonym("log-file logfile", "log", "--log FILE appends a JSON line for each attempt"),
    synonym("circuit-breaker", "breaker", "--breaker N stops calling after N failures in a row"),
    synonym("rate-limit throttle rps", "rate", "--rate N/DUR limits how often attempts start, as in --rate 10/s"),
    synonym("ttl cache-ttl", "cache", "--cache DUR reuses a recent answer"),
    // xargs and GNU parallel.
    synonym("arg-file input-file", "each", "--each FILE makes a run for each line, with the line in place of {}"),
    in_run("a I replace L max-args", "each", "--each FILE makes a run for each line, with the line in place of {}"),
    in_run("0 null", "each", "--each FILE reads one item from each line, so leave out -print0"),
    in_run("r no-run-if-empty", "each", "--each FILE runs nothing for an empty list, and -n N sets the attempts"),
    in_run("P parallel", "jobs", "--each FILE -j N runs N items at once"),
    synonym("max-procs workers threads", "jobs", "--each FILE -j N runs N items at once"),
    synonym("halt halt-on-error", "halt-after", "--halt-after N starts no more items after N failures in a row"),
    in_run("joblog resume resume-failed", "journal", "--journal FILE records the items, and skips those that are done"),
    // wget.
    in_http("output-document", "output", "-o FILE saves the body"),
    in_http("directory-prefix", "output-dir", "-O --output-dir DIR saves the body there"),
    in_http("continue resume", "continue-at", "-C - -o FILE resumes a download"),
    in_http("post-data body-data body", "data", "-d DATA sends a form, and --json DATA sends JSON"),
    in_http("post-file body-file", "data-binary", "--data-binary @FILE sends a file"),
    in_http("method", "request", "-X METHOD sets the method"),
    in_http("spider", "head", "-I asks for the headers only, and 'dobara wait URL' waits until a URL answers"),
    in_http("server-response", "include", "-i prints the reply's headers"),
    in_http("max-redirect follow-redirects", "location", "-L follows redirects, and --max-redirs N limits them"),
    in_http("password http-user http-password auth", "user", "use -u USER:PASSWORD"),
    in_http("bearer token", "oauth2-bearer", "use --oauth2-bearer TOKEN"),
    in_http("load-cookies", "cookie", "-b FILE reads cookies"),
    in_http("save-cookies", "cookie-jar", "-c FILE saves cookies"),
    in_http("content-disposition", "remote-header-name", "-O -J takes the file's name from the server"),
    in_http("timestamping", "time-cond", "-z FILE -o FILE downloads only a newer file"),
];

/// The entries for a word, best first. `subcommand` is `None` for a profile, which gets only the words that
/// mean the same everywhere.
pub fn lookup(word: &str, subcommand: Option<&str>) -> impl Iterator<Item = &'static Synonym> {
    let word = normalised(word);
    let matching = SYNONYMS.iter().filter(move |synonym| synonym.words.split(' ').any(|known| known == word));
    matching.filter(move |synonym| match subcommand {
        Some(name) => synonym.only_in.is_empty() || synonym.only_in.contains(&name),
        None => synonym.only_in.is_empty(),
    })
}
