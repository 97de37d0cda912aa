//! One bounded record of what a run printed, by attempt, kept only if an option asks for it.
//!
//! The attempts share `MAX_BYTES`. Short ones are kept whole, and long ones keep their start and their end.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::excerpt::Excerpt;
use crate::platform::stdio::Stream;
use crate::text::{counted, printable};

/// The most output that is kept of a run. Headings and notes add a few kilobytes at most.
pub const MAX_BYTES: usize = 1024 * 1024;
/// How much of the end of an attempt is kept a second time, without its data.
const MAX_LOG_BYTES: usize = 64 * 1024;
/// Of a run with more attempts than these together, the ones in the middle are left out.
const FIRST_ATTEMPTS: usize = 5;
const LAST_ATTEMPTS: usize = 15;
/// A longer line is recorded before it has ended.
const MAX_PENDING_BYTES: usize = 16 * 1024;
const MAX_HEADING_CHARS: usize = 300;

/// A run's output. Clones share it, and the default records nothing.
#[derive(Clone, Default)]
pub struct Transcript(Option<Arc<Mutex<Attempts>>>);

/// Takes the output of one attempt, from any thread. The default records nothing.
#[derive(Clone, Default)]
pub struct Recorder(Option<Arc<Mutex<Recording>>>);

#[derive(Default)]
struct Attempts {
    /// In the order of their numbers.
    kept: Vec<AttemptOutput>,
    left_out: u64,
    /// `include` has been given a run that failed.
    includes_failure: bool,
}

#[derive(Clone)]
struct AttemptOutput {
    /// What comes before the heading, for an attempt of another run.
    prefix: String,
    number: u64,
    ending: String,
    excerpt: Excerpt,
    /// The end of the output that is not data.
    log: Excerpt,
}

struct Recording {
    excerpt: Excerpt,
    log: Excerpt,
    /// The unfinished line of stdout and of stderr. Lines wait here so that one stream does not split the other's
    /// lines.
    pending: [Vec<u8>; 2],
    stdout_is_data: bool,
    /// How much of a reply's body was left out because it is not text.
    binary_bytes: u64,
}

impl Default for Recording {
    fn default() -> Self {
        let (excerpt, log) = (Excerpt::both_ends(MAX_BYTES), Excerpt::tail(MAX_LOG_BYTES));
        Self { excerpt, log, pending: Default::default(), stdout_is_data: false, binary_bytes: 0 }
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Transcript {
    pub fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Arc::default))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// A recorder for one attempt, which goes to `add` when the attempt has ended.
    pub fn recorder(&self) -> Recorder {
        Recorder(self.is_on().then(Arc::default))
    }

    /// `ending` says how the attempt ended, such as `exit 1`.
    pub fn add(&self, number: u64, ending: impl FnOnce() -> String, recorder: &Recorder) {
        let Some(attempts) = &self.0 else { return };
        let ending = printable(&ending()).chars().take(MAX_HEADING_CHARS).collect();
        let Recording { excerpt, log, .. } = recorder.take();
        let mut attempts = lock(attempts);
        // A hedged copy can end before the attempt that it copies.
        let index = attempts.kept.partition_point(|kept| kept.number < number);
        attempts.insert(index, AttemptOutput { prefix: String::new(), number, ending, excerpt, log });
    }

    /// Adds the attempts of another run, under its name. Once a run has failed, no success takes room from it.
    pub fn include(&self, other: &Self, name: &str, has_failed: bool) {
        let Some((mut own, mut other)) = self.0.as_deref().map(lock).zip(other.0.as_deref().map(lock)) else { return };
        own.includes_failure |= has_failed;
        let kept = if has_failed || !own.includes_failure { std::mem::take(&mut other.kept) } else { Vec::new() };
        own.left_out += other.left_out + other.kept.len() as u64;
        for attempt in kept {
            let end = own.kept.len();
            own.insert(end, AttemptOutput { prefix: format!("{name}: "), ..attempt });
        }
    }

    /// Every attempt that has ended, each under a heading. The bytes are as they were printed, secrets included.
    pub fn render(&self) -> Vec<u8> {
        let Some(attempts) = self.0.as_deref().map(lock) else { return Vec::new() };
        let mut text = Vec::new();
        for (index, AttemptOutput { prefix, number, ending, excerpt, .. }) in attempts.kept.iter().enumerate() {
            if index == FIRST_ATTEMPTS && attempts.left_out > 0 {
                push_note(&mut text, &format!("{} left out", counted(attempts.left_out, "attempt")));
            }
            push_note(&mut text, &format!("{prefix}attempt {number}: {ending}"));
            let (start, left_out, end) = excerpt.clone().into_parts();
            text.extend(start);
            if left_out > 0 {
                push_note(&mut text, &format!("{} left out", counted(left_out, "byte")));
            }
            text.extend(end);
        }
        if attempts.kept.len() <= FIRST_ATTEMPTS && attempts.left_out > 0 {
            push_note(&mut text, &format!("{} left out", counted(attempts.left_out, "attempt")));
        }
        end_line(&mut text);
        text
    }

    /// A copy that has only the end of each attempt's log, for a place where data must not go.
    pub fn without_data(&self) -> Self {
        Self(self.0.as_deref().map(lock).map(|attempts| {
            let kept = attempts.kept.iter().map(|own| AttemptOutput { excerpt: own.log.clone(), ..own.clone() });
            Arc::new(Mutex::new(Attempts { kept: kept.collect(), ..*attempts }))
        }))
    }

    /// Up to `limit` bytes from the end of an attempt's output, with no gap, and whether any came before them.
    pub fn end_of(&self, number: u64, limit: usize) -> (Vec<u8>, bool) {
        let Some(attempts) = self.0.as_deref().map(lock) else { return Default::default() };
        let found = attempts.kept.iter().find(|attempt| attempt.number == number);
        found.map(|attempt| attempt.excerpt.last(limit)).unwrap_or_default()
    }
}

fn push_note(text: &mut Vec<u8>, note: &str) {
    end_line(text);
    text.extend(format!("--- {note} ---\n").as_bytes());
}

fn end_line(text: &mut Vec<u8>) {
    text.extend(text.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
}

impl Recorder {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// Says that the attempt's stdout is data, and so no part of the log.
    pub fn mark_stdout_as_data(&self) {
        self.0.iter().for_each(|recording| lock(recording).stdout_is_data = true);
    }

    pub fn record(&self, stream: Stream, bytes: &[u8]) {
        let Some(mut recording) = self.0.as_deref().map(lock) else { return };
        let index = usize::from(stream == Stream::Stderr);
        let (mut ready, mut rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        if rest.len() + if ready.is_empty() { recording.pending[index].len() } else { 0 } > MAX_PENDING_BYTES {
            (ready, rest) = (bytes, &[]);
        }
        if !ready.is_empty() {
            recording.push_after_pending(stream, ready);
        }
        recording.pending[index].extend(rest);
    }

    /// Records a part of a reply that is no payload, such as its status.
    pub fn record_body(&self, bytes: &[u8]) {
        self.record_reply(bytes, false);
    }

    /// Records a part of a reply, unless its body has turned out not to be text.
    pub fn record_reply(&self, bytes: &[u8], is_data: bool) {
        let Some(mut recording) = self.0.as_deref().map(lock) else { return };
        if recording.binary_bytes > 0 || memchr::memchr(0, bytes).is_some() {
            recording.binary_bytes += bytes.len() as u64;
        } else {
            recording.push(bytes, is_data);
        }
    }

    fn take(&self) -> Recording {
        let mut recording =
            self.0.as_deref().map(|recording| std::mem::take(&mut *lock(recording))).unwrap_or_default();
        recording.push_after_pending(Stream::Stdout, &[]);
        recording.push_after_pending(Stream::Stderr, &[]);
        if recording.binary_bytes > 0 {
            let mut note = recording.excerpt.last(1).0;
            let known = note.len();
            push_note(&mut note, &format!("{} of binary data left out", counted(recording.binary_bytes, "byte")));
            recording.push(&note[known..], false);
        }
        recording
    }
}

impl Recording {
    fn push(&mut self, bytes: &[u8], is_data: bool) {
        self.excerpt.push(bytes);
        if !is_data {
            self.log.push(bytes);
        }
    }

    fn push_after_pending(&mut self, stream: Stream, bytes: &[u8]) {
        let pending = std::mem::take(&mut self.pending[usize::from(stream == Stream::Stderr)]);
        let is_data = stream == Stream::Stdout && self.stdout_is_data;
        self.push(&pending, is_data);
        self.push(bytes, is_data);
    }
}

impl Attempts {
    fn insert(&mut self, index: usize, attempt: AttemptOutput) {
        self.kept.insert(index, attempt);
        if self.kept.len() > FIRST_ATTEMPTS + LAST_ATTEMPTS {
            self.kept.remove(FIRST_ATTEMPTS);
            self.left_out += 1;
        }
        // Shortest first, so that what an attempt does not need of its share goes to the longer ones.
        let mut excerpts: Vec<&mut Excerpt> = self.kept.iter_mut().map(|kept| &mut kept.excerpt).collect();
        excerpts.sort_by_key(|excerpt| excerpt.len());
        let (mut room, count) = (MAX_BYTES, excerpts.len());
        for (index, excerpt) in excerpts.into_iter().enumerate() {
            excerpt.shrink_to(room / (count - index));
            room -= excerpt.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transcript_of(outputs: impl IntoIterator<Item = Vec<u8>>) -> Transcript {
        let transcript = Transcript::new(true);
        for (number, output) in (1..).zip(outputs) {
            let recorder = transcript.recorder();
            output.chunks(50_000).for_each(|chunk| recorder.record(Stream::Stdout, chunk));
            transcript.add(number, || "exit 1".into(), &recorder);
        }
        transcript
    }

    fn text(transcript: &Transcript) -> String {
        String::from_utf8(transcript.render()).unwrap()
    }

    #[test]
    fn one_stream_does_not_split_the_lines_of_the_other() {
        let transcript = Transcript::new(true);
        let recorder = transcript.recorder();
        recorder.record(Stream::Stdout, b"one\ntw");
        recorder.record(Stream::Stderr, b"oops\n");
        recorder.record(Stream::Stdout, b"o\nthree");
        transcript.add(1, || "exit 1".into(), &recorder);
        assert_eq!(text(&transcript), "--- attempt 1: exit 1 ---\none\noops\ntwo\nthree\n");
    }

    #[test]
    fn attempts_share_the_bound_and_every_byte_is_kept_or_counted() {
        let sizes = [3_000_000, 10, 200_000, 700_000, MAX_BYTES, 400_000];
        let text = text(&transcript_of(sizes.map(|size| [&b"<"[..], &vec![b'#'; size], b">"].concat())));
        assert!((MAX_BYTES..MAX_BYTES + 1000).contains(&text.len()), "{}", text.len());
        for (section, size) in text.split("--- attempt ").skip(1).zip(sizes) {
            let note = section.lines().find_map(|line| line.strip_suffix(" bytes left out ---")?.strip_prefix("--- "));
            assert_eq!(section.matches('#').count() + note.map_or(0, |count| count.parse().unwrap()), size);
            assert!(section.contains("---\n<#") && section.ends_with("#>\n"));
            assert_eq!(note.is_some(), size > 200_000);
        }
    }

    #[test]
    fn the_attempts_in_the_middle_of_a_long_run_are_left_out() {
        let transcript = transcript_of((1..=1000).map(|number| format!("try {number}\n").into_bytes()));
        let text = text(&transcript);
        assert!(text.contains("try 5\n--- 980 attempts left out ---\n--- attempt 986: exit 1 ---\n"), "{text}");
        assert_eq!(transcript.end_of(1000, 5), (b"1000\n".to_vec(), true));
    }
}
