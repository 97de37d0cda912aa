//! git, curl and wget.

use super::{Command, FreeNames, Operands, Program};

pub const GIT: Program = Program {
    harmful: &[
        ("--exit-code", "makes it a probe, whose failure is its answer"),
        ("--merge --rebase", "changes local commits"),
        ("--append --deepen", "would add to what the first attempt did"),
        ("--stdin", "reads stdin, which a second attempt would find empty"),
    ],
    ..Program::new(
        "git",
        concat!(
            "-C= --git-dir= --work-tree= --no-pager --no-optional-locks",
            " -c=http.*|https.*|protocol.*|credential.*|url.*|advice.*|safe.*|fetch.*|transfer.*|pack.*|gc.*|init.*|",
            "color.*|user.*|lfs.*|filter.lfs.*|maintenance.*|submodule.fetchJobs=*|core.longpaths=*|core.autocrlf=*|",
            "core.eol=*|core.symlinks=*|core.compression=*|core.sshCommand=*|core.askPass=*",
        ),
        &[
            // A failed clone removes its folder. If only a submodule failed, the folder stays and is then refused.
            Command::new(
                "clone",
                &[
                    GIT_TRANSFER,
                    "-b= --branch= --revision= -o= --origin= -n --no-checkout --bare --mirror --single-branch
                     --no-single-branch --recursive --shallow-submodules --remote-submodules --also-filter-submodules
                     --sparse --reference= --reference-if-able= --dissociate --no-hardlinks --template=
                     --config=core.autocrlf=*|core.longpaths=*|core.symlinks=*|http.*|advice.*",
                ],
            ),
            Command::new(
                "fetch",
                &[
                    GIT_TRANSFER,
                    "--all -m --multiple -t -n -f --force -p --prune -P --prune-tags --unshallow --update-shallow
                     --refetch --atomic -u --update-head-ok --refmap= --set-upstream --dry-run --no-auto-gc
                     --no-auto-maintenance --no-write-fetch-head --no-show-forced-updates",
                ],
            ),
            Command::new("ls-remote", &["-q --quiet -t --tags -h --heads -b --branches --refs --symref --sort="]),
            Command::new(
                "submodule update",
                &[
                    GIT_TRANSFER,
                    "--init --recursive --remote -f --force --checkout --single-branch --recommend-shallow
                     --no-recommend-shallow --reference=",
                ],
            ),
        ],
    )
};

const GIT_TRANSFER: &str = "-q --quiet -v --verbose --progress --no-progress --depth= --shallow-since=
    --shallow-exclude= --filter= --tags --no-tags --recurse-submodules --no-recurse-submodules -j= --jobs= -4 --ipv4 -6
    --ipv6";

/// A second attempt overwrites the file of `-o` or `-O`, and resumes it under `-C -`.
pub const CURL: Program = Program {
    harmful: &[
        (
            "-d --data --data-ascii --data-binary --data-raw --data-urlencode --json -F --form --form-string -T
             --upload-file -Q --quote",
            "sends data, which must not arrive twice",
        ),
        ("-X --request", "names a method other than GET or HEAD"),
        ("-K --config", "reads more options from a file"),
        ("--retry --retry-all-errors --retry-connrefused", "makes curl retry by itself"),
        ("-C --continue-at", "would append the same bytes again"),
        ("--no-clobber", "would make a second attempt save under another name"),
    ],
    ..Program::new(
        "curl",
        "-f --fail --fail-with-body --fail-early -s --silent -S --show-error -L --location --location-trusted
         --max-redirs= -o=-|/dev/stdout|* --output=-|/dev/stdout|* -O --remote-name --remote-name-all -J
         --remote-header-name -R --remote-time --output-dir= --create-dirs --create-file-mode= --remove-on-error -C=-
         --continue-at=- -r= --range= --url= --url-query= -X=GET|HEAD --request=GET|HEAD -G --get -I --head -i --include
         -D=-|* --dump-header=-|* -w= --write-out= -H= --header= -A= --user-agent= -e= --referer= -b= --cookie= -c=
         --cookie-jar= -u= --user= --oauth2-bearer= --aws-sigv4= --basic --digest --ntlm --negotiate --anyauth -n
         --netrc --netrc-optional --netrc-file= -k --insecure --cacert= --capath= --ca-native -E= --cert= --cert-type=
         --key= --key-type= --pass= --pinnedpubkey= --ciphers= -1 --tlsv1 --tlsv1.0 --tlsv1.1 --tlsv1.2 --tlsv1.3
         --tls-max= --ssl --ssl-reqd --ssl-no-revoke --ssl-revoke-best-effort --proto= --proto-redir= -0 --http1.0
         --http1.1 --http2 --http2-prior-knowledge --http3 --compressed -4 --ipv4 -6 --ipv6 --resolve= --connect-to=
         --interface= -x= --proxy= -U= --proxy-user= --noproxy= --proxy-insecure --proxy-cacert= -p --proxytunnel
         --socks5= --socks5-hostname= -m= --max-time= --connect-timeout= -Y= --speed-limit= -y= --speed-time=
         --limit-rate= --max-filesize= --keepalive-time= --no-keepalive --tcp-nodelay -g --globoff --path-as-is -#
         --progress-bar --no-progress-meter -v --verbose -q --disable -Z --parallel --parallel-max= -N --no-buffer
         --ftp-pasv --disable-epsv --retry=0 --retry-delay= --retry-max-time=",
        &[Command::new("", &[]).taking(Operands::Urls)],
    )
};

pub const WGET: Program = Program {
    harmful: &[
        ("--post-data --post-file --body-data --body-file", "sends data, which must not arrive twice"),
        ("--method", "names a method other than GET or HEAD"),
        ("-e --execute --config", "can set any other option"),
        ("--retry-connrefused --retry-on-http-error", "makes wget retry by itself"),
        ("-nc --no-clobber -N --timestamping", "would make a second attempt accept half a file"),
    ],
    free_names: Some(FreeNames { unless: "-O --output-document -c --continue", folder: "-P --directory-prefix" }),
    ..Program::new(
        "wget",
        "-O=-|/dev/stdout|* --output-document=-|/dev/stdout|* -c --continue --spider -P= --directory-prefix= -q --quiet
         -v --verbose -nv --no-verbose -S --server-response --progress= --show-progress -t= --tries= -T= --timeout=
         --dns-timeout= --connect-timeout= --read-timeout= -w= --wait= --waitretry= --limit-rate= -4 --inet4-only -6
         --inet6-only --user= --password= --http-user= --http-password= --auth-no-challenge --no-netrc --header= -U=
         --user-agent= --referer= --method=GET|HEAD --max-redirect= --compression= --no-cache --no-cookies
         --load-cookies= --no-proxy --proxy-user= --proxy-password= --https-only --secure-protocol=
         --no-check-certificate --ca-certificate= --ca-directory= --certificate= --private-key= --no-hsts --no-config
         --no-use-server-timestamps --content-disposition --trust-server-names",
        &[Command::new("", &[]).taking(Operands::Urls)],
    )
};
