//! One trial: each client makes one run, through the same guard steps as a real one.

use std::time::Duration;

use super::claims::ClaimTable;
use super::event_queue::EventQueue;
use super::service::{Scenario, Service, arrival_time};
use super::{CutOff, Results, Simulation};
use crate::policy::backoff::{BackoffState, WaitRange};
use crate::policy::guards::{
    AdmissionRequest, BreakerToken, CallDecision, CallKind, CallResult, Claim, Claims, Guards, Moment, Permit, Record,
    Rejection, RunId, SlotDecision,
};
use crate::policy::rate_feedback::RateReply;
use crate::policy::retry::{ExpectedRefusals, FailedAttempt, RetryDecision};
use crate::policy::{Health, MAX_DURATION, Random};

/// Bounds memory when clients time out and call again faster than their messages travel.
const MAX_PENDING_EVENTS: usize = 1_000_000;
const TICK: Duration = Duration::from_micros(1);

#[derive(Clone, Copy)]
enum ClientEvent {
    /// The client asks the bulkhead for a slot, for the first time or after a wait.
    ReachBulkhead,
    /// The client asks the guards for an attempt.
    RequestAttempt,
    ReadArrives,
    /// The call reaches the service, with the version that the client read.
    CallArrives(u32),
    /// The attempt gets a reply or times out.
    Ends(RateReply),
}

#[derive(Clone, Copy)]
struct Scheduled {
    client: u32,
    /// The client's generation when this was scheduled. The client ignores events of an earlier generation.
    generation: u32,
    event: ClientEvent,
}

#[derive(Clone, Default)]
struct Client {
    generation: u32,
    started: Moment,
    deadline: Option<Moment>,
    attempts: u64,
    uncounted: u64,
    refusals: ExpectedRefusals,
    permit: Option<Permit>,
    attempt_started: Moment,
    attempt_deadline: Option<Moment>,
    last_took: Duration,
    position: BackoffState,
    /// When the client began to wait for a guard, and how long it waited for its slot.
    waiting_since: Option<Moment>,
    waited_for_slot: Duration,
    /// The breaker's token, until its result is recorded.
    token: Option<BreakerToken>,
}

pub struct Trial<'a> {
    simulation: &'a Simulation,
    guards: &'a Guards,
    is_guarded: bool,
    random: &'a mut Random,
    /// The figures are sums until the last trial is over.
    results: &'a mut Results,
    now: Moment,
    event_queue: EventQueue<Scheduled>,
    clients: Vec<Client>,
    unfinished: u32,
    last_finish: Moment,
    service: Service,
    record: Record,
    claims: ClaimTable,
    /// The current whole second, its calls, and the most in any second.
    second: u64,
    calls_this_second: u64,
    peak: u64,
}

impl<'a> Trial<'a> {
    pub fn new(simulation: &'a Simulation, random: &'a mut Random, results: &'a mut Results) -> Self {
        Self {
            simulation,
            guards: &simulation.guards,
            is_guarded: simulation.is_guarded(),
            random,
            results,
            now: Moment::default(),
            event_queue: EventQueue::new(),
            clients: vec![Client::default(); simulation.clients as usize],
            unfinished: simulation.clients,
            last_finish: Moment::default(),
            service: Service::default(),
            record: Record::default(),
            claims: ClaimTable::new(simulation.clients as usize),
            second: 0,
            calls_this_second: 0,
            peak: 0,
        }
    }

    pub fn run(mut self, max_events: u64) -> Result<(), CutOff> {
        (0..self.clients.len()).for_each(|id| self.start(id));
        let mut events = 0;
        while let Some((at, Scheduled { client, generation, event })) = self.event_queue.take_next() {
            let id = client as usize;
            let is_current = generation == self.clients[id].generation;
            if !is_current && !matches!(event, ClientEvent::CallArrives(_)) {
                continue;
            }
            (self.now, events) = (at, events + 1);
            if events > max_events || self.event_queue.len() > MAX_PENDING_EVENTS {
                let reached = at.since(Moment::default());
                return Err(CutOff::TooManyEvents { events: events - 1, reached, unfinished: self.unfinished });
            }
            if at > Moment::default().plus(MAX_DURATION) {
                return Err(CutOff::TooLong);
            }
            match event {
                ClientEvent::ReachBulkhead | ClientEvent::RequestAttempt
                    if self.time_left(id) == Some(Duration::ZERO) =>
                {
                    self.finish(id, false)
                }
                ClientEvent::ReachBulkhead => self.enter(id),
                ClientEvent::RequestAttempt => self.request_attempt(id),
                ClientEvent::ReadArrives => self.read(id),
                ClientEvent::CallArrives(version) => self.serve(id, version, is_current),
                ClientEvent::Ends(reply) => self.end_attempt(id, reply),
            }
        }
        let took = self.last_finish.since(Moment::default());
        self.results.figures.time_ms += took.as_secs_f64() * 1000.0;
        self.results.figures.peak_calls_per_s += self.peak as f64;
        Ok(())
    }

    fn schedule(&mut self, id: usize, at: Moment, event: ClientEvent) {
        self.event_queue.add(at, Scheduled { client: id as u32, generation: self.clients[id].generation, event });
    }

    /// Makes the client ignore every event that has been scheduled for it so far.
    fn cancel_events(&mut self, id: usize) {
        self.clients[id].generation = self.clients[id].generation.wrapping_add(1);
    }

    fn time_left(&self, id: usize) -> Option<Duration> {
        self.clients[id].deadline.map(|deadline| deadline.since(self.now))
    }

    fn start(&mut self, id: usize) {
        let Simulation { arrivals, retry, timeouts, .. } = self.simulation;
        let started = Moment::default().plus(WaitRange::up_to(*arrivals).sample(self.random));
        self.clients[id].started = started;
        self.clients[id].deadline = timeouts.total.map(|total| started.plus(total));
        let splay = retry.splay_wait(self.random);
        self.now = started;
        if self.time_left(id).is_some_and(|left| splay >= left) {
            return self.finish(id, false);
        }
        self.schedule(id, started.plus(splay), ClientEvent::ReachBulkhead);
    }

    fn enter(&mut self, id: usize) {
        let queued_for = self.clients[id].waiting_since.map(|since| self.now.since(since));
        let arrival =
            self.guards.arrive(&mut self.record, RunId(id as u64), queued_for, &mut self.claims.of(id), self.now);
        self.wake_queues();
        match arrival {
            SlotDecision::Enters => {
                (self.clients[id].waiting_since, self.clients[id].waited_for_slot) =
                    (None, queued_for.unwrap_or_default());
                self.request_attempt(id);
            }
            SlotDecision::Waits(full) => {
                let longest_wait =
                    self.guards.longest_wait(full, CallKind::First).saturating_sub(queued_for.unwrap_or_default());
                self.wait_in(id, Claim::SlotQueue, longest_wait);
            }
            SlotDecision::Rejected(..) | SlotDecision::Skips(_) => self.reject(id),
        }
    }

    fn next_call(&self, id: usize) -> AdmissionRequest {
        let client = &self.clients[id];
        let kind = if client.attempts == 0 { CallKind::First } else { CallKind::Retry };
        AdmissionRequest { kind, run_token: client.token, waited: client.waiting_since.is_some(), has_mirror: false }
    }

    fn request_attempt(&mut self, id: usize) {
        let (call, client) = (self.next_call(id), &self.clients[id]);
        let before = if call.kind == CallKind::First { client.waited_for_slot } else { Duration::ZERO };
        let waited = before + client.waiting_since.map_or(Duration::ZERO, |since| self.now.since(since));
        let decision = self.guards.start_call(&mut self.record, call, waited, &mut self.claims.of(id), self.now);
        self.wake_queues();
        match decision {
            CallDecision::Start(admitted) => {
                (self.clients[id].token, self.clients[id].waiting_since) = (admitted.token, None);
                self.clients[id].permit = admitted.permit;
                self.attempt(id, self.now);
            }
            CallDecision::Wait(obstacle) => self.wait_out(id, obstacle, call.kind, waited),
            CallDecision::Reject(_) => self.reject(id),
        }
    }

    fn wait_out(&mut self, id: usize, obstacle: Rejection, kind: CallKind, waited: Duration) {
        if obstacle.wait().zip(self.time_left(id)).is_some_and(|(wait, left)| wait >= left) {
            return self.finish(id, false);
        }
        let delay = obstacle.wait().unwrap_or_else(|| self.guards.longest_wait(obstacle, kind).saturating_sub(waited));
        self.wait_in(id, Claim::CallQueue, delay);
    }

    /// Waits for `delay`. The first client in a queue is woken sooner if a claim is released.
    fn wait_in(&mut self, id: usize, queue: Claim, delay: Duration) {
        self.cancel_events(id);
        self.clients[id].waiting_since.get_or_insert(self.now);
        let delay = self.time_left(id).map_or(delay, |left| delay.min(left));
        self.schedule(id, self.now.plus(delay.max(TICK)), wake_event(queue));
    }

    fn wake_queues(&mut self) {
        while let Some((first, queue)) = self.claims.next_to_wake() {
            self.schedule(first, self.now, wake_event(queue));
        }
    }

    fn attempt(&mut self, id: usize, at: Moment) {
        self.cancel_events(id);
        let client = &mut self.clients[id];
        let limits = [self.simulation.timeouts.attempt.map(|limit| at.plus(limit.max(TICK))), client.deadline];
        let deadline = limits.into_iter().flatten().min();
        (client.attempts, client.attempt_started, client.attempt_deadline) = (client.attempts + 1, at, deadline);
        if let Some(deadline) = deadline {
            self.schedule(id, deadline, ClientEvent::Ends(RateReply::Unknown));
        }
        let first = if self.simulation.scenario == Scenario::Contention {
            ClientEvent::ReadArrives
        } else {
            ClientEvent::CallArrives(0)
        };
        let arrives = arrival_time(at, self.random);
        self.schedule(id, arrives, first);
    }

    fn read(&mut self, id: usize) {
        let replied = arrival_time(self.now, self.random);
        if self.clients[id].attempt_deadline.is_none_or(|deadline| replied < deadline) {
            let arrives = arrival_time(replied, self.random);
            self.schedule(id, arrives, ClientEvent::CallArrives(self.service.version));
        }
    }

    /// The service does the work even for a client that has stopped listening.
    fn serve(&mut self, id: usize, version: u32, is_listening: bool) {
        let second = self.now.micros() / 1_000_000;
        self.calls_this_second = if second == self.second { self.calls_this_second + 1 } else { 1 };
        (self.second, self.peak) = (second, self.peak.max(self.calls_this_second));
        self.results.figures.calls += 1.0;
        self.results.calls.add(self.now);

        let answer = self.service.answer(self.simulation.scenario, version, self.now);
        if is_listening {
            let arrives = arrival_time(answer.sent, self.random);
            self.schedule(id, arrives, ClientEvent::Ends(answer.reply));
        }
    }

    fn end_attempt(&mut self, id: usize, reply: RateReply) {
        let (succeeded, permit) = (reply == RateReply::Accepted, self.clients[id].permit.take());
        if let Some(permit) = permit {
            self.record.learn_rate(permit, reply.into(), self.now);
        }
        self.cancel_events(id);
        self.clients[id].last_took = self.now.since(self.clients[id].attempt_started);
        if !self.guards.counts_runs() {
            self.end_call(id, succeeded);
        }
        if succeeded {
            return self.finish(id, true);
        }
        let time_left = self.time_left(id);
        let client = &mut self.clients[id];
        let is_expected_refusal = permit.is_some() && client.refusals.add(reply);
        client.uncounted += u64::from(is_expected_refusal && self.simulation.retry.refusals_are_free);
        let failed_attempt = FailedAttempt {
            attempts_made: client.attempts - client.uncounted,
            is_expected_refusal,
            attempt_duration: client.last_took,
            run_duration: self.now.since(client.started),
            time_left,
            ..FailedAttempt::default()
        };
        match self.simulation.retry.next(&failed_attempt, &mut client.position, self.random) {
            // With no guard to ask when the wait is over, the attempt can be scheduled now.
            RetryDecision::Wait(wait) if !self.is_guarded => self.attempt(id, self.now.plus(wait)),
            RetryDecision::Wait(wait) if self.may_retry(id) => {
                self.schedule(id, self.now.plus(wait), ClientEvent::RequestAttempt)
            }
            _ => self.finish(id, false),
        }
    }

    fn may_retry(&mut self, id: usize) -> bool {
        let call = self.next_call(id);
        self.guards.refuses_retry(&self.record, call, &self.claims.of(id), self.now).is_none()
    }

    fn end_call(&mut self, id: usize, succeeded: bool) {
        let Some(token) = self.clients[id].token.take() else { return };
        let health = if succeeded { Health::Healthy } else { Health::Unhealthy };
        let result = CallResult { token, health, took: self.clients[id].last_took };
        self.guards.end_call(&mut self.record, result, &mut self.claims.of(id), self.now);
        self.wake_queues();
    }

    fn reject(&mut self, id: usize) {
        self.results.figures.rejected_rate += f64::from(self.clients[id].attempts == 0);
        self.finish(id, false);
    }

    fn finish(&mut self, id: usize, succeeded: bool) {
        self.cancel_events(id);
        self.end_call(id, succeeded);
        self.claims.of(id).release_all();
        self.wake_queues();
        if succeeded {
            self.results.figures.success_rate += 1.0;
            self.results.successes.add(self.now);
        }
        self.unfinished -= 1;
        self.last_finish = self.last_finish.max(self.now);
    }
}

fn wake_event(queue: Claim) -> ClientEvent {
    if queue == Claim::SlotQueue { ClientEvent::ReachBulkhead } else { ClientEvent::RequestAttempt }
}
