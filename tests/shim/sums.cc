// Passes numbers through atomic::wait() and futures, and prints their sums.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <sched.h>
#include <thread>

using Clock = std::chrono::steady_clock;

static std::atomic<int> turn;

// The library yields and spins a little before it waits on the futex. With a CPU for each thread,
// the work outlasts that.
static void play(int first)
{
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET(first, &cpu);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	for (int mine = first; mine < 5000; mine += 2) {
		for (int seen; (seen = turn) != mine;)
			turn.wait(seen);
		for (auto end = Clock::now() + std::chrono::microseconds(20); Clock::now() < end;)
			continue;
		turn++;
		turn.notify_all();
	}
}

int main()
{
	std::thread other(play, 1);
	long sum = 0;

	play(0);
	other.join();
	for (long i = 0; i < 1000; i++)
		sum += std::async(std::launch::async, [i] { return i; }).get();
	std::printf("%d %ld\n", turn.load(), sum);
}
