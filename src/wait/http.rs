//! Asks a URL whether its service is ready. The body is read only for a `body:` condition, or to explain a failure.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use http::HeaderMap;

use crate::event::Listener;
use crate::http::client::{Client, ClientOptions, Exchange, ReplyBody};
use crate::http::download::decode::Decoder;
use crate::http::download::inspect::{Inspector, reads_body};
use crate::http::fault::{FetchError, FetchResult};
use crate::http::judge::{self, ErrorReader, Judge};
use crate::http::request::Request;
use crate::http::transport::Transport;
use crate::policy::classify::Conditions;
use crate::policy::outcome::Outcome;
use crate::policy::trace_context::SpanContext;
use crate::target::Target;
use crate::target::control::AttemptControl;

/// How long to read a body that is only shown if the wait fails. The reading must hardly delay the next check.
const MAX_EXPLANATION_TIME: Duration = Duration::from_millis(200);

pub struct HttpCheckPlan {
    pub request: Request,
    pub transport: Transport,
}

pub struct HttpCheck<'a> {
    plan: &'a HttpCheckPlan,
    judge: Judge<'a>,
    listener: &'a dyn Listener,
    span: Option<SpanContext>,
}

impl<'a> HttpCheck<'a> {
    pub fn new(
        plan: &'a HttpCheckPlan,
        conditions: &'a Conditions,
        listener: &'a dyn Listener,
        span: Option<SpanContext>,
    ) -> Self {
        Self { plan, judge: Judge::new(conditions, &plan.request), listener, span }
    }

    async fn ask(
        &self,
        client: &Client<'_>,
        exchange: &mut Exchange,
        control: &AttemptControl,
    ) -> FetchResult<Outcome> {
        let (head, body) = client.send(&self.plan.request, exchange, HeaderMap::new(), control).await?;
        judge::announce(&head, control);
        let (conditions, mut outcome) = (self.judge.conditions, self.judge.head(&head));
        let needs_body = reads_body(conditions);
        // The body may be an endless stream.
        if !needs_body && (conditions.succeeds(&outcome) || !control.recorder().is_on()) {
            return Ok(outcome);
        }
        let mut inspector = Inspector::new(conditions, None);
        if needs_body && head.status.as_u16() < 400 {
            inspect(body, &mut inspector, control).await?;
            inspector.finish(conditions, &mut outcome);
            return Ok(outcome);
        }
        let patience = (!needs_body).then_some(MAX_EXPLANATION_TIME);
        let reader = ErrorReader { decoder: Decoder::new(""), inspector, is_data: false, patience };
        let reply = self.judge.error_body((&head, body), reader, &mut outcome, control).await;
        if conditions.succeeds(&outcome) {
            reply.check_complete()?;
        }
        Ok(outcome)
    }
}

#[async_trait(?Send)]
impl Target for HttpCheck<'_> {
    async fn attempt(&self, number: u64, control: &AttemptControl) -> Result<Outcome> {
        let HttpCheckPlan { request, transport } = self.plan;
        let span = self.span.map(|span| span.child(number));
        let options = ClientOptions { is_retry: number > 1, span, ..ClientOptions::default() };
        let client = Client::new(transport, self.listener, options);
        let mut exchange = Exchange::new(&request.url, &request.method);
        let stopped = async {
            let stop = control.stopped().await;
            client.stop(stop, control).await;
            stop
        };
        let mut outcome = tokio::select! {
            biased;
            stop = stopped => stop.outcome(),
            asked = self.ask(&client, &mut exchange, control) => asked.or_else(FetchError::into_outcome)?,
        };
        if let Some(head) = exchange.head.as_ref().filter(|_| self.judge.status_outranks(&outcome)) {
            outcome = self.judge.head(head);
        }
        self.judge.complete(&mut outcome, exchange.head.as_ref());
        Ok(outcome)
    }
}

async fn inspect(mut body: ReplyBody, inspector: &mut Inspector, control: &AttemptControl) -> FetchResult<()> {
    while let Some(bytes) = body.next_chunk(inspector.size()).await? {
        control.reset_idle_timer();
        inspector.feed(&bytes);
        control.recorder().record_reply(&bytes, true);
    }
    Ok(())
}
