#include "laketend/service/replica.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "laketend/base/bytes.h"
#include "laketend/base/error.h"
#include "laketend/base/ids.h"
#include "laketend/base/text.h"
#include "laketend/service/log.h"
#include "laketend/storage/local_store.h"
#include "laketend/storage/location.h"
#include "laketend/storage/posix_file.h"

namespace laketend::service {
namespace {

std::string new_replica_id() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{}-{:04x}", host.data(), ::getpid(), random_bits() & 0xFFFF);
}

// The same in every build. A CRC is linear, so its bits are mixed.
uint64_t affinity(const std::string& replica, const std::string& table) {
  uint64_t bits = (uint64_t{crc32(replica)} << 32) | crc32(table);
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
  return bits;
}

}  // namespace

Replica::FileShare::FileShare(const std::string& state) {
  if (is_postgres_uri(state)) return;
  const auto store = make_local_store();
  if (!store->stat(state)) store->put_if_absent(state, "");
  const std::string path = state + ".lock";
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor_ < 0) fail_with_errno("create", path);
  alone_ = ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
  if (!alone_) admit_others();
}

Replica::FileShare::~FileShare() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Replica::FileShare::admit_others() const { ::flock(descriptor_, LOCK_SH); }

Replica::Replica(const Config& config)
    : id_(new_replica_id()),
      term_(config.lease),
      share_(config.state),
      state_(config.state),
      pulse_(config.state) {
  if (share_.is_alone()) {
    // So a restart after a kill need not wait for its predecessor's term to end.
    state_.forget_all_replicas();
    share_.admit_others();
  }
  beat(system_clock()->now());
}

Replica::~Replica() {
  try {
    state_.leave(id_);
  } catch (const Error& error) {
    log_event(Level::kWarning, "state_failed", {{"error", error.what()}});
  }
}

std::vector<std::string> Replica::beat(Timestamp now) {
  const auto asked = std::chrono::steady_clock::now();
  std::vector<std::string> live = pulse_.renew(id_, term_);
  {
    const std::scoped_lock lock(mutex_);
    if (live != live_ && (live.size() > 1 || !live_.empty()))
      log_event(Level::kInfo, "replicas_changed", {{"replicas", join(live, " ")}});
    live_ = std::move(live);
    renewed_ = asked;
  }
  if (const int64_t lost = pulse_.abandon_orphaned_jobs(now); lost > 0)
    log_event(Level::kWarning, "jobs_lost", {{"jobs", lost}});
  return pulse_.cancel_requests(id_);
}

bool Replica::is_trusted() const {
  const std::scoped_lock lock(mutex_);
  return std::chrono::steady_clock::now() - renewed_ < term_ * 3 / 4;
}

std::vector<std::string> Replica::live() const {
  const std::scoped_lock lock(mutex_);
  return live_;
}

std::string Replica::maintainer_of(const std::string& table) const {
  const std::scoped_lock lock(mutex_);
  if (live_.empty()) return {};
  return *std::ranges::max_element(live_, {},
                                   [&](const std::string& replica) { return affinity(replica, table); });
}

std::string default_state_file(const Config& config) {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string(value != nullptr && is_local(value) ? value : "");
  };
  std::string folder(split(variable("STATE_DIRECTORY"), ':').front());
  if (folder.empty() && !variable("XDG_STATE_HOME").empty())
    folder = variable("XDG_STATE_HOME") + "/laketend";
  if (folder.empty() && !variable("HOME").empty()) folder = variable("HOME") + "/.local/state/laketend";
  if (folder.empty())
    fail(ErrorKind::kUsage, "there is no home folder for the service's history; pass --state FILE");
  const ops::TableSource& first = config.roots.at(0).source;
  // Services that share a state share out their tables, so those of different roots must not.
  std::string identity = config.file.empty() ? "" : normalize_location(config.file);
  if (config.root_is_typed) identity += first.root + first.catalog + first.catalog_name;
  return fmt::format("{}/service-{:08x}.db", normalize_location(folder), crc32(identity));
}

}  // namespace laketend::service
