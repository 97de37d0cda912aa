//! The messages of OTLP's trace service, version 1, with only the fields that dobara uses.
//!
//! On the wire, a nested message is the same as its bytes. Spans are kept as bytes, so that they are encoded only once.

use prost::{Message, Oneof};

pub const KIND_INTERNAL: i32 = 1;
pub const KIND_CLIENT: i32 = 3;
pub const STATUS_ERROR: i32 = 2;

/// The bytes of two requests, one after the other, are a request with the spans of both.
#[derive(Message)]
pub struct ExportRequest {
    #[prost(message, repeated, tag = 1)]
    pub resource_spans: Vec<ResourceSpans>,
}

#[derive(Message)]
pub struct ResourceSpans {
    #[prost(message, tag = 1)]
    pub resource: Option<Resource>,
    #[prost(message, repeated, tag = 2)]
    pub scope_spans: Vec<ScopeSpans>,
}

#[derive(Clone, Message)]
pub struct Resource {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<KeyValue>,
}

#[derive(Message)]
pub struct ScopeSpans {
    #[prost(message, tag = 1)]
    pub scope: Option<Scope>,
    #[prost(bytes = "vec", repeated, tag = 2)]
    pub spans: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct Scope {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub version: String,
}

#[derive(Message)]
pub struct Span {
    #[prost(bytes = "vec", tag = 1)]
    pub trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    pub span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = 4)]
    pub parent_span_id: Vec<u8>,
    #[prost(string, tag = 5)]
    pub name: String,
    #[prost(int32, tag = 6)]
    pub kind: i32,
    #[prost(fixed64, tag = 7)]
    pub start_time_unix_nano: u64,
    #[prost(fixed64, tag = 8)]
    pub end_time_unix_nano: u64,
    #[prost(message, repeated, tag = 9)]
    pub attributes: Vec<KeyValue>,
    #[prost(message, tag = 15)]
    pub status: Option<Status>,
}

#[derive(Message)]
pub struct Status {
    #[prost(string, tag = 2)]
    pub message: String,
    #[prost(int32, tag = 3)]
    pub code: i32,
}

#[derive(Clone, Message)]
pub struct KeyValue {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(message, tag = 2)]
    pub value: Option<AnyValue>,
}

#[derive(Clone, Message)]
pub struct AnyValue {
    #[prost(oneof = "Value", tags = "1, 2, 3")]
    pub value: Option<Value>,
}

#[derive(Clone, Oneof)]
pub enum Value {
    #[prost(string, tag = 1)]
    Text(String),
    #[prost(bool, tag = 2)]
    Switch(bool),
    #[prost(int64, tag = 3)]
    Number(i64),
}

#[derive(Message)]
pub struct ExportResponse {
    #[prost(message, tag = 1)]
    pub partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
pub struct PartialSuccess {
    #[prost(int64, tag = 1)]
    pub rejected_spans: i64,
    #[prost(string, tag = 2)]
    pub error_message: String,
}

impl KeyValue {
    pub fn new(key: impl Into<String>, value: Value) -> Self {
        Self { key: key.into(), value: Some(AnyValue { value: Some(value) }) }
    }
}
