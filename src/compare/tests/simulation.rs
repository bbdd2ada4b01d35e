//! The error rates that the statistics promise, by seeded simulation.

use fastrand::Rng;

use super::*;
use crate::compare::race::Race;
use crate::compare::statistics::{ALPHA, BoundedMean, rate_interval};
use crate::compare::verdict::{Contest, Entrant};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const ROUNDS: usize = 1000;

/// Each variant's mean over the repeats, on tasks whose difficulty shifts every rate by up to `spread`.
fn qualities(
    rng: &mut Rng,
    rates: &[f64],
    tasks: usize,
    repeats: usize,
    spread: f64,
) -> Vec<Vec<Option<f64>>> {
    let shifts: Vec<f64> = (0..tasks).map(|_| (rng.f64() * 2.0 - 1.0) * spread).collect();
    let mut on_task =
        |rate: f64| Some((0..repeats).filter(|_| rng.f64() < rate).count() as f64 / repeats as f64);
    rates.iter().map(|rate| shifts.iter().map(|shift| on_task(rate + shift)).collect()).collect()
}

fn verdict(qualities: &[Vec<Option<f64>>], race: Option<&Race>) -> Verdict {
    let entrant = |at: usize| Entrant {
        name: NAMES[at],
        qualities: &qualities[at],
        expense: 1.0,
        dropped: race.is_some_and(|race| race.dropped_after(at).is_some()),
    };
    let entrants: Vec<Entrant> = (0..qualities.len()).map(entrant).collect();
    Contest::new(&entrants, race.is_some()).unwrap().verdict(0.05)
}

fn share(mut happens: impl FnMut() -> bool) -> f64 {
    (0..ROUNDS).filter(|_| happens()).count() as f64 / ROUNDS as f64
}

#[test]
fn equal_variants_rarely_give_a_winner() {
    let mut rng = Rng::with_seed(1);
    let cases = [
        (2, 3, 1, 0.5),
        (2, 10, 1, 0.5),
        (2, 40, 1, 0.9),
        (2, 20, 5, 0.5),
        (3, 200, 1, 0.7),
        (6, 40, 1, 0.5),
    ];
    for (variants, tasks, repeats, rate) in cases {
        let false_winners = share(|| {
            verdict(&qualities(&mut rng, &vec![rate; variants], tasks, repeats, 0.1), None).winner.is_some()
        });
        println!("{variants} variants, {tasks} tasks, {repeats} repeats: {false_winners} false winners");
        assert!(false_winners <= 0.05);
    }
}

#[test]
fn looking_after_every_task_rarely_gives_a_winner() {
    let mut rng = Rng::with_seed(2);
    let false_winners = share(|| {
        let (mut qualities, mut race) = (qualities(&mut rng, &[0.5; 2], 300, 1, 0.0), Race::new(2));
        while race.tasks_seen() < 300 && !race.is_won() {
            race.observe(&[qualities[0][race.tasks_seen()], qualities[1][race.tasks_seen()]]);
        }
        qualities.iter_mut().for_each(|column| column.truncate(race.tasks_seen()));
        verdict(&qualities, Some(&race)).winner.is_some()
    });
    println!("{false_winners} false winners");
    assert!(false_winners <= 0.05);
}

#[test]
fn intervals_cover_the_truth() {
    let mut rng = Rng::with_seed(3);
    let covers = |[low, high]: [f64; 2], truth: f64| (low..=high).contains(&truth);
    let cases = [
        (5, 1, [0.5, 0.3], 0.0),
        (20, 1, [0.97, 0.9], 0.0),
        (40, 1, [0.1, 0.02], 0.0),
        (20, 8, [0.6, 0.4], 0.4),
        (200, 1, [0.8, 0.7], 0.2),
    ];
    for (tasks, repeats, rates, spread) in cases {
        let mut draw = || qualities(&mut rng, &rates, tasks, repeats, spread);
        let first = |drawn: Vec<Vec<Option<f64>>>| drawn[0].iter().flatten().copied().collect::<Vec<_>>();
        let of_rate = share(|| covers(rate_interval(&first(draw())).unwrap(), rates[0]));
        let of_score =
            share(|| covers(BoundedMean::of(&first(draw()), [0.0, 1.0]).unwrap().interval(ALPHA), rates[0]));
        let of_difference = share(|| {
            let drawn = draw();
            covers(BoundedMean::paired(&drawn[0], &drawn[1]).unwrap().interval(ALPHA), rates[0] - rates[1])
        });
        println!("{tasks} tasks, {repeats} repeats: coverage {of_rate}, {of_score}, {of_difference}");
        assert!(of_rate.min(of_score).min(of_difference) >= 0.93);
    }
}

#[test]
fn as_many_tasks_as_are_said_to_be_needed_mostly_settle_it() {
    let wins = |at: usize| [(1.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, 1.0)][at % 5];
    let pilot: (Vec<_>, Vec<_>) = (0..20).map(|at| (Some(wins(at).0), Some(wins(at).1))).unzip();
    let needed = verdict(&[pilot.0, pilot.1], None).tasks_needed.unwrap();
    let mut rng = Rng::with_seed(4);
    let settled = share(|| {
        let drawn: (Vec<_>, Vec<_>) =
            (0..needed).map(|_| wins(rng.usize(..5))).map(|(a, b)| (Some(a), Some(b))).unzip();
        verdict(&[drawn.0, drawn.1], None).winner.is_some()
    });
    assert!((0.75..0.95).contains(&settled), "{needed} tasks settle {settled}");
}

#[test]
fn early_stop_finds_the_same_winner_for_half_the_calls() {
    let (mut calls, rounds) = (Vec::new(), 20);
    for seed in 0..rounds {
        let table = qualities(&mut Rng::with_seed(seed), &[0.5, 0.5, 0.5, 0.75, 0.5, 0.5], 300, 1, 0.2);
        let report = play(Plan { early_stop: true, ..plan(&NAMES, 300) }, |spec| {
            let variant = NAMES.iter().position(|name| *name == spec.loop_name).unwrap();
            graded(table[variant][task_number(spec)] == Some(1.0))
        });
        assert_eq!(report.verdict.unwrap().winner, verdict(&table, None).winner);
        calls.push(report.spend.model_calls);
    }
    println!("calls, of 1800: {calls:?}");
    assert!(calls.iter().sum::<u32>() <= 900 * rounds as u32);
}
