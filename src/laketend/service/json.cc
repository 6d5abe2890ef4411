#include "laketend/service/json.h"

#include <nlohmann/json.hpp>

#include "laketend/base/calendar.h"

namespace laketend::service {

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_object(std::string_view text) {
  // Copying a value recurses, so a caller must not choose its depth.
  constexpr int kDeepest = 32;
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t, Json&) { return !(too_deep |= depth > kDeepest); };
  Json json = Json::parse(text, keep, /*allow_exceptions=*/false);
  if (too_deep || !json.is_object()) json = Json(Json::value_t::discarded);
  return json;
}

Json time_json(Timestamp time) {
  return time == Timestamp() ? Json() : Json(format_utc_millis(to_millis(time)));
}

}  // namespace laketend::service
