//! Writes the man page and the shell completions into a folder laid out like `/usr/local/share`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap_complete::Shell;
use clap_mangen::Man;
use jobinit::settings::definition;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/jobinit"),
    (Shell::Fish, "fish/vendor_completions.d/jobinit.fish"),
    (Shell::Zsh, "zsh/site-functions/_jobinit"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let share = PathBuf::from(env::args_os().nth(1).ok_or("usage: jobinit-manual FOLDER")?);

    Man::new(definition()).render(&mut create(&share.join("man/man1/jobinit.1"))?)?;
    for (shell, path) in COMPLETIONS {
        let mut file = create(&share.join(path))?;
        clap_complete::generate(shell, &mut definition(), "jobinit", &mut file);
    }
    Ok(())
}

fn create(path: &Path) -> io::Result<fs::File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::File::create(path)
}
