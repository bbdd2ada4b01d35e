//! Exact, free tests of an answer.
//!
//! To add a kind of check, write a file with a function of its name, and list the two in `kinds!`.

use futures_util::future::try_join_all;
use url::Url;

use crate::domain::{Check, CheckResult, Invalid, RunError};
use crate::tools::ToolCaller;
pub use length::{count_chars, count_words};
pub use number::{final_number, numbers};
use validator::Validator;

const MAX_CHECKS: usize = 100;
const MAX_MESSAGE_BYTES: usize = 2000;

/// Builds a check's rule, or says what is wrong with its `value`.
type Compile = fn(&Check) -> Result<Rule, String>;

/// Declares each file, and offers each of its functions as the `type` of that name.
macro_rules! kinds {
    ($($file:ident: $($kind:ident),+;)+) => {
        $(mod $file;)+
        const KINDS: &[(&str, Compile)] = &[$($((stringify!($kind), $file::$kind),)+)+];
    };
}

kinds! {
    length: min_words, max_words, min_chars, max_chars;
    text: contains, not_contains, starts_with, ends_with, equals;
    pattern: matches, not_matches;
    number: number;
    json_schema: json_schema;
    emoji: no_emoji;
    validator: url;
}

/// Whether an answer passed, and what was measured.
type Finding = (bool, String);

struct Rule {
    /// What a writer is told before it writes.
    instruction: Option<String>,
    test: Test,
    length: Option<length::Bound>,
}

enum Test {
    Local(Box<dyn Fn(&str) -> Finding + Send + Sync>),
    Remote(Box<Validator>),
}

impl Rule {
    fn new(instruction: impl Into<String>, test: impl Fn(&str) -> Finding + Send + Sync + 'static) -> Self {
        Self { instruction: Some(instruction.into()), test: Test::Local(Box::new(test)), length: None }
    }
}

struct Compiled {
    kind: &'static str,
    message: Option<String>,
    rule: Rule,
}

impl Compiled {
    fn new(check: &Check) -> Result<Self, Invalid> {
        let Some((kind, compile)) = KINDS.iter().find(|(kind, _)| *kind == check.kind) else {
            let kinds = KINDS.iter().map(|(kind, _)| *kind);
            return Err(Invalid::unknown_name("unknown_check", "type", "check", &check.kind, kinds));
        };
        if check.message.as_ref().is_some_and(|message| message.len() > MAX_MESSAGE_BYTES) {
            return Err(Invalid::field("message", format!("A message may have {MAX_MESSAGE_BYTES} bytes.")));
        }
        let rule = compile(check).map_err(|fault| {
            Invalid::field("value", format!("The value of `{kind}` {fault}.")).with_code("invalid_check")
        })?;
        Ok(Self { kind, message: check.message.clone(), rule })
    }

    fn report(&self, (passed, measured): Finding) -> CheckResult {
        let detail = match &self.message {
            Some(message) if !passed => format!("{message} ({measured})"),
            _ => measured,
        };
        CheckResult { kind: self.kind.to_owned(), passed, detail }
    }
}

/// A run's checks, ready to use. White space around an answer is not part of it.
#[derive(Default)]
pub struct Checks(Vec<Compiled>);

impl Checks {
    /// The paths of its errors are like `[0].value`.
    pub fn compile(checks: &[Check]) -> Result<Self, Invalid> {
        if checks.len() > MAX_CHECKS {
            let detail = format!("There are {} checks; the limit is {MAX_CHECKS}.", checks.len());
            return Err(Invalid::field("", detail));
        }
        let compile =
            |(index, check)| Compiled::new(check).map_err(|fault| fault.under(&format!("[{index}]")));
        checks.iter().enumerate().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The addresses of the `url` checks.
    pub fn urls(&self) -> impl Iterator<Item = &Url> {
        self.0.iter().filter_map(|check| match &check.rule.test {
            Test::Remote(validator) => validator.url(),
            Test::Local(_) => None,
        })
    }

    /// The results of all but the `url` checks.
    pub fn test_locally(&self, answer: &str) -> Vec<CheckResult> {
        let results = self.0.iter().filter_map(|check| match &check.rule.test {
            Test::Local(test) => Some(check.report(test(answer.trim()))),
            Test::Remote(_) => None,
        });
        results.collect()
    }

    /// The results of all checks, in order. A validator that gives no verdict is an error.
    pub async fn test(
        &self,
        answer: &str,
        caller: &ToolCaller,
        call_id: &str,
    ) -> Result<Vec<CheckResult>, RunError> {
        let mut tests = Vec::new();
        for (index, check) in self.0.iter().enumerate() {
            tests.push(async move {
                Ok(check.report(match &check.rule.test {
                    Test::Local(test) => test(answer.trim()),
                    Test::Remote(validator) => {
                        validator.ask(answer.trim(), caller, &format!("{call_id}_{index}")).await?
                    }
                }))
            });
        }
        try_join_all(tests).await
    }

    /// How far the answer is from the lengths allowed; 0 when it is within them.
    pub fn length_gap(&self, answer: &str) -> f64 {
        self.0.iter().filter_map(|check| check.rule.length).map(|bound| bound.gap(answer.trim())).sum()
    }

    /// The checks as instructions to a writer. None gives away an expected answer.
    pub fn describe(&self) -> Vec<String> {
        self.0.iter().filter_map(|check| check.rule.instruction.clone()).collect()
    }

    /// As [`Self::describe`], without the checks that `answer` is seen to fail.
    pub fn describe_unbroken(&self, answer: &str) -> Vec<String> {
        let is_broken = |rule: &Rule| matches!(&rule.test, Test::Local(test) if !test(answer.trim()).0);
        let unbroken = self.0.iter().filter(|check| !is_broken(&check.rule));
        unbroken.filter_map(|check| check.rule.instruction.clone()).collect()
    }
}

#[cfg(test)]
mod tests;
