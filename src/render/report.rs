//! A report's words and JSON, for users of the library.

use serde::{Serialize, Serializer};

use super::json::ReportJson;
use super::wording::{IncidentText, Wording};
use crate::diagnose::{Incident, Report};

impl Report {
    /// One of its [incidents](Self::incidents) in words: what happened, why, and what to do.
    ///
    /// # Panics
    ///
    /// It may, if the incident is from another report.
    pub fn describe(&self, incident: &Incident) -> IncidentText {
        Wording::new(self.backdrop()).incident(incident)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ReportJson::new(self).serialize(serializer)
    }
}
