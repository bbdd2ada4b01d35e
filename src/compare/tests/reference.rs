//! The statistics against SciPy's values, which `scripts/fixtures/scipy_values.py` wrote.

use serde_json::Value;

use crate::compare::statistics::{BoundedMean, percentiles, rank_correlation, rate_interval};

#[test]
fn the_statistics_agree_with_scipy() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../tests/fixtures/statistics.json")).unwrap();
    assert!(cases.len() > 30);
    for case in cases {
        let numbers = |name: &str| serde_json::from_value::<Vec<f64>>(case[name].clone()).unwrap();
        let number = |name: &str| case[name].as_f64().unwrap();
        let ours = match case["kind"].as_str().unwrap() {
            "rate" => {
                let tasks = (0..number("tasks") as usize).map(|at| f64::from((at as f64) < number("passes")));
                rate_interval(&tasks.collect::<Vec<_>>()).unwrap().to_vec()
            }
            "difference" => {
                BoundedMean::of(&numbers("x"), [-1.0, 1.0]).unwrap().interval(number("alpha")).to_vec()
            }
            "correlation" => vec![rank_correlation(numbers("x"), numbers("y")).unwrap()],
            _ => percentiles(numbers("x")).map(|found| vec![found.p50, found.p95, found.p99]).unwrap(),
        };
        let theirs = numbers("result");
        assert_eq!(ours.len(), theirs.len());
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-7), "{ours:?} for {case}");
    }
}
