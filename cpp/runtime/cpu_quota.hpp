// The share of the machine that a container may use.
#pragma once

#include <filesystem>

namespace ols {

// The tightest CPU quota of this process's control groups, version 1 or 2, in whole CPUs rounded
// up. Zero if there is none. `root` holds proc/ and sys/.
long cpu_quota(const std::filesystem::path& root);

}  // namespace ols
