import java.util.*;
import java.util.concurrent.*;

/** Passes numbers through pools, queues, monitors and a selector, and prints their sums. */
public class Sums {
	static final int COUNT = 5000;

	static long throughPool(ExecutorService pool) throws Exception {
		long sum = 0;
		for (long i = 0; i < COUNT; i++) {
			final long n = i;
			sum += pool.submit(() -> n + new byte[4096][0].length).get(1, TimeUnit.MINUTES);
			if (i % 1000 == 0)
				System.gc();
		}
		pool.shutdown();
		return sum;
	}

	static long throughMonitor() throws Exception {
		Deque<Long> box = new ArrayDeque<>();
		new Thread(() -> {
			synchronized (box) {
				try {
					for (long i = 0; i < COUNT; i++) {
						box.add(i);
						box.notify();
						while (!box.isEmpty())
							box.wait();
					}
				} catch (InterruptedException e) {
					throw new IllegalStateException(e);
				}
			}
		}).start();
		long sum = 0;
		synchronized (box) {
			for (int i = 0; i < COUNT; i++) {
				while (box.isEmpty())
					box.wait();
				sum += box.remove();
				box.notify();
			}
		}
		return sum;
	}

	static long interruptions() throws Exception {
		long count = 0;
		try (var selector = java.nio.channels.Selector.open()) {
			for (int i = 0; i < 200; i++) {
				Thread waiter = Thread.currentThread();
				Thread interrupter = new Thread(waiter::interrupt);
				interrupter.start();
				selector.select();
				while (interrupter.isAlive())
					Thread.yield();
				count += Thread.interrupted() ? 1 : 0;
			}
		}
		return count;
	}

	public static void main(String[] args) throws Exception {
		System.out.println(throughPool(Executors.newFixedThreadPool(1)) + " " +
				throughPool(new ForkJoinPool(4)) + " " + throughMonitor() + " " + interruptions());
	}
}
