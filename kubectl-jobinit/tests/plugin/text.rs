//! Quoting, and times.

use std::process::Command;

use kubectl_jobinit::text::{printable, quoted, span};

use crate::server::answer;

#[test]
fn a_quoted_word_is_printable_and_bash_reads_it_back() {
    for word in [
        "plain",
        "",
        "a b",
        "it's",
        "$(id) `id` \\ \" ! * ~",
        "=x",
        "a\n'b\\\u{1b}1\u{9b}é\u{202e}",
    ] {
        let script = format!("printf '[%s]' {}", quoted(word));
        assert_eq!(printable(&script), script);
        assert_eq!(answer(Command::new("bash").args(["-c", &script])), format!("[{word}]"));
    }
}

#[test]
fn a_span_has_two_units_at_most() {
    let spans = [-3, 119, 120, 408, 3661, 180_000].map(span);
    assert_eq!(spans, ["0s", "119s", "2m", "6m48s", "1h1m", "2d2h"]);
}
