use super::*;
use crate::compare::render::ReportFormat;

const HOSTILE: &str = "\u{7}=HYPERLINK(\"x\") <script>alert(1)</script>\n```\n# no heading \u{1b}[2J\0]]>";
const CONTROLS: [char; 3] = ['\u{7}', '\u{1b}', '\0'];

fn rendered(format: ReportFormat) -> String {
    let report =
        play(plan(&["a|<b>", "plain"], 3), |spec| match (spec.loop_name.as_str(), task_number(spec)) {
            ("plain", 2) => answer(HOSTILE, 0.002),
            _ => graded(true),
        });
    format.render("<Tickets>", &report)
}

#[test]
fn html_is_one_file_with_a_chart_and_disagreements_first() {
    let page = rendered(ReportFormat::Html);
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script") && !page.contains("a|<b>"));
    assert_eq!(page.matches("<circle").count(), 2);
    assert!(!page.contains("src=") && !page.contains("href="));
    assert!(page.find("Task 3").unwrap() < page.find("Task 1").unwrap());
}

#[test]
fn markdown_fences_answers_and_escapes_names() {
    let text = rendered(ReportFormat::Md);
    assert!(text.contains("````text\n=HYPERLINK") && text.contains(r"| a\|\<b\> | 3 |"), "{text}");
}

#[test]
fn csv_has_every_answer_and_no_formula() {
    let text = rendered(ReportFormat::Csv);
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 6);
    assert_eq!((&rows[5][6], &rows[5][8]), (format!("'{}", HOSTILE.replace(CONTROLS, "")).as_str(), "false"));
}

#[test]
fn junit_counts_failures_and_holds_nothing_that_xml_forbids() {
    let xml = rendered(ReportFormat::Junit);
    assert!(xml.contains(r#"<testsuite name="plain" tests="3" failures="1" errors="0""#), "{xml}");
    assert!(!xml.contains(['\u{1b}', '\0']) && !xml.contains("]]>") && !xml.contains("<script"));
}

#[test]
fn no_format_holds_a_terminal_escape() {
    use ReportFormat::*;
    for format in [Json, Md, Html, Csv, Junit] {
        assert!(!rendered(format).contains(CONTROLS), "{format:?}");
    }
}
