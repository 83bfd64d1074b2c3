//! jobinit takes nothing from a FIFO, and a FIFO on stdin makes no pipeline.

use std::fs::File;
use std::time::Duration;
use std::{io, thread};

use crate::lines::{
    EVERYWHERE, GITLAB, for_each, prompt_stop, script_under, stop_each_unaided, unaided,
};

const DUMPS: &str = "trap 'note dump began; head -c 1000000 /dev/zero; exit 1' TERM
    note job ready; sleep 1000";

#[test]
fn a_reader_in_another_container_gets_every_byte() {
    let lines = [format!("exec >fifo; {DUMPS}"), format!("({DUMPS}) >fifo")];
    for_each(EVERYWHERE, &lines, |place, line| {
        // GitLab's own last line would be counted.
        let line = script_under("bash", line);
        let container = place.start(unaided().setup("mkfifo fifo"), &line);
        let mut fifo = File::open(container.path("fifo")).unwrap();
        container.wait_for("job ready");
        container.wait_for_rest();
        container.signal("TERM");
        container.wait_for("dump began");
        thread::sleep(Duration::from_millis(600));
        let reader = thread::spawn(move || io::copy(&mut fifo, &mut io::sink()).unwrap());
        let outcome = container.finish();
        assert_eq!(reader.join().unwrap(), 1_000_000, "{}", outcome.killed_nothing());
    });
}

#[test]
fn so_does_one_that_has_it_on_another_descriptor() {
    let reader = "exec 7<fifo; trap 'await \"dump began\"; sleep 0.6; wc -c <&7 >count; exit' TERM
        note reader ready; idle";
    let line = format!("mkfifo fifo; ({reader}) & ({DUMPS}) >fifo & sleep 1000");
    stop_each_unaided(EVERYWHERE, &[script_under("bash", &line)], &["reader", "job"], |outcome| {
        outcome.wrote("count", &["1000000\n"])
    });
}

#[test]
fn a_writer_whose_reader_has_died_does_not_hold_the_stop() {
    let line = script_under("bash", "mkfifo fifo; cat fifo >/dev/null & $W careful 900000 >fifo");
    for_each(EVERYWHERE, &[line], |place, line| {
        prompt_stop(place.start(unaided(), line), &["careful"]).killed_nothing();
    });
}

#[test]
fn a_trap_can_stop_its_server_by_a_message() {
    let start = "mkfifo console; $W console <console & exec 3>console";
    let traps = ["echo exit >&3", "/bin/echo exit >&3", "echo save >&3; sleep 0.3; echo exit >&3"];
    let scripts = traps.map(|it| format!("{start}; trap '{it}; wait $!; exit 1' TERM; wait"));
    let under_sh = scripts.each_ref().map(|it| script_under("sh", it));
    stop_each_unaided(GITLAB, &[scripts, under_sh].concat(), &["server"], |outcome| {
        outcome.saw("server", &["saved"])
    });
}
