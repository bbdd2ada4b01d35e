use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Rule;
use crate::domain::Check;

/// The last number in a text, such as `-$1,250.50`, `1e6` or `3/4`.
pub fn final_number(text: &str) -> Option<f64> {
    written(text).last().and_then(|found| value(&found))
}

/// Every number in a text.
pub fn numbers(text: &str) -> impl Iterator<Item = f64> {
    written(text).filter_map(|found| value(&found))
}

fn written(text: &str) -> impl Iterator<Item = Captures<'_>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x)
            (?<unit> \^ \{? [23] (?-u:\b) )
          | (?<minus> (?: ^ | [^\p{L}\p{N})\-] ) [\-−] \p{Sc}? )?
            (?: \\[dt]?frac \{ (?<over> [0-9]+ ) \} \{ (?<under> [0-9]+ ) \}
              | (?<digits>
                    [0-9]+ (?: (?: [.,] | \{,\} ) [0-9]+ | (?: \\, | [\u00A0\u2009\u202F] ) [0-9]{3} (?-u:\b) )*
                  | (?-u:\B) \.[0-9]+ )
                (?<exponent> (?: [eE][+\-]?[0-9]+ )? )
                (?<divisors> (?: /[0-9]+ )* ) )";
        Regex::new(pattern).expect("a valid pattern")
    });
    // The 2 of `18 m^2` is no number, though that of `5^2` is.
    NUMBER.captures_iter(text).filter(|found| {
        found
            .name("unit")
            .is_none_or(|power| !text[..power.start()].ends_with(|c: char| c.is_alphabetic() || c == '}'))
    })
}

fn value(found: &Captures) -> Option<f64> {
    let parse = |text: &str| text.parse::<f64>().ok();
    if let Some(power) = found.name("unit") {
        return parse(power.as_str().trim_start_matches(['^', '{']));
    }
    let number = match found.name("digits") {
        None => parse(&found["over"])? / parse(&found["under"])?,
        Some(digits) => {
            let number = parse(&(with_point(digits.as_str()) + &found["exponent"]))?;
            match found["divisors"].split('/').skip(1).collect::<Vec<_>>()[..] {
                [] => number,
                [divisor] => number / parse(divisor)?,
                [.., end_of_date] => return parse(end_of_date),
            }
        }
    };
    Some(if found.name("minus").is_some() { -number } else { number }).filter(|number| number.is_finite())
}

/// Digits and separators, as Rust reads a number. `1,234` has thousands and `1.234` decimals.
fn with_point(digits: &str) -> String {
    static ENGLISH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*)(?:\.\d+)?$")
            .expect("a valid pattern")
    });
    static CONTINENTAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?$").expect("a valid pattern")
    });
    let digits = digits.replace(r"\,", "").replace(|c: char| c.is_whitespace() || "{}".contains(c), "");
    if ENGLISH.is_match(&digits) {
        return digits.replace(',', "");
    }
    if CONTINENTAL.is_match(&digits) {
        return digits.replace('.', "").replace(',', ".");
    }
    // A list, a date or a version: its last part.
    let last = digits.rsplit(',').next().unwrap_or_default();
    if ENGLISH.is_match(last) { last } else { last.rsplit('.').next().unwrap_or_default() }.to_owned()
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
