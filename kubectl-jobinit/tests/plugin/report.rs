//! jobinit's report, as the fields of a stop.

use kubectl_jobinit::diagnosis::report::Report;
use serde_json::{Value, json};

use crate::fixtures::{STOPPED, with};

fn stop(message: &str) -> Value {
    json!(Report::in_message(message).unwrap().stop())
}

#[test]
fn each_last_line_has_its_fields() {
    let left =
        |name, pid, remark: Option<&str>| json!({"name": name, "pid": pid, "remark": remark});
    let waits = "not signalled: it waits for app (pid 3), its parent";
    for (last_line, expected) in [
        ("the stop took 0s", json!({"outcome": "finished", "seconds": 0.0})),
        ("1 process ended in 1m8s", json!({"outcome": "finished", "seconds": 68.0})),
        (
            "12 processes ended in 4.01s; killed at the 4s deadline: node (pid 212, ignores SIGTERM), \
             a, b (pid 9) and 3 more; outlived SIGKILL: node (pid 212)",
            json!({
                "outcome": "killed", "seconds": 4.01, "unnamed": 3,
                "left": [left("node", 212, Some("ignores SIGTERM")), left("a, b", 9, None)],
            }),
        ),
        (
            &format!("29s into the stop, still waiting for tee (pid 5, {waits}), (sd-pam) (pid 6)"),
            json!({"outcome": "cut-off", "seconds": 29.0, "left": [left("tee", 5, Some(waits)), left("(sd-pam)", 6, None)]}),
        ),
        (
            "1h0m2s into the stop, still waiting for the hold of --pre-stop",
            json!({"outcome": "cut-off", "seconds": 3602.0, "hold": "--pre-stop"}),
        ),
    ] {
        let usual = json!({"signal": "SIGTERM", "left": [], "unnamed": 0, "hold": null});
        assert_eq!(stop(&format!("{STOPPED}\n{last_line}\n")), with(usual, expected));
    }
}

#[test]
fn only_a_stop_has_them() {
    assert_eq!(stop("jobinit: cannot run x: not found in PATH"), Value::Null);
    let ended =
        "jobinit: stopped by the command's end after 2s; command exited 0\nthe stop took 1s";
    assert_eq!(stop(ended)["signal"], Value::Null);
}
