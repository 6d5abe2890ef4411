#include "laketend/service/policy.h"

#include <algorithm>

#include <fnmatch.h>

namespace laketend::service {

bool Policy::names(const std::string& root, const std::string& table) const {
  return std::ranges::contains(tables, table) || std::ranges::contains(tables, root + "/" + table);
}

const Policy& policy_for(std::span<const Policy> policies, const std::string& root,
                         const std::string& table) {
  for (const Policy& policy : policies) {
    if (policy.names(root, table)) return policy;
  }
  for (const Policy& policy : policies) {
    for (std::string_view pattern : policy.tables) {
      // The root's name is never matched by a wildcard, or "l*" would take every table of the root "lake".
      if (pattern.starts_with(root + "/")) pattern.remove_prefix(root.size() + 1);
      if (::fnmatch(std::string(pattern).c_str(), table.c_str(), 0) == 0) return policy;
    }
  }
  static const Policy fallback;
  return fallback;
}

}  // namespace laketend::service
