//! A log file of bounded size: a full `server.log` becomes `server.log.1`, which becomes `server.log.2`.

#![allow(clippy::disallowed_methods, reason = "the node's own log lies outside the simulated world")]

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) struct RotatingFile {
    path: PathBuf,
    file: File,
    max_bytes: u64,
    older_files: u32,
}

impl RotatingFile {
    /// Appends to the file, and creates it and its folder if need be.
    pub(super) fn open(path: &Path, max_bytes: u64, older_files: u32) -> io::Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(Self { path: path.to_owned(), file: append_to(path)?, max_bytes, older_files })
    }

    fn rotate(&mut self) -> io::Result<()> {
        // The file is missing if it was removed by hand, or if the last rotation could not create it.
        if self.path.exists() {
            for age in (0..self.older_files).rev().filter(|&age| self.path_at(age).exists()) {
                fs::rename(self.path_at(age), self.path_at(age + 1))?;
            }
        }
        self.file = append_to(&self.path)?;
        Ok(())
    }

    fn path_at(&self, age: u32) -> PathBuf {
        if age == 0 { self.path.clone() } else { self.path.with_added_extension(age.to_string()) }
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

impl Write for RotatingFile {
    /// Takes whole lines, so that none is split between two files.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // Asked each time: an operator may empty the file, and a device or pipe must never be renamed.
        let size = self.file.metadata()?.len();
        if size > 0 && size + line.len() as u64 > self.max_bytes {
            self.rotate()?;
        }
        self.file.write_all(line)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(dir: &Path) -> [Option<String>; 4] {
        ["log", "log.1", "log.2", "log.3"].map(|name| fs::read_to_string(dir.join(name)).ok())
    }

    fn write_lines(log: &mut RotatingFile, numbers: impl Iterator<Item = u32>) {
        numbers.for_each(|number| log.write_all(format!("line {number}\n").as_bytes()).unwrap());
    }

    #[test]
    fn the_newest_lines_are_kept_whole_in_a_bounded_number_of_files() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = RotatingFile::open(&dir.path().join("log"), 20, 2).unwrap();

        write_lines(&mut log, 1..=9);

        let expected = [Some("line 9\n"), Some("line 7\nline 8\n"), Some("line 5\nline 6\n"), None];
        assert_eq!(contents(dir.path()), expected.map(|text| text.map(str::to_owned)));
    }

    #[test]
    fn a_restart_appends_and_counts_what_is_there() {
        let dir = tempfile::tempdir().unwrap();
        let open = || RotatingFile::open(&dir.path().join("new/log"), 20, 2).unwrap();

        write_lines(&mut open(), 1..=1);
        write_lines(&mut open(), 2..=3);

        let expected = [Some("line 3\n"), Some("line 1\nline 2\n"), None, None];
        assert_eq!(contents(&dir.path().join("new")), expected.map(|text| text.map(str::to_owned)));
    }

    #[test]
    fn a_removed_file_comes_back_at_the_next_rotation() {
        let dir = tempfile::tempdir().unwrap();
        let mut log = RotatingFile::open(&dir.path().join("log"), 20, 2).unwrap();

        fs::remove_file(dir.path().join("log")).unwrap();
        write_lines(&mut log, 1..=3);

        assert_eq!(contents(dir.path()), [Some("line 3\n".to_owned()), None, None, None]);
    }
}
