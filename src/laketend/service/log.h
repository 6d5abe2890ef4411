#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>

namespace laketend::service {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError, kSilent };

using LogField = std::pair<std::string_view, std::variant<std::string_view, int64_t, double>>;

// For the process. The default is kInfo.
void set_log_level(Level least);

// One line of JSON on standard error, without the fields that are empty.
void log_event(Level level, std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace laketend::service
