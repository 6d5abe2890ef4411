#include "laketend/service/metrics.h"

#include <fmt/format.h>

namespace laketend::service {
namespace {

std::string_view help_for(std::string_view name) {
  static const std::map<std::string_view, std::string_view> help{
      {"passes_total", "Passes over a root."},
      {"pass_failures_total", "Passes that could not read a root."},
      {"pass_seconds", "How long the last pass took."},
      {"probe_requests_total", "Requests to the store that asked whether a table had changed."},
      {"inspections_total", "Times that a table's metadata was read."},
      {"jobs_total", "Jobs that ended."},
      {"job_seconds_total", "Time that jobs ran."},
      {"jobs_running", "Jobs that this replica is running."},
      {"jobs_queued", "Jobs that wait in this replica."},
      {"bytes_rewritten_total", "Bytes of the files that jobs replaced."},
      {"bytes_freed_total", "Bytes of the files that jobs deleted."},
      {"http_requests_total", "Requests that were answered."},
      {"http_request_seconds_total", "Time spent on requests."},
      {"writes_total", "Upsert and delete calls that were acknowledged."},
      {"write_commits_total", "Log segments that hold those calls."},
      {"replicas", "Replicas that are alive."},
      {"tables", "Tables that were found."},
      {"table_files", "Live data files."},
      {"table_bytes", "Bytes of the live data files."},
      {"table_files_to_optimize", "Files that optimize would rewrite."},
      {"table_reclaimable_bytes", "Bytes that retention would free."},
      {"table_pending_writes", "Writes that wait for a drain."},
      {"table_unreadable", "1 if the table's metadata cannot be read."},
  };
  return help.at(name);
}

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  return out;
}

}  // namespace

double& Metrics::series(std::string_view name, Labels labels) {
  std::string key;
  for (const auto& [label, value] : labels)
    key += fmt::format(R"({}{}="{}")", key.empty() ? '{' : ',', label, escaped(value));
  return families_[std::string(name)][key.empty() ? key : key + '}'];
}

void Metrics::add(std::string_view name, Labels labels, double amount) {
  const std::scoped_lock lock(mutex_);
  series(name, labels) += amount;
}

void Metrics::set(std::string_view name, Labels labels, double value) {
  const std::scoped_lock lock(mutex_);
  series(name, labels) = value;
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  std::string out;
  for (const auto& [name, family] : families_) {
    out += fmt::format("# HELP laketend_{0} {1}\n# TYPE laketend_{0} {2}\n", name, help_for(name),
                       name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : family) out += fmt::format("laketend_{}{} {}\n", name, labels, value);
  }
  return out;
}

}  // namespace laketend::service
