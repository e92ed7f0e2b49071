// Generics, inlining and a match. The standard library brings megabytes of DWARF.
use std::collections::BTreeMap;

static mut SINK: i64 = 0;

#[inline(never)]
fn record(value: i64) -> i64 {
    unsafe { std::ptr::write_volatile(&mut SINK, value) };
    value + 1 // stop: value
}

#[inline(always)]
fn weigh(key: i64, count: i64) -> i64 {
    let weight = key * count;
    if weight > 20 {
        return record(weight) ^ record(key); // stop: key count weight
    }
    weight
}

#[inline(never)]
fn sum(counts: &BTreeMap<i64, i64>) -> i64 {
    let mut total = 0;
    for (&key, &count) in counts {
        total += match key % 3 {
            0 => record(total), // stop: key count total
            1 => weigh(key, count),
            _ => count,
        };
    }
    total
}

fn main() {
    let mut counts = BTreeMap::new();
    for i in 0..30 + std::env::args().count() as i64 {
        *counts.entry(i * i % 17).or_insert(0) += 1 + i % 2;
    }
    println!("{}", sum(&counts));
}
