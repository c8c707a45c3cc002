//! `ottla completions`: a script that teaches a shell the commands and flags.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Command;
use crate::error::Error;
use crate::output;

pub(crate) fn run(shell: Shell) -> Result<(), Error> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ottla", &mut script);
    output::write(&script)
}
