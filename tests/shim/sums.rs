//! Passes numbers through channels and a condition variable, and prints their sums.
use std::sync::{mpsc, Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const COUNT: u64 = 20000;

fn through_channels() -> u64 {
    let (ask, requests) = mpsc::channel();
    let (answer, answers) = mpsc::sync_channel(0);
    thread::spawn(move || requests.iter().for_each(|n| answer.send(n).unwrap()));
    let sum = (0..COUNT).map(|n| ask.send(n).map(|_| answers.recv().unwrap()).unwrap()).sum();
    let start = Instant::now();
    assert!(answers.recv_timeout(Duration::from_micros(500)).is_err());
    assert!(start.elapsed() >= Duration::from_micros(500));
    sum
}

fn through_condvar() -> u64 {
    let shared = Arc::new((Mutex::new(0), Condvar::new()));
    let players: Vec<_> = (0..4)
        .map(|player| {
            let shared = shared.clone();
            thread::spawn(move || {
                for _ in 0..COUNT / 4 {
                    let guard = shared.0.lock().unwrap();
                    *shared.1.wait_while(guard, |turn| *turn % 4 != player).unwrap() += 1;
                    shared.1.notify_all();
                }
            })
        })
        .collect();
    players.into_iter().for_each(|player| player.join().unwrap());
    let turns = *shared.0.lock().unwrap();
    turns
}

fn main() {
    println!("{} {}", through_channels(), through_condvar());
}
