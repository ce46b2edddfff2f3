//! Gets one log of one pod in whichever ways are open, and says what is still missing of it.

use super::failure::FetchError;
use super::job::FetchJob;
use super::missing::{self, MissingTime};
use super::node_log::{Haul, NodeLogs};
use super::pod_log::ContainerLog;
use super::pods::ControlPlanePod;
use crate::inventory::{FetchGap, Obstacle};
use crate::model::{Instant, Interval, LogKind};

const NODES_RIGHT: &str = "get nodes/proxy";

pub struct Harvest<'a> {
    pub job: FetchJob<'a>,
    /// Only what is missing of this time is a gap.
    pub range: Interval,
    pub pod: &'a ControlPlanePod,
    pub node: &'a NodeLogs<'a>,
}

#[derive(Default)]
pub struct Harvested {
    pub gaps: Vec<FetchGap>,
    /// The pod's name, if it is running and its newest lines were read.
    pub running: Option<String>,
}

impl Harvest<'_> {
    pub async fn pod_log(&self) -> Harvested {
        let (mut starts, mut haul) = (self.pod.starts.clone(), Haul::with(Vec::new()));
        let through_the_api = self.containers(&mut starts, &mut haul.beginnings).await;
        let is_read = !haul.beginnings.is_empty();
        let running = (self.pod.is_running && is_read).then(|| self.pod.name.clone());
        let mut from_the_node = Ok(());
        let wanted = Interval::new(self.job.window.start, self.range.end);
        if !missing::times(wanted, &starts, &haul.beginnings).is_empty() {
            from_the_node = self.node.pod_log(self.pod, &mut haul).await;
        }
        let right = format!("get pods/log in {}", self.pod.namespace);
        let obstacle = |missing: &MissingTime| match (&through_the_api, &from_the_node) {
            _ if !missing.is_in_a_run => Obstacle::Gone,
            (Err(error), _) => error.obstacle(&right),
            (_, Err(error)) => error.obstacle(NODES_RIGHT),
            _ => Obstacle::Gone,
        };
        let missing = missing::times(self.range, &starts, &haul.beginnings);
        let gaps = missing.iter().map(|it| self.gap(self.pod.kind, it.time, obstacle(it)));
        let stopped = self.pod.stopped.filter(|&end| end < self.range.end).map(|end| {
            let time = Interval::new(end.max(self.range.start), self.range.end);
            self.gap(self.pod.kind, time, Obstacle::Stopped)
        });
        Harvested { gaps: gaps.chain(stopped).collect(), running }
    }

    /// The pod's status may be stale in an outage, so the kubelet is asked whether there was a restart.
    async fn containers(
        &self,
        starts: &mut [Instant],
        beginnings: &mut Vec<Instant>,
    ) -> Result<(), FetchError> {
        let mut fetch = async |log: &ContainerLog<'_>, run: usize| {
            let beginning = log.fetch().await?;
            if let Some((start, beginning)) = starts.get_mut(run).zip(beginning) {
                *start = beginning.min(*start);
            }
            beginnings.extend(beginning);
            Ok::<_, FetchError>(beginning)
        };
        let current = ContainerLog::open(self.job, self.pod, false).await?;
        if fetch(&current, 0).await?.is_some_and(|beginning| beginning <= self.job.window.start) {
            return Ok(());
        }
        match ContainerLog::open(self.job, self.pod, true).await {
            // While a container waits to be started again, it is both the current one and the previous.
            Ok(previous) if previous.last_line == current.last_line => Ok(()),
            Ok(previous) => fetch(&previous, 1).await.map(drop),
            Err(error) if matches!(error.status(), Some(400 | 404)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn audit_log(&self, path: &Result<String, Obstacle>) -> Harvested {
        let mut haul = Haul::with(Vec::new());
        let obstacle = match path {
            Ok(path) => match self.node.audit_log(path, &mut haul).await {
                Ok(()) => Obstacle::Gone,
                Err(error) => error.obstacle(NODES_RIGHT),
            },
            Err(obstacle) => obstacle.clone(),
        };
        let missing = missing::times(self.range, &[], &haul.beginnings);
        let gaps = missing.iter().map(|it| self.gap(LogKind::Audit, it.time, obstacle.clone()));
        Harvested { gaps: gaps.collect(), running: None }
    }

    fn gap(&self, log: LogKind, time: Interval, obstacle: Obstacle) -> FetchGap {
        FetchGap { pod: Some(self.pod.name.as_str().into()), log, time, obstacle }
    }
}
