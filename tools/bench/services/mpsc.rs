// mpsc CLIENTS SECONDS SERVER_CPU: client threads ask one server thread over channels, each waiting for its
// reply. Prints the requests a second, and their 99th percentile in microseconds. The server is
// pinned to its CPU and the clients to the other, unless SERVER_CPU is above 1.
use std::sync::mpsc::{channel, Sender};
use std::time::{Duration, Instant};
use std::{env, hint, thread};

extern "C" {
    fn sched_setaffinity(tid: i32, size: usize, mask: *const u64) -> i32;
}

fn pin(cpu: u64) {
    assert!(cpu > 1 || unsafe { sched_setaffinity(0, 8, &(1 << cpu)) } == 0);
}

/// About as much work as parsing a small request.
fn work(seed: u64) -> u64 {
    (0..1000).fold(seed, |sum, n| hint::black_box(sum.wrapping_mul(31).wrapping_add(n)))
}

fn ask(server: Sender<(u64, Sender<u64>)>, span: Duration) -> Vec<Duration> {
    let (reply_to, replies) = channel();
    let mut latencies = Vec::new();
    let start = Instant::now();

    while start.elapsed() < span {
        let request = work(latencies.len() as u64);
        let asked = Instant::now();

        server.send((request, reply_to.clone())).unwrap();
        replies.recv().unwrap();
        latencies.push(asked.elapsed());
    }
    latencies
}

fn main() {
    let args: Vec<u64> = env::args().skip(1).map(|arg| arg.parse().unwrap()).collect();
    let span = Duration::from_secs(args[1]);
    let (server, requests) = channel::<(u64, Sender<u64>)>();

    pin(args[2]);
    thread::spawn(move || {
        for (request, reply_to) in requests {
            reply_to.send(work(request)).unwrap();
        }
    });
    pin(args[2] ^ 1);
    let clients: Vec<_> = (0..args[0])
        .map(|_| {
            let server = server.clone();
            thread::spawn(move || ask(server, span))
        })
        .collect();
    let mut latencies: Vec<_> = clients.into_iter().flat_map(|c| c.join().unwrap()).collect();
    let count = latencies.len();
    let p99 = *latencies.select_nth_unstable(count * 99 / 100).1;

    println!("{} {}", count as f64 / span.as_secs_f64(), p99.as_secs_f64() * 1e6);
}
