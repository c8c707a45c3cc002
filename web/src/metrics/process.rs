//! The process's use of the machine, under the names that every exporter has. Only Linux tells most of it.

use std::{fmt, fs};

use ottla_broker::metrics::Figures;

use super::page::Page;

/// The unit of times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

pub(super) fn write(page: &mut Page, figures: &Figures) -> fmt::Result {
    page.gauge("process_start_time_seconds", "When the node started", Some(figures.started.0 / 1000))?;
    page.counter("process_cpu_seconds_total", "Processor time, in the kernel too", cpu_seconds())?;
    let resident_kib = number_after("VmRSS:", "/proc/self/status");
    page.gauge("process_resident_memory_bytes", "Resident memory", resident_kib.map(|kib| kib << 10))?;
    page.gauge(
        "process_open_fds",
        "Open files and sockets",
        fs::read_dir("/proc/self/fd").ok().map(Iterator::count),
    )?;
    page.gauge("process_max_fds", "The limit on those", number_after("Max open files", "/proc/self/limits"))
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The times in user and in kernel mode are the 12th and 13th fields after the program's name.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    times.map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND)).sum()
}

fn number_after(heading: &str, file: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(heading))?.split_whitespace().next()?.parse().ok()
}
