//! One libFuzzer program for every target, which `scripts/fuzz` builds and runs.
//!
//! `FUZZ_TARGET` names the target, and its seeds are written to the folder `FUZZ_SEEDS`. Without them, it lists the targets.

#![no_main]
#![expect(clippy::disallowed_methods, reason = "libFuzzer reads its seeds from real files")]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use ottla_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(i32::from(!name.is_empty()))
    })
});

fn write_seeds(target: &Target) {
    let Some(folder) = env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in (target.seeds)().into_iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).expect("FUZZ_SEEDS is a folder");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(&CHOSEN), |input: &[u8]| CHOSEN.run(input));
