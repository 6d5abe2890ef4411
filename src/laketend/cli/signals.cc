#include "laketend/cli/signals.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "laketend/base/runtime.h"

namespace laketend::cli {
namespace {

// Wrappers such as timeout(1) deliver one request twice, which must not count as insisting.
constexpr int64_t kRepeatGraceMillis = 1000;

std::atomic<Runtime*> runtime_to_cancel = nullptr;
std::atomic<int64_t> first_signal_millis = 0;

void on_signal(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t millis = (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000) + 1;
  int64_t first = 0;
  if (!first_signal_millis.compare_exchange_strong(first, millis) && millis - first > kRepeatGraceMillis) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  if (Runtime* runtime = runtime_to_cancel) runtime->cancel();
}

void handle(int number) {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

CancelOnSignals::CancelOnSignals(Runtime& runtime) {
  runtime_to_cancel = &runtime;
  handle(SIGINT);
  handle(SIGTERM);
  // nohup asks for hang-ups to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP);
}

CancelOnSignals::~CancelOnSignals() { runtime_to_cancel = nullptr; }

bool was_signalled() { return first_signal_millis != 0; }

}  // namespace laketend::cli
