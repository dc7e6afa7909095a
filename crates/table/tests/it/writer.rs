use table::{Cell, OutputFormat, Writer, WriterOptions};

fn write(cells: &[Cell], options: WriterOptions) -> String {
    let mut writer = Writer::new(Vec::new(), ["=x"], options).unwrap();
    cells.iter().for_each(|&cell| writer.write_row([cell]).unwrap());
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

#[test]
fn formulas_are_written_as_text_and_signed_numbers_are_not() {
    let written = |text| write(&[Cell::Text(text)], WriterOptions::default());
    for formula in ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =1", "-inf"] {
        assert_eq!(written(formula), format!("'=x\n'{formula}\n"));
    }
    for harmless in ["-1", "+1", "-1.5e-3", "-", "+", "a=b"] {
        assert_eq!(written(harmless), format!("'=x\n{harmless}\n"));
    }
    assert_eq!(written("\t=\"a\""), "'=x\n\"'\t=\"\"a\"\"\"\n");
    assert_eq!(written("a;=1"), "'=x\n\"a;=1\"\n");
}

#[test]
fn numbers_read_back_exactly_and_an_empty_row_is_still_a_row() {
    let numbers = [3.0, -0.1, 1.0 / 3.0, 1e300, 5e-324, -9.3e18];
    let text = write(&numbers.map(Cell::Number), WriterOptions::default());
    assert!(text.starts_with("'=x\n3\n-0.1\n"));
    assert!(text.lines().skip(1).map(|line| line.parse::<f64>().unwrap()).eq(numbers));
    assert_eq!(write(&[Cell::Empty, Cell::Number(f64::NAN)], WriterOptions::default()), "'=x\n\"\"\n\"\"\n");
}

#[test]
fn json_lines_keep_text_unchanged_and_a_terminal_gets_no_controls() {
    let text = "=\u{1b}[2J\n\u{9b}\u{202e}";
    for terminal in [false, true] {
        let options = WriterOptions { format: OutputFormat::JsonLines, terminal, ..WriterOptions::default() };
        let line = write(&[Cell::Text(text)], options);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line).unwrap()["=x"], text);
        assert_eq!(line.is_ascii(), terminal);
    }
    let shown = write(&[Cell::Text(text)], WriterOptions { terminal: true, ..WriterOptions::default() });
    assert_eq!(shown, "'=x\n'=\\u{1b}[2J\\n\\u{9b}\\u{202e}\n");
}

#[test]
fn rows_are_held_back_unless_each_is_to_be_flushed() {
    for (flush_each_row, expected) in [(false, ""), (true, "a,b\n1,\n")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let options = WriterOptions { flush_each_row, ..WriterOptions::default() };
        let mut writer = Writer::new(file.as_file(), ["a", "b"], options).unwrap();
        writer.write_row([Cell::Number(1.0)]).unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
    }
}
