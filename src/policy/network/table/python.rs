//! The installers of Python.

use super::{Command, Program};

pub const PIP: Program = Program::new(
    "pip",
    "-q --quiet -v --verbose --debug --isolated --require-virtualenv --python= --log= --no-input --keyring-provider=
     --proxy= --retries= --resume-retries= --timeout= --default-timeout= --exists-action= --trusted-host= --cert=
     --client-cert= --cache-dir= --no-cache-dir --no-cache --disable-pip-version-check --no-color
     --no-python-version-warning --use-feature= --use-deprecated=",
    &[
        Command::new(
            "install",
            &[
                PIP_RESOLVER,
                "-U --upgrade --upgrade-strategy= --force-reinstall -I --ignore-installed --user --no-user -t= --target=
                 --root= --prefix= --break-system-packages --compile --no-compile --no-warn-script-location
                 --no-warn-conflicts --root-user-action= --dry-run --report=-|*",
            ],
        ),
        Command::new("download", &[PIP_RESOLVER, "-d= --dest="]),
        Command::new("wheel", &[PIP_RESOLVER, "-w= --wheel-dir= --no-verify"]),
    ],
);

const PIP_RESOLVER: &str = "-r= --requirement= -c= --constraint= --build-constraint= -e= --editable= --group= --no-deps
    --pre --src= --platform= --python-version= --implementation= --abi= --ignore-requires-python --no-build-isolation
    --use-pep517 --no-use-pep517 --check-build-dependencies -C= --config-settings= --no-binary= --only-binary=
    --prefer-binary --require-hashes --progress-bar= --no-clean -i= --index-url= --extra-index-url= --no-index -f=
    --find-links=";

pub const UV: Program = Program::new(
    "uv",
    "-q --quiet -v --verbose --color= -n --no-cache --no-cache-dir --cache-dir= --managed-python --no-managed-python
     --no-python-downloads --native-tls --system-certs --allow-insecure-host= --trusted-host= --no-progress --directory=
     --project= --config-file= --no-config --preview",
    &[
        Command::new("sync", &[UV_RESOLVER, UV_PROJECT]),
        Command::new("lock", &[UV_RESOLVER, "--script= --dry-run"]),
        Command::new("pip install", &[UV_RESOLVER, UV_PIP, "-r= --requirement= --requirements= -e= --editable="]),
        Command::new("pip sync", &[UV_RESOLVER, UV_PIP]),
        Command::new(
            "pip compile",
            &[UV_RESOLVER, UV_PIP, "-o= --output-file= --generate-hashes --universal --no-header --no-annotate"],
        ),
        Command::new(
            "tool install",
            &[UV_RESOLVER, "-w= --with= --with-requirements= --from= -e --editable -c= --constraints= --force"],
        ),
        Command::new(
            "python install",
            &["-i= --install-dir= --no-bin --mirror= -r --reinstall -f --force -U --upgrade --default"],
        ),
    ],
);

const UV_RESOLVER: &str = "--index= --default-index= -i= --index-url= --extra-index-url= -f= --find-links= --no-index
    --index-strategy= --keyring-provider= -U --upgrade -P= --upgrade-package= --resolution= --prerelease= --pre
    --fork-strategy= --exclude-newer= --no-sources --reinstall --force-reinstall --reinstall-package= --link-mode=
    --compile-bytecode -C= --config-setting= --config-settings= --no-build-isolation --no-build-isolation-package=
    --no-build --refresh --refresh-package= -p= --python= --python-platform=";

const UV_PROJECT: &str =
    "--extra= --all-extras --no-extra= --dev --no-dev --only-dev --group= --no-group= --only-group=
    --no-default-groups --all-groups --no-editable --inexact --active --no-install-project --no-install-workspace
    --no-install-local --no-install-package= --locked --frozen --dry-run --all-packages --package= --script= --no-binary
    --no-binary-package= --no-build-package=";

const UV_PIP: &str = "-c= --constraint= --constraints= --override= --overrides= -b= --build-constraints= --extra=
    --all-extras --group= --no-deps --require-hashes --no-verify-hashes --system --break-system-packages -t= --target=
    --prefix= --no-binary= --only-binary= --python-version= --exact --strict --dry-run --torch-backend= --cert=";

/// `poetry add` is missing, because it edits pyproject.toml, and a second attempt would skip what it finds there.
pub const POETRY: Program = Program::new(
    "poetry",
    "-q --quiet -v --verbose -n --no-interaction --ansi --no-ansi --no-plugins --no-cache -C= --directory= -P=
     --project=",
    &[
        Command::new("install", &[POETRY_GROUPS]),
        Command::new("sync", &[POETRY_GROUPS]),
        Command::new("update", &[POETRY_GROUPS, "--lock"]),
        Command::new("lock", &["--no-update --regenerate"]),
    ],
);

const POETRY_GROUPS: &str = "--with= --without= --only= --only-root --all-groups --no-dev --sync --no-root
    --no-directory -E= --extras= --all-extras --compile --dry-run";

/// A second `create` replaces the environment or refuses it, and never accepts half of one.
pub const CONDA: Program = Program::new(
    "conda",
    "-y --yes -q --quiet -v --verbose --json -n= --name= -p= --prefix= -r= --root-prefix= -c= --channel=
     --override-channels --strict-channel-priority --no-channel-priority --channel-priority= --file= --solver=
     --platform= --no-deps --only-deps --no-pin --copy --always-copy --no-default-packages --show-channel-urls
     --download-only --dry-run --repodata-fn= --use-local --no-rc --no-env --rc-file= --log-level= --ssl-verify= -k
     --insecure --no-pyc --category= --retry-clean-cache",
    &[
        Command::new("install", &["-f=", CONDA_UPDATES]),
        Command::new("create", &["-f="]),
        Command::new("update|upgrade", &["-f= -a --all", CONDA_UPDATES]),
        Command::new("env create", &["-f="]),
        Command::new("env update", &["-f= --prune"]),
    ],
);

const CONDA_UPDATES: &str =
    "--freeze-installed --no-update-deps --update-deps --update-all --force-reinstall -S --satisfied-skip-solve";
