#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "laketend/base/clock.h"

namespace laketend::s3 {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::optional<Timestamp> expires;
};

// Keeps credentials, and fetches new ones well before they expire. Thread-safe.
class CredentialCache {
 public:
  using Snapshot = std::shared_ptr<const Credentials>;

  // How long before their expiry credentials are renewed; also how long those without one are kept.
  static constexpr Duration kMargin = std::chrono::minutes(5);

  explicit CredentialCache(std::function<Credentials()> fetch) : fetch_(std::move(fetch)) {}

  Snapshot get(Timestamp now);
  // After the service rejected `used`: whether different ones are now at hand.
  bool replace(const Snapshot& used, Timestamp now);

 private:
  void renew(Timestamp now);

  std::function<Credentials()> fetch_;
  std::mutex mutex_;
  Snapshot current_;
  Timestamp renew_at_{};
  Timestamp replace_after_{};
};

}  // namespace laketend::s3
