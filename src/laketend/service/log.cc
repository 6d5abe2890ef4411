#include "laketend/service/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include <fmt/format.h>

#include "laketend/base/calendar.h"
#include "laketend/base/clock.h"
#include "laketend/base/json_text.h"
#include "laketend/base/overloaded.h"

namespace laketend::service {
namespace {

std::atomic<Level> least_level = Level::kInfo;

}  // namespace

void set_log_level(Level least) { least_level = least; }

void log_event(Level level, std::string_view event, std::initializer_list<LogField> fields) {
  if (level < least_level) return;
  constexpr std::array kNames{"debug", "info", "warning", "error"};
  std::string line = fmt::format(R"({{"time":"{}","level":"{}","event":"{}")",
                                 format_utc_millis(to_millis(system_clock()->now())),
                                 kNames.at(static_cast<size_t>(level)), event);
  for (const auto& [name, value] : fields) {
    std::visit(Overloaded{[&](std::string_view text) {
                            if (text.empty()) return;
                            line += fmt::format(R"(,"{}":)", name);
                            append_json_string(line, text);
                          },
                          [&](int64_t number) { line += fmt::format(R"(,"{}":{})", name, number); },
                          [&](double number) { line += fmt::format(R"(,"{}":{:.3f})", name, number); }},
               value);
  }
  line += "}\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace laketend::service
