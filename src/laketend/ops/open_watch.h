#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "laketend/ops/open.h"

namespace laketend::ops {

// Follows which tables a root or catalog has and which of them change, at about one request a table.
// One thread uses it at a time.
class TableWatch {
 public:
  // Change marks, by the names that find_tables gives. Empty for a table whose mark cannot be read.
  using Marks = std::map<std::string, std::string>;

  TableWatch(Runtime& runtime, TableSource source);

  // Looks for tables that came or went. Those already known are not examined again.
  void search();
  Marks read_marks();

  // Made so far to the store, for marks.
  uint64_t requests() const;

 private:
  struct Watched {
    size_t format = 0;  // the reader that last gave a mark
    std::string mark;
  };

  void read_mark(const std::string& location, Watched& table);

  Runtime& runtime_;
  TableSource source_;
  std::shared_ptr<Store> store_;
  std::map<std::string, Watched> tables_;
};

// The folder or URL that the source's root stands for.
std::string root_location_of(const TableSource& source);

// Whether a table or a graph of any format starts at `location`.
bool holds_table(Runtime& runtime, const std::string& location);

}  // namespace laketend::ops
