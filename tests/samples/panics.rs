// Rust: matches, trait objects, threads, and panics that run destructors.
//
// portable: yes
// build: rustc -O0|-O3 bfd pie
// build: rustc -O2 lld nopie|static-pie
// build: rustc -O2 bfd shared
// moves: main step guarded
#![no_main]
use std::{collections::BTreeMap, fmt::Debug, panic, thread};

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {} {}", self.0, thread::panicking());
    }
}

#[no_mangle]
#[inline(never)]
pub fn step(kind: u32, values: &[u32]) -> u32 {
    let _guard = Noisy(kind);
    match kind {
        0 => values.iter().sum(),
        1 => values[values[2] as usize],
        2 => values[0] / values[1],
        3 => panic!("kind {}", kind),
        4 => values.len() as u32,
        5 => panic::resume_unwind(Box::new(5)),
        _ => 0,
    }
}

#[no_mangle]
#[inline(never)]
pub fn guarded(kind: u32) -> Option<u32> {
    panic::catch_unwind(|| {
        let _guard = Noisy(100);
        step(kind, &vec![4, 0, 9])
    })
    .ok()
}

#[no_mangle]
pub extern "C" fn main() -> i32 {
    panic::set_hook(Box::new(|_| println!("panic")));
    let results: BTreeMap<_, _> = (0..7).map(|kind| (kind, guarded(kind))).collect();
    let joined = thread::spawn(|| step(3, &[])).join().is_err();
    let shown: [&dyn Debug; 3] = [&results, &joined, &1.25f64];
    println!("{:?}", shown);
    let good = joined && results[&0] == Some(13) && results.values().flatten().count() == 3;
    !good as i32
}
