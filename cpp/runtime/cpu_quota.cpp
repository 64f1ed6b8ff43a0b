#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace ols {

namespace {

// Without a quota, version 2 writes "max" and version 1 writes -1.
long quota_in(const std::filesystem::path& group) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

}  // namespace

long cpu_quota(const std::filesystem::path& root) {
  long tightest = 0;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is number:controllers:path, and version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // A container may see its own group at the mount, and not under the path.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const long quota = quota_in(mount / group); quota > 0) {
        tightest = tightest == 0 ? quota : std::min(tightest, quota);
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace ols
