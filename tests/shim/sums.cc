// Passes numbers through atomic::wait() and futures, and prints their sums.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <thread>

using Clock = std::chrono::steady_clock;

static std::atomic<int> turn;

// The work outlasts the library's own short spin, so that the other thread reaches the futex.
static void play(int first)
{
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
