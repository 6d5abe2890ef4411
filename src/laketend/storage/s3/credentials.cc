#include "laketend/storage/s3/credentials.h"

#include <algorithm>

#include "laketend/base/error.h"

namespace laketend::s3 {
namespace {

// Keeps a source that fails, or has nothing newer, from being asked on every request.
constexpr Duration kPause = std::chrono::seconds(5);

bool same_keys(const Credentials& left, const Credentials& right) {
  return left.access_key_id == right.access_key_id && left.secret_access_key == right.secret_access_key &&
         left.session_token == right.session_token;
}

}  // namespace

CredentialCache::Snapshot CredentialCache::get(Timestamp now) {
  const std::scoped_lock lock(mutex_);
  if (!current_ || now >= renew_at_) renew(now);
  return current_;
}

bool CredentialCache::replace(const Snapshot& used, Timestamp now) {
  const std::scoped_lock lock(mutex_);
  if (same_keys(*current_, *used) && now >= replace_after_) {
    renew(now);
    if (same_keys(*current_, *used)) replace_after_ = now + kPause;
  }
  return !same_keys(*current_, *used);
}

void CredentialCache::renew(Timestamp now) {
  try {
    current_ = std::make_shared<const Credentials>(fetch_());
  } catch (const Error&) {
    if (!current_ || current_->expires.value_or(Timestamp::max()) <= now) throw;
    renew_at_ = now + kPause;
    return;
  }
  const Duration life = current_->expires.value_or(now + (2 * kMargin)) - now;
  renew_at_ = now + (life > Duration::zero() ? std::max(life - kMargin, life / 2) : kPause);
}

}  // namespace laketend::s3
