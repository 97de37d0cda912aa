//! Root in a state directory that belongs to another user, and links there.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use super::Site;

const USER: u32 = 65534;

fn site_of_another_user() -> Site {
    let site = Site::in_directory();
    chown(site.scratch.path(""), Some(USER), Some(USER)).unwrap();
    site
}

#[test]
#[ignore = "needs root"]
fn what_root_creates_belongs_to_the_owner_of_the_directory() {
    let site = site_of_another_user();
    for command in ["pause x", "reset x", "--name x --lock true"] {
        site.dobara(command).env("DOBARA_STATE", "new/state").run().code(0);
        for (path, mode) in
            [("new", 0o700), ("new/state", 0o700), ("new/state/x.json", 0o600), ("new/state/x.locks", 0o600)]
        {
            let found = fs::metadata(site.scratch.path(path)).unwrap();
            assert_eq!((found.uid(), found.gid(), found.mode() & 0o777), (USER, USER, mode), "{path} after {command}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn root_leaves_alone_what_a_link_there_points_to() {
    const CONTENTS: &str = r#"{"v": 1, "secret": "root's"}"#;
    for (file, code) in [("x.json", 125), ("x.locks", 125), ("x.new", 0), ("x.json.corrupt", 0)] {
        for link in [fs::hard_link, symlink] {
            let site = site_of_another_user();
            site.dobara("pause other").run().code(0);
            site.scratch.write("state/x.json", "garbage");
            site.scratch.write("target", CONTENTS);
            let _ = fs::remove_file(site.scratch.path("state").join(file));
            link(site.scratch.path("target"), site.scratch.path("state").join(file)).unwrap();
            site.run("--lock true").code(code);
            assert_eq!(site.scratch.read("target"), CONTENTS);
            assert_eq!(fs::metadata(site.scratch.path("target")).unwrap().uid(), 0);
        }
    }
}

#[test]
fn a_link_is_followed_only_where_no_one_else_could_have_put_it() {
    let site = Site::in_directory();
    site.run("true").code(0);
    fs::rename(site.scratch.path("state/x.locks"), site.scratch.path("elsewhere")).unwrap();
    symlink("../elsewhere", site.scratch.path("state/x.locks")).unwrap();
    site.run("--lock true").code(0);
    fs::set_permissions(site.scratch.path("state"), Permissions::from_mode(0o777)).unwrap();
    site.run("--lock echo ran").refused("x.locks is a link");
}
