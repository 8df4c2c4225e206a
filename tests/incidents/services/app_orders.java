// The JDK's HTTP server with eight workers and a pool of four connections to a backend, on loopback.
//
//	java AppOrders PORT BACKEND_PORT [export | refresh]
//
//	/		is answered at once
//	/order		borrows a connection for one call
//	/invalid	borrows one, and never gives it back
//
// `export` adds a thread that uses 50 ms of CPU time twice a second. `refresh` adds two threads that
// take turns at slow calls under a lock of their own, which no request needs.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.EOFException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

class AppOrders {
	interface Job {
		void run() throws Exception;
	}

	static final int CONNECTIONS = 4;
	static final BlockingQueue<Socket> pool = new ArrayBlockingQueue<>(CONNECTIONS);
	static final ReentrantLock refreshing = new ReentrantLock(true);
	static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
	static volatile double total;

	static void must(Job job) {
		try {
			job.run();
		} catch (Exception failure) {
			failure.printStackTrace();
			System.exit(1);
		}
	}

	static void repeat(String name, Job job) {
		new Thread(() -> {
			for (;;)
				must(job);
		}, name).start();
	}

	static void call(String path) throws Exception {
		Socket backend = pool.take();
		backend.getOutputStream().write(("GET " + path + " HTTP/1.1\r\n\r\n").getBytes());
		byte[] bytes = new byte[4096];
		for (String reply = ""; !reply.endsWith("\r\n\r\nok");) {
			int length = backend.getInputStream().read(bytes);
			if (length < 0)
				throw new EOFException();
			reply += new String(bytes, 0, length);
		}
		pool.add(backend);
	}

	static void export() throws InterruptedException {
		Thread.sleep(500 - System.currentTimeMillis() % 500);
		for (long end = threads.getCurrentThreadCpuTime() + 50_000_000; threads.getCurrentThreadCpuTime() < end;)
			for (int i = 0; i < 1000; i++)
				total += Math.sqrt(i);
	}

	static void refresh() throws Exception {
		refreshing.lock();
		call("/sleep/300");
		refreshing.unlock();
	}

	static void reply(HttpExchange exchange) throws IOException {
		exchange.sendResponseHeaders(200, 2);
		exchange.getResponseBody().write("ok".getBytes());
		exchange.close();
	}

	static void route(HttpServer server, String path, Job job) {
		server.createContext(path, exchange -> {
			must(job);
			reply(exchange);
		});
	}

	public static void main(String[] arguments) throws Exception {
		// The server writes a header and a body apart, which Nagle's rule would delay.
		System.setProperty("sun.net.httpserver.nodelay", "true");
		String mode = arguments.length > 2 ? arguments[2] : "";
		for (int i = 0; i < CONNECTIONS; i++)
			pool.add(new Socket("127.0.0.1", Integer.parseInt(arguments[1])));
		HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 128);
		route(server, "/", () -> {});
		route(server, "/order", () -> call("/"));
		route(server, "/invalid", pool::take);
		server.setExecutor(Executors.newFixedThreadPool(8, job -> new Thread(job, "worker")));
		server.start();
		if (mode.equals("export"))
			repeat("exporter", AppOrders::export);
		if (mode.equals("refresh"))
			for (int i = 0; i < 2; i++)
				repeat("refresher", AppOrders::refresh);
		System.out.println("ready");
	}
}
