//! Decides which runs of a job to admit next, and takes in those that have ended.
//!
//! It holds nothing that its runs do not: after a crash, adopting them in slot order rebuilds it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::analysis::{self, Findings};
use super::ledger::{Allowance, Lane, Ledger, Settlement};
use super::race::Race;
use super::scoring::Sample;
use super::statistics::mean;
use super::{Matching, Metric, Plan, Progress, Report, Stopped, Trial};
use crate::domain::{Agent, JUDGE_LOOP, Judging, Limits, Run, RunSpec, Status, ToolResult, output_text};

/// A run's place in its job: a trial's answer or its judging, at the first or the second try.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(pub i32);

impl Slot {
    const PER_TRIAL: usize = 4;
    const SECOND_TRY: i32 = 1;
    const JUDGE: i32 = 2;

    fn answer(trial: usize) -> Self {
        Self((trial * Self::PER_TRIAL) as i32)
    }

    fn trial(self) -> usize {
        self.0 as usize / Self::PER_TRIAL
    }

    pub fn is_judge(self) -> bool {
        self.0 & Self::JUDGE != 0
    }

    fn is_second_try(self) -> bool {
        self.0 & Self::SECOND_TRY != 0
    }
}

pub struct Schedule {
    plan: Arc<Plan>,
    metric: Option<Metric>,
    task_order: Vec<usize>,
    /// How many trials, in the order of admission, have been admitted or passed over.
    cursor: usize,
    /// Judgings and second tries, which go before new trials.
    follow_ups: VecDeque<Slot>,
    admitted: Vec<bool>,
    in_flight: HashMap<Slot, Allowance>,
    /// By trial, the answers that await their judge, with the tool results that it will see.
    unjudged: HashMap<usize, (Sample, Vec<ToolResult>)>,
    ledger: Ledger,
    race: Race,
    findings: Findings,
    progress: Progress,
    has_lost_runs: bool,
}

impl Schedule {
    pub fn new(plan: Arc<Plan>) -> Self {
        let variant_lanes = plan.variants.iter().map(|variant| Lane::new(variant.spec.limits, variant.rates));
        let judge_lane = plan.judge.iter().map(|judge| Lane::new(Limits::default(), judge.rates));
        Self {
            metric: plan.metric(),
            task_order: plan.task_order(),
            cursor: 0,
            follow_ups: VecDeque::new(),
            admitted: vec![false; plan.trial_count() * Slot::PER_TRIAL],
            in_flight: HashMap::new(),
            unjudged: HashMap::new(),
            ledger: Ledger::new(plan.budget, plan.concurrency, variant_lanes.chain(judge_lane).collect()),
            race: Race::new(plan.variants.len()),
            findings: Findings { samples: vec![None; plan.trial_count()], ..Findings::default() },
            progress: Progress { total: plan.trial_count(), ..Progress::default() },
            has_lost_runs: false,
            plan,
        }
    }

    /// The next run to start. With none, and none in flight, the job is over.
    pub fn admit(&mut self) -> Option<(Slot, RunSpec)> {
        if self.findings.stopped.is_some() || self.in_flight.len() >= self.plan.concurrency {
            return None;
        }
        let slot = self.upcoming()?;
        if !self.ledger.can_afford(self.lane(slot)) {
            self.stop(Stopped::BudgetReached);
            return None;
        }
        let allowance = self.ledger.offer(self.lane(slot), slot.is_second_try())?;
        let trial = self.plan.trial(slot.trial());
        let mut spec = if slot.is_judge() { self.judge_spec(trial)? } else { self.plan.spec(trial) };
        allowance.impose_on(&mut spec.limits);
        self.adopt(slot, &spec.limits);
        Some((slot, spec))
    }

    /// Takes note of a run that has been started with these limits.
    pub fn adopt(&mut self, slot: Slot, limits: &Limits) {
        self.admitted[slot.0 as usize] = true;
        self.in_flight.insert(slot, Allowance::of(limits));
        self.ledger.reserve(Allowance::of(limits));
    }

    /// Takes in a run that has ended, and what its tools returned.
    pub fn record(&mut self, slot: Slot, run: Run, tool_results: Vec<ToolResult>) {
        let Some(allowance) = self.forget(slot) else { return };
        let trial = self.plan.trial(slot.trial());
        let settlement = self.ledger.settle(self.lane(slot), allowance, &run.outcome);
        if slot.is_judge() {
            self.findings.judge_spend += run.outcome.spend;
        }
        // A run that the job cut short says nothing about its variant. One that may have changed
        // something is reported as it ended, and never run again.
        let may_discard = slot.is_judge() || !self.plan.variants[trial.variant].has_side_effects();
        let is_void = match settlement {
            _ if run.outcome.stop_reason.as_deref() == Some("spend_cap_reached") => {
                self.stop(Stopped::SpendCapReached);
                true
            }
            Settlement::Enough => {
                run.status == Status::Cancelled && self.findings.stopped == Some(Stopped::Cancelled)
            }
            Settlement::TooSmall if !slot.is_second_try() => {
                self.follow_ups.extend(may_discard.then_some(Slot(slot.0 | Slot::SECOND_TRY)));
                true
            }
            Settlement::TooSmall | Settlement::BudgetSpent => {
                self.stop(Stopped::BudgetReached);
                true
            }
        };
        match (is_void && may_discard, slot.is_judge()) {
            (true, _) => {}
            (false, true) => self.take_verdict(slot.trial(), &run),
            (false, false) => self.take_answer(slot.trial(), run, tool_results),
        }
    }

    /// Gives up on a run that was deleted before it could be read.
    pub fn lose(&mut self, slot: Slot) {
        self.forget(slot);
        self.has_lost_runs = true;
    }

    /// Admits nothing more.
    pub fn stop(&mut self, cause: Stopped) {
        if self.findings.stopped != Some(Stopped::Cancelled) {
            self.findings.stopped = Some(cause);
        }
    }

    pub fn progress(&self) -> Progress {
        Progress { spend: self.ledger.spend(), ..self.progress }
    }

    pub fn finish(mut self) -> (Progress, Report) {
        for (index, (mut sample, _)) in std::mem::take(&mut self.unjudged) {
            sample.answer.judge_failure = Some("The job stopped before this answer was judged.".to_owned());
            self.complete(index, sample);
        }
        let progress = Progress { skipped: self.progress.total - self.progress.finished, ..self.progress() };
        self.findings.stopped = self.findings.stopped.or(self.has_lost_runs.then_some(Stopped::RunsDeleted));
        self.findings.spend = progress.spend;
        self.findings.dropped_after =
            (0..self.plan.variants.len()).map(|at| self.race.dropped_after(at)).collect();
        (progress, analysis::report(&self.plan, self.findings))
    }

    fn forget(&mut self, slot: Slot) -> Option<Allowance> {
        self.in_flight.remove(&slot).inspect(|allowance| self.ledger.release(*allowance))
    }

    fn lane(&self, slot: Slot) -> usize {
        if slot.is_judge() { self.plan.variants.len() } else { self.plan.trial(slot.trial()).variant }
    }

    fn upcoming(&mut self) -> Option<Slot> {
        while let Some(&slot) = self.follow_ups.front() {
            if !self.admitted[slot.0 as usize] {
                return Some(slot);
            }
            self.follow_ups.pop_front();
        }
        while self.cursor < self.plan.trial_count() && !self.race.is_won() {
            let Trial { task, repeat, variant } = self.plan.trial(self.cursor);
            // Each variant takes its turn at going first, and so at meeting a cold cache.
            let variant = (variant + task + repeat) % self.plan.variants.len();
            let slot =
                Slot::answer(self.plan.index_of(Trial { task: self.task_order[task], repeat, variant }));
            if !self.admitted[slot.0 as usize] {
                if self.race.dropped_after(variant).is_none() {
                    return Some(slot);
                }
                self.progress.skipped += 1;
            }
            self.cursor += 1;
        }
        None
    }

    fn take_answer(&mut self, index: usize, run: Run, tool_results: Vec<ToolResult>) {
        let sample = Sample::of(&self.plan, self.plan.trial(index), &run);
        let has_output = sample.answer.output.is_some();
        if has_output && self.plan.is_anecdote() {
            self.findings.runs.insert(sample.answer.variant.clone(), run);
        }
        if has_output && self.plan.judge.is_some() {
            self.unjudged.insert(index, (sample, tool_results));
            self.follow_ups.push_back(Slot(Slot::answer(index).0 | Slot::JUDGE));
        } else {
            self.complete(index, sample);
        }
    }

    fn take_verdict(&mut self, index: usize, judge_run: &Run) {
        if let Some((mut sample, _)) = self.unjudged.remove(&index) {
            sample.take_verdict(judge_run);
            self.complete(index, sample);
        }
    }

    fn complete(&mut self, index: usize, mut sample: Sample) {
        sample.settle(&self.plan, self.plan.trial(index), self.metric);
        self.progress.finished += 1;
        self.progress.failed += usize::from(sample.answer.error.is_some());
        self.findings.samples[index] = Some(sample);
        while self.plan.early_stop
            && let Some(qualities) = self.next_lap()
        {
            self.race.observe(&qualities);
        }
    }

    /// The qualities on the race's next task, once it is complete. The race takes tasks in the order
    /// of admission, since the order of finishing favours short answers.
    fn next_lap(&self) -> Option<Vec<Option<f64>>> {
        let task = *self.task_order.get(self.race.tasks_seen())?;
        let mut qualities = vec![None; self.plan.variants.len()];
        for variant in self.race.runners() {
            let sample =
                |repeat| self.findings.samples[self.plan.index_of(Trial { task, repeat, variant })].as_ref();
            let samples: Vec<&Sample> = (0..self.plan.repeats).rev().map(sample).collect::<Option<_>>()?;
            qualities[variant] = mean(samples.iter().filter_map(|sample| sample.answer.quality));
        }
        Some(qualities)
    }

    fn judge_spec(&self, trial: Trial) -> Option<RunSpec> {
        let planned = self.plan.judge.as_ref()?;
        let (sample, tool_results) = self.unjudged.get(&self.plan.index_of(trial))?;
        let judged = self.plan.spec(trial);
        let reference = self.plan.tasks[trial.task].expected.as_ref();
        let brief = Judging {
            answer: sample.answer.output.clone()?,
            rubric: planned.asked.rubric.clone(),
            reference: reference.filter(|_| self.plan.matching == Matching::Judge).map(output_text),
            tool_results: tool_results.clone(),
        };
        Some(RunSpec {
            task: judged.task,
            loop_name: JUDGE_LOOP.to_owned(),
            agent: Agent {
                instructions: planned.instructions.clone().unwrap_or(judged.agent.instructions),
                model: Some(planned.model.clone()),
                ..Agent::default()
            },
            messages: judged.messages,
            options: brief.into_options(),
            metadata: judged.metadata,
            fake: judged.fake,
            ..RunSpec::default()
        })
    }
}
