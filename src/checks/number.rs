use std::sync::LazyLock;

use regex::Regex;

use super::Rule;
use crate::domain::Check;

/// The last number in a text, such as `-$1,250.50`, `1e6` or `3/4`.
pub fn final_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
            (?<minus> (?: ^ | [^\p{L}\p{N})\-] ) [\-−] \p{Sc}? )?
            (?<digits>
                (?: [0-9]{1,3} (?: (?: , | \{,\} | [\u00A0\u2009\u202F] ) [0-9]{3} )+ (?-u:\b) | [0-9]+ )
                (?: \.[0-9]+ )? (?: [eE][+\-]?[0-9]+ )?
              | (?-u:\B) \.[0-9]+ )
            (?<divisors> (?: /[0-9]+ )* )";
        Regex::new(pattern).expect("a valid pattern")
    });
    let found = NUMBER.captures_iter(text).last()?;
    let digits: String = found["digits"].chars().filter(|c| c.is_ascii() && !",{}".contains(*c)).collect();
    let mut number: f64 = digits.parse().ok()?;
    match found["divisors"].split('/').skip(1).collect::<Vec<_>>()[..] {
        [] => {}
        [divisor] => number /= divisor.parse::<f64>().ok()?,
        [.., end_of_date] => return end_of_date.parse().ok(),
    }
    Some(if found.name("minus").is_some() { -number } else { number }).filter(|number| number.is_finite())
}

pub(super) fn number(check: &Check) -> Result<Rule, String> {
    let expected = check.value.as_f64().or_else(|| final_number(check.value.as_str()?));
    let expected = expected.ok_or("must be a number")?;
    Ok(Rule::new("End with the result, in digits.", move |answer| match final_number(answer) {
        Some(found) if (found - expected).abs() <= expected.abs() * 1e-14 => {
            (true, format!("the final number is {found}"))
        }
        Some(found) => (false, format!("the final number is {found}, which is wrong")),
        None => (false, "the answer has no number in digits".to_owned()),
    }))
}
