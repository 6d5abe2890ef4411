#include <utility>

#include <sqlite3.h>

#include "laketend/base/error.h"
#include "laketend/storage/database/database.h"
#include "laketend/storage/location.h"

namespace laketend {
namespace {

constexpr int kBusyTimeoutMillis = 30'000;

class Sqlite final : public Database {
 public:
  Sqlite(std::string path, std::string role) : path_(std::move(path)), role_(std::move(role)) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(opened);
    if (status != SQLITE_OK) {
      fail(ErrorKind::kNotFound, "cannot open the SQLite {} {}: {}", role_, path_, sqlite3_errstr(status));
    }
    sqlite3_busy_timeout(opened, kBusyTimeoutMillis);
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    const Statement statement = prepare(sql, parameters);
    const int width = sqlite3_column_count(statement.get());
    Rows rows;
    for (int i = 0; i < width; ++i) rows.columns.emplace_back(sqlite3_column_name(statement.get(), i));
    int status = 0;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
      auto& row = rows.values.emplace_back();
      for (int i = 0; i < width; ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), i));
        row.emplace_back(text == nullptr ? "" : text);
      }
    }
    if (status != SQLITE_DONE) reject(ErrorKind::kFailed);
    return rows;
  }

  int64_t update(const std::string& sql, const std::vector<std::string>& parameters) override {
    const Statement statement = prepare(sql, parameters);
    const int status = sqlite3_step(statement.get());
    if (status != SQLITE_DONE)
      reject(status == SQLITE_IOERR ? ErrorKind::kOutcomeUnknown : ErrorKind::kFailed);
    return sqlite3_changes64(connection_.get());
  }

  std::string_view file_name() const override { return name_of(path_); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  [[noreturn]] void reject(ErrorKind kind) const {
    fail(kind, "the SQLite {} {} failed: {}", role_, path_, sqlite3_errmsg(connection_.get()));
  }

  Statement prepare(const std::string& sql, const std::vector<std::string>& parameters) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
      reject(ErrorKind::kFailed);
    }
    Statement statement(prepared, sqlite3_finalize);
    for (size_t i = 0; i < parameters.size(); ++i) {
      const int index = sqlite3_bind_parameter_index(prepared, ("$" + std::to_string(i + 1)).c_str());
      if (sqlite3_bind_text(prepared, index, parameters[i].c_str(), -1, SQLITE_STATIC) != SQLITE_OK) {
        reject(ErrorKind::kFailed);
      }
    }
    return statement;
  }

  std::string path_;
  std::string role_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, std::string role) {
  return std::make_unique<Sqlite>(path, std::move(role));
}

}  // namespace laketend
