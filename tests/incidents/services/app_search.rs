// An HTTP server with a thread for each connection, on loopback.
//
//	app_search PORT retry BACKEND_PORT	asks the backend, and again after 120 ms if that is busy
//	app_search PORT index FILE		reads ten scattered pages of FILE
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, thread};

const PAGE: u64 = 4096;
// A prime stride visits every page once, and never starts the kernel's readahead.
const STRIDE: u64 = 7919;
static READS: AtomicU64 = AtomicU64::new(1);

fn serve(mut client: &TcpStream, mut job: impl FnMut() -> Result<()>) -> Result<()> {
    for line in BufReader::new(client).lines() {
        if line?.is_empty() {
            job()?;
            client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")?;
        }
    }
    Ok(())
}

fn ask_until_served(mut backend: &TcpStream) -> Result<()> {
    loop {
        let mut answer = [0; 4];
        backend.write_all(b"rate\n")?;
        backend.read_exact(&mut answer)?;
        if &answer != b"busy" {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(120));
    }
}

fn look_up(index: &File) -> Result<()> {
    let pages = index.metadata()?.len() / PAGE;
    (0..10).try_for_each(|_| {
        let page = READS.fetch_add(1, Ordering::Relaxed) * STRIDE % pages;
        index.read_exact_at(&mut [0; 64], page * PAGE)
    })
}

fn handle(client: TcpStream, mode: &str, target: &str) -> Result<()> {
    if mode == "retry" {
        let backend = TcpStream::connect(format!("127.0.0.1:{target}"))?;
        serve(&client, || ask_until_served(&backend))
    } else {
        let index = File::open(target)?;
        serve(&client, || look_up(&index))
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let listener = TcpListener::bind(format!("127.0.0.1:{}", arguments[1]))?;
    println!("ready");
    for client in listener.incoming() {
        let (client, mode, target) = (client?, arguments[2].clone(), arguments[3].clone());
        thread::spawn(move || handle(client, &mode, &target).unwrap());
    }
    Ok(())
}
