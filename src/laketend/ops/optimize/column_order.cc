#include "laketend/ops/optimize/column_order.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "laketend/base/error.h"
#include "laketend/base/text.h"

namespace laketend::ops {
namespace {

// Splits "a.`b.c`" into a and b.c. Within backticks, two of them stand for one.
std::vector<std::string> steps_of_name(std::string_view name) {
  std::vector<std::string> steps(1);
  bool quoted = false;
  for (size_t i = 0; i < name.size(); ++i) {
    if (quoted && name.substr(i).starts_with("``")) {
      steps.back() += name[i++];
    } else if (name[i] == '`') {
      quoted = !quoted;
    } else if (!quoted && name[i] == '.') {
      steps.emplace_back();
    } else {
      steps.back() += name[i];
    }
  }
  return steps;
}

std::vector<std::string> steps_of_column(const Schema& schema, const ScalarColumn& column) {
  std::vector<std::string> steps;
  const std::vector<Field>* fields = &schema.fields;
  for (const int position : column.positions) {
    steps.push_back((*fields)[position].name);
    fields = &(*fields)[position].children;
  }
  return steps;
}

// Removes the word from the end of the text, if it stands there after a blank.
bool take_last_word(std::string_view& text, std::string_view word) {
  const size_t blank = text.find_last_of(" \t\r\n");
  if (blank == std::string_view::npos || !equals_ignoring_case(text.substr(blank + 1), word)) return false;
  text = trim(text.substr(0, blank));
  return true;
}

bool take_null_order(std::string_view& text, std::string_view place) {
  std::string_view rest = text;
  if (!take_last_word(rest, place) || !take_last_word(rest, "NULLS")) return false;
  text = rest;
  return true;
}

class ColumnFinder {
 public:
  explicit ColumnFinder(const Snapshot& snapshot)
      : snapshot_(snapshot), columns_(scalar_columns(snapshot.schema.fields)) {}

  SortField resolve(const std::string& item, ClusterMethod method) const {
    SortField field;
    std::string_view name = item;
    // A column's own name may end in one of the keywords.
    if (!std::ranges::contains(columns_, item, &ScalarColumn::name)) {
      name = trim(name);
      const bool nulls_first = take_null_order(name, "FIRST");
      const bool nulls_last = !nulls_first && take_null_order(name, "LAST");
      field.descending = !take_last_word(name, "ASC") && take_last_word(name, "DESC");
      field.nulls_first = nulls_first || (!nulls_last && !field.descending);
      if (method == ClusterMethod::kZOrder && name != trim(item))
        fail(ErrorKind::kUsage, "cannot z-order by {}: only a sort has a direction and a null order", item);
    }
    const ScalarColumn* column = find(name);
    if (column == nullptr || partitions(*column)) refuse(name, column);
    field.path = column->path;
    return field;
  }

 private:
  // A match in the same case wins, and so does one that agrees about where the steps end.
  const ScalarColumn* find(std::string_view name) const {
    const std::vector<std::string> steps = steps_of_name(name);
    const bool has_open_quote = std::ranges::count(name, '`') % 2 != 0;
    for (const bool any_case : {false, true}) {
      const auto same = [&](std::string_view left, std::string_view right) {
        return any_case ? equals_ignoring_case(left, right) : left == right;
      };
      for (const ScalarColumn& column : columns_) {
        if (!has_open_quote && std::ranges::equal(steps_of_column(snapshot_.schema, column), steps, same))
          return &column;
      }
      for (const ScalarColumn& column : columns_) {
        if (same(column.name, name)) return &column;
      }
    }
    return nullptr;
  }

  bool partitions(const ScalarColumn& column) const {
    return std::ranges::contains(snapshot_.partition_columns, column.path);
  }

  [[noreturn]] void refuse(std::string_view name, const ScalarColumn* found) const {
    std::vector<std::string> usable;
    for (const ScalarColumn& column : columns_) {
      if (!partitions(column)) usable.push_back(column.name);
    }
    std::string_view cause = "the table has no such column";
    if (std::ranges::contains(snapshot_.schema.fields, join(steps_of_name(name), "."), &Field::name))
      cause = "its type has no order";
    if (std::ranges::count(name, '`') % 2 != 0) cause = "a backtick is never closed";
    if (name.contains(',')) cause = "the table has no such column, and each column needs a flag of its own";
    if (found != nullptr) cause = "it is a partition column";
    fail(ErrorKind::kUsage, "cannot cluster by {}: {}; usable columns: {}", name, cause, join(usable, ", "));
  }

  const Snapshot& snapshot_;
  std::vector<ScalarColumn> columns_;
};

}  // namespace

Clustering resolve_clustering(const Snapshot& snapshot, ClusterMethod method,
                              const std::vector<std::string>& items) {
  const ColumnFinder finder(snapshot);
  Clustering clustering{.method = method};
  for (const std::string& item : items) {
    SortField field = finder.resolve(item, method);
    if (std::ranges::contains(clustering.columns, field.path, &SortField::path))
      fail(ErrorKind::kUsage, "column {} is named twice", item);
    clustering.columns.push_back(std::move(field));
  }
  return clustering;
}

}  // namespace laketend::ops
