//! What only another platform can show. `linux-5.10` runs these in its virtual machine.

#[path = "../harness/mod.rs"]
mod harness;

mod cgroup_v2;
