#include <algorithm>
#include <fstream>
#include <random>

#include "kernels/dispatch.hpp"
#include "rows/encoder.hpp"
#include "runtime/cpu_quota.hpp"
#include "runtime/executor.hpp"
#include "tests/check.hpp"

namespace ols::test {
namespace {

struct Recorder {
  void run(Index task) {
    current = task;
    if (task >= failing) throw task;
  }
  void commit() const { order.push_back(current); }

  std::vector<Index>& order;
  Index failing;
  Index current = 0;
};

TEST(the_tightest_cpu_quota_counts) {
  const auto root =
      std::filesystem::temp_directory_path() / ("quota" + std::to_string(std::random_device()()));
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  CHECK(cpu_quota(root) == 0);
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  CHECK(cpu_quota(root) == 0);
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  CHECK(cpu_quota(root) == 3);
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/unseen\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(cpu_quota(root) == 0);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(cpu_quota(root) == 1);
  std::filesystem::remove_all(root);
}

TEST(tasks_commit_in_order_up_to_the_first_failure) {
  std::vector<Index> order;
  try {
    Executor(4).run_in_order(500, 1e9, [&] { return Recorder{order, 321}; });
    CHECK(false);
  } catch (Index task) {
    CHECK(task == 321 && order.size() == 321 && std::ranges::is_sorted(order));
  }
}

TEST(labels_that_differ_in_one_byte_get_their_own_codes) {
  std::vector<std::vector<char>> labels{{}};
  for (std::size_t size = 1; size < 40; ++size) {
    for (std::size_t at = 0; at < size; ++at) labels.emplace_back(size, 'a')[at] = 'b';
  }
  Encoder encoder;
  for (int round = 0; round < 2; ++round) {
    for (Index at = 0; at < length(labels); ++at) {
      CHECK(encoder.code({labels[at].data(), labels[at].size()}) == at);
    }
  }
}

TEST(only_regular_records_are_counted) {
  const auto count = [](const std::string& text) {
    return kernels().regular_records(text.data(), length(text), ',', 2);
  };
  for (std::size_t padding = 1; padding < 70; ++padding) {
    const std::string start = std::string(padding, 'x') + ",b\n";
    CHECK(count(start + "\"a,\n\"\"\",\r\n") == 2);
    for (const char* rest :
         {"a\n", "a,b,c\n", ",\n", "a\"b\",c\n", "\"a\"b,c\n", "a,\"b\n", "a\r,b\n", "a,b"}) {
      CHECK(count(start + rest) == -1);
    }
  }
}

}  // namespace
}  // namespace ols::test
