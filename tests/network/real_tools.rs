//! An unedited CI script with the real tools, against a server that fails the first request of each.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::json;

use crate::harness::Scratch;
use crate::harness::server::{Reply, Server};

/// Makes a package for each tool in `site`, and settings that keep each tool to `$URL` and to the scratch directory.
const PREPARE: &str = r#"set -eu
mkdir -p site/apt site/pip/demo site/npm site/files deb/DEBIAN package source root/var/lib/dpkg/{updates,info}
mkdir -p apt/{empty,state/lists/partial,cache/archives/partial,log}

printf 'Package: demo\nVersion: 1\nArchitecture: all\nMaintainer: a <a@example.com>\nDescription: demo\n' >deb/DEBIAN/control
echo apt >deb/from-apt; chmod -R 755 deb; dpkg-deb --root-owner-group -b deb site/apt/demo.deb
{ cat deb/DEBIAN/control; echo 'Filename: ./demo.deb'; echo "Size: $(wc -c <site/apt/demo.deb)"
  echo "SHA256: $(sha256sum <site/apt/demo.deb | cut -d' ' -f1)"; } >site/apt/Packages
echo "deb [trusted=yes] $URL/apt ./" >apt/sources.list; : >root/var/lib/dpkg/status
cat >apt/apt.conf <<END
Dir::Etc "$HOME/apt"; Dir::Etc::main "none"; Dir::Etc::parts "empty"; Dir::Etc::sourceparts "empty";
Dir::Etc::preferencesparts "empty"; Dir::State "$HOME/apt/state"; Dir::Cache "$HOME/apt/cache"; Dir::Log "$HOME/apt/log";
Dir::State::status "$HOME/root/var/lib/dpkg/status"; Acquire::Retries "0"; APT::Sandbox::User "$(id -un)";
DPkg::Options { "--root=$HOME/root"; "--log=$HOME/apt/log/dpkg"; "--force-not-root"; "--force-bad-path"; };
END

python3 - <<'END'
import zipfile
with zipfile.ZipFile("site/pip/demo/demo-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("demo.py", "print('pip')")
    wheel.writestr("demo-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1\n")
    wheel.writestr("demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("demo-1.dist-info/RECORD", "")
END
echo '<a href="demo-1-py3-none-any.whl">demo</a>' >site/pip/demo/index.html

echo '{"name":"demo","version":"1.0.0"}' >package/package.json; echo 'console.log("npm")' >package/index.js
tar czf site/npm/demo.tgz package; echo '{}' >package.json
echo '{"name":"demo","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
  {"name":"demo","version":"1.0.0","dist":{"tarball":"'$URL'/npm/demo.tgz"}}}}' >site/npm/demo

echo git >source/from-git; git -C source init -q; git -C source add .
git -C source -c user.name=a -c user.email=a@example.com commit -qm first
git clone -q --bare source site/git/demo.git; git -C site/git/demo.git update-server-info

echo curl >from-curl; tar czf site/files/tool.tgz from-curl; rm from-curl
"#;

const CI_SCRIPT: &str = r#"#!/usr/bin/env bash
set -euo pipefail
apt-get update
apt-get install -y demo
python3 -m venv venv
source venv/bin/activate
pip install demo
npm install demo
git clone "$URL/git/demo.git"
curl -fsSL "$URL/files/tool.tgz" | tar xz
curl -fsS -X POST -d done "$URL/deploy" || echo 'the deploy failed'
{ cat root/from-apt; python -m demo; node node_modules/demo; cat demo/from-git from-curl; } >results
"#;

/// The tools' own retries are off, so that each failure reaches dobara.
const SETTINGS: [(&str, &str); 9] = [
    ("PIP_CONFIG_FILE", "/dev/null"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIP_RETRIES", "0"),
    ("npm_config_globalconfig", "/dev/null"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    ("npm_config_update_notifier", "false"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

#[test]
#[ignore = "needs apt-get, dpkg-deb, python3 with venv, npm, git and curl"]
fn an_unedited_script_ends_green() {
    let dir = Scratch::new();
    let (site, seen) = (dir.path("site"), Mutex::new(HashSet::new()));
    let server = Server::start(move |request| {
        let path = request.target.split('?').next().unwrap().trim_start_matches('/');
        let client = if path.ends_with(".deb") { path } else { path.split('/').next().unwrap() };
        // apt-get passes over a missing signature, so its index is what must fail.
        let counts = client != "apt" || path.ends_with("Packages");
        if counts && seen.lock().unwrap().insert(client.to_owned()) {
            return Reply::status(503);
        }
        match (std::fs::read(site.join(path)), std::fs::read(site.join(path).join("index.html"))) {
            (Ok(file), _) => Reply::ok(file),
            (_, Ok(page)) => Reply::ok(page).header("Content-Type", "text/html"),
            _ => Reply::status(404),
        }
    });
    let with_settings = |call: crate::harness::Call| {
        SETTINGS
            .iter()
            .fold(call, |call, (name, value)| call.env(name, value))
            .env("URL", server.url("/").trim_end_matches('/'))
            .env("APT_CONFIG", dir.path("apt/apt.conf"))
            .env("PIP_INDEX_URL", server.url("/pip"))
            .env("npm_config_registry", server.url("/npm/"))
    };
    with_settings(dir.program("bash").args(["-c", PREPARE])).run().code(0);
    dir.write("ci.sh", CI_SCRIPT);

    let mut running = with_settings(dir.dobara("--network --delay 10ms --log log -- bash ci.sh")).merged().spawn();
    // Each step gets its own share of the harness's patience.
    for steps in 1..=6 {
        crate::harness::eventually("a step ends", || dir.events("log", "run").len() >= steps || running.has_ended());
    }
    running.finish().code(0).stdout_has("the deploy failed").stdout_has("--network retried 6 commands");
    assert_eq!(dir.read("results"), "apt\npip\nnpm\ngit\ncurl\n");
    let steps = ["apt-get update", "apt-get install", "pip install", "npm install", "git clone", "curl", "bash ci.sh"];
    assert_eq!(dir.column("log", "run", "step"), json!(steps));
    assert_eq!(dir.column("log", "run", "attempts"), json!([2, 2, 2, 2, 2, 2, 1]));
    assert_eq!(server.requests().iter().filter(|request| request.method == "POST").count(), 1);

    for typo in ["apt-get install -y dmeo", "source venv/bin/activate; pip install dmeo", "npm install dmeo"] {
        dir.write("typo.log", "");
        let ran = with_settings(dir.dobara("--network --delay 10ms --log typo.log").script(typo)).run();
        let runs = dir.events("typo.log", "run");
        assert!(!ran.status.success() && runs.len() == 2 && runs[0]["attempts"].as_u64() <= Some(2), "{}", ran.err);
    }
}
