// Rust's Mutex, which is a futex of its own and none of glibc's.
//
//	shop PORT	an HTTP server on loopback, whose requests need a lock that a thread in the
//			background holds while it computes, for 150 ms in each 500
//	shop deadlock	two threads that take two locks in opposite orders, and no socket
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Barrier, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

static STOCK: Mutex<u64> = Mutex::new(0);
static PRICES: Mutex<u64> = Mutex::new(0);

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    thread::Builder::new().name(name.into()).spawn(work).unwrap()
}

fn refresh() {
    loop {
        thread::sleep(Duration::from_millis(350));
        let mut stock = STOCK.lock().unwrap();
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(150) {
            *stock += 1;
        }
    }
}

// The client sends a request in one write, and waits for its answer.
fn answer(mut connection: TcpStream) {
    while connection.read(&mut [0; 4096]).unwrap_or(0) > 0 {
        *STOCK.lock().unwrap() += 1;
        let _ = connection.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
    }
}

fn serve(port: &str) {
    let listener = TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
    spawn("refresher", refresh);
    println!("ready");
    for connection in listener.incoming() {
        spawn("worker", || answer(connection.unwrap()));
    }
}

fn deadlock() {
    let both_hold_one: &Barrier = Box::leak(Box::new(Barrier::new(3)));
    let take = move |first: &Mutex<u64>, second: &Mutex<u64>| {
        let _first = first.lock();
        both_hold_one.wait();
        let _second = second.lock();
    };
    spawn("buyer", move || take(&STOCK, &PRICES));
    let seller = spawn("seller", move || take(&PRICES, &STOCK));
    both_hold_one.wait();
    println!("ready");
    seller.join().unwrap();
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "deadlock" => deadlock(),
        port => serve(port),
    }
}
