// Panics through destructors and catches the panic.
#[used]
#[link_section = ".spare"]
static SPARE: [u8; 1 << 18] = [1; 1 << 18];

struct Noisy(u32);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

#[inline(never)]
fn descend(depth: u32) {
    let _noisy = Noisy(depth);
    assert!(depth > 0);
    descend(depth - 1);
}

fn main() {
    println!("{}", std::panic::catch_unwind(|| descend(3)).is_err());
}
