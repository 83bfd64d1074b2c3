//! A file line by line, within the limits on its size.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::forms::{Form, is_separator};

/// About 100,000 pods as JSON.
const MOST_BYTES: u64 = 2 << 30;
/// A record is held whole. The API server's are under 2 MiB, and Azure's tables under this.
const MOST_RECORD_BYTES: usize = 64 << 20;
/// A whole list may be on one line, so a long line comes in pieces.
const PIECE_BYTES: u64 = 64 << 10;

pub fn check_size(bytes: u64) -> io::Result<()> {
    if bytes > MOST_BYTES {
        let advice = "save one namespace at a time, or a shorter span of the log";
        return Err(io::Error::other(format!("it is over {} GiB: {advice}", MOST_BYTES >> 30)));
    }
    Ok(())
}

pub fn check_record_size(bytes: usize) -> io::Result<()> {
    if bytes > MOST_RECORD_BYTES {
        let limit = MOST_RECORD_BYTES >> 20;
        return Err(io::Error::other(format!("one record in it is over {limit} MiB")));
    }
    Ok(())
}

#[derive(Default)]
pub struct Line {
    /// Without the line's end.
    bytes: Vec<u8>,
    pub number: u64,
    /// It is a later piece of a long line.
    pub is_continued: bool,
    goes_on: bool,
}

impl Line {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    pub fn indent(&self) -> usize {
        self.bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// A whole output may have been indented, as in Markdown.
    fn without(&self, margin: usize) -> &[u8] {
        if self.is_continued { &self.bytes } else { &self.bytes[margin.min(self.indent())..] }
    }
}

pub struct Lines {
    input: BufReader<Box<dyn Read>>,
    next: Line,
    has_next: bool,
    bytes_read: u64,
    is_blank: bool,
}

impl Lines {
    /// PowerShell's `>` writes UTF-16, and Notepad may add a byte-order mark.
    pub fn new(bytes: Box<dyn Read>) -> Self {
        let input: Box<dyn Read> = Box::new(DecodeReaderBytesBuilder::new().build(bytes));
        let input = BufReader::new(input);
        Self { input, next: Line::default(), has_next: false, bytes_read: 0, is_blank: true }
    }

    pub fn peek(&mut self) -> io::Result<Option<&Line>> {
        if !self.has_next {
            self.has_next = self.read_next()?;
        }
        Ok(self.has_next.then_some(&self.next))
    }

    pub fn advance(&mut self) {
        self.has_next = false;
    }

    /// So far.
    pub fn is_blank(&self) -> bool {
        self.is_blank
    }

    fn read_next(&mut self) -> io::Result<bool> {
        let line = &mut self.next;
        line.bytes.clear();
        let count = self.input.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut line.bytes)?;
        self.bytes_read += count as u64;
        check_size(self.bytes_read)?;
        if line.bytes.contains(&0) {
            return Err(io::Error::other("it is not text. If it is compressed, unpack it first"));
        }
        line.is_continued = line.goes_on;
        line.number += u64::from(!line.is_continued);
        line.goes_on = line.bytes.pop_if(|last| *last == b'\n').is_none();
        line.bytes.pop_if(|last| *last == b'\r');
        self.is_blank &= line.indent() == line.bytes.len();
        Ok(count > 0)
    }
}

/// One output in a file, as a stream for a library's parser.
pub struct Section<'a> {
    lines: &'a mut Lines,
    form: Form,
    margin: usize,
    /// How many lines of the file come before it.
    pub offset: u64,
    /// The last line that was passed on. A line's end is passed on with the next line, so that a
    /// last line which is cut short reads as the end of the input.
    last_number: u64,
    has_content: bool,
    piece: Cursor<Vec<u8>>,
    /// The parser's user sets it to zero after each record.
    pub record_bytes: Rc<Cell<usize>>,
    /// Parsers put a reader's error into words of their own.
    pub failure: Option<String>,
}

impl<'a> Section<'a> {
    /// It begins with the line that was last peeked at.
    pub fn new(lines: &'a mut Lines, form: Form) -> Self {
        let (margin, first) = (lines.next.indent(), lines.next.number);
        Self {
            lines,
            form,
            margin,
            offset: first - 1,
            last_number: first,
            has_content: false,
            piece: Cursor::default(),
            record_bytes: Rc::default(),
            failure: None,
        }
    }

    fn next_piece(&mut self) -> io::Result<()> {
        while let Some(line) = self.lines.peek()? {
            let bytes = line.without(self.margin);
            let is_blank = !line.is_continued && line.indent() == line.bytes.len();
            let is_at_the_margin = !line.is_continued && line.indent() <= self.margin;
            let text = String::from_utf8_lossy(if is_at_the_margin { bytes } else { b"" });
            // People mark a cut with these dots, which would end a YAML document.
            if is_blank || (self.form == Form::Yaml && text == "...") {
                self.lines.advance();
                continue;
            }
            // `-o kyaml` has a brace after its separator.
            let opens_it = line.number == self.offset + 1 || (!self.has_content && text == "{");
            if is_at_the_margin && !opens_it && self.form.ends_before(&text) {
                break;
            }
            self.has_content |= !is_separator(&text);
            let mut piece = vec![b'\n'; (line.number - self.last_number) as usize];
            piece.extend(bytes);
            self.last_number = line.number;
            self.lines.advance();
            self.record_bytes.set(self.record_bytes.get() + piece.len());
            check_record_size(self.record_bytes.get())?;
            if !piece.is_empty() {
                self.piece = Cursor::new(piece);
                break;
            }
        }
        Ok(())
    }
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.fill_buf()?.is_empty() {
            self.next_piece().inspect_err(|error| self.failure = Some(error.to_string()))?;
        }
        self.piece.read(buffer)
    }
}
