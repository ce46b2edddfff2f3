//! A span as every output gets it. It borrows all of its text.

use std::borrow::Cow;

use super::{Duration, Emitter, Instant, Interval, Span, SpanAddress};

#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue<'a> {
    Text(Cow<'a, str>),
    Integer(i64),
    Flag(bool),
}

/// Numbered as in OTLP.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Internal = 1,
    Server = 2,
    Client = 3,
}

pub struct SpanView<'a> {
    pub span: &'a Span,
    pub trace_id: u128,
    pub parent_id: Option<u64>,
    pub emitter: &'a Emitter,
    pub name: &'a str,
    pub kind: Kind,
    /// With the trace's shift.
    pub interval: Interval,
    pub attributes: &'a [(&'a str, AttributeValue<'a>)],
    pub error: Option<&'a str>,
    pub events: &'a [EventView<'a>],
    pub links: &'a [LinkView<'a>],
}

pub struct EventView<'a> {
    pub time: Instant,
    pub name: &'static str,
    pub attributes: Attributes<'a>,
}

pub struct LinkView<'a> {
    pub target: SpanAddress,
    pub attributes: Attributes<'a>,
}

#[derive(Default)]
pub struct Attributes<'a>(pub Vec<(&'a str, AttributeValue<'a>)>);

impl<'a> Attributes<'a> {
    pub fn text(&mut self, key: &'a str, text: Option<impl Into<Cow<'a, str>>>) {
        self.0.extend(text.map(|text| (key, AttributeValue::Text(text.into()))));
    }

    pub fn number(&mut self, key: &'a str, number: Option<impl TryInto<i64>>) {
        let number = number.and_then(|number| number.try_into().ok());
        self.0.extend(number.map(|number| (key, AttributeValue::Integer(number))));
    }

    pub fn millis(&mut self, key: &'a str, time: Duration) {
        self.number(key, Some(time.whole_millis()));
    }

    pub fn flag_if(&mut self, key: &'a str, is_set: bool) {
        self.0.extend(is_set.then_some((key, AttributeValue::Flag(true))));
    }
}
