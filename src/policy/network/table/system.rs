//! The package managers of Linux systems, Docker and Terraform.

use super::{Command, Program};

/// apt translates "Failed to fetch URL", but in every language it is the only message of a successful update in
/// which an index file's whole URL is followed by a space, or in Chinese by a comma.
const FAILED_INDEX: &str =
    r":/[^ \n]*/(InRelease|Release|Packages|Sources|Translation-|Contents-|by-hash/SHA[0-9]+/)[-.0-9A-Z_a-z]*[ ，]";

pub const APT_GET: Program = Program::new(
    "apt-get",
    concat!(
        "-y --yes --assume-yes --force-yes -q --quiet -V --verbose-versions -u --show-upgraded --no-install-recommends
         --install-recommends --no-install-suggests --install-suggests -f --fix-broken -m --fix-missing --ignore-missing
         -d --download-only --reinstall --only-upgrade --no-upgrade --with-new-pkgs --no-remove --auto-remove
         --autoremove --purge -t= --target-release= --allow-downgrades --allow-change-held-packages
         --allow-unauthenticated --allow-insecure-repositories --allow-releaseinfo-change --error-on= --list-cleanup
         --no-list-cleanup --show-progress --arch-only",
        " -o=Acquire::*|Dir=*|Dir::*|Dpkg::Options::*|Dpkg::Use-Pty=*|Dpkg::Lock::*|Dpkg::Progress*|APT::Get::*|",
        "APT::Install-*|APT::Update::Error-Mode=*|APT::Sandbox::*|APT::Keep-*|APT::Architecture*|APT::Color=*|",
        "APT::Immediate-Configure=*|Debug::NoLocking=*|Debug::pkgProblemResolver=*",
    ),
    &[
        Command { fail_on: Some(FAILED_INDEX), ..Command::new("update", &[]) },
        Command::new("install|reinstall", &[]),
        Command::new("upgrade|dist-upgrade|full-upgrade", &[]),
        Command::new("build-dep", &[]),
        Command::new("download", &[]),
    ],
);

pub const APK: Program = Program::new(
    "apk",
    "-q --quiet -v --verbose --no-cache -U --update --update-cache --progress --no-progress -X= --repository=
     --repositories-file= --allow-untrusted -p= --root= --arch= --cache-dir= --keys-dir= --wait= --force-refresh",
    &[
        Command::new("add", &["-t= --virtual= -u --upgrade -l --latest --initdb --no-scripts"]),
        Command::new("update", &[]),
        Command::new("upgrade", &["-a --available -l --latest"]),
        Command::new("fetch", &["-R --recursive -o= --output="]),
    ],
);

pub const DNF: Program = Program::new(
    "dnf",
    "-y --assumeyes -q --quiet -v --verbose -b --best --nobest --refresh --nodocs --no-docs --allowerasing --skip-broken
     --skip-unavailable --nogpgcheck --enablerepo= --disablerepo= --repo= --repofrompath= --releasever= --installroot=
     -x= --exclude= --setopt= --noplugins --disableplugin= --downloadonly --security --color=",
    &[
        Command::new("install|reinstall", &[]),
        Command::new("upgrade|update", &[]),
        Command::new("group install|groupinstall", &["--with-optional"]),
        Command::new("builddep", &["--spec"]),
        Command::new("makecache", &[]),
    ],
);

pub const DOCKER: Program = Program::new(
    "docker",
    "--config= -c= --context= -H= --host= -l= --log-level= -D --debug",
    &[
        Command::new("pull|image pull", &["-q --quiet -a --all-tags --platform= --disable-content-trust"]),
        Command::new(
            "compose pull",
            &["-f= --file= -p= --project-name= --profile= --env-file= -q --quiet --include-deps --ignore-buildable"],
        ),
    ],
);

pub const TERRAFORM: Program = Program {
    harmful: &[
        ("-migrate-state -force-copy", "moves the state to another backend"),
        ("-from-module", "needs an empty folder, which a second attempt would not find"),
    ],
    ..Program::new(
        "terraform",
        "-chdir=",
        &[Command::new(
            "init",
            &["-backend -backend-config= -get -input -lock -lock-timeout= -lockfile= -no-color -json -plugin-dir=
               -reconfigure -upgrade -ignore-remote-version -test-directory= -var= -var-file="],
        )],
    )
};
