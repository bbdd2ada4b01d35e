use serde_json::{Value, json};

use super::*;
use crate::domain::json::decode;

fn compile(check: Value) -> Result<Checks, Invalid> {
    Checks::compile(&[decode(check).unwrap()])
}

fn test(check: Value, answer: &str) -> CheckResult {
    compile(check).unwrap().test_locally(answer).remove(0)
}

#[test]
fn each_kind_passes_one_answer_and_fails_another() {
    let schema = json!({"type": "object", "required": ["a"], "properties": []});
    for (kind, value, good, bad) in [
        ("min_words", json!(2), "two words", "one"),
        ("max_words", json!("2"), "two words", "now three words"),
        ("min_chars", json!(3.0), "abc", " ab \n"),
        ("max_chars", json!(3), "abc\n", "abcd"),
        ("contains", json!("Rust"), "In Rust.", "In rust."),
        ("not_contains", json!(","), "a b", "a, b"),
        ("not_contains", json!("Don't miss"), "Dont miss", "Don’t miss out"),
        ("not_contains", json!("’"), "It's", "It’s"),
        ("json_schema", json!(r#"{"type": "array"}"#), "[]", "{}"),
        ("starts_with", json!("Dear"), "\nDear Sam", "Oh Dear"),
        ("ends_with", json!("Bye."), "Well. Bye.\n", "Bye. Well."),
        ("equals", json!(42), " 42 ", "42."),
        ("matches", json!(r"^\d+$"), "12\n", "12a"),
        ("not_matches", json!("[A-Z]"), "quiet", "Loud"),
        ("number", json!("1,250"), "First 3, so $1250.00.", "1250, or 3"),
        ("json_schema", schema, "```json\n{\"a\": 1}\n```", "{}"),
        ("no_emoji", Value::Null, "#1 © 2 → 3™ ✓", "Go 🚀"),
    ] {
        let check = json!({"type": kind, "value": value});
        assert!(test(check.clone(), good).passed, "{kind} should pass {good:?}");
        assert!(!test(check, bad).passed, "{kind} should fail {bad:?}");
    }
}

#[test]
fn words_are_counted_as_people_count_them() {
    for (text, words) in [
        ("It's a state-of-the-art queue — see https://example.com/a-b.", 6),
        ("- one\n- two 🚀\n\n***", 2),
        ("fast—and safe", 3),
        ("Привет, мир", 2),
        ("مرحبا بالعالم", 2),
        ("नमस्ते दुनिया", 2),
        ("안녕하세요 세계", 2),
        ("我爱Rust语言。", 5),
        ("コーヒーを飲む", 7),
        ("ฉันกินข้าว", 3),
        ("ຂ້ອຍກິນເຂົ້າ", 3),
        ("ខ្ញុំស្រឡាញ់អ្នក", 3),
        ("", 0),
    ] {
        assert_eq!(count_words(text), words, "{text}");
    }
}

#[test]
fn characters_are_what_a_reader_sees() {
    assert_eq!(count_chars("e\u{301}👨‍👩‍👧🇫🇷한\r\n"), 5);
}

#[test]
fn every_form_of_emoji_is_found() {
    for emoji in ["❤", "❤️", "1️⃣", "🇫🇷", "👍🏽", "⭐", "▶️"] {
        assert!(!test(json!({"type": "no_emoji"}), emoji).passed, "{emoji}");
    }
}

#[test]
fn the_final_number_is_read_as_written() {
    for (text, number) in [
        ("It costs $1,250.50.", Some(1250.5)),
        ("a loss of -$5", Some(-5.0)),
        ("x = −3", Some(-3.0)),
        ("pages 10-12", Some(12.0)),
        ("COVID-19", Some(19.0)),
        ("1,2,3", Some(3.0)),
        (r"\boxed{1{,}000}", Some(1000.0)),
        ("about .5", Some(0.5)),
        ("3/4 of it", Some(0.75)),
        ("on 1/2/2027", Some(2027.0)),
        ("**1e3**", Some(1000.0)),
        ("Das macht 3,5.", Some(3.5)),
        ("0,125", Some(0.125)),
        ("1.234,5 €", Some(1234.5)),
        ("1.234.567", Some(1_234_567.0)),
        ("1\u{202F}234,5", Some(1234.5)),
        ("₹1,23,456", Some(123_456.0)),
        ("1.5,2.5", Some(2.5)),
        ("am 31.01.2027", Some(2027.0)),
        (r"$-\frac{3}{4}$", Some(-0.75)),
        (r"12\,500", Some(12_500.0)),
        ("18 m^2", Some(18.0)),
        (r"18 \text{ cm}^{3}", Some(18.0)),
        ("none", None),
    ] {
        assert_eq!(final_number(text), number, "{text}");
    }
}

#[test]
fn case_can_be_ignored_in_any_script() {
    assert!(test(json!({"type": "contains", "value": "straße", "ignoreCase": true}), "STRASSE").passed);
    assert!(test(json!({"type": "matches", "value": "^да$", "ignoreCase": true}), "ДА").passed);
}

#[test]
fn a_failure_gives_the_message_and_the_measured_value() {
    let check = json!({"type": "max_chars", "value": 280, "message": "It must fit a tweet."});
    let detail = test(check, &"x".repeat(312)).detail;
    assert_eq!(detail, "It must fit a tweet. (312 characters; the limit is 280)");
}

#[test]
fn a_forbidden_match_is_shown_in_its_word() {
    let detail = test(json!({"type": "not_matches", "value": r"\p{Lu}"}), "buy an iPhone now").detail;
    assert_eq!(detail, r#"the answer must not contain "P", as in "iPhone""#);
}

#[test]
fn an_expected_answer_is_not_given_away() {
    for kind in ["number", "equals"] {
        let checks = compile(json!({"type": kind, "value": 731})).unwrap();
        let told = format!("{:?} {:?}", checks.describe(), checks.test_locally("5"));
        assert!(!told.contains("731"), "{told}");
    }
}

#[test]
fn a_check_that_cannot_work_is_refused_with_its_cause() {
    for (kind, value, path, cause) in [
        ("max_char", json!(1), "[0].type", "Did you mean `max_chars`?"),
        ("max_words", json!(-1), "[0].value", "whole number"),
        ("contains", json!(""), "[0].value", "not empty"),
        ("matches", json!("(a"), "[0].value", "unclosed group"),
        ("matches", json!("a(?=b)"), "[0].value", "look-around"),
        ("matches", json!("(a{1000}){1000}"), "[0].value", "size limit"),
        ("not_matches", json!("/sorry/i"), "[0].value", "slashes"),
        ("json_schema", json!({"type": "thing"}), "[0].value", "not a JSON Schema"),
        ("no_emoji", json!(false), "[0].value", "left out"),
        ("url", json!("file:///x"), "[0].value", "URL"),
    ] {
        let refusal = compile(json!({"type": kind, "value": value})).err().unwrap();
        assert_eq!(refusal.path, path);
        assert!(refusal.detail.contains(cause), "{}", refusal.detail);
    }
}

#[test]
fn a_pattern_that_would_backtrack_for_ever_ends() {
    assert!(
        !test(json!({"type": "matches", "value": "^(a+)+$"}), &format!("{}b", "a".repeat(50_000))).passed
    );
}
