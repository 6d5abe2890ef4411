#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "laketend/ops/compact.h"
#include "laketend/ops/index.h"
#include "laketend/ops/pending.h"
#include "laketend/ops/write.h"

// What keyed operations did, in words that follow the table's name.
namespace laketend::cli {

std::string keyed_text(std::string_view operation, const ops::WriteResult& result);
std::string keyed_text(const ops::CompactResult& result, std::string_view timing_and_versions);
std::string keyed_text(const ops::DiscardPendingResult& result);
std::string keyed_text(const ops::IndexResult& result);

// An indented line, or nothing if no index segment changed.
std::string index_work_text(const std::optional<ops::IndexWork>& work);

}  // namespace laketend::cli
