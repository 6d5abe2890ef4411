#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace laketend {

// The little of SQL that a catalog or the service needs. Parameters are $1, $2 and so on, and a null reads as
// empty.
class Database {
 public:
  struct Rows {
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> values;
  };

  virtual ~Database() = default;

  virtual Rows query(const std::string& sql, const std::vector<std::string>& parameters) = 0;
  // Commits one statement and returns how many rows it changed. kOutcomeUnknown means that it may have run;
  // any other failure, that it did not.
  virtual int64_t update(const std::string& sql, const std::vector<std::string>& parameters) = 0;

  // The name of the file that holds it, if one does.
  virtual std::string_view file_name() const { return {}; }
};

// Messages call the database by its `role`, such as "catalog". Never creates the file.
std::unique_ptr<Database> open_sqlite(const std::string& path, std::string role);
std::unique_ptr<Database> open_postgres(const std::string& uri, std::string role);

}  // namespace laketend
