//! What the first bytes of a program say.

/// `e_machine` numbers, with the names of `std::env::consts::ARCH`.
const MACHINES: [(u64, &str); 9] = [
    (3, "x86"),
    (8, "mips"),
    (21, "powerpc64"),
    (22, "s390x"),
    (40, "arm"),
    (62, "x86_64"),
    (183, "aarch64"),
    (243, "riscv64"),
    (258, "loongarch64"),
];
const PT_INTERP: u64 = 3;

#[derive(Debug, PartialEq)]
pub enum Format<'a> {
    Script { interpreter: &'a [u8], argument: &'a [u8] },
    Elf { machine: &'static str, loader: Option<&'a [u8]> },
    Text,
    Unknown,
}

pub fn identify(head: &[u8]) -> Format<'_> {
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    if let Some(line) = first_line.strip_prefix(b"#!") {
        // The kernel splits at blanks only, so a carriage return stays part of a word.
        let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
        let mut words = line.split(is_blank).filter(|word| !word.is_empty());
        let interpreter = words.next().unwrap_or_default();
        Format::Script { interpreter, argument: words.next().unwrap_or_default() }
    } else if head.starts_with(b"\x7fELF") {
        elf(head).unwrap_or(Format::Unknown)
    } else if first_line.contains(&0) {
        Format::Unknown
    } else {
        Format::Text
    }
}

fn elf(file: &[u8]) -> Option<Format<'_>> {
    let (is_64_bit, is_big_endian) = (*file.get(4)? == 2, *file.get(5)? == 2);
    let bytes = |at: u64, length: u64| {
        file.get(usize::try_from(at).ok()?..usize::try_from(at.checked_add(length)?).ok()?)
    };
    let read = |at: u64, length: u64| {
        let add = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
        let digits = bytes(at, length)?.iter();
        Some(if is_big_endian { digits.fold(0, add) } else { digits.rev().fold(0, add) })
    };
    // The size of an address; where e_phoff and e_phentsize are; where p_offset and p_filesz are.
    let (word, table_at, sizes_at, offset_at, length_at) =
        if is_64_bit { (8, 32, 54, 8, 32) } else { (4, 28, 42, 4, 16) };

    let number = read(18, 2)?;
    let machine = MACHINES.iter().find(|(known, _)| *known == number);
    let loader = || {
        let (table, size, count) =
            (read(table_at, word)?, read(sizes_at, 2)?, read(sizes_at + 2, 2)?);
        let mut headers = (0..count).map_while(|index| table.checked_add(index * size));
        let header = headers.find(|&header| read(header, 4) == Some(PT_INTERP))?;
        let path = bytes(read(header + offset_at, word)?, read(header + length_at, word)?)?;
        path.split(|&byte| byte == 0).next()
    };
    Some(Format::Elf { machine: machine.map_or("another CPU", |(_, name)| name), loader: loader() })
}
