// Asks for the time from a compiled method, for as long as it runs.
public class Clock {
	static long sum;

	static void tick() {
		sum += System.currentTimeMillis();
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 100000; i++)
			tick();
		System.out.println("ready");
		for (;;) {
			tick();
			Thread.sleep(1);
		}
	}
}
