//! A file system in memory, with a writer and a rotator that act at random.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;

use crate::tail::follow::files::{FileContent, FileId, FileRole, FileStamp, Listed, Rotations};

type Shared<T> = Rc<RefCell<T>>;

#[derive(Clone, Default)]
struct Inode {
    number: u64,
    bytes: Vec<u8>,
    /// In seconds.
    modified: u128,
    is_compressed: bool,
    is_unreadable: bool,
}

#[derive(Clone)]
struct File {
    name: String,
    inode: Shared<Inode>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Rename,
    CopyTruncate,
    /// As `CopyTruncate`, with a writer that keeps its offset.
    CopyTruncateSparse,
}

/// What goes on besides writing, rotating and compressing.
#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    None,
    /// The oldest rotations are deleted.
    Deletions,
    /// Some live files are created with a mode that keeps us out.
    UnreadableFiles,
}

pub struct World {
    rng: Rng,
    style: Style,
    pub trouble: Trouble,
    /// Whether it also acts between any two of the reader's calls.
    pub races: bool,
    /// The rotations are in a folder that no search has found yet.
    pub hides_rotations: bool,
    /// What the log's writer has still to write.
    unwritten: VecDeque<u8>,
    /// What is still to be written by a second writer, whose file is named like the oldest rotation.
    unwritten_beside: VecDeque<u8>,
    beside: Option<File>,
    /// Oldest first.
    rotated: Vec<File>,
    live: Option<File>,
    /// It moves to the live file some time after a rename.
    writer: Shared<Inode>,
    written_since_rotation: usize,
    is_copy_made: bool,
    inodes: Vec<Shared<Inode>>,
    clock: u128,
    pub written: usize,
    /// The parts of the log that went to unreadable files.
    pub unreadable: Vec<Range<usize>>,
    pub deletions: usize,
}

impl World {
    pub fn new(seed: u64, style: Style, log: &[u8], log_beside: &[u8]) -> Self {
        let live = Shared::<Inode>::default();
        let mut world = Self {
            rng: Rng::with_seed(seed),
            style,
            trouble: Trouble::None,
            races: true,
            hides_rotations: false,
            unwritten: log.iter().copied().collect(),
            unwritten_beside: log_beside.iter().copied().collect(),
            beside: None,
            rotated: Vec::new(),
            live: Some(File { name: "log".into(), inode: live.clone() }),
            writer: live.clone(),
            written_since_rotation: 0,
            is_copy_made: false,
            inodes: vec![live],
            clock: 0,
            written: 0,
            unreadable: Vec::new(),
            deletions: 0,
        };
        if !log_beside.is_empty() {
            world.beside = Some(world.create("log.0".into(), Inode::default()));
        }
        world
    }

    pub fn is_done(&self) -> bool {
        self.unwritten.is_empty() && self.unwritten_beside.is_empty()
    }

    pub fn act(&mut self) {
        let Some(live) = self.live.clone() else { return };
        self.clock += 1;
        if self.is_copy_made {
            return self.truncate(&live);
        }
        match self.rng.u8(0..10) {
            0 | 1 if !self.unwritten_beside.is_empty() => self.write_beside(),
            0..=4 => self.write(&live),
            5 | 6 => self.writer = live.inode,
            // Files shorter than this can be alike by chance, and no rotation makes them.
            7 if self.written_since_rotation >= 128 => self.rotate(live),
            8 => self.compress(),
            9 if self.trouble == Trouble::Deletions && self.rotated.len() > 2 => {
                self.rotated.remove(0);
                self.deletions += 1;
            }
            _ => {}
        }
    }

    /// Deletes every file, and returns how many of them had text that could not be read.
    pub fn delete_all(&mut self) -> usize {
        let is_lost = |file: &&File| {
            let inode = file.inode.borrow();
            inode.is_unreadable && !inode.bytes.is_empty()
        };
        let lost = self.files().filter(is_lost).count();
        self.rotated.clear();
        self.beside = None;
        self.live = None;
        lost
    }

    /// Reuses the lowest number that nobody holds, as ext4 does.
    fn create(&mut self, name: String, like: Inode) -> File {
        self.inodes.retain(|inode| Rc::strong_count(inode) > 1);
        let is_free = |&number: &u64| self.inodes.iter().all(|held| held.borrow().number != number);
        let number = (0..).find(is_free).unwrap();
        let inode = Rc::new(RefCell::new(Inode { number, modified: self.clock, ..like }));
        self.inodes.push(inode.clone());
        File { name, inode }
    }

    fn write(&mut self, live: &File) {
        // A file's first few bytes do not tell it from another, and no logger writes so few.
        let least = if self.written_since_rotation == 0 { 40 } else { 1 };
        let length = self.rng.usize(least..400).min(self.unwritten.len());
        let mut file = self.writer.borrow_mut();
        file.bytes.extend(self.unwritten.drain(..length));
        file.modified = self.clock;
        if file.is_unreadable {
            self.unreadable.push(self.written..self.written + length);
        }
        self.written += length;
        if Rc::ptr_eq(&self.writer, &live.inode) {
            self.written_since_rotation += length;
        }
    }

    fn write_beside(&mut self) {
        let Some(beside) = &self.beside else { return };
        let length = self.rng.usize(40..400).min(self.unwritten_beside.len());
        let mut file = beside.inode.borrow_mut();
        file.bytes.extend(self.unwritten_beside.drain(..length));
        file.modified = self.clock;
    }

    fn rotate(&mut self, live: File) {
        let name = format!("log.{}", self.clock);
        if self.style == Style::Rename {
            let is_unreadable = self.trouble == Trouble::UnreadableFiles && self.rng.u8(0..4) == 0;
            self.live = Some(self.create(live.name, Inode { is_unreadable, ..Inode::default() }));
            self.rotated.push(File { name, inode: live.inode });
        } else {
            let content = live.inode.borrow().clone();
            let copy = self.create(name, content);
            self.rotated.push(copy);
            self.is_copy_made = true;
        }
        self.written_since_rotation = 0;
    }

    fn truncate(&mut self, live: &File) {
        let mut file = live.inode.borrow_mut();
        let kept = if self.style == Style::CopyTruncateSparse { file.bytes.len() } else { 0 };
        file.bytes = vec![0; kept];
        file.modified = self.clock;
        self.is_copy_made = false;
    }

    fn compress(&mut self) {
        let is_due = |file: &File| {
            !file.inode.borrow().is_compressed && !Rc::ptr_eq(&file.inode, &self.writer)
        };
        if let Some(index) = self.rotated.iter().position(is_due) {
            let File { name, inode } = self.rotated[index].clone();
            let packed = Inode { is_compressed: true, ..inode.borrow().clone() };
            self.rotated[index] = self.create(format!("{name}.gz"), packed);
        }
    }

    fn files(&self) -> impl Iterator<Item = &File> {
        let rotated = if self.hides_rotations { &[] } else { self.rotated.as_slice() };
        self.beside.iter().chain(rotated).chain(&self.live)
    }
}

#[derive(Clone)]
pub struct Disk {
    pub world: Shared<World>,
    /// Each open file has a clone.
    handles: Rc<()>,
}

impl Disk {
    pub fn new(world: World) -> Self {
        Self { world: Rc::new(RefCell::new(world)), handles: Rc::default() }
    }

    /// Less the run's own clone, and the chain's.
    pub fn open_files(&self) -> usize {
        Rc::strong_count(&self.handles) - 2
    }

    fn race(&self) {
        let mut world = self.world.borrow_mut();
        if world.races && world.rng.u8(0..40) == 0 {
            for _ in 0..3 {
                world.act();
            }
        }
    }
}

pub struct Handle {
    inode: Shared<Inode>,
    disk: Disk,
}

impl FileContent for Handle {
    fn read_at(&mut self, offset: u64, mut buffer: &mut [u8]) -> io::Result<usize> {
        self.disk.race();
        let inode = self.inode.borrow();
        io::Write::write(&mut buffer, inode.bytes.get(offset as usize..).unwrap_or_default())
    }

    fn length(&mut self) -> io::Result<u64> {
        self.disk.race();
        Ok(self.inode.borrow().bytes.len() as u64)
    }

    fn is_compressed(&self) -> bool {
        self.inode.borrow().is_compressed
    }

    fn stops_early(&self) -> bool {
        false
    }
}

impl Rotations for Disk {
    type File = Handle;

    fn list(&mut self) -> io::Result<Vec<Listed>> {
        self.race();
        let listed = |File { name, inode }: &File| {
            let inode = inode.borrow();
            let stamp = FileStamp {
                id: FileId { device: 0, inode: inode.number },
                size: inode.bytes.len() as u64,
                modified: inode.modified * 1_000_000_000,
            };
            let role = match name.as_str() {
                "log" => FileRole::Live,
                _ if inode.is_compressed => FileRole::Compressed,
                _ => FileRole::Rotated,
            };
            Listed { name: name.clone(), stamp, role }
        };
        Ok(self.world.borrow().files().map(listed).collect())
    }

    fn search(&mut self) {
        self.race();
        let mut world = self.world.borrow_mut();
        world.hides_rotations &= world.rotated.is_empty();
    }

    fn open(&mut self, name: &str, id: FileId) -> io::Result<Handle> {
        self.race();
        let world = self.world.borrow();
        let found =
            world.files().find(|file| file.name == name && file.inode.borrow().number == id.inode);
        let inode = found.ok_or(io::ErrorKind::NotFound)?.inode.clone();
        if inode.borrow().is_unreadable {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(Handle { inode, disk: self.clone() })
    }
}
