fn main() {
    // The embedding macro tracks the files that it saw, but not one that is added.
    println!("cargo::rerun-if-changed=loader");
}
