//! What the cancel guard adds to a GitLab stage. README.md gives the method.

use crate::Result;
use crate::container::Container;
use crate::inits::{Init, WORKLOAD, program};
use crate::rounds::share_of;
use crate::table::{Row, Target, Unit};
use crate::timing::median;

/// The runner's script in outline. Under the guard, all before `--gitlab-stage` runs twice.
const STAGE: &str = r#"trap 'exit 1' TERM
start_json=start
echo "$start_json"
runner_script_trap() { echo "end $?"; exit 0; }
trap runner_script_trap EXIT
set -eo pipefail
(trap 'exit 1' TERM; eval '{exports}
mkdir -p "$0.tmp"; touch "$0.tmp/env"
{pre_build_script}
echo "ran $0"') </dev/null
"#;
const GUARD_LINE: &str = r#"eval "$("$JOBINIT" --gitlab-stage $$ 2>/dev/null)""#;
const VARIABLES: usize = 200;

pub fn cost_of_a_stage() -> Result<Vec<Row>> {
    let guarded = write_stage("step_guarded", GUARD_LINE)?;
    let plain = write_stage("step_plain", "")?;
    let mut container = Container::start(&Init::JOBINIT.with_defaults(&[&WORKLOAD, "idle"]))?;
    container.wait_until_idle()?;
    let mut costs = Vec::new();
    for _ in 0..share_of(100) {
        let with_guard = time_stage(&mut container, &guarded, &format!("{guarded}.jobinit"))?;
        costs.push(with_guard - time_stage(&mut container, &plain, &plain)?);
    }
    let measure = "what the cancel guard adds to a stage";
    Ok(vec![Row::new(measure, Unit::Seconds, vec![median(costs)], Target::AtMost(0.02))])
}

fn write_stage(name: &str, pre_build_script: &str) -> Result<String> {
    let mut exports = format!("export JOBINIT=\"{}\"", program("jobinit"));
    exports.extend((1..VARIABLES).map(|number| format!("\nexport VARIABLE_{number}=value")));
    let script =
        STAGE.replace("{exports}", &exports).replace("{pre_build_script}", pre_build_script);
    let path = program(name);
    std::fs::write(&path, script)?;
    Ok(path)
}

/// The guard steps aside in any doubt, so the job must say that it ran from the expected file.
fn time_stage(container: &mut Container, script: &str, runs_as: &str) -> Result<f64> {
    let execution = container.exec(&["/bin/bash", script])?;
    let (_, time) = execution.join().map_err(|_| "the exec thread panicked")??;
    match container.rest_of_output()? {
        output if output == format!("start\nran {runs_as}\nend 0\n") => Ok(time.as_secs_f64()),
        output => Err(format!("{script} printed {output:?}").into()),
    }
}
