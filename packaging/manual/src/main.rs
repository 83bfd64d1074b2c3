//! Writes the man page and the shell completions into a folder laid out like `/usr/local/share`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap_complete::Shell;
use clap_mangen::Man;
use jobinit::settings::help::{EXAMPLES, SECTIONS, VALUES};
use jobinit::settings::{Name, definition};

const DESCRIPTION: &str = "\
jobinit runs COMMAND, forwards signals to its process group and reaps orphans. On a stop signal, or \
when COMMAND ends, it signals each remaining process once, spares clean-up and log relays, and exits \
as soon as all have ended. What is left at the deadline is killed.";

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

/// It has the sections, the variables and the other texts of `--help`.
fn man_page() -> Man {
    let mut about = DESCRIPTION.to_owned();
    let (mut command, mut heading) = (definition(), None);
    for flag in Name::OWN.flags {
        if let Some(section) = SECTIONS.iter().find(|section| section.first == flag.long) {
            heading = Some(section.title);
            about = format!("{}\n\n{}", about.trim_end(), section.preface);
        }
        let help = match flag.variable {
            "" => flag.help.to_owned(),
            variable => format!("{} [env: {variable}]", flag.help),
        };
        command = command.mut_arg(flag.help, |argument| argument.help(help).help_heading(heading));
    }
    Man::new(command.long_about(about).after_long_help(format!("{VALUES}\n{EXAMPLES}\n{NOTES}")))
}

fn create(path: &Path) -> io::Result<fs::File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::File::create(path)
}
