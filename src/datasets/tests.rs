use serde_json::json;

use super::*;

/// Each task's id, text and expected answer.
fn cells(file: impl AsRef<[u8]>, format: Format, mapping: &Mapping) -> Value {
    let tasks = read(file.as_ref(), format, mapping).unwrap();
    tasks.iter().map(|task| json!([task.id, task.task, task.expected])).collect()
}

fn refusal(file: impl AsRef<[u8]>, format: Format) -> String {
    read(file.as_ref(), format, &Mapping::default()).unwrap_err().detail
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let wanted = json!([["00123", "Où, \"when\";\nand why?", "007"], ["2", "Plain", "b"]]);
    let clean = "id,task,expected\n00123,\"Où, \"\"when\"\";\nand why?\",007\n2,Plain,b\n";
    let with = |separator: &str| clean.replace(',', separator).replace(&format!("Où{separator}"), "Où,");
    let utf16 = |text: String| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 11] = [
        clean.into(),
        format!("\u{FEFF}{clean}").replace('\n', "\r\n").into(),
        with(";").into(),
        format!("sep=;\n{}", with(";")).into(),
        utf16(with("\t")),
        clean.replace("id,task,expected", " ID ,Question,Expected Answer").into(),
        format!("Tickets, March\n\n{clean}").into(),
        format!("Task,,\n,,\n{clean}").into(),
        format!("\n{}\n,,\n", clean.replace("\n2", "\n,,\n\n2")).into(),
        clean.replace("\n2", "\nid,task,expected\n2").into(),
        clean.trim_end().into(),
    ];
    for (at, file) in files.iter().enumerate() {
        assert_eq!(cells(file, Format::Delimited, &Mapping::default()), wanted, "file {at}");
    }
}

#[test]
fn a_file_of_one_column_keeps_its_commas() {
    let tasks = cells("Task\nHello, world; hi\n\"Two\nlines\"\n", Format::Delimited, &Mapping::default());
    assert_eq!(tasks, json!([[null, "Hello, world; hi", null], [null, "Two\nlines", null]]));
}

#[test]
fn columns_can_be_mapped_and_templated() {
    let file = "Report\nSubject;Mail body;Team\nLate;Where is {{it}}?;shipping\n";
    let mapped =
        Mapping { task: Some("mail_body".into()), expected: Some("team".into()), ..Mapping::default() };
    assert_eq!(cells(file, Format::Delimited, &mapped), json!([[null, "Where is {{it}}?", "shipping"]]));
    let templated = Mapping { template: Some("{{ subject }}: {{Mail body}}".into()), ..Mapping::default() };
    assert_eq!(cells(file, Format::Delimited, &templated), json!([[null, "Late: Where is {{it}}?", null]]));
    let misspelt = Mapping { template: Some("{{subjekt}}".into()), ..Mapping::default() };
    assert!(
        read(file.as_bytes(), Format::Delimited, &misspelt).unwrap_err().detail.contains("mean `Subject`")
    );
}

#[test]
fn a_column_of_serial_numbers_is_not_the_task() {
    for file in
        ["Task #,Description\n1,Help\n", "Question,Prompt\nQ1,Help\n", "Question #,Question\n1.,Help\n"]
    {
        assert_eq!(
            cells(file, Format::Delimited, &Mapping::default()),
            json!([[null, "Help", null]]),
            "{file}"
        );
    }
    assert!(
        refusal("Ticket,Subject\nSUP-1,Help\n#2,Hi\n", Format::Delimited).contains("has: Ticket, Subject")
    );
    assert_eq!(
        cells("input,expected\n5,25", Format::Delimited, &Mapping::default()),
        json!([[null, "5", "25"]])
    );
}

#[test]
fn json_and_json_lines_read_alike() {
    let wanted = json!([["1", "a", 2], [null, "b", null]]);
    for file in [
        r#"[{"id": 1, "question": "a", "answer": 2}, {"question": "b"}]"#,
        r#"{"tasks": [{"id": 1, "task": "a", "expected": 2}, "b"]}"#,
        "\u{FEFF}{\"ID\": 1, \"Prompt\": \"a\", \"expected\": 2}\r\n\r\n{\"Prompt\": \"b\", \"expected\": null}",
    ] {
        assert_eq!(cells(file, Format::Json, &Mapping::default()), wanted, "{file}");
    }
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let file = include_bytes!("../../tests/fixtures/datasets/tickets.xlsx");
    let wanted = json!([
        ["00123", "Which order?\nThe late one.", "00123"],
        ["2", "Add them", "0.3"],
        ["3", "What share?", "25%"],
        ["4", "When?", "2026-03-01"],
    ]);
    assert_eq!(cells(file, Format::Xlsx, &Mapping::default()), wanted);
}

#[test]
fn what_is_wrong_is_named_with_its_row() {
    let cases: [(&[u8], Format, &str); 15] = [
        (b"task,expected\r\n\"a\r\nb\",1\r\n\r\n,2\r\n", Format::Delimited, "Row 4: the task is empty"),
        (b"task,expected\na, b,1\n", Format::Delimited, "Row 2: it has more cells"),
        (b"task,expected\n\"a,1\nb,2\n", Format::Delimited, "Row 2: a cell opens with a quotation mark"),
        (b"task\texpected\n\"Hi\" she said\t1\n", Format::Delimited, "Row 2: a cell opens"),
        (b"task,expected\na,#REF!\n", Format::Delimited, "Row 2: `expected` holds the formula error"),
        (b"task;expected\na;1.234\n", Format::Delimited, "Row 2: in a file with semicolons"),
        (b"task,checks\na,\"[{\"\"type\"\":\"\"max_char\"\"}]\"\n", Format::Delimited, "mean `max_chars`"),
        (b"task\ncaf\xE9\n", Format::Delimited, "Line 2 is not UTF-8"),
        (b"Mail,Kind\nHi,question\nHo,complaint\n", Format::Delimited, "the file has: Mail, Kind."),
        (b"instruction,input\na,b\n", Format::Delimited, "Both `instruction` and `input`"),
        (b"task,expected\n", Format::Delimited, "no tasks"),
        (b"", Format::Json, "no tasks"),
        (b"{\"task\": \"a\"}\n\n{\"task\": \"\"}\n", Format::Json, "Line 3: the task is empty"),
        (b"{\"task\": \"a\"}\n{\"task\": }\n", Format::Json, "line 2"),
        (b"task\na\n", Format::Xlsx, "cannot be read as an xlsx workbook"),
    ];
    for (file, format, wanted) in cases {
        let detail = refusal(file, format);
        assert!(detail.contains(wanted), "{detail}");
    }
}

#[test]
fn too_many_tasks_are_refused() {
    assert!(
        refusal(format!("task\n{}", "a\n".repeat(MAX_TASKS + 1)), Format::Delimited)
            .contains("Split the file")
    );
}
