#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bulkhead {

struct GroupPlan {
  std::string name;
  double weight = 10;
  // In cores; 0 for none.
  double floor_cores = 0;
  double cap_cores = 0;
  // A group with slots of its own runs on no others, and its weight does not count.
  uint32_t exclusive_slots = 0;
  // Where those slots run. Empty for anywhere.
  std::vector<int> cpus;
  // The file through which a thread joins the group's cgroup. Empty when it has none.
  std::string cgroup_threads_file;
};

// How one BE's CPU is divided. The daemon works it out from the host and the workload groups.
struct CpuPlan {
  uint32_t shared_slots = 1;
  // Where the shared slots run. Empty for anywhere.
  std::vector<int> shared_cpus;
  // Whether idle exclusive slots are lent to the other groups.
  bool borrowing = true;
  // The kernel stops the whole process when it passes this, so the shared groups are held back first. 0 for none.
  double quota_cores = 0;
  std::vector<GroupPlan> groups;
};

}  // namespace bulkhead
