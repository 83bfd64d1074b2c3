//! Many cases in one test.

use std::sync::Mutex;
use std::thread;

/// Runs a few cases at a time, since each mostly waits. A panic names its case.
pub fn side_by_side<T: std::fmt::Debug + Send>(
    cases: impl IntoIterator<Item = T>,
    run: impl Fn(T) + Sync,
) {
    let (cases, failed) = (Mutex::new(Vec::from_iter(cases)), Mutex::new(Vec::new()));
    let next = || cases.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let name = format!("{case:?}");
                    let thread = thread::Builder::new().name(name.clone());
                    if thread.spawn_scoped(scope, || run(case)).unwrap().join().is_err() {
                        failed.lock().unwrap().push(name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "failed: {failed:#?}");
}
