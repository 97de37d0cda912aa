//! PowerShell as the shell of scripts, and its completions.

use crate::harness::Scratch;

#[test]
#[ignore = "needs pwsh"]
fn a_pwsh_script_stops_at_the_first_failure() {
    let run = |script: &str| Scratch::new().dobara("-n 1 --shell pwsh").script(script).run();
    run("helper print \"a$env:DOBARA_ATTEMPT\" # comment").code(0).stdout("a1").stderr("");
    run("helper print a\nhelper exit 7\nhelper print never").code(7).stdout("a");
    run("helper exit 3 | helper cat; helper print never").code(3).stdout("");
    run("Get-Item missing; helper print never").code(1).stdout("").stderr_has("missing");
    run("try { helper exit 3 } catch { 'handled' }").code(0).stdout_has("handled");
    run("exit 9").code(9);
    run("Read-Host name").code(1).stderr_has("NonInteractive");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_completes_flags() {
    let script = "dobara completions powershell | Out-String | Invoke-Expression
        foreach ($line in 'dobara --total-t', 'dobara http --idem') {
            (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText
        }";
    let ran = Scratch::new().program("pwsh").args(["-NoProfile", "-Command", script]).run().code(0);
    ran.stdout_has("--total-timeout").stdout_has("--idempotency-key");
}
