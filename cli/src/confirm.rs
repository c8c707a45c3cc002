//! The question before something is destroyed.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use clap::Args;

use crate::error::Error;
use crate::output;

#[derive(Args, Clone, Copy)]
pub(crate) struct Consent {
    /// Do not ask first
    #[arg(short, long)]
    pub(crate) yes: bool,
}

impl Consent {
    /// Asks on standard error. Only a person can answer: a script's input may be meant for something else.
    pub(crate) fn ask(self, question: impl Display) -> Result<(), Error> {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            output::note(question);
            return Err(Error::Usage(
                "nothing was changed, since there is no terminal to ask at. Add --yes".into(),
            ));
        }
        output::prompt(format_args!("{question} [y/N] "));
        let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        if is_yes { Ok(()) } else { Err(Error::Unconfirmed) }
    }
}
