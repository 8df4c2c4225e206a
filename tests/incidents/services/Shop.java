// The JDK's HTTP server with a pool of threads, on loopback.
//
//	java Shop PORT BACKEND_PORT [OBJECTS]
//
//	/		makes some garbage, so that young collections come
//	/locked/PATH	calls PATH of the backend inside one synchronized block
//
// With OBJECTS, it keeps that many alive and has a full collection each second.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.Executors;

public class Shop {
	static final Object lock = new Object();
	static volatile Object garbage, kept;
	static int backendPort;
	static Socket backend;

	static void reply(HttpExchange exchange) throws IOException {
		exchange.sendResponseHeaders(200, 2);
		exchange.getResponseBody().write("ok".getBytes());
		exchange.close();
	}

	static void call(String path) throws IOException {
		if (backend == null)
			backend = new Socket("127.0.0.1", backendPort);
		backend.getOutputStream().write(("GET " + path + " HTTP/1.1\r\n\r\n").getBytes());
		byte[] bytes = new byte[4096];
		for (String reply = ""; !reply.endsWith("\r\n\r\nok");)
			reply += new String(bytes, 0, backend.getInputStream().read(bytes));
	}

	static void keep(int objects) {
		Object[][] all = new Object[objects][];
		for (int i = 0; i < objects; i++)
			all[i] = new Object[] { all[i / 2] };
		kept = all;
	}

	public static void main(String[] arguments) throws Exception {
		// The server writes a header and a body apart, which Nagle's rule would delay.
		System.setProperty("sun.net.httpserver.nodelay", "true");
		backendPort = Integer.parseInt(arguments[1]);
		boolean collects = arguments.length > 2;
		if (collects) {
			keep(Integer.parseInt(arguments[2]));
			System.gc();
		}
		HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 128);
		server.createContext("/", exchange -> {
			garbage = new byte[64 * 1024];
			reply(exchange);
		});
		server.createContext("/locked/", exchange -> {
			synchronized (lock) {
				call(exchange.getRequestURI().getPath().substring("/locked".length()));
			}
			reply(exchange);
		});
		server.setExecutor(Executors.newFixedThreadPool(40, job -> new Thread(job, "worker")));
		server.start();
		System.out.println("ready");
		while (collects) {
			Thread.sleep(1000 - System.currentTimeMillis() % 1000);
			System.gc();
		}
	}
}
