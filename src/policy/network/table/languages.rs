//! The installers of JavaScript, Rust, Go and Ruby.

use super::{Command, Operands, Program};

pub const NPM: Program = Program::new(
    "npm",
    "-g --global --location= -C= --prefix= -s --silent -q --quiet -d --verbose --loglevel= --progress --no-progress
     --color --no-color --registry= --cache= --userconfig= --prefer-offline --prefer-online --audit --no-audit --fund
     --no-fund --no-update-notifier --ignore-scripts --foreground-scripts --unsafe-perm --omit= --include= --only=
     --production --no-optional --legacy-peer-deps --strict-peer-deps --engine-strict -f --force --install-strategy=
     --install-links --no-bin-links -w= --workspace= --workspaces --include-workspace-root --package-lock
     --no-package-lock --package-lock-only --prefer-dedupe -S --save --no-save -P --save-prod -D --save-dev -O
     --save-optional --save-peer -E --save-exact --before= --cpu= --os= --libc= --dry-run --json -y --yes --maxsockets=
     --fetch-retries= --fetch-timeout= --fetch-retry-mintimeout= --fetch-retry-maxtimeout= --strict-ssl --proxy=
     --https-proxy= --noproxy=",
    &[Command::new("install|i|add", &[]), Command::new("ci|clean-install", &[]), Command::new("update|up", &[])],
);

pub const YARN: Program = Program::new(
    "yarn",
    "--cwd= -s --silent --verbose --json --no-progress --non-interactive --frozen-lockfile --pure-lockfile --no-lockfile
     --immutable --immutable-cache --check-cache --check-files --inline-builds --mode= --production --prod
     --prefer-offline --ignore-scripts --ignore-engines --ignore-optional --ignore-platform --force --no-bin-links
     --network-timeout= --network-concurrency= --cache-folder= --modules-folder= --mutex= --registry=",
    &[
        Command::new("install|", &[]).taking(Operands::None),
        Command::new("add", &["-D --dev -P --peer -O --optional -E --exact -W --ignore-workspace-root-check"]),
        Command::new("global add", &["--prefix="]),
        Command::new("workspaces focus", &["-A --all"]),
    ],
);

pub const PNPM: Program = Program::new(
    "pnpm",
    "-C= --dir= -F= --filter= -r --recursive -w --workspace-root -g --global -s --silent --reporter= --loglevel=
     --frozen-lockfile --no-frozen-lockfile --prefer-frozen-lockfile --lockfile-only --no-lockfile --fix-lockfile
     --prefer-offline -P --prod --production -D --dev --no-optional --ignore-scripts --ignore-workspace --force
     --shamefully-hoist --strict-peer-dependencies --no-strict-peer-dependencies --store-dir= --registry=
     --network-concurrency= --child-concurrency= --unsafe-perm --save-prod --save-dev -O --save-optional -E
     --save-exact",
    &[Command::new("install|i", &[]), Command::new("add", &[]), Command::new("fetch", &[])],
);

pub const CARGO: Program = Program::new(
    "cargo",
    "-q --quiet -v --verbose --color= --locked --config=net.*|http.*|source.*|registries.*",
    &[Command::new("fetch|+* fetch", &["--target= --manifest-path="])],
);

pub const GO: Program = Program::new("go", "-C=", &[Command::new("mod download", &["-x -json -modfile= -modcacherw"])]);

pub const GEM: Program = Program::new(
    "gem",
    "-q --quiet --silent -V --verbose --no-verbose --backtrace --norc --config-file= -s= --source= --clear-sources -r
     --remote --platform= --pre --prerelease",
    &[
        Command::new("install|i", &[GEM_INSTALL, "-v= --version="]),
        Command::new("update", &[GEM_INSTALL, "--system"]),
        Command::new("fetch", &["-v= --version="]),
    ],
);

const GEM_INSTALL: &str = "-N --no-document --no-doc --document -i= --install-dir= -n= --bindir= --user-install
    --no-user-install -f --force --conservative --minimal-deps --ignore-dependencies --development -E --env-shebang
    --no-format-executable --no-post-install-message";

pub const BUNDLE: Program = Program::new(
    "bundle",
    "--quiet -V --verbose --no-color -j= --jobs= -r= --retry= --gemfile= --full-index",
    &[
        Command::new("install|i", &[BUNDLE_INSTALL]),
        Command::new("install|", &[BUNDLE_INSTALL]).taking(Operands::None),
        Command::new("update", &["--all --bundler --conservative --patch --minor --major --strict -g= --group="]),
    ],
);

const BUNDLE_INSTALL: &str = "--deployment --frozen --path= --with= --without= --clean --no-cache --no-prune --system
    --standalone --binstubs --prefer-local --redownload --force";
