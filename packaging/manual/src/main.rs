//! Writes the man page and the shell completions into a folder laid out like `/usr/local/share`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap_complete::Shell;
use clap_mangen::Man;
use jobinit::settings::definition;

const DESCRIPTION: &str = "\
jobinit runs COMMAND, forwards signals to its process group and reaps orphans. On a stop signal, or \
when COMMAND ends, it signals each remaining process once, spares clean-up and log relays, and exits \
as soon as all have ended. With --grace or --linger, what is left at the deadline is killed.";

const NOTES: &str = "\
The exit status is COMMAND's, or 128+N if signal N ended it; 127 if it is not found; 126 if it cannot \
be run; 125 if jobinit refused its options.

The manual is in share/doc/jobinit: start with reference.md and stop.md.";

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/jobinit"),
    (Shell::Fish, "fish/vendor_completions.d/jobinit.fish"),
    (Shell::Zsh, "zsh/site-functions/_jobinit"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let share = PathBuf::from(env::args_os().nth(1).ok_or("usage: jobinit-manual FOLDER")?);

    man_page().render(&mut create(&share.join("man/man1/jobinit.1"))?)?;
    for (shell, path) in COMPLETIONS {
        let mut file = create(&share.join(path))?;
        clap_complete::generate(shell, &mut definition(), "jobinit", &mut file);
    }
    Ok(())
}

/// It has all that `--help` has.
fn man_page() -> Man {
    let command = definition();
    let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    Man::new(command.long_about(DESCRIPTION).after_long_help(format!("{notes}\n\n{NOTES}")))
}

fn create(path: &Path) -> io::Result<fs::File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::File::create(path)
}
