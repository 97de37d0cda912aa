//! What holds of any reply from a port that should be PostgreSQL's or Redis's.

use futures_util::FutureExt;
use tokio::io::{join, sink};

use super::service::{Obstacle, ServiceUrl};
use super::{postgres, redis};
use crate::policy::fault::Fault;
use crate::policy::outcome::OutcomeKind;

const PASSWORD: &str = "Q9zz";

/// `bytes` are all that the server sends.
pub fn check_postgres(bytes: &[u8]) {
    let url = ServiceUrl::parse("postgres://a.test", 1).unwrap();
    let judge = |reply: &[u8]| failure(postgres::check(join(reply, sink()), &url)).map(|Obstacle(kind, _)| kind);
    let whole = judge(bytes);
    if whole.is_none() && bytes[0] != b'R' {
        let length = u32::from_be_bytes(bytes[1..5].try_into().unwrap()) as usize;
        let code = bytes[5..=length].split(|byte| *byte == 0).find(|field| field.starts_with(b"C"));
        assert!(bytes[0] == b'E' && code.is_some_and(|code| code != b"C57P03"));
    }
    // A reply that is cut is never taken for another.
    for length in [bytes.len() / 2, bytes.len().saturating_sub(1)] {
        let cut = judge(&bytes[..length]);
        assert!(cut == whole || cut == Some(OutcomeKind::Network(Fault::Reset)));
    }
}

/// `bytes` are all that the server sends.
pub fn check_redis(bytes: &[u8]) {
    let lines: Vec<&[u8]> = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end).collect();
    for login in [String::new(), format!(":{PASSWORD}@")] {
        let (url, mut sent) = (ServiceUrl::parse(&format!("redis://{login}a.test"), 1).unwrap(), Vec::new());
        let failure = failure(redis::ping(join(bytes, &mut sent), &url));
        assert!(login.is_empty() || !failure.as_ref().is_some_and(|Obstacle(_, detail)| detail.contains(PASSWORD)));
        // Each command starts with a `*`. Only the answer to the last one decides.
        let last_answer = lines.get(memchr::memchr_iter(b'*', &sent).count() - 1).copied();
        let is_past_login = !sent.ends_with(format!("{PASSWORD}\r\n").as_bytes());
        assert_eq!(failure.is_none(), is_past_login && matches!(last_answer, Some(b"+PONG" | b":0" | b":1")));
    }
}

/// Runs a check. The detail of its failure must be one short line that is safe to print.
fn failure(check: impl Future<Output = Result<(), Obstacle>>) -> Option<Obstacle> {
    let obstacle = check.now_or_never().expect("memory is always ready").err()?;
    assert!(obstacle.1.len() < 2000 && !obstacle.1.contains(char::is_control));
    Some(obstacle)
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::policy::seeded())]

    #[test]
    fn postgres_is_ready_only_after_a_whole_answer_that_says_so(
        kind in "E|E|E|R|N",
        fields in "((C57P03|C28000|C1|SFATAL|M[a\x1b\né]{0,5})\0){0,3}\0",
        counted in 0_u32..6,
    ) {
        check_postgres(&[kind.as_bytes(), &(fields.len() as u32 + counted).to_be_bytes(), fields.as_bytes()].concat());
    }

    #[test]
    fn redis_is_ready_only_if_its_last_answer_says_so(
        replies in "((\\+OK|\\+PONG|:[012]|-(NOPERM|NOAUTH|LOADING|WRONGPASS)( Q9zz| \x1b|, with args)?|HTTP)\r?\n){0,3}",
    ) {
        check_redis(replies.as_bytes());
    }
}
