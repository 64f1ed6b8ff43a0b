// Prints this machine's read bandwidth in bytes a second, and its multiply-add peak in flops.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

#ifdef __AVX512F__
using Vec = double __attribute__((vector_size(64)));
#elif defined(__AVX__)
using Vec = double __attribute__((vector_size(32)));
#else
using Vec = double __attribute__((vector_size(16)));
#endif
constexpr long kBytes = 1L << 28;
constexpr long kSteps = 10'000'000;
constexpr int kChains = 12;
constexpr int kStreams = 4;

void keep(Vec value) { [[maybe_unused]] const volatile Vec kept = value; }

template <class Work>
double best_seconds(int threads, const Work& work) {
  double best = 1e9;
  for (int round = 0; round < 15; ++round) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> running;
    for (int t = 0; t < threads; ++t) running.emplace_back(work, t);
    for (auto& thread : running) thread.join();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main(int, char** arguments) {
  const int threads = std::atoi(arguments[1]);
  constexpr long kCount = kBytes / sizeof(Vec);
  auto* data = static_cast<Vec*>(std::aligned_alloc(1 << 21, kBytes * threads));
#ifdef MADV_HUGEPAGE
  madvise(data, kBytes * threads, MADV_HUGEPAGE);
#endif
  std::fill_n(data, kCount * threads, Vec{} + 1);
  const double reading = best_seconds(threads, [&](int t) {
    Vec sums[kStreams] = {};
    for (long at = 0; at < kCount / kStreams; ++at) {
      for (int s = 0; s < kStreams; ++s) sums[s] += data[t * kCount + s * (kCount / kStreams) + at];
    }
    for (const Vec& sum : sums) keep(sum);
  });
  const double multiplying = best_seconds(threads, [&](int) {
    Vec sums[kChains];
    std::copy_n(data, kChains, sums);
    const Vec half = data[0] / 2;
    for (long step = 0; step < kSteps; ++step) {
      for (Vec& sum : sums) sum = sum * half + half;
    }
    for (const Vec& sum : sums) keep(sum);
  });
  std::printf("%g %g\n", kBytes * threads / reading,
              2.0 * kSteps * kChains * sizeof(Vec) / sizeof(double) * threads / multiplying);
}
