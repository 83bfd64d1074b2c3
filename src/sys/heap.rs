//! The heap. A failed allocation aborts, so code that allocates asks for room first, and a reserve
//! covers memory that runs out between the question and the use.

use std::alloc::{GlobalAlloc, Layout, System};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Static, so the kernel granted it at the exec. It costs nothing until it is touched.
static mut RESERVE: [MaybeUninit<u8>; RESERVE_SIZE] = [MaybeUninit::uninit(); RESERVE_SIZE];
const RESERVE_SIZE: usize = 1 << 20;
/// This much is used before the C library's heap, whose set-up would be a tenth of a short run.
const FIRST_PART: usize = 2048;
/// In `.bss`, behind the reserve, it would have a page to itself.
#[unsafe(link_section = ".data")]
static USED: AtomicUsize = AtomicUsize::new(0);

pub fn has_reserve() -> bool {
    USED.load(Relaxed) < RESERVE_SIZE / 4
}

/// Whether `bytes` can be had now, with the reserve left for the unforeseen.
pub fn has_room(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    has_reserve()
        && trial.try_reserve_exact(bytes.max(FIRST_PART + 1)).is_ok()
        && !is_in_reserve(std::hint::black_box(trial.as_ptr()))
}

fn is_in_reserve(block: *const u8) -> bool {
    block.addr().wrapping_sub((&raw const RESERVE).addr()) < RESERVE_SIZE
}

fn take_from_reserve(layout: Layout) -> Option<*mut u8> {
    let (reserve, used) = ((&raw mut RESERVE).cast::<u8>(), USED.load(Relaxed));
    let start = used.checked_add(reserve.wrapping_add(used).align_offset(layout.align()))?;
    let end = start.checked_add(layout.size()).filter(|&end| end <= RESERVE_SIZE)?;
    USED.compare_exchange(used, end, Relaxed, Relaxed).ok()?;
    Some(reserve.wrapping_add(start))
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: a block is the system's, or an aligned part of RESERVE that lay beyond USED and that USED
// then covers until the block is freed.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if USED.load(Relaxed).saturating_add(layout.size()) <= FIRST_PART
            && let Some(block) = take_from_reserve(layout)
        {
            return block;
        }
        // SAFETY: our caller's promise is the one that System asks for.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { take_from_reserve(layout).unwrap_or(block) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_in_reserve(block) {
            // Only the last block can be taken back.
            let start = block.addr() - (&raw const RESERVE).addr();
            let _ = USED.compare_exchange(start + layout.size(), start, Relaxed, Relaxed);
        } else {
            // SAFETY: the block is System's, with this layout.
            unsafe { System.dealloc(block, layout) }
        }
    }
}
