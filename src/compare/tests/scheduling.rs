use super::*;
use crate::domain::{ErrorCode, JUDGE_LOOP, RunError};

fn failure(code: ErrorCode, dollars: f64) -> Outcome {
    Outcome { output: None, error: Some(RunError::new(code, "no luck")), ..answer("", dollars) }
}

/// A run that needs `dollars`, and burns its whole allowance when that is less.
fn needing(dollars: f64, spec: &RunSpec) -> Outcome {
    let allowed = spec.limits.max_cost().dollars();
    if allowed < dollars { failure(ErrorCode::LimitReached, allowed) } else { answer("right", dollars) }
}

fn with_budget(dollars: f64, plan: Plan) -> Plan {
    Plan { budget: Budget { max_cost: Some(dollars.into()), max_tokens: None }, ..plan }
}

fn judged(mut plan: Plan) -> Plan {
    plan.tasks.iter_mut().for_each(|task| task.expected = None);
    Plan { judge: Some(PlannedJudge::default()), ..plan }
}

#[test]
fn variants_take_turns_and_each_trial_runs_once() {
    let mut seen = Vec::new();
    play(Plan { repeats: 2, ..plan(&["a", "b", "c"], 5) }, |spec| {
        seen.push((spec.task.clone(), spec.loop_name.clone()));
        graded(true)
    });
    assert_eq!(seen.len(), 30);
    assert!(seen.iter().all(|trial| seen.iter().filter(|other| *other == trial).count() == 2));
    assert!(
        seen.chunks(3).all(|turn| turn[0].1 != turn[1].1 && turn[1].1 != turn[2].1 && turn[0].0 == turn[2].0)
    );
    assert_ne!(seen[0].1, seen[3].1);
}

#[test]
fn repeats_do_not_narrow_an_interval() {
    let interval = |repeats| {
        let report = play(Plan { repeats, ..plan(&["a"], 10) }, |spec| graded(task_number(spec) < 7));
        assert_eq!(report.variants["a"].pass_rate, Some(0.7));
        report.variants["a"].pass_rate_interval
    };
    assert_eq!(interval(1), interval(20));
}

#[test]
fn the_budget_holds_however_uneven_the_runs_are() {
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let needs: Vec<f64> = (0..300).map(|_| if rng.u8(..25) == 0 { 0.2 } else { 0.002 }).collect();
        let report =
            play(with_budget(1.0, plan(&["a", "b"], 300)), |spec| needing(needs[task_number(spec)], spec));
        assert!((0.9..=1.0).contains(&report.spend.priced_cost.dollars()), "{:?}", report.spend);
        assert_eq!(report.stopped, Some(Stopped::BudgetReached));
        assert!(report.failures.is_empty(), "a run that the budget cut short is no failure of its variant");
    }
}

#[test]
fn a_projects_cap_stops_a_job_and_fails_no_variant() {
    let mut schedule = Schedule::new(Arc::new(plan(&["a"], 9)));
    let (slot, spec) = schedule.admit().unwrap();
    let capped = Outcome { stop_reason: Some("spend_cap_reached".into()), ..graded(true) };
    schedule.record(slot, run(&spec, capped), Vec::new());
    let report = resume(schedule, |_| unreachable!());
    assert_eq!((report.stopped, report.variants["a"].runs), (Some(Stopped::SpendCapReached), 0));
}

#[test]
fn a_run_that_outgrows_its_allowance_gets_a_larger_one() {
    let report = play(with_budget(1.0, plan(&["a"], 200)), |spec| {
        needing(if task_number(spec) == 77 { 0.3 } else { 0.001 }, spec)
    });
    assert_eq!((report.stopped, report.variants["a"].passed), (None, 200));
}

#[test]
fn a_run_with_side_effects_is_never_run_again() {
    let mut plan = with_budget(1.0, plan(&["a"], 200));
    plan.variants[0].spec.rehearsal = false;
    plan.variants[0].spec.agent.tools.push(Default::default());
    let report = play(plan, |spec| needing(if task_number(spec) == 77 { 0.3 } else { 0.001 }, spec));
    assert_eq!((report.spend.model_calls, report.variants["a"].failed), (200, 1));
}

#[test]
fn a_run_that_reaches_its_own_limit_has_failed() {
    let mut plan = plan(&["a"], 50);
    plan.variants[0].spec.limits.max_cost = Some(0.01.into());
    let report = play(plan, |spec| needing(if task_number(spec) == 7 { 0.3 } else { 0.001 }, spec));
    assert_eq!((report.stopped, report.spend.model_calls), (None, 50));
    assert_eq!(report.variants["a"].pass_rate, Some(0.98));
    assert_eq!(report.failures["a"], "1 of 50 runs failed. The first: no luck");
}

fn judge_by_length(spec: &RunSpec) -> Outcome {
    if spec.loop_name != JUDGE_LOOP {
        return answer(
            &"x".repeat(task_number(spec) % 4 + if spec.loop_name == "long" { 7 } else { 1 }),
            0.001,
        );
    }
    match spec.options["answer"].as_str().unwrap().len() {
        10 => failure(ErrorCode::InvalidOutput, 0.01),
        length => answer(&format!(r#"{{"reason": "r", "score": {length}}}"#), 0.01),
    }
}

#[test]
fn a_judge_failure_is_no_low_score_and_its_cost_is_apart() {
    let report = play(judged(plan(&["short", "long"], 40)), judge_by_length);
    let (long, judge) = (&report.variants["long"], report.judge.as_ref().unwrap());
    assert_eq!((long.scored_tasks, long.pass_rate, long.mean_score), (30, Some(1.0), Some(8.0)));
    assert_eq!((long.spend.cost, judge.spend.cost), (Some(0.04.into()), Some(0.8.into())));
    assert_eq!((judge.scored, judge.failed), (70, 10));
    assert!(judge.length_correlation.unwrap() > 0.99);
    assert_eq!(report.verdict.unwrap().winner.as_deref(), Some("long"));
}

#[test]
fn adopting_its_runs_rebuilds_a_schedule() {
    let plan = judged(plan(&["short", "long"], 20));
    let whole = play(plan.clone(), judge_by_length);
    for crash_after in [1, 7, 40, 79] {
        let mut children = Vec::new();
        let mut first = Schedule::new(Arc::new(plan.clone()));
        for _ in 0..crash_after {
            let (slot, spec) = first.admit().unwrap();
            first.record(slot, run(&spec, judge_by_length(&spec)), Vec::new());
            children.push((slot, spec));
        }
        children.sort_by_key(|(slot, _)| slot.0);
        let mut second = Schedule::new(Arc::new(plan.clone()));
        for (slot, spec) in children {
            second.adopt(slot, &spec.limits);
            second.record(slot, run(&spec, judge_by_length(&spec)), Vec::new());
        }
        assert_eq!(resume(second, judge_by_length), whole);
    }
}

#[test]
fn a_tie_recommends_the_cheapest_and_too_few_tasks_say_so() {
    let compare = |tasks| {
        play(plan(&["dear", "cheap", "bad"], tasks), |spec| match spec.loop_name.as_str() {
            "dear" => answer("right", 0.002),
            "cheap" => answer("right", 0.001),
            _ => answer("wrong", 0.0015),
        })
    };
    let report = compare(100);
    let verdict = report.verdict.unwrap();
    assert_eq!((verdict.outcome, verdict.winner), (VerdictOutcome::Tie, None));
    assert_eq!(verdict.recommended.as_deref(), Some("cheap"));
    assert_eq!(report.pareto, ["cheap"]);
    assert_eq!(report.variants["dear"].cost_per_pass, Some(0.002.into()));
    assert!(report.tasks.iter().all(|task| task.disagreement));

    let verdict = compare(5).verdict.unwrap();
    assert_eq!((verdict.outcome, verdict.recommended), (VerdictOutcome::Inconclusive, None));
    assert!(verdict.reason.starts_with("Too few tasks to tell; about "));
}

#[test]
fn throttled_time_does_not_count_towards_fastest() {
    let report = play(plan(&["steady", "throttled"], 1), |spec| match spec.loop_name.as_str() {
        "steady" => Outcome { duration_ms: 500.0, ..graded(true) },
        _ => Outcome { duration_ms: 9000.0, throttled_ms: 8900.0, ..graded(true) },
    });
    assert_eq!(report.summary.fastest.as_deref(), Some("throttled"));
}

#[test]
fn a_baseline_fails_a_clear_or_a_large_drop_and_forgives_noise() {
    let passes_gate = |tasks: usize, was_right: fn(usize) -> bool, is_right: fn(usize) -> bool| {
        let earlier = play(plan(&["a"], tasks), |spec| graded(was_right(task_number(spec))));
        let mut plan = Plan { gate: Some(Gate::default()), ..plan(&["renamed"], tasks) };
        plan.tasks.reverse();
        plan.baseline = Some(Baseline::new(&plan, &Gate::default(), &earlier).unwrap());
        play(plan, |spec| graded(is_right(task_number(spec)))).gate.unwrap().passed
    };
    assert!(passes_gate(200, |task| task >= 10, |task| task < 186));
    assert!(!passes_gate(200, |_| true, |task| task < 188));
    assert!(!passes_gate(3, |_| true, |_| false));
}

#[test]
fn a_gate_does_not_pass_on_the_answers_that_the_judge_could_score() {
    let gate = Some(Gate { min_pass_rate: Some(0.9), ..Gate::default() });
    let report = play(Plan { gate, ..judged(plan(&["long"], 40)) }, judge_by_length);
    assert_eq!(report.variants["long"].pass_rate, Some(1.0));
    let tally = "30 of 40 runs of long passed. On the 30 tasks that could be scored, that is 100%.";
    assert_eq!(render::headline(&report), tally);
    let gate = report.gate.unwrap();
    assert_eq!(
        (gate.passed, &*gate.conditions[0].detail),
        (false, "Answers that the judge left unscored: 10.")
    );
}

#[test]
fn a_verdict_owns_up_to_failed_runs_and_copied_tasks() {
    let mut plan = plan(&["up", "down"], 30);
    plan.tasks[1] = plan.tasks[0].clone();
    let report = play(plan, |spec| match spec.loop_name.as_str() {
        "up" => graded(true),
        _ => failure(ErrorCode::ProviderAuth, 0.0),
    });
    assert!(report.verdict.unwrap().reason.ends_with("Failed runs count as not passing: 30 of 30 for down."));
    assert!(report.notes[0].starts_with("Tasks that are copies of another: 1."));
}
