//! The fake disk's files and folders, each as the process sees it and as the platter holds it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use fastrand::Rng;
use ottla_protocol::Timestamp;

/// What reaches the platter whole or not at all. Far below a real sector, so that small tests tear too.
const SECTOR_BYTES: usize = 64;

pub(super) type Inode = usize;
const ROOT: Inode = 0;

#[derive(Default)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    pub modified: Timestamp,
    durable: Vec<u8>,
    /// Everything before this position is left alone by the next sync.
    clean_len: usize,
}

impl File {
    pub(super) fn write(&mut self, bytes: &[u8], position: usize) {
        let end = position + bytes.len();
        if self.bytes.len() < end {
            self.bytes.resize(end, 0);
        }
        self.bytes[position..end].copy_from_slice(bytes);
        self.clean_len = self.clean_len.min(position);
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.bytes.resize(len, 0);
        self.clean_len = self.clean_len.min(len);
    }

    pub(super) fn sync(&mut self) {
        self.durable.resize(self.clean_len, 0);
        self.durable.extend_from_slice(&self.bytes[self.clean_len..]);
        self.clean_len = self.bytes.len();
    }

    /// Linux marks pages clean when it fails to write them, so no later sync saves them.
    pub(super) fn fail_sync(&mut self) {
        self.clean_len = self.bytes.len();
    }

    fn cut_power(&mut self, rng: &mut Rng) {
        let (old, new) = (self.durable.len(), self.bytes.len());
        let len = [old, new, rng.usize(old.min(new)..=old.max(new))][rng.usize(..3)];
        self.durable.resize(len, 0);
        let percent_saved = [0, 50, 90, 100][rng.usize(..4)];
        let (mut start, limit) = (self.clean_len, len.min(new));
        while start < limit {
            let end = (start + 1).next_multiple_of(SECTOR_BYTES).min(limit);
            if rng.u8(..100) < percent_saved {
                self.durable[start..end].copy_from_slice(&self.bytes[start..end]);
            }
            start = end;
        }
        self.bytes.clone_from(&self.durable);
        self.clean_len = len;
    }
}

/// Names that are bound or unbound in one atomic step.
type Change = Vec<(String, Option<Inode>)>;

#[derive(Default)]
pub(super) struct Dir {
    pub entries: BTreeMap<String, Inode>,
    durable: BTreeMap<String, Inode>,
    unsynced: Vec<Change>,
}

impl Dir {
    pub(super) fn change(&mut self, change: Change) {
        apply(&change, &mut self.entries);
        self.unsynced.push(change);
    }

    pub(super) fn sync(&mut self) {
        self.durable.clone_from(&self.entries);
        self.unsynced.clear();
    }

    /// POSIX promises no order among a folder's unsynced changes, so any of them may survive.
    fn cut_power(&mut self, rng: &mut Rng) {
        let percent_saved = [0, 50, 100][rng.usize(..3)];
        for change in self.unsynced.drain(..).filter(|_| rng.u8(..100) < percent_saved) {
            apply(&change, &mut self.durable);
        }
        self.entries.clone_from(&self.durable);
    }
}

fn apply(change: &Change, entries: &mut BTreeMap<String, Inode>) {
    // A rename that survives takes its file from whichever name the file has on the platter.
    entries.retain(|_, held| change.iter().all(|(_, inode)| *inode != Some(*held)));
    for (name, inode) in change {
        match inode {
            Some(inode) => entries.insert(name.clone(), *inode),
            None => entries.remove(name),
        };
    }
}

pub(super) enum Node {
    File(File),
    Dir(Dir),
}

/// Every file and folder ever made. Removed ones stay, for open handles and for power cuts that undo the
/// removal.
pub(super) struct Tree {
    nodes: Vec<Node>,
}

impl Tree {
    pub(super) fn new() -> Self {
        Self { nodes: vec![Node::Dir(Dir::default())] }
    }

    pub(super) fn find(&self, path: &Path) -> io::Result<Inode> {
        names(path).try_fold(ROOT, |inode, name| match &self.nodes[inode] {
            Node::Dir(dir) => dir.entries.get(&name).copied().ok_or(ErrorKind::NotFound.into()),
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        })
    }

    pub(super) fn is_dir(&self, inode: Inode) -> bool {
        matches!(self.nodes[inode], Node::Dir(_))
    }

    pub(super) fn file(&mut self, inode: Inode) -> io::Result<&mut File> {
        match &mut self.nodes[inode] {
            Node::File(file) => Ok(file),
            Node::Dir(_) => Err(ErrorKind::IsADirectory.into()),
        }
    }

    pub(super) fn file_at(&mut self, path: &Path) -> io::Result<&mut File> {
        self.file(self.find(path)?)
    }

    pub(super) fn dir_at(&mut self, path: &Path) -> io::Result<&mut Dir> {
        let inode = self.find(path)?;
        match &mut self.nodes[inode] {
            Node::Dir(dir) => Ok(dir),
            Node::File(_) => Err(ErrorKind::NotADirectory.into()),
        }
    }

    pub(super) fn insert(&mut self, path: &Path, node: Node) -> io::Result<Inode> {
        if self.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let inode = self.nodes.len();
        let (parent, name) = split(path)?;
        self.dir_at(parent)?.change(vec![(name, Some(inode))]);
        self.nodes.push(node);
        Ok(inode)
    }

    pub(super) fn remove(&mut self, path: &Path) -> io::Result<()> {
        let (parent, name) = split(path)?;
        self.dir_at(parent)?.change(vec![(name, None)]);
        Ok(())
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let inode = self.find(from)?;
        if self.dir_at(to).is_ok_and(|dir| !dir.entries.is_empty()) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        let (parent, name) = split(to)?;
        self.dir_at(parent)?.change(vec![(name, Some(inode))]);
        if from.parent() == to.parent() { Ok(()) } else { self.remove(from) }
    }

    pub(super) fn used_bytes(&self) -> u64 {
        self.bytes_under(ROOT)
    }

    fn bytes_under(&self, inode: Inode) -> u64 {
        match &self.nodes[inode] {
            Node::File(file) => file.bytes.len() as u64,
            Node::Dir(dir) => dir.entries.values().map(|&inode| self.bytes_under(inode)).sum(),
        }
    }

    pub(super) fn cut_power(&mut self, rng: &mut Rng) {
        for node in &mut self.nodes {
            match node {
                Node::File(file) => file.cut_power(rng),
                Node::Dir(dir) => dir.cut_power(rng),
            }
        }
    }

    pub(super) fn fail_sync_all(&mut self) {
        for node in &mut self.nodes {
            if let Node::File(file) = node {
                file.fail_sync();
            }
        }
    }

    pub(super) fn sync_all(&mut self) {
        for node in &mut self.nodes {
            match node {
                Node::File(file) => file.sync(),
                Node::Dir(dir) => dir.sync(),
            }
        }
    }
}

fn names(path: &Path) -> impl Iterator<Item = String> {
    path.components().filter_map(|component| match component {
        Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
        _ => None,
    })
}

/// Linux's limit on one name in a path.
const MAX_NAME_BYTES: usize = 255;

fn split(path: &Path) -> io::Result<(&Path, String)> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if name.len() <= MAX_NAME_BYTES => {
            Ok((parent, name.to_string_lossy().into_owned()))
        }
        _ => Err(ErrorKind::InvalidFilename.into()),
    }
}
