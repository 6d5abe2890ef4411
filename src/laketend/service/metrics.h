#pragma once

#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace laketend::service {

// Series in Prometheus's text format. A name that ends in "_total" is a counter, any other a gauge; each
// must be among those that metrics.cc explains. Thread-safe.
class Metrics {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  void add(std::string_view name, Labels labels, double amount = 1);
  void set(std::string_view name, Labels labels, double value);
  std::string text() const;

 private:
  double& series(std::string_view name, Labels labels);

  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, double>, std::less<>> families_;
};

}  // namespace laketend::service
