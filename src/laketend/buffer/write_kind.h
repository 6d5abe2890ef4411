#pragma once

#include <cstdint>
#include <string_view>

namespace laketend::buffer {

enum class WriteKind : uint8_t { kUpsert, kDelete };

constexpr std::string_view kind_name(WriteKind kind) {
  return kind == WriteKind::kUpsert ? "upsert" : "delete";
}

}  // namespace laketend::buffer
